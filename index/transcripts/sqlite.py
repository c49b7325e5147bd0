"""Reading another program's SQLite database without changing or adding a file."""

import os
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from index.transcripts.events import Unreadable
from index.transcripts.files import open_bytes, stamp_of, with_log

if TYPE_CHECKING:
    from sqlite3 import Connection

_KEPT: "ContextVar[dict[object, Connection] | None]" = ContextVar("kept", default=None)
_MAX_KEPT = 8
_BUSY_SECONDS = 2
_LOG_HEADER_BYTES = 32
_FRAME_HEADER_BYTES = 24


def version_of(database: str) -> object:
    """It changes with the rows."""
    return tuple(map(stamp_of, with_log(database)))


@contextmanager
def reusing_connections() -> Iterator[None]:
    """For reading many threads. Opening a database that no program has open means reading all of its log."""
    kept: dict[object, Connection] = {}
    earlier = _KEPT.get()
    _KEPT.set(kept)
    try:
        yield
    finally:
        _KEPT.set(earlier)
        for database in kept.values():
            database.close()


@contextmanager
def open_database(path: str, tables: Collection[str]) -> Iterator["Connection"]:
    """One consistent view of the database, in which only `tables` can be read. Any fault becomes `Unreadable`."""
    import sqlite3
    from pathlib import Path

    def authorize(action: int, table: str | None, *_: str | None) -> int:
        if action == sqlite3.SQLITE_READ and table in tables:
            return sqlite3.SQLITE_OK
        return sqlite3.SQLITE_OK if action in (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION) else sqlite3.SQLITE_DENY

    path = os.path.realpath(path)
    if not os.path.isfile(path):
        raise Unreadable("not a regular file")
    kept, version = _KEPT.get(), (path, tuple(tables), version_of(path), os.path.exists(path + "-shm"))
    try:
        if kept and version in kept:
            yield kept[version]
            return
        access = _access(path)
        address = f"{Path(path).as_uri()}?mode=ro&{access}"
        with ExitStack() as stack:
            database = stack.enter_context(closing(sqlite3.connect(address, timeout=_BUSY_SECONDS, uri=True)))
            database.text_factory = lambda data: data.decode("utf-8", "replace")
            if access.startswith("vfs="):
                database.execute("PRAGMA locking_mode = EXCLUSIVE")
            database.execute("BEGIN")
            database.set_authorizer(authorize)
            if access.startswith("vfs=") and kept is not None and len(kept) < _MAX_KEPT:
                kept[version] = database
                stack.pop_all()
            yield database
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise Unreadable(f"unreadable database ({error})") from error


def table_names(database: "Connection") -> list[str]:
    """It must have been opened with `sqlite_master` among its tables."""
    return [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")]


def text_columns(database: "Connection", table: str, *names: str) -> str:
    """SQL that selects each column as text: empty where it is null, or missing in this version of the table."""
    present = {column[0] for column in database.execute(f"SELECT * FROM {table} LIMIT 0").description}
    return ", ".join(f"coalesce(CAST({name} AS TEXT), '')" if name in present else "''" for name in names)


def _access(path: str) -> str:
    """How to open the database. Plain read-only mode would create or rewrite the log and its `-shm` index."""
    if not _holds_commit(path + "-wal"):
        return "immutable=1"
    if os.path.isfile(path + "-shm"):
        return "readonly_shm=1"
    # Without an index nobody has the database open. In exclusive mode SQLite builds one in memory, and this VFS
    # takes no real lock.
    return "vfs=win32-none" if os.name == "nt" else "vfs=unix-none"


def _holds_commit(log: str) -> bool:
    """Whether a write-ahead log holds a commit. SQLite might delete an empty log on closing."""
    if not os.path.isfile(log):
        return False
    with open_bytes(log) as file:
        header = file.read(_LOG_HEADER_BYTES)
        page_bytes, salt = int.from_bytes(header[8:12]), header[16:24]
        while len(frame := file.read(_FRAME_HEADER_BYTES)) == _FRAME_HEADER_BYTES and frame[8:16] == salt:
            if any(frame[4:8]):
                return file.tell() + page_bytes <= os.path.getsize(log)
            file.seek(page_bytes, os.SEEK_CUR)
    return False
