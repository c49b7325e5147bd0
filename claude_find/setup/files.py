"""Reading and replacing files that belong to someone else."""

import contextlib
import os
import stat
from pathlib import Path

from index.fs import draft_in


class Refusal(Exception):
    """Why a file was left as it is, and what to do about it."""


def read(path: Path) -> str:
    """The text, or "" for a missing file. Line endings and bytes that are not UTF-8 survive being written back."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise Refusal("This is not a regular file.")
        return path.read_bytes().decode(errors="surrogateescape")
    except FileNotFoundError:
        return ""


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def replace(path: Path, old: str, new: str, new_file_mode: int) -> None:
    """Swaps the text in one step, keeping the file's mode and owner. `path` must not be a link."""
    status = path.stat() if path.exists() else None
    if status and not os.access(path, os.W_OK):
        raise Refusal("This file is read-only. Make it writable, then try again.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with draft_in(str(path.parent), mode=0o600 if status else new_file_mode) as draft:
        draft.file.write(encode(new))
        draft.close()
        if status:
            _copy_access(status, Path(draft.path))
        # A running agent rewrites its settings often, and what it has just saved must not be lost.
        if read(path) != old:
            raise Refusal("Another program has just changed this file. Try again.")
        draft.publish(str(path))


def remove_empty_folders(folders: list[str]) -> None:
    for folder in sorted(folders, key=len, reverse=True):
        with contextlib.suppress(OSError):
            os.rmdir(folder)


def _copy_access(status: os.stat_result, path: Path) -> None:
    if hasattr(os, "chown"):
        with contextlib.suppress(PermissionError):
            os.chown(path, status.st_uid, status.st_gid)
    path.chmod(stat.S_IMODE(status.st_mode))
