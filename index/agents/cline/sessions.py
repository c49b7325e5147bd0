"""Parses a session of Cline's current store: `<id>.messages.json`, with the manifest `<id>.json` beside it."""

import os
import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field

from index.agents.cline import MESSAGES, is_task, tasks
from index.transcripts.events import READ_ERRORS, UNKNOWN_FORMAT, Event, Message, ReadContext, Source, Unreadable
from index.transcripts.fields import (
    Block,
    PromptTokens,
    argument_text,
    between,
    epoch,
    json_or_text,
    marked,
    parts_of,
    string_at,
    tool_call,
    tool_result,
    without_blocks,
)
from index.transcripts.files import plain_name, stamp_of
from index.transcripts.json_lines import first_records, read_document

_TYPED = r'<user_input\b[^>]*>|<user_command slash="([^"]*)"[^>]*>'


class _Details(Struct, rename="camel", gc=False):
    """The few fields wanted from the small objects in both files."""

    id: str = ""
    kind: str | None = None
    title: str | None = None
    fork: "_Details | None" = None
    forked_from_session_id: str | None = None
    forked_at: str | float | None = None
    parent_thread_id: str | None = None
    user_run_span: int | None = None


class _Manifest(Struct):
    cwd: str | None = None
    workspace_root: str | None = None
    started_at: str | float | None = None
    interactive: bool | None = None
    metadata: _Details | None = None


class _Block(Block, gc=False):
    content: Any = None


class _Turn(Struct, rename="camel"):
    id: str = ""
    role: str = ""
    content: str | list[_Block] | None = None
    ts: str | float | None = None
    metadata: _Details | None = None
    metrics: PromptTokens | None = None
    model_info: _Details | None = None


class _Session(Struct):
    session_id: str = field(default="", name="sessionId")
    agent: str | None = None
    origin: _Details | None = None
    messages: list[_Turn] | None = None


def read(source: Source, context: ReadContext) -> Iterator[Event]:
    return tasks.read_task(source, context) if is_task(source.path) else _read_session(source, context)


def _read_session(source: Source, context: ReadContext) -> Iterator[Event]:
    thread = context.thread
    session = read_document(source.path, _Session, context)
    turns = session.messages
    if turns is None or (turns and not any(turn.role and turn.content is not None for turn in turns)):
        raise Unreadable(UNKNOWN_FORMAT)
    manifest = _apply_session(source, session, context)
    texts = [block.text for turn in turns if turn.role == "user" for block in parts_of(turn.content, _Block)]
    tagged = sum(1 for text in texts if text and re.search(_TYPED, text))
    thread.scripted = manifest.interactive is False and tagged <= 1 and not thread.subagent_of
    for position, turn in enumerate(turns):
        time = epoch(turn.ts)
        inherited = thread.inherited_at(time)
        events = _events(
            turn, time, f"{thread.session_id}:{turn.id or position}", bool(tagged and not thread.subagent_of)
        )
        yield from marked(events, inherited)


def is_transcript(path: str) -> bool:
    sessions = first_records(path, _Session) if plain_name(path).endswith(MESSAGES) else []
    return is_task(path) or any(session.messages is not None for session in sessions)


def _apply_session(source: Source, session: _Session, context: ReadContext) -> _Manifest:
    thread, manifest = context.thread, _Manifest()
    thread.session_id = session.session_id or plain_name(source.path).removesuffix(MESSAGES)
    owner = os.path.basename(folder := os.path.dirname(source.path))
    file = stamp_of(os.path.join(folder, f"{owner}.json"))
    thread.resumable = bool(file)
    if file:
        try:
            manifest = read_document(file.path, _Manifest, context)
        except READ_ERRORS:
            context.skip("unreadable manifest")
        # A subagent's file is in its parent's folder.
        if owner + MESSAGES != plain_name(source.path):
            thread.subagent_of = owner
    if session.agent not in (None, "lead") and session.origin:
        thread.subagent_of = session.origin.parent_thread_id or thread.subagent_of
    thread.directory = manifest.cwd or manifest.workspace_root or None
    thread.created = epoch(manifest.started_at)
    if manifest.metadata and not thread.subagent_of:
        thread.generated_title = manifest.metadata.title or None
        if fork := manifest.metadata.fork:
            thread.forked_from = fork.forked_from_session_id
            thread.created = epoch(fork.forked_at) or thread.created
    return manifest


def _text(turn: _Turn, text: str, time: float | None, prompts_are_tagged: bool) -> Message | None:
    metadata = turn.metadata or _Details()
    if metadata.kind in ("compaction", "compaction_summary"):
        return Message("summary", text, time)
    if turn.role != "user":
        return Message("assistant", text, time) if turn.role == "assistant" else None
    if metadata.user_run_span == 0 or text.startswith("[SYSTEM]"):
        return None
    text = without_blocks(text, ("mode_notice",))
    if tag := re.match(r"<user_input\b[^>]*>", text):
        text = without_blocks(between(text, tag[0], "</user_input>"), ("mode_notice",))
    if (command := re.match(_TYPED, text)) and command[1]:  # Its content is the command's template.
        return Message("user", f"/{command[1]}", time, "command")
    return Message("user", text, time) if tag or not prompts_are_tagged else None


def _result(block: _Block, time: float | None) -> Message:
    content = json_or_text(block.content)
    failed, texts = bool(block.is_error), []
    for part in content if isinstance(content, list) else [content]:
        if isinstance(part, dict):
            failed = failed or part.get("success") is False or bool(part.get("error"))
            if part.get("type") != "image":
                texts.append([part[key] for key in ("text", "result", "error") if key in part] or part)
        else:
            texts.append(part)
    return tool_result(argument_text(texts), time, block.tool_use_id, failed)


def _events(turn: _Turn, time: float | None, call_id: str, prompts_are_tagged: bool) -> Iterator[Event]:
    model = turn.model_info.id if turn.model_info else ""
    for block in parts_of(turn.content, _Block):
        if block.type == "tool_result":
            yield _result(block, time)
        elif block.type == "tool_use" and block.name == "submit_and_exit":
            yield Message("assistant", string_at(block.input, "summary"), time)
            yield tool_call(block.name, None, time, block.id, model)
        elif block.type == "tool_use":
            call = tool_call(block.name, block.input, time, block.id, model)
            call.text = call.command or call.text
            yield call
        elif block.type == "text" and (message := _text(turn, block.text or "", time, prompts_are_tagged)):
            yield message
    if turn.metrics:
        yield turn.metrics.usage(call_id, time, model)
