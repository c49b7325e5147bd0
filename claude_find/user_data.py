"""Pins, annotations and moved folders. Nothing can rebuild them, so they are one small file in the data folder."""

import contextlib
import os
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from claude_find.errors import UserError
from index.fs import acquire_lock, read_versioned, remove_drafts, replace_file
from index.library import Pin
from index.projects import Move
from index.transcripts.events import Unreadable
from index.transcripts.files import describe

VERSION = 1
FILE_NAME = "claude-find-user-data.json"
_LOCK_SECONDS = 30


class UserData(Struct, forbid_unknown_fields=True):
    version: int
    pins: list[Pin] = []
    moves: list[Move] = []
    """Oldest first."""


class UserDataFile:
    def __init__(self, data_folder: str) -> None:
        self.path = os.path.join(data_folder, FILE_NAME)
        self._backup = f"{self.path}.bak"

    def read(self) -> UserData:
        """Raises `UserError` if the file is there but cannot be used."""
        return _read(self.path) if os.path.lexists(self.path) else self.read_backup() or UserData(VERSION)

    def restore(self) -> str | None:
        """If only the backup is left, puts it back and says so."""
        if os.path.lexists(self.path) or not self.read_backup():
            return None
        with contextlib.suppress(UserError), self.editing():  # If that fails, `read` still finds the backup.
            pass
        return f"Restored your pins, notes and moved folders from {self._backup}. To start afresh, delete both files."

    def read_backup(self) -> UserData | None:
        """What was last saved, for when `read` fails."""
        try:
            return _read(self._backup)
        except UserError:
            return None

    @contextlib.contextmanager
    def editing(self) -> Iterator[UserData]:
        """Yields the current data under a lock, and saves it at the end of the block."""
        staging = f"{self.path}.lock"
        try:
            lock = acquire_lock(os.path.join(staging, "lock"), _LOCK_SECONDS)
            if not lock:
                raise UserError("io_error", f"Another claude-find is writing {self.path}. Try again.")
            try:
                data = self.read()
                yield data
                remove_drafts(staging)
                content = msgspec.json.format(msgspec.json.encode(data)) + b"\n"
                # The backup first, so that it never lacks a move that an exclusion depends on.
                for path in (self._backup, self.path):
                    replace_file(os.path.realpath(path), content, durable=True, staging=_beside(path, staging))
            finally:
                lock.release()
        except OSError as error:
            raise UserError("io_error", f"Cannot save {self.path}: {describe(error)}. It is unchanged.") from error


def _beside(path: str, staging: str) -> str | None:
    """A link may lead to another file system, and a draft cannot be renamed across those."""
    return None if os.path.islink(path) else staging


def _read(path: str) -> UserData:
    subject = f"{path}, which holds your pins, notes and moved folders,"
    advice = "Repair it, or move it away to go back to the .bak file beside it."
    try:
        return read_versioned(path, UserData, VERSION, subject, advice)
    except Unreadable as error:
        raise UserError("bad_user_data", str(error)) from error
