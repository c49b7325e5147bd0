"""Loads sessions from the SQLite database, or from the older format with a file for each session, message and part."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from index.agents.opencode import messages_folder
from index.agents.opencode.parser import MessageRecord, Part, Revert, SessionRecord, Times, Turn, events_of
from index.transcripts.events import READ_ERRORS, Event, ReadContext, Source, Stamp, Unreadable
from index.transcripts.fields import epoch
from index.transcripts.files import Scan, folder_above
from index.transcripts.json_lines import Record, decode_object, first_records, read_document
from index.transcripts.sqlite import open_database, text_columns

if TYPE_CHECKING:
    from sqlite3 import Connection


# The same file holds the person's logins.
_TABLES = ("session", "message", "part")
_SESSION_COLUMNS = ("directory", "title", "parent_id", "time_created", "time_archived", "revert")


def read_database_session(source: Source, context: ReadContext) -> Iterator[Event]:
    with open_database(source.path, _TABLES) as database:
        session = _session_row(database, source.key, context)
        yield from events_of(session, _turn_rows(database, source.key, context), context.thread)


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


def _session_row(database: "Connection", session_id: str, context: ReadContext) -> SessionRecord:
    columns = text_columns(database, "session", *_SESSION_COLUMNS)
    row = database.execute(f"SELECT {columns} FROM session WHERE id = ?", (session_id,)).fetchone()
    if row is None:
        raise Unreadable("no longer in the database")
    directory, title, parent, created, archived, revert = row
    times = Times(_number(created), archived)
    return SessionRecord(session_id, directory, title, parent, times, decode_object(revert or "{}", Revert, context))


def _turn_rows(database: "Connection", session_id: str, context: ReadContext) -> Iterator[Turn]:
    columns = text_columns(database, "message", "id", "time_created", "data")
    messages = f"SELECT {columns} FROM message WHERE session_id = ? ORDER BY time_created, id"
    parts = f"SELECT {text_columns(database, 'part', 'data')} FROM part WHERE message_id = ? ORDER BY id"
    for message_id, created, data in database.execute(messages, (session_id,)):
        if message := decode_object(data, MessageRecord, context):
            message.id, message.time.created = message_id, _number(created) or message.time.created
            decoded = [decode_object(part, Part, context) for (part,) in database.execute(parts, (message_id,))]
            yield message, [part for part in decoded if part]


def _number(text: str) -> float | None:
    with suppress(ValueError):
        return float(text)
    return None


def read_stored_session(source: Source, context: ReadContext) -> Iterator[Event]:
    session = read_document(source.path, SessionRecord, context)
    context.thread.resumable = False
    yield from events_of(session, _stored_turns(source.path, context), context.thread)


def is_session(file: Stamp) -> bool:
    return any(
        first.id.startswith("ses_") and first.time.created for first in first_records(file.path, SessionRecord)[:1]
    )


def _stored_turns(session_file: str, context: ReadContext) -> Iterator[Turn]:
    storage = folder_above(session_file, "session")
    messages = _stored(messages_folder(storage, session_file), MessageRecord, context)
    for message_id, message in sorted(messages.items(), key=lambda item: epoch(item[1].time.created) or 0):
        message.id = message_id
        yield message, list(_stored(os.path.join(storage, "part", message_id), Part, context).values())


def _stored(folder: str, shape: type[Record], context: ReadContext) -> dict[str, Record]:
    """The records in a folder, by id and in that order."""
    records = {}
    for name, stamp in Scan().folder(folder, ".json")[0].items():
        try:
            records[name.removesuffix(".json")] = read_document(stamp.path, shape, context)
        except READ_ERRORS:
            context.skip("unreadable message file")
    return records
