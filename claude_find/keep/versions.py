"""Which version of a file is the copy, and where the others go. No step here loses one."""

import hashlib
import os
import shutil
from typing import BinaryIO, Literal, TypeAlias

from claude_find.keep.packing import Packer, Seal, checked_seal
from index.fs import draft_in
from index.transcripts.events import Unreadable
from index.transcripts.files import COMPRESSED, plain_name

Change: TypeAlias = Literal["none", "copied", "held"]
"""`held`: the copy stays, because the original has become shorter or damaged."""

# What a rewritten original must be to take the copy's place. A side file, such as a title, may rightly shrink.
Rewrite: TypeAlias = Literal["always", "unless_shorter", "never"]


class Versions:
    """Those of one session's files."""

    def __init__(self, folder: str, staging: str) -> None:
        self._folder = folder
        self._staging = staging

    def update(self, original: str, copy: str, rewrite: Rewrite) -> Change:
        with _open_original(original) as file:
            packer, old = Packer(file), _sound_seal(copy)
            if old and old.describes(packer.status):
                return "none"
            has_grown = old is not None and packer.build_on(copy, old)
            with draft_in(self._staging) as draft:
                new = packer.write(draft.file)
                if has_grown or not old or _may_replace(old, new, rewrite):
                    if not has_grown and os.path.exists(copy):
                        self._set_aside(copy)
                    draft.publish(copy, new.mtime_ns)
                    return "none" if old and old.sha256 == new.sha256 else "copied"
        # The agent may go on writing to it, so it has one place, rather than a new one for each turn.
        self.update(original, os.path.join(self._folder, f"{plain_name(copy)}.latest{COMPRESSED}"), "always")
        return "held"

    def save_unless_within(self, copy: str, originals: list[str]) -> None:
        """Before a copy is removed: sets it aside, unless one of these files begins with all of it."""
        if seal := _sound_seal(copy):
            for original in originals:
                with _open_original(original) as file:
                    if Packer(file).build_on(copy, seal):
                        return
        self._set_aside(copy)

    def _set_aside(self, copy: str) -> None:
        with open(copy, "rb") as file, draft_in(self._staging) as draft:
            mark = hashlib.file_digest(file, "sha256").hexdigest()[:12]
            file.seek(0)
            shutil.copyfileobj(file, draft.file)
            target = os.path.join(self._folder, f"{plain_name(copy)}.{mark}{COMPRESSED}")
            draft.publish(target, os.fstat(file.fileno()).st_mtime_ns)


def _may_replace(old: Seal, new: Seal, rewrite: Rewrite) -> bool:
    return rewrite == "always" or (rewrite == "unless_shorter" and new.size >= old.size)


def _sound_seal(copy: str) -> Seal | None:
    try:
        return checked_seal(copy)
    except (FileNotFoundError, Unreadable):
        return None


def _open_original(path: str) -> BinaryIO:
    """Byte for byte whatever its name, and without blocking if it has become a FIFO."""
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | getattr(os, "O_NONBLOCK", 0)))
