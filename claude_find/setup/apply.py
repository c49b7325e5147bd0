"""Applies one edit to a file of the person's, or takes it out again."""

import contextlib
import os
import stat
from pathlib import Path
from typing import Literal, TypeAlias

import msgspec
from msgspec import Struct

from claude_find.folders import data_folder
from claude_find.setup.edits import PROGRAM, Addition, NotOurs, Refusal
from index.fs import draft_in, remove_drafts

Effect: TypeAlias = Literal["added", "updated", "removed", "unchanged", "failed"]


class Change(Struct):
    target: str
    """The agent or shell."""
    path: str
    action: Effect
    detail: str = ""


def apply(target: str, path: Path, edit: Addition, remove: bool) -> Change:
    """A file that cannot be changed safely is left as it is, and gives a "failed" change."""
    remove_drafts(str(_resolved(path).parent))
    try:
        return Change(target, str(path), _remove(path, edit) if remove else _add(path, edit))
    except Refusal as refusal:
        if remove and isinstance(refusal, NotOurs):
            return Change(target, str(path), "unchanged", "Left alone, since claude-find setup did not install it.")
        return Change(target, str(path), "failed", str(refusal))
    except OSError as error:
        return Change(target, str(path), "failed", f"{error.strerror}: {error.filename or path}")


def _add(path: Path, edit: Addition) -> Effect:
    path = _resolved(path)
    old = _read(path)
    was_there = edit.is_in(old)
    new = edit.add(old)
    if new == old:
        return "unchanged"
    _replace(path, old, new, edit.new_file_mode)
    return "updated" if was_there else "added"


def _remove(link: Path, edit: Addition) -> Effect:
    path = _resolved(link)
    old = _read(path)
    new = edit.remove(old)
    if new == old:
        return "unchanged"
    if edit.owns_file:
        link.unlink()
        if link.parent.name == PROGRAM:
            with contextlib.suppress(OSError):
                link.parent.rmdir()
    elif new.strip() in ("", "{}") and _was_created(path):
        path.unlink()
    else:
        _replace(path, old, new, edit.new_file_mode)
    return "removed"


def _resolved(path: Path) -> Path:
    """Dotfiles are often links into a repository, and must stay so."""
    return Path(os.path.realpath(path))


class _Receipt(Struct):
    created_file: bool = False


def _was_created(path: Path) -> bool:
    """Whether a stored receipt says that `setup` made the file, which may then go once nothing else is in it."""
    receipts: dict[str, _Receipt] = {}
    for name in ("setup.json", "claude-find-setup.json"):
        with contextlib.suppress(OSError, ValueError):
            receipts |= msgspec.json.decode(Path(data_folder(), name).read_bytes(), type=dict[str, _Receipt])
    # In a key, a NUL and the name of an edit may follow the path.
    return any(key.partition("\0")[0] == str(path) and receipt.created_file for key, receipt in receipts.items())


def _read(path: Path) -> str:
    """The text, or "" for a missing file. Line endings and bytes that are not UTF-8 survive being written back."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise Refusal("This is not a regular file.")
        return path.read_bytes().decode(errors="surrogateescape")
    except FileNotFoundError:
        return ""


def _replace(path: Path, old: str, new: str, new_file_mode: int) -> None:
    """Swaps the text in one step, keeping the file's mode and owner. `path` must not be a link."""
    status = path.stat() if path.exists() else None
    if status and not os.access(path, os.W_OK):
        raise Refusal("This file is read-only. Make it writable, then try again.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with draft_in(str(path.parent), mode=0o600 if status else new_file_mode) as draft:
        draft.file.write(new.encode(errors="surrogateescape"))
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
