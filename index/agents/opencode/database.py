"""The sessions in the SQLite database."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from index.agents.opencode.parser import events_of
from index.agents.opencode.records import MessageRecord, Part, Revert, SessionRecord, Times, Turn
from index.transcripts.events import Event, Reading, Source, Unreadable
from index.transcripts.json_lines import decode_object
from index.transcripts.sqlite import open_database, text_columns

if TYPE_CHECKING:
    from sqlite3 import Connection


# The same file holds the person's logins.
_TABLES = ("session", "message", "part")
_SESSION_COLUMNS = ("directory", "title", "parent_id", "time_created", "time_archived", "revert")


def read_session(source: Source, reading: Reading) -> Iterator[Event]:
    with open_database(source.path, _TABLES) as database:
        session = _session_row(database, source.key, reading)
        yield from events_of(session, _turn_rows(database, source.key, reading), reading.thread)


def session_versions(path: str) -> dict[str, str]:
    """For each session, a text that changes whenever a row of it is added, updated or deleted."""
    from zlib import crc32

    with open_database(path, _TABLES) as database:
        columns = text_columns(database, "session", "id", "time_updated", *_SESSION_COLUMNS)
        rows = database.execute(f"SELECT {columns} FROM session")
        versions = {row[0]: f"{crc32(repr(row).encode()):x}" for row in rows}
        for table in ("message", "part"):
            query = f"SELECT session_id, count(*), max(time_updated), total(time_updated) FROM {table} GROUP BY 1"
            for session_id, *version in database.execute(query):
                if session_id in versions:
                    versions[session_id] += str(version)
    return versions


def _session_row(database: "Connection", session_id: str, reading: Reading) -> SessionRecord:
    columns = text_columns(database, "session", *_SESSION_COLUMNS)
    row = database.execute(f"SELECT {columns} FROM session WHERE id = ?", (session_id,)).fetchone()
    if row is None:
        raise Unreadable("no longer in the database")
    directory, title, parent, created, archived, revert = row
    times = Times(_number(created), archived)
    return SessionRecord(session_id, directory, title, parent, times, decode_object(revert or "{}", Revert, reading))


def _turn_rows(database: "Connection", session_id: str, reading: Reading) -> Iterator[Turn]:
    columns = text_columns(database, "message", "id", "time_created", "data")
    messages = f"SELECT {columns} FROM message WHERE session_id = ? ORDER BY time_created, id"
    parts = f"SELECT {text_columns(database, 'part', 'data')} FROM part WHERE message_id = ? ORDER BY id"
    for message_id, created, data in database.execute(messages, (session_id,)):
        if message := decode_object(data, MessageRecord, reading):
            message.id, message.time.created = message_id, _number(created) or message.time.created
            decoded = [decode_object(part, Part, reading) for (part,) in database.execute(parts, (message_id,))]
            yield message, [part for part in decoded if part]


def _number(text: str) -> float | None:
    with suppress(ValueError):
        return float(text)
    return None
