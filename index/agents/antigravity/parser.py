"""Parses an Antigravity conversation into events."""

import os
from collections.abc import Iterator

from index.agents.antigravity.metadata import Listing, note_annotation, note_database, note_unlisted
from index.agents.antigravity.steps import Call, Step, database_steps, database_usage, transcript_steps
from index.transcripts.events import Event, Message, ReadContext, Source, Thread, ToolUse, Unreadable
from index.transcripts.fields import between, epoch, path_argument, tool_call, with_text, without_blocks
from index.transcripts.json_lines import decode_object

_INJECTED = ("ADDITIONAL_METADATA", "USER_SETTINGS_CHANGE")
_FAILED = ("ERROR", "CANCELED", "INVALID")


def read_conversation(home: str, source: Source, context: ReadContext) -> Iterator[Event]:
    thread = context.thread
    database = next((file.path for file in source.files if file.path.endswith(".db")), None)
    _note_metadata(home, source, thread)
    if database:
        try:
            note_database(database, thread)
        except Unreadable:
            if database == source.path:
                raise
            context.skip("unreadable conversation database")
            database = None
    is_listed = bool(thread.directory or thread.subagent_of or database)
    read_steps = database_steps if database == source.path else transcript_steps
    open_calls: list[Message] = []
    for step, rewound in read_steps(source.path, context):
        time = epoch(step.created_at)
        inherited = _is_inherited(time, thread)
        messages = _messages(step, time, open_calls, thread.session_id)
        if step.is_prompt and not is_listed:
            note_unlisted(home, messages[0], thread)
            is_listed = True
        if step.is_prompt and thread.subagent_of:
            messages[0].role = "assistant"
        if not rewound:
            yield from with_text(messages, inherited)
        if not inherited:
            for number, call in enumerate(step.tool_calls or ()):
                yield ToolUse(f"{thread.session_id}:{step.step_index}:{time}:{number}", time, "", call.name)
    if database:
        yield from (use for use in database_usage(database, thread.session_id) if not _is_inherited(use.time, thread))


def _note_metadata(home: str, source: Source, thread: Thread) -> None:
    listing = decode_object(source.detail or "{}", Listing) or Listing()
    thread.session_id = source.key
    thread.directory = listing.directory
    thread.add_folders(listing.folders)
    thread.generated_title = listing.title or None
    thread.subagent_of = listing.parent or None
    store = os.path.join(home, "conversations", source.key)
    has_stores = os.path.isdir(os.path.dirname(store))
    thread.resumable = not has_stores or os.path.exists(f"{store}.db") or os.path.exists(f"{store}.pb")
    note_annotation(os.path.join(home, "annotations", f"{source.key}.pbtxt"), thread)


def _is_inherited(time: float | None, thread: Thread) -> bool:
    return bool(thread.forked_from and time and thread.created and time < thread.created)


def _messages(step: Step, time: float | None, open_calls: list[Message], session_id: str) -> list[Message]:
    """Results carry no id, and follow their calls in order."""
    text = step.content or ""
    if step.is_prompt:
        if text.lstrip().startswith("<USER_REQUEST>"):
            text = between(text, "<USER_REQUEST>", "</USER_REQUEST>")
        return [Message("user", without_blocks(text, _INJECTED), time)]
    if step.type == "PLANNER_RESPONSE":
        calls = enumerate(step.tool_calls or ())
        open_calls[:] = [_call(call, f"{step.step_index}:{number}", time, session_id) for number, call in calls]
        return [Message("assistant", text, time), *open_calls]
    is_rejected_call = step.type == "ERROR_MESSAGE" and bool(open_calls)
    if step.source != "MODEL" and not is_rejected_call:
        return []
    call = open_calls.pop(0) if open_calls else Message("tool", "")
    failed = is_rejected_call or step.status in _FAILED
    return [Message("tool", text or step.error or "", time, "result", call.tool, call_id=call.call_id, failed=failed)]


def _call(call: Call, call_id: str, time: float | None, session_id: str) -> Message:
    # The agent keeps its own plans in the conversation's folder.
    paths = path_argument(call.args, "TargetFile")
    wrote = tuple(path for path in paths if f"/brain/{session_id}/" not in path.replace("\\", "/"))
    return tool_call(call.name, call.args, time, wrote, call_id)
