"""Parses a Droid session into events. It is always read from the start, since a rename rewrites the first line."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field

from index.transcripts.events import Event, Kind, Message, ReadContext, Source, Thread, ToolUse, Usage
from index.transcripts.fields import (
    Count,
    Part,
    argument_text,
    epoch,
    note_open_call,
    patched_paths,
    path_argument,
    text_of,
    tool_call,
    with_text,
    without_blocks,
)
from index.transcripts.files import plain_name, read_small_text
from index.transcripts.json_lines import decode_object, first_records, read_lines

_WRITING_TOOLS = ("Create", "Edit", "MultiEdit")
_SUBAGENT_TOOLS = ("Task", "TaskOutput")
_INJECTED = ("system-reminder", "system-notification")
_NOTICES = ("Request interrupted by user", "Request cancelled by user")
_PLACEHOLDER_TITLE = "New Session"


class _Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    content: str | list[Part] | None = None
    is_error: bool | None = None


class _Payload(Struct, rename="camel", gc=False):
    role: str = ""
    content: str | list[_Block] = []
    visibility: str | None = None
    model_id: str = ""
    user_message_source: str | None = None


class _Record(Struct, rename="camel", gc=False):
    type: str = ""
    id: str = ""
    timestamp: str | float | None = None
    message: _Payload = field(default_factory=_Payload)
    summary_text: str = ""

    title: str = ""
    is_session_title_manually_set: bool = False
    cwd: str | None = None
    last_cwd: str | None = None
    parent: str | None = None
    forked_at_message_id: str | None = None
    calling_session_id: str | None = None


class _Tokens(Struct, rename="camel", gc=False):
    input_tokens: Count = 0
    cache_read_tokens: Count = 0
    cache_creation_tokens: Count = 0
    output_tokens: Count = 0


class _Tag(Struct, gc=False):
    name: str = ""


class _Settings(Struct, rename="camel", gc=False):
    model: str = ""
    tags: list[_Tag] = []
    token_usage: _Tokens | None = None
    archived_at: str | float | None = None


def is_session(path: str) -> bool:
    return any(record.type == "session_start" and record.id for record in first_records(path, _Record, 1))


def read_session(source: Source, context: ReadContext) -> Iterator[Event]:
    thread = context.thread
    thread.session_id, thread.resumable = plain_name(source.path).removesuffix(".jsonl"), False
    settings = _settings(source, context)
    thread.archived = bool(settings.archived_at)
    thread.scripted = _Tag("exec") in settings.tags
    open_calls: dict[str, str] = {}
    last_inherited_id = latest = None
    for record in read_lines(source.path, _Record, context):
        time = epoch(record.timestamp)
        inherited = bool(last_inherited_id)
        if record.type == "session_start":
            _note_header(record, thread)
            last_inherited_id = record.forked_at_message_id
        elif record.type == "compaction_state":
            yield from with_text([Message("summary", record.summary_text, time)], inherited)
        elif record.type == "message":
            messages = list(_messages(record, time, open_calls, thread))
            yield from with_text(messages, inherited)
            if record.id == last_inherited_id:
                last_inherited_id = None
            if inherited:
                continue
            thread.created, latest = thread.created or time, time or latest
            # Someone has resumed it in the terminal, which leaves the tag.
            thread.scripted = thread.scripted and record.message.user_message_source != "cli_tui"
            model = record.message.model_id or settings.model
            for position, message in enumerate(messages):
                if message.kind == "call":
                    yield ToolUse(f"{thread.session_id}:{record.id}:{position}", time, model, message.tool)
    if (tokens := settings.token_usage) and latest:
        prompt = tokens.input_tokens, tokens.cache_read_tokens, tokens.cache_creation_tokens
        yield Usage(thread.session_id, latest, settings.model, *prompt, tokens.output_tokens)


def _settings(source: Source, context: ReadContext) -> _Settings:
    text = read_small_text(source.files[1].path) if source.files[1:] else ""
    return decode_object(text or "{}", _Settings, context) or _Settings()


def _note_header(header: _Record, thread: Thread) -> None:
    thread.session_id, thread.resumable = header.id or thread.session_id, True
    thread.move_to(header.cwd)
    thread.move_to(header.last_cwd)
    thread.forked_from = header.parent or None
    thread.subagent_of = header.calling_session_id or None
    # The client also sets the flag for a subagent's title.
    if header.is_session_title_manually_set and not thread.subagent_of:
        thread.name = header.title or None
    elif header.title != _PLACEHOLDER_TITLE and not header.title.startswith("<system-"):
        thread.generated_title = header.title or None


def _messages(record: _Record, time: float | None, open_calls: dict[str, str], thread: Thread) -> Iterator[Message]:
    payload = record.message
    blocks = [_Block("text", payload.content)] if isinstance(payload.content, str) else payload.content
    texts = [without_blocks(block.text, _INJECTED) for block in blocks if block.type == "text"]
    text = "\n\n".join(text for text in texts if text and text not in _NOTICES)
    for block in blocks:
        if block.type == "tool_result":
            tool, output = open_calls.pop(block.tool_use_id, ""), text_of(block.content)
            kind: Kind = "report" if tool in _SUBAGENT_TOOLS else "result"
            failed = bool(block.is_error) or output.startswith('{"success":false')
            yield Message("tool", output, time, kind, tool, call_id=block.tool_use_id, failed=failed)
    if record.id.startswith("task-completion:"):
        yield Message("tool", text, time, "report")
    elif payload.role in ("user", "assistant") and payload.visibility not in ("llm_only", "user_only"):
        yield Message("user" if payload.role == "user" and not thread.subagent_of else "assistant", text, time)
    for block in blocks:
        if block.type == "tool_use":
            note_open_call(open_calls, block.id, block.name)
            arguments = argument_text(block.input)
            wrote = path_argument(block.input, "file_path") if block.name in _WRITING_TOOLS else ()
            if block.name == "ApplyPatch":
                wrote = patched_paths(arguments)
            yield tool_call(block.name, block.input, time, wrote, block.id)
