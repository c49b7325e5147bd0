"""Loads sessions from the SQLite database, or from the older format with a file for each session, message and part."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from sqlite3 import Connection
from zlib import crc32

from index.agents.opencode import messages_folder
from index.agents.opencode.parser import MessageRecord, Part, Revert, SessionRecord, Times, Turn, events_of
from index.agents.opencode.v2 import UNKNOWN_TYPE, turns_of
from index.transcripts.events import READ_ERRORS, UNKNOWN_FORMAT, Event, Message, ReadContext, Source, Unreadable
from index.transcripts.fields import epoch
from index.transcripts.files import Scan, folder_above
from index.transcripts.json_lines import Record, decode_object, first_records, read_document
from index.transcripts.sqlite import open_database, table_names, text_columns

# The same file holds the person's logins.
_TABLES = ("sqlite_master", "session", "message", "part", "session_v2", "session_message")
# For OpenCode 1 and 2: the table of sessions, and the tables of their messages.
_V1, _V2 = "session", "session_v2"
_MESSAGE_TABLES = {_V1: ("message", "part"), _V2: ("session_message",)}
_SESSION_COLUMNS = (
    "directory",
    "title",
    "parent_id",
    "time_created",
    "time_archived",
    "revert",
    "fork_session_id",
    "share_url",
)


def is_transcript(path: str) -> bool:
    """Only the older format has a file for one session."""
    return any(first.id.startswith("ses_") and first.time.created for first in first_records(path, SessionRecord, 1))


def read(source: Source, context: ReadContext) -> Iterator[Event]:
    if not source.files:
        return _read_rows(source, context)
    session = read_document(source.path, SessionRecord, context)
    context.thread.resumable = False
    return events_of(session, _stored_turns(source.path, context), context.thread)


def _read_rows(source: Source, context: ReadContext) -> Iterator[Event]:
    with open_database(source.path, _TABLES) as database:
        table = _table_of(database, source.key)
        session = _session_row(database, table, source.key, context)
        context.thread.resumable = table == _V2 or not _is_upgraded(database)
        context.thread.forkable = table != _V2
        read_turns = _v2_turn_rows if table == _V2 else _turn_rows
        has_messages = False
        for event in events_of(session, read_turns(database, source.key, context), context.thread):
            has_messages = has_messages or (isinstance(event, Message) and bool(event.text))
            yield event
    if not has_messages and UNKNOWN_TYPE in context.skipped:
        raise Unreadable(UNKNOWN_FORMAT)


def session_versions(path: str) -> dict[str, str]:
    """For each session, a text that changes whenever a row of it is added, updated or deleted."""
    versions: dict[str, str] = {}
    with open_database(path, _TABLES) as database:
        for table in _session_tables(database):
            is_left_behind = table == _V1 and _is_upgraded(database)
            for session_id, version in _versions_in(database, table).items():
                versions[session_id] = f"{versions.get(session_id, '')}{version}{is_left_behind}"
    return versions


def unknown_tables(path: str) -> list[str]:
    """The session tables of a later version, which would leave ours in place but stale."""
    with open_database(path, _TABLES) as database:
        return [name for name in table_names(database) if re.fullmatch(r"session_v\d+", name) and name != _V2]


def _versions_in(database: Connection, table: str) -> dict[str, str]:
    columns = text_columns(database, table, "id", "time_updated", *_SESSION_COLUMNS)
    versions = {row[0]: f"{crc32(repr(row).encode()):x}" for row in database.execute(f"SELECT {columns} FROM {table}")}
    for messages in _MESSAGE_TABLES[table]:
        query = f"SELECT session_id, count(*), max(time_updated), total(time_updated) FROM {messages} GROUP BY 1"
        for session_id, *version in database.execute(query):
            if session_id in versions:
                versions[session_id] += str(version)
    return versions


def _session_tables(database: Connection) -> list[str]:
    names = table_names(database)
    tables = [table for table in _MESSAGE_TABLES if table in names]
    if names and not tables:
        raise Unreadable(f"{UNKNOWN_FORMAT}: it has no table of sessions")
    return tables


def _is_upgraded(database: Connection) -> bool:
    """Whether OpenCode 2 used the database last. Given an id that is not in its own table, it starts a new session."""
    query = f"SELECT (SELECT max(time_updated) FROM {_V2}) > (SELECT max(time_updated) FROM {_V1})"
    return _session_tables(database) == [_V1, _V2] and bool(database.execute(query).fetchone()[0])


def _table_of(database: Connection, session_id: str) -> str:
    """An upgrade copies a session and leaves the old rows. The copy wins, unless the old one was continued."""
    copies = [
        (_number(updated) or 0, table)
        for table in _session_tables(database)
        for (updated,) in database.execute(
            f"SELECT {text_columns(database, table, 'time_updated')} FROM {table} WHERE id = ?", (session_id,)
        )
    ]
    if not copies:
        raise Unreadable("no longer in the database")
    return max(copies)[1]


def _session_row(database: Connection, table: str, session_id: str, context: ReadContext) -> SessionRecord:
    columns = text_columns(database, table, *_SESSION_COLUMNS)
    row = database.execute(f"SELECT {columns} FROM {table} WHERE id = ?", (session_id,)).fetchone()
    directory, title, parent, created, archived, revert, origin, link = row
    context.thread.web_ids = (link.rpartition("/")[2],) if link else ()
    undo = decode_object(revert or "{}", Revert, context)
    return SessionRecord(session_id, directory, title, parent, Times(_number(created), archived), undo, origin)


def _v2_turn_rows(database: Connection, session_id: str, context: ReadContext) -> Iterator[Turn]:
    columns = text_columns(database, "session_message", "id", "type", "time_created", "data")
    rows = database.execute(f"SELECT {columns} FROM session_message WHERE session_id = ? ORDER BY seq", (session_id,))
    return turns_of(((key, kind, _number(created), data) for key, kind, created, data in rows), context)


def _turn_rows(database: Connection, session_id: str, context: ReadContext) -> Iterator[Turn]:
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
