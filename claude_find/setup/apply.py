"""Carries out one edit on one file, and says what happened."""

import contextlib
import os
from pathlib import Path
from typing import Literal, TypeAlias

from msgspec import Struct

from claude_find.setup import files
from claude_find.setup.edits import Edit, NotOurs
from claude_find.setup.receipts import Receipts, Undo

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
    except files.Refusal as refusal:
        if remove and isinstance(refusal, NotOurs):
            return Change(target, str(path), "unchanged", "Left alone, since claude-find setup did not install it.")
        return Change(target, str(path), "failed", str(refusal))
    except OSError as error:
        return Change(target, str(path), "failed", f"{error.strerror}: {error.filename or path}")


def _add(path: Path, edit: Edit) -> Action:
    path = _behind_links(path)
    old = files.read(path)
    was_there = edit.is_in(old)
    edited = edit.add(old)
    new = edit.add_extra(edited)
    if new == old:
        return "unchanged"
    if was_there:
        files.replace(path, old, new, edit.new_file_mode)
        return "updated"
    receipts = Receipts()
    try:
        receipts.issue(path, Undo.of(edit.remove_extra(old), edit.remove_extra(edited)))
        files.replace(path, old, new, edit.new_file_mode)
    except (OSError, files.Refusal):
        with contextlib.suppress(OSError):
            receipts.settle(path)
        raise
    return "added"


def _remove(link: Path, edit: Edit) -> Action:
    path = _behind_links(link)
    old = files.read(path)
    receipts = Receipts()
    receipt, new = receipts.of(path), edit.remove_extra(old)
    if edit.is_in(new):
        original = receipt.undo.original(new) if receipt.undo else None
        new = edit.remove(new) if original is None else original
    elif new == old:
        receipts.settle(path)
        return "unchanged"
    if receipt.created_file and new.strip() in ("", "{}"):
        path.unlink()
    elif edit.owns_file:
        link.unlink()
    else:
        files.replace(path, old, new, edit.new_file_mode)
    receipts.settle(path)
    return "removed"


def _behind_links(path: Path) -> Path:
    """Dotfiles are often links into a repository, and must stay so."""
    return Path(os.path.realpath(path))
