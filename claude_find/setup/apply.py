"""Applies one edit to a file of the person's, and keeps a receipt so that `--remove` undoes exactly that."""

import contextlib
import hashlib
import os
import stat
from pathlib import Path
from typing import Literal, TypeAlias

import msgspec
from msgspec import Struct

from claude_find.folders import data_folder
from claude_find.setup.edits import Edit, NotOurs, Refusal
from index.fs import draft_in, make_private_folder

Action: TypeAlias = Literal["added", "updated", "removed", "unchanged", "failed"]


class Change(Struct):
    target: str
    """The agent or shell."""
    path: str
    action: Action
    detail: str = ""


def apply(target: str, path: Path, edit: Edit, remove: bool) -> Change:
    """A file that cannot be changed safely is left as it is, and gives a "failed" change."""
    try:
        return Change(target, str(path), _remove(path, edit) if remove else _add(path, edit))
    except Refusal as refusal:
        if remove and isinstance(refusal, NotOurs):
            return Change(target, str(path), "unchanged", "Left alone, since claude-find setup did not install it.")
        return Change(target, str(path), "failed", str(refusal))
    except OSError as error:
        return Change(target, str(path), "failed", f"{error.strerror}: {error.filename or path}")


def _add(path: Path, edit: Edit) -> Action:
    path = _resolved(path)
    old = _read(path)
    was_there = edit.is_in(old)
    edited = edit.add(old)
    new = edit.add_extra(edited)
    if new == old:
        return "unchanged"
    if was_there:
        _replace(path, old, new, edit.new_file_mode)
        return "updated"
    receipts = Receipts(edit.receipt_suffix)
    try:
        receipts.record(path, Undo.of(edit.remove_extra(old), edit.remove_extra(edited)))
        _replace(path, old, new, edit.new_file_mode)
    except (OSError, Refusal):
        with contextlib.suppress(OSError):
            receipts.discard(path)
        raise
    return "added"


def _remove(link: Path, edit: Edit) -> Action:
    path = _resolved(link)
    old = _read(path)
    receipts = Receipts(edit.receipt_suffix)
    receipt, new = receipts.of(path), edit.remove_extra(old)
    if edit.is_in(new):
        original = receipt.undo.original(new) if receipt.undo else None
        new = edit.remove(new) if original is None else original
    elif new == old:
        receipts.discard(path)
        return "unchanged"
    if receipt.created_file and new.strip() in ("", "{}"):
        path.unlink()
    elif edit.owns_file:
        link.unlink()
    else:
        _replace(path, old, new, edit.new_file_mode)
    receipts.discard(path)
    return "removed"


def _resolved(path: Path) -> Path:
    """Dotfiles are often links into a repository, and must stay so."""
    return Path(os.path.realpath(path))


class Undo(Struct):
    """Reverses one edit of one exact text. It holds only the few characters replaced, never the settings."""

    sha256: str
    start: int
    end: int
    replaced: bytes

    @classmethod
    def of(cls, old: str, new: str) -> "Undo":
        head = _common_prefix_length(old, new)
        tail = _common_prefix_length(old[head:][::-1], new[head:][::-1])
        return cls(_sha256(new), head, len(new) - tail, _encode(old[head : len(old) - tail]))

    def original(self, text: str) -> str | None:
        """None if the text has been changed since."""
        if _sha256(text) != self.sha256:
            return None
        return text[: self.start] + self.replaced.decode(errors="surrogateescape") + text[self.end :]


class Receipt(Struct):
    """Without it an edit can still be removed, but an empty file or folder may stay behind."""

    created_file: bool = False
    created_folders: list[str] = []
    undo: Undo | None = None


