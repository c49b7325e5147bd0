"""Parses an Antigravity conversation into events."""

import os
from collections.abc import Iterator

from index.agents.antigravity import AGENT
from index.agents.antigravity.metadata import apply_annotation, apply_database, apply_unlisted, listed_thread
from index.agents.antigravity.steps import Step, database_steps, database_usage, transcript_steps
from index.transcripts.events import Event, Message, ReadContext, Source, Thread, Unreadable
from index.transcripts.fields import between, epoch, marked, tool_call, tool_result, without_blocks
from index.transcripts.files import plain_name
from index.transcripts.json_lines import first_records

_INJECTED = ("ADDITIONAL_METADATA", "USER_SETTINGS_CHANGE")
_FAILED = ("ERROR", "CANCELED", "INVALID")


def is_transcript(path: str) -> bool:
    is_database = os.path.basename(os.path.dirname(path)) == "conversations" and path.endswith(".db")
    return is_database or any(step.source and step.type and step.created_at for step in first_records(path, Step))


def read(source: Source, context: ReadContext) -> Iterator[Event]:
    thread = context.thread = listed_thread(source.detail)
    home = AGENT.home_of(source.path)
    database = next((file.path for file in source.files if file.path.endswith(".db")), None)
    _apply_metadata(home, source, thread)
    if database:
        try:
            apply_database(database, thread)
        except Unreadable:
            if database == source.path:
                raise
            context.skip("unreadable conversation database")
            database = None
    is_listed = bool(thread.directory or thread.subagent_of or database)
    read_steps = database_steps if database == source.path else transcript_steps
    open_calls: list[str] = []
    for step, rewound in read_steps(source.path, context):
        time = epoch(step.created_at)
        messages = _messages(step, time, open_calls)
        if step.is_prompt and not is_listed:
            apply_unlisted(home, messages[0], thread)
            is_listed = True
        yield from marked(messages, thread.inherited_at(time), rewound)
    if database:
        yield from (use for use in database_usage(database, thread.session_id) if not thread.inherited_at(use.time))


def _apply_metadata(home: str, source: Source, thread: Thread) -> None:
    thread.session_id = source.key or plain_name(source.path).partition(".")[0]
    store = os.path.join(home, "conversations", thread.session_id)
    has_stores = os.path.isdir(os.path.dirname(store))
    thread.resumable = not has_stores or os.path.exists(f"{store}.db") or os.path.exists(f"{store}.pb")
    apply_annotation(os.path.join(home, "annotations", f"{thread.session_id}.pbtxt"), thread)


def _messages(step: Step, time: float | None, open_calls: list[str]) -> list[Message]:
    """Results carry no id, and follow their calls in order."""
    text = step.content or ""
    if step.is_prompt:
        if text.lstrip().startswith("<USER_REQUEST>"):
            text = between(text, "<USER_REQUEST>", "</USER_REQUEST>")
        return [Message("user", without_blocks(text, _INJECTED), time)]
    if step.type == "PLANNER_RESPONSE":
        calls = [tool_call(call.name, call.args, time, str(n)) for n, call in enumerate(step.tool_calls or ())]
        open_calls[:] = [call.call_id for call in calls]
        return [Message("assistant", text, time), *calls]
    is_rejected_call = step.type == "ERROR_MESSAGE" and bool(open_calls)
    if step.source != "MODEL" and not is_rejected_call:
        return []
    failed = is_rejected_call or step.status in _FAILED
    return [tool_result(text or step.error or "", time, open_calls.pop(0) if open_calls else "", failed)]
