"""Parses the log of one Kimi Code agent into events."""

import os
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field

from index.agents.kimi import legacy, session_folder
from index.agents.kimi.legacy import ToolCall
from index.transcripts.events import Event, Message, ReadContext, Source, Thread, Usage
from index.transcripts.fields import (
    Count,
    Part,
    between,
    epoch,
    json_or_text,
    marked,
    text_of,
    tool_call,
    tool_result,
    typed_command,
    without_blocks,
)
from index.transcripts.files import file_contains
from index.transcripts.json_lines import first_records, read_lines, read_side_file

_PROMPTS = ("turn.prompt", "turn.steer")


class _Origin(Struct, rename="camel", gc=False):
    kind: str = "user"
    trigger: str = ""
    phase: str = ""
    in_turn: bool = False
    skill_activations: list[Any] = []
    skill_name: str = ""
    skill_args: str | None = None
    command_name: str = ""
    command_args: str | None = None


class _ContextMessage(Struct, rename="camel", gc=False):
    role: str = ""
    content: str | list[Part] | None = None
    origin: _Origin = field(default_factory=_Origin)
    tool_calls: list[ToolCall] = []
    tool_call_id: str = ""
    is_error: bool | None = None


class _Result(Struct, rename="camel", gc=False):
    output: str | list[Part] | None = None
    is_error: bool | None = None


class _LoopEvent(Struct, rename="camel", gc=False):
    type: str = ""
    part: Part = field(default_factory=Part)
    tool_call_id: str = ""
    name: str = ""
    args: Any = None
    result: _Result = field(default_factory=_Result)


class _Tokens(Struct, rename="camel", gc=False):
    input_other: Count = 0
    input_cache_read: Count = 0
    input_cache_creation: Count = 0
    output: Count = 0


class _Record(Struct, gc=False):
    type: str = ""
    protocol_version: Any = None
    time: str | float | None = None
    input: str | list[Part] | None = None
    origin: _Origin | str | None = None
    message: _ContextMessage | str | None = None
    event: _LoopEvent | str | None = None
    model: Any = None
    usage: _Tokens | None = None
    count: int = 1
    summary: _ContextMessage | str | None = None
    contextSummary: str | None = None


class _State(Struct, rename="camel", gc=False):
    cwd: str | None = None
    work_dir: str | None = None
    created_at: str | float | None = None
    archived: bool = False
    title: str | None = None
    title_kind: str = ""
    is_custom_title: bool = False
    forked_from: str | None = None


def is_transcript(path: str) -> bool:
    return any(record.type == "metadata" and record.protocol_version for record in first_records(path, _Record, 1))


def read(source: Source, context: ReadContext) -> Iterator[Event]:
    path, thread, folder = source.path, context.thread, session_folder(source.path)
    if folder == os.path.dirname(path):
        yield from legacy.read_log(path, context)
        return
    state = read_side_file(os.path.join(folder, "state.json"), _State, context)
    agent = os.path.basename(os.path.dirname(path))
    _apply_state(state, os.path.basename(folder), agent, thread)
    forked_at, undone = _forks_and_undos(path)
    model = ""
    for position, record in enumerate(read_lines(path, _Record, context)):
        time = epoch(record.time)
        # A fork also copies its parent's subagents, and does not mark their logs.
        if thread.subagent_of and thread.began_after(time):
            continue
        yield from marked(_messages(record, time, model, thread), position < forked_at, position in undone)
        if record.type == "usage.record" and (tokens := record.usage) and position >= forked_at:
            model = record.model if isinstance(record.model, str) else ""
            prompt = tokens.input_other, tokens.input_cache_read, tokens.input_cache_creation
            yield Usage(f"{thread.session_id}:{position}", time, model, *prompt, tokens.output)


