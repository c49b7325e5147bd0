"""Parses a Droid session into events. It is always read from the start, since a rename rewrites the first line."""

import re
from collections.abc import Iterator

from msgspec import Struct, field

from index.agents.droid import settings_path
from index.transcripts.events import Event, Message, ReadContext, Source, Thread, Usage
from index.transcripts.fields import (
    Block,
    Count,
    epoch,
    marked,
    parts_of,
    text_of,
    tool_call,
    tool_result,
    without_blocks,
)
from index.transcripts.files import plain_name
from index.transcripts.json_lines import first_records, read_lines, read_side_file

_INJECTED = ("system-reminder", "system-notification")
_NOTICES = ("Request interrupted by user", "Request cancelled by user")
_MENTIONED_FILE = r"Contents of (?:directory )?(?:[/~.]|\w:\\|\S+ \(lines )[^\n]*:(?:\n|$)"


class _Payload(Struct, rename="camel", gc=False):
    role: str = ""
    content: str | list[Block] = []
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


def is_transcript(path: str) -> bool:
    return any(record.type == "session_start" and record.id for record in first_records(path, _Record, 1))


def read(source: Source, context: ReadContext) -> Iterator[Event]:
    thread = context.thread
    thread.session_id, thread.resumable = plain_name(source.path).removesuffix(".jsonl"), False
    settings = read_side_file(settings_path(source.path), _Settings, context)
    thread.archived = bool(settings.archived_at)
    thread.scripted = _Tag("exec") in settings.tags
    last_inherited_id = latest = None
    for record in read_lines(source.path, _Record, context):
        time = epoch(record.timestamp)
        inherited = bool(last_inherited_id)
        if record.type == "session_start":
            _apply_header(record, thread)
            last_inherited_id = record.forked_at_message_id
        elif record.type == "compaction_state":
            yield from marked([Message("summary", record.summary_text, time)], inherited)
        elif record.type == "message":
            yield from marked(_messages(record, time, record.message.model_id or settings.model), inherited)
            if record.id == last_inherited_id:
                last_inherited_id = None
            if inherited:
                continue
            thread.created, latest = thread.created or time, time or latest
            # Someone has resumed it in the terminal, which leaves the tag.
            thread.scripted = thread.scripted and record.message.user_message_source != "cli_tui"
    if (tokens := settings.token_usage) and latest:
        prompt = tokens.input_tokens, tokens.cache_read_tokens, tokens.cache_creation_tokens
        yield Usage(thread.session_id, latest, settings.model, *prompt, tokens.output_tokens)


def _apply_header(header: _Record, thread: Thread) -> None:
    thread.session_id, thread.resumable = header.id or thread.session_id, True
    thread.move_to(header.cwd)
    thread.move_to(header.last_cwd)
    thread.forked_from = header.parent or None
    thread.subagent_of = header.calling_session_id or None
    # The client also sets the flag for a subagent's title.
    is_chosen = header.is_session_title_manually_set and not thread.subagent_of
    if is_chosen or not header.title.startswith("<system-"):
        thread.set_title(header.title, is_chosen)


def _messages(record: _Record, time: float | None, model: str) -> Iterator[Message]:
    payload = record.message
    blocks = parts_of(payload.content, Block)
    texts = [without_blocks(block.text or "", _INJECTED) for block in blocks if block.type == "text"]
    if payload.role == "user":
        texts[1:] = [text for text in texts[1:] if not re.match(_MENTIONED_FILE, text)]
    text = "\n\n".join(text for text in texts if text and text not in _NOTICES)
    for block in blocks:
        if block.type == "tool_result":
            output = text_of(block.content)
            yield tool_result(output, time, block.tool_use_id, block.is_error or output.startswith('{"success":false'))
    if record.id.startswith("task-completion:"):
        yield Message("tool", text, time, "report")
    elif payload.role in ("user", "assistant") and payload.visibility not in ("llm_only", "user_only"):
        yield Message("user" if payload.role == "user" else "assistant", text, time)
    for block in blocks:
        if block.type == "tool_use":
            match block.name, block.input:
                case "Create", {"content": str(content)}:  # The client ends the file with a line break.
                    block.input["content"] = content.removesuffix("\n") + "\n"
            yield tool_call(block.name, block.input, time, block.id, model)
