"""Joins a Cowork session's record and transcripts into one thread. Claude Code's parser reads the transcripts."""

import os
from collections.abc import Iterator

from msgspec import field

from index.agents.base import SharedData
from index.agents.claude import AGENT as CLAUDE
from index.agents.claude.desktop import COWORK_FOLDER, DesktopRecord
from index.agents.claude.parser import Record, read_records
from index.agents.cowork import AGENT, AUDIT_LOG, VM_FOLDER
from index.transcripts.events import UNKNOWN_FORMAT, Event, Message, ReadContext, Source, Stamp, Thread, Unreadable
from index.transcripts.fields import epoch, without_blocks
from index.transcripts.files import Scan, plain_name
from index.transcripts.json_lines import first_records, read_lines, read_side_file


class _AuditRecord(Record):
    audit_timestamp: str | float | None = field(default=None, name="_audit_timestamp")
    parent_tool_use_id: str | None = None
    isSynthetic: bool = False


def is_transcript(path: str) -> bool:
    """Or a session's record. The folder also holds the person's own files."""
    sources = AGENT.discover(AGENT.home_of(path), SharedData(), Scan()) if COWORK_FOLDER in path.split(os.sep) else ()
    return any(file.path == path for source in sources for file in source.files)


def read(source: Source, context: ReadContext) -> Iterator[Event]:
    thread = context.thread
    thread.session_id = source.key
    if plain_name(source.path).startswith("agent-"):
        thread.session_id, thread.subagent_of = plain_name(source.path).removesuffix(".jsonl"), source.key
    has_record = plain_name(source.files[-1].path).endswith(".json")
    record = read_side_file(source.files[-1].path, DesktopRecord) if has_record else DesktopRecord()
    logs = source.files[:-1] if has_record else source.files
    # The client's id can change within a session, and the new transcript then repeats earlier turns.
    earlier: set[int] = set()
    for log in sorted(logs, key=_start_time):
        own = ReadContext(wants_files=context.wants_files, skipped=context.skipped)
        fingerprints = set()
        for event in _log_events(log, own):
            if isinstance(event, Message):
                fingerprints.add(fingerprint := hash((event.role, event.time, event.text)))
                if fingerprint in earlier:
                    continue
                _tidied(event)
            yield event
        earlier |= fingerprints
        thread.generated_title = own.thread.name or own.thread.generated_title or thread.generated_title
        if not has_record and _is_project(own.thread.directory or ""):
            thread.directory = own.thread.directory
    if not earlier and record.initial_message:
        yield _tidied(Message("user", record.initial_message, epoch(record.created_at)))
    _apply_record(record, thread)
    transcripts = (Source(log.path, (log,)) for log in logs if not _is_audit_log(log))
    if not earlier and any(map(CLAUDE.has_unknown_format, transcripts)):
        raise Unreadable(UNKNOWN_FORMAT)


def _apply_record(record: DesktopRecord, thread: Thread) -> None:
    thread.directory = next(iter(record.user_selected_folders), thread.directory)
    thread.add_folders(record.user_selected_folders)
    thread.generated_title = record.title or thread.generated_title
    thread.created = epoch(record.created_at)
    thread.archived = record.is_archived
    thread.scripted = record.session_type == "scheduled" or bool(record.parent_session_id)


def _is_project(directory: str) -> bool:
    return bool(directory) and not directory.startswith(VM_FOLDER) and COWORK_FOLDER not in directory


def _start_time(log: Stamp) -> tuple[float, int]:
    times = (epoch(record.timestamp) for record in first_records(log.path, Record, 20))
    return next(filter(None, times), 0), log.mtime_ns


def _is_audit_log(log: Stamp) -> bool:
    return plain_name(log.path) == AUDIT_LOG


def _log_events(log: Stamp, context: ReadContext) -> Iterator[Event]:
    if _is_audit_log(log):
        return read_records(_audit_records(log.path, context))
    return CLAUDE.read(Source(log.path, (log,)), context)


def _audit_records(path: str, context: ReadContext) -> Iterator[Record]:
    """In the shape of a transcript's records. A retried prompt is logged twice."""
    previous = None
    for record in read_lines(path, _AuditRecord, context):
        if record.type == "assistant" or (record.type == "user" and record.message != previous):
            previous = record.message
            record.timestamp = record.audit_timestamp or record.timestamp
            record.isSidechain = bool(record.parent_tool_use_id)
            record.isMeta = record.isMeta or record.isSynthetic
            yield record


def _tidied(message: Message) -> Message:
    message.inherited = False
    if message.role == "user":
        message.text = without_blocks(message.text, ("uploaded_files",))
    return message