def _apply_state(state: _State, session_id: str, agent: str, thread: Thread) -> None:
    thread.directory = state.cwd or state.work_dir or None
    thread.created = epoch(state.created_at)
    if agent != "main":
        thread.session_id, thread.subagent_of = f"{session_id}/{agent}", session_id
        return
    thread.session_id, thread.archived, thread.forked_from = session_id, state.archived, state.forked_from
    thread.set_title(state.title, is_chosen=state.title_kind == "custom" or state.is_custom_title)


def _forks_and_undos(path: str) -> tuple[int, set[int]]:
    """The position of the last fork, and the positions of the records that `/undo` took back."""
    forked_at = 0
    undone: set[int] = set()
    if file_contains(path, b'"forked"') or file_contains(path, b'"context.undo"'):
        prompts: list[int] = []
        for position, record in enumerate(read_lines(path, _Record)):
            origin = _origin(record)
            if record.type == "forked":
                forked_at = position
            elif record.type in _PROMPTS and not origin.in_turn:
                if origin.kind == "user" or origin.trigger == "user-slash":
                    prompts.append(position)
            elif record.type == "context.undo" and record.count > 0 and prompts:
                undone.update(range(prompts[-record.count :][0], position))
                del prompts[-record.count :]
    return forked_at, undone


def _origin(record: _Record) -> _Origin:
    return record.origin if isinstance(record.origin, _Origin) else _Origin()


def _messages(record: _Record, time: float | None, model: str, thread: Thread) -> Iterator[Message]:
    if record.type in _PROMPTS:
        yield from _prompt(record, time, thread)
    elif record.type == "context.append_message" and isinstance(record.message, _ContextMessage):
        yield from _context_message(record.message, time, model)
    elif record.type == "context.append_loop_event" and isinstance(event := record.event, _LoopEvent):
        if event.type == "content.part" and event.part.type == "text":
            yield Message("assistant", event.part.text or "", time)
        elif event.type == "tool.call":
            yield tool_call(event.name, event.args, time, event.tool_call_id, model)
        elif event.type == "tool.result":
            yield tool_result(text_of(event.result.output), time, event.tool_call_id, event.result.is_error)
    elif record.type == "context.apply_compaction":
        summary = text_of(record.summary.content) if isinstance(record.summary, _ContextMessage) else record.summary
        yield Message("summary", summary or record.contextSummary or "", time)


def _prompt(record: _Record, time: float | None, thread: Thread) -> Iterator[Message]:
    origin = _origin(record)
    if thread.subagent_of:
        yield Message("assistant", text_of(record.input), time)
    elif origin.trigger == "user-slash":
        name, arguments = origin.skill_name or origin.command_name, origin.skill_args or origin.command_args
        yield Message("user", f"/{name} {arguments or ''}".strip(), time, "command")
    elif origin.kind == "user":
        # The text of each skill that the prompt names comes first.
        typed = record.input[len(origin.skill_activations) :] if isinstance(record.input, list) else record.input
        yield Message("user", without_blocks(text_of(typed), ("system-reminder", "system")), time)


def _context_message(message: _ContextMessage, time: float | None, model: str) -> Iterator[Message]:
    """Shell escapes, and the replies of an imported session. Other such messages repeat a prompt, or are injected."""
    text = text_of(message.content)
    if message.role == "assistant":
        yield Message("assistant", text, time)
        for call in message.tool_calls:
            function = call.function or call
            yield tool_call(function.name, json_or_text(function.arguments), time, call.id, model)
    elif message.role == "tool":
        yield tool_result(text, time, message.tool_call_id, message.is_error or text.startswith("<system>ERROR"))
    elif message.origin.kind == "shell_command":
        from html import unescape

        if message.origin.phase == "input":
            yield typed_command(unescape(between(text, "<bash-input>", "</bash-input>")), time)
        else:
            streams = (between(text, f"<bash-{name}>", f"</bash-{name}>") for name in ("stdout", "stderr"))
            yield tool_result(unescape("\n".join(filter(None, streams))), time)
