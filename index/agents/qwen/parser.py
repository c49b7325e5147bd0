"""Parses a Qwen Code transcript into events. Records form a tree as in Claude Code, and messages are Gemini's."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from msgspec import Struct, field

from index.agents.gemini.parser import GeminiPart, displayed_edit, read_log, texts_of
from index.agents.qwen import is_archived
from index.transcripts.events import Event, Message, ReadContext, Source, Thread, Usage
from index.transcripts.fields import (
    Count,
    PromptTokens,
    argument_text,
    epoch,
    marked,
    tool_call,
    tool_result,
    without_blocks,
)
from index.transcripts.files import file_contains, plain_name
from index.transcripts.json_lines import first_records, read_lines

_INJECTED = ("system-reminder", "qwen:user-prompt-submit-context")
_ATTACHMENTS = "--- Content from referenced files ---"


class _Content(Struct, gc=False):
    parts: list[GeminiPart] = []


class _Tokens(Struct, rename="camel", gc=False):
    prompt_token_count: Count = 0
    cached_content_token_count: Count = 0
    candidates_token_count: Count = 0
    total_token_count: Count = 0


class _Detail(Struct, rename="camel", gc=False):
    """The few fields wanted from `systemPayload`, `forkedFrom` and `toolCallResult`."""

    session_id: str = ""
    status: str = ""
    result_display: Any = None
    display_text: str | None = None
    custom_title: str | None = None
    title_source: str = ""
    phase: str = ""
    raw_command: str = ""
    sent_to_model: bool = False
    compressed_history: list[_Content] = []


class _Record(Struct, rename="camel", gc=False):
    uuid: str = ""
    parent_uuid: str | None = None
    session_id: str = ""
    timestamp: str | float | None = None
    type: str = ""
    subtype: str = ""
    provenance: str = "real_user"
    cwd: str = ""
    git_branch: str | None = None
    is_sidechain: bool = False
    model: str = ""
    message: _Content = field(default_factory=_Content)
    usage_metadata: _Tokens | None = None
    system_payload: _Detail = field(default_factory=_Detail)
    tool_call_result: _Detail = field(default_factory=_Detail)
    forked_from: _Detail | None = None


def is_transcript(path: str) -> bool:
    records = first_records(path, _Record, 50)
    return any(record.session_id and (record.message.parts or record.provenance == "system") for record in records)


def read(source: Source, context: ReadContext) -> Iterator[Event]:
    path, thread = source.path, context.thread
    if plain_name(path).endswith(".json"):
        yield from read_log(path, context)
        thread.resumable = False
        return
    thread.session_id, thread.archived = plain_name(path).removesuffix(".jsonl"), is_archived(path)
    rewound = _rewound_uuids(path)
    after_command = False
    for record in read_lines(path, _Record, context):
        time = epoch(record.timestamp)
        _update_thread(record, time, thread)
        messages = list(_messages(record, time))
        if after_command and record.type == "user":
            messages = []  # The text that the command expanded to.
        if record.type != "system" or messages:
            after_command = any(message.kind == "command" for message in messages)
        yield from marked([*messages, *_usage(record, time)], bool(record.forked_from), record.uuid in rewound)


def _rewound_uuids(path: str) -> set[str]:
    """A `rewind` record undoes all that came after its parent."""
    rewound: set[str] = set()
    if file_contains(path, b'"rewind"'):
        live: dict[str, None] = {}
        for record in read_lines(path, _Record):
            if record.subtype == "rewind" and (record.parent_uuid is None or record.parent_uuid in live):
                while live and next(reversed(live)) != record.parent_uuid:
                    rewound.add(live.popitem()[0])
            if record.uuid:
                live[record.uuid] = None
    return rewound


def _update_thread(record: _Record, time: float | None, thread: Thread) -> None:
    thread.move_to(record.cwd)
    thread.switch_to(record.git_branch)
    if record.is_sidechain and record.session_id not in ("", thread.session_id):
        thread.subagent_of = record.session_id
    if record.forked_from:
        thread.forked_from = record.forked_from.session_id or None
    else:
        thread.created = thread.created or time
    if record.subtype == "custom_title":
        title = record.system_payload.custom_title or None
        if record.system_payload.title_source == "manual":
            thread.name = title
        else:
            thread.name, thread.generated_title = None, title


def _messages(record: _Record, time: float | None) -> Iterator[Message]:
    payload = record.system_payload
    if record.type == "user":
        if record.provenance == "real_user" and record.subtype in ("", "mid_turn_user_message"):
            yield Message("assistant" if record.is_sidechain else "user", _typed_text(record), time)
    elif record.type in ("assistant", "tool_result"):
        if record.type == "assistant":
            yield Message("assistant", "".join(texts_of(record.message.parts)).strip(), time)
        for part in record.message.parts:
            if call := part.function_call:
                yield tool_call(call.name, call.args, time, call.id, record.model)
            elif result := part.function_response:
                has_error = isinstance(result.response, dict) and "error" in result.response
                failed = has_error or record.tool_call_result.status in ("error", "cancelled")
                edits = displayed_edit(record.tool_call_result.result_display)
                yield tool_result(argument_text(result.response), time, result.id, failed, edits)
    elif record.subtype == "slash_command" and payload.phase == "invocation":
        yield Message("user", payload.raw_command, time, "command" if payload.sent_to_model else "local")
    elif record.subtype == "chat_compression" and payload.compressed_history:
        yield Message("summary", "\n".join(texts_of(payload.compressed_history[0].parts)), time)


def _typed_text(record: _Record) -> str:
    if record.system_payload.display_text is not None:
        return record.system_payload.display_text.strip()
    texts = takewhile(lambda text: not text.lstrip().startswith(_ATTACHMENTS), texts_of(record.message.parts))
    return "\n".join(filter(None, [without_blocks(text, _INJECTED) for text in texts]))


def _usage(record: _Record, time: float | None) -> Iterator[Usage]:
    call_id = record.uuid or f"{record.session_id}:{time}"
    if record.type == "assistant" and (tokens := record.usage_metadata):
        prompt, cached = tokens.prompt_token_count, tokens.cached_content_token_count
        # Providers differ on whether the output includes reasoning, but the total is right in all.
        output = max(tokens.total_token_count - prompt, tokens.candidates_token_count)
        yield PromptTokens(prompt, cached, 0, output).usage(call_id, time, record.model)