class Receipts:
    """The receipts by file, kept in the data folder for as long as anything is installed."""

    def __init__(self, suffix: str) -> None:
        self._suffix = suffix
        folder = Path(os.path.realpath(data_folder()))
        self._path, fallback = folder / "setup.json", folder / "claude-find-setup.json"
        self._by_file = _read_receipts(self._path)
        if fallback.exists() or (os.path.lexists(self._path) and not self._by_file):  # That name is the person's.
            self._path, self._by_file = fallback, _read_receipts(fallback)

    def of(self, path: Path) -> Receipt:
        return self._by_file.get(f"{path}{self._suffix}", Receipt())

    def record(self, path: Path, undo: Undo) -> None:
        """To be called before the file is written."""
        # A file made for another edit counts as created too, so that it goes with whichever is removed last.
        others = [receipt for key, receipt in self._by_file.items() if key.partition("\0")[0] == str(path)]
        is_created = not path.exists() or any(receipt.created_file for receipt in others)
        self._by_file[f"{path}{self._suffix}"] = Receipt(is_created, self._created_folders(path), undo)
        self._by_file[str(self._path)] = Receipt(True, self._created_folders(self._path))
        make_private_folder(str(self._path.parent))
        self._save()

    def discard(self, path: Path) -> None:
        """Forgets the file, and deletes the folders that were made for it if they are empty."""
        if not (receipt := self._by_file.pop(f"{path}{self._suffix}", None)):
            return
        folders = receipt.created_folders
        if self._by_file.keys() - {str(self._path)}:
            self._save()
        else:
            self._path.unlink(missing_ok=True)
            folders = folders + self._by_file.get(str(self._path), Receipt()).created_folders
        for folder in sorted(folders, key=len, reverse=True):
            with contextlib.suppress(OSError):
                os.rmdir(folder)

    def _created_folders(self, path: Path) -> list[str]:
        # A folder made for an earlier file counts too, so that it goes with whichever of the two is removed last.
        made_earlier = {folder for receipt in self._by_file.values() for folder in receipt.created_folders}
        return [str(folder) for folder in path.parents if str(folder) in made_earlier or not folder.exists()]

    def _save(self) -> None:
        _replace(self._path, _read(self._path), msgspec.json.encode(self._by_file).decode(), 0o600)


def _read_receipts(path: Path) -> dict[str, Receipt]:
    """Empty unless we wrote the file, in which case it holds a receipt for itself."""
    try:
        receipts = msgspec.json.decode(path.read_bytes(), type=dict[str, Receipt])
    except (OSError, ValueError):
        return {}
    is_ours = any(file.endswith(path.name) and receipt.created_file for file, receipt in receipts.items())
    return receipts if is_ours else {}


def _common_prefix_length(one: str, other: str) -> int:
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071 (these are not paths)


def _sha256(text: str) -> str:
    return hashlib.sha256(_encode(text)).hexdigest()


def _read(path: Path) -> str:
    """The text, or "" for a missing file. Line endings and bytes that are not UTF-8 survive being written back."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise Refusal("This is not a regular file.")
        return path.read_bytes().decode(errors="surrogateescape")
    except FileNotFoundError:
        return ""


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _replace(path: Path, old: str, new: str, new_file_mode: int) -> None:
    """Swaps the text in one step, keeping the file's mode and owner. `path` must not be a link."""
    status = path.stat() if path.exists() else None
    if status and not os.access(path, os.W_OK):
        raise Refusal("This file is read-only. Make it writable, then try again.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with draft_in(str(path.parent), mode=0o600 if status else new_file_mode) as draft:
        draft.file.write(_encode(new))
        draft.close()
        if status:
            _copy_access(status, Path(draft.path))
        # A running agent rewrites its settings often, and what it has just saved must not be lost.
        if _read(path) != old:
            raise Refusal("Another program has just changed this file. Try again.")
        draft.publish(str(path))


def _copy_access(status: os.stat_result, path: Path) -> None:
    if hasattr(os, "chown"):
        with contextlib.suppress(PermissionError):
            os.chown(path, status.st_uid, status.st_gid)
    path.chmod(stat.S_IMODE(status.st_mode))
