"""The older format: a file for each session, message and part."""

import os
from collections.abc import Iterator
from contextlib import suppress

from index.agents.opencode.parser import events_of
from index.agents.opencode.records import MessageRecord, Part, SessionRecord, Turn
from index.transcripts.events import READ_ERRORS, Event, Reading, Source, Stamp
from index.transcripts.files import Scan, plain_name
from index.transcripts.json_lines import read_document
from index.transcripts.passes import opening_records
from index.transcripts.places import folder_above
from index.transcripts.salvage import Record
from index.transcripts.values import epoch


def read_session(source: Source, reading: Reading) -> Iterator[Event]:
    session = read_document(source.path, SessionRecord, reading)
    reading.thread.resumable = False
    yield from events_of(session, _stored_turns(source.path, reading), reading.thread)


def is_session(file: Stamp) -> bool:
    return any(
        first.id.startswith("ses_") and first.time.created for first in opening_records(file.path, SessionRecord)[:1]
    )


def _messages_folder(storage: str, session_file: str) -> str:
    return os.path.join(storage, "message", plain_name(session_file).removesuffix(".json"))


def stored_source(storage: str, session_file: Stamp) -> Source:
    """A session has thousands of files, too many to look at on every search. Its messages' folder stands for them."""
    version = ""
    with suppress(OSError):
        version = str(os.stat(_messages_folder(storage, session_file.path)).st_mtime_ns)
    return Source(session_file.path, (session_file,), detail=version)


def _stored_turns(session_file: str, reading: Reading) -> Iterator[Turn]:
    storage = folder_above(session_file, "session")
    messages = _stored(_messages_folder(storage, session_file), MessageRecord, reading)
    for message_id, message in sorted(messages.items(), key=lambda item: epoch(item[1].time.created) or 0):
        message.id = message_id
        yield message, list(_stored(os.path.join(storage, "part", message_id), Part, reading).values())


def _stored(folder: str, shape: type[Record], reading: Reading) -> dict[str, Record]:
    """The records in a folder, by id and in that order."""
    records = {}
    for name, stamp in Scan().folder(folder, ".json")[0].items():
        try:
            records[name.removesuffix(".json")] = read_document(stamp.path, shape, reading)
        except READ_ERRORS:
            reading.skip("unreadable message file")
    return records
