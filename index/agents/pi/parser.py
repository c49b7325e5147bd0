"""Parses the active branch of a Pi session into events."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from index.transcripts.events import Event, Message, ReadContext, Source, Thread, ToolUse, Usage
from index.transcripts.fields import (
    Count,
    Part,
    epoch,
    path_argument,
    shell_escape,
    text_of,
    tool_call,
    with_text,
    without_blocks,
)
from index.transcripts.files import plain_name
from index.transcripts.json_lines import first_records, read_lines


class _Block(Part, gc=False):
    id: str = ""
    name: str = ""
    arguments: Any = None


class _Tokens(Struct, rename="camel", gc=False):
    input: Count = 0
    cache_read: Count = 0
    cache_write: Count = 0
    output: Count = 0


class _Message(Struct, rename="camel", gc=False):
    role: str = ""
    content: str | list[_Block] | None = None
    model: str = ""
    usage: _Tokens | None = None
    tool_name: str = ""
    tool_call_id: str = ""
    is_error: bool = False
    command: str = ""
    output: str = ""


class _Link(Struct, rename="camel", gc=False):
    type: str = ""
    id: str = ""
    parent_id: str | None = "?"
    """None at a root. A missing field counts as a lost parent."""


class _Entry(_Link, rename="camel", gc=False):
    timestamp: str | float | None = None
    cwd: str | None = None
    parent_session: str | None = None
    branched_from: str | None = None
    name: str | None = None
    summary: str = ""
    model: str = ""
    usage: _Tokens | None = None
    message: _Message | None = None


def read_session(source: Source, context: ReadContext) -> Iterator[Event]:
    abandoned = _abandoned_entries(source.path)
    # Extensions keep a subagent's run in a folder that is named like its parent's file.
    parents = re.findall(r"[/\\]\d{4}-[\dT-]+Z_([^/\\]+)(?=[/\\])", source.path)
    context.thread.subagent_of = parents[-1] if parents else None
    model = ""
    for entry in read_lines(source.path, _Entry, context):
        if entry.type == "session":
            _note_header(entry, context.thread)
        elif entry.type == "session_info":
            context.thread.name = (entry.name or "").strip() or None
        else:
            model = (entry.message or entry).model or model
            yield from _events(entry, context.thread, model, entry.id in abandoned)
    if not context.thread.session_id:  # The header is damaged.
        context.thread.session_id = plain_name(source.path).removesuffix(".jsonl").rpartition("Z_")[2]
        context.thread.resumable = False


def is_session(path: str) -> bool:
    return any(entry.type == "session" and entry.id for entry in first_records(path, _Entry))


def _abandoned_entries(path: str) -> set[str]:
    """The entries off the active branch."""
    parents: dict[str, str | None] = {}
    leaf = ""
    for link in read_lines(path, _Link):
        if link.id and link.type not in ("", "session"):
            # Where a damaged line broke the chain, the entry before it takes its place.
            parents.setdefault(link.id, link.parent_id if link.parent_id is None or link.parent_id in parents else leaf)
            leaf = link.id
    ancestor: str | None = leaf
    while ancestor in parents:
        ancestor = parents.pop(ancestor)
    return set(parents)


def _note_header(header: _Entry, thread: Thread) -> None:
    if thread.session_id:
        return
    thread.session_id = header.id
    thread.directory = header.cwd or None
    thread.created = epoch(header.timestamp)
    if parent := re.search(r"Z_([^/\\]+)\.jsonl$", header.parent_session or header.branched_from or ""):
        thread.forked_from = parent[1]


def _events(entry: _Entry, thread: Thread, model: str, abandoned: bool) -> Iterator[Event]:
    time = epoch(entry.timestamp)
    inherited = bool(thread.forked_from and time and thread.created and time < thread.created)
    if not abandoned and not (inherited and thread.subagent_of):
        for message in with_text(_messages(entry, time), inherited):
            if message.role == "user" and thread.subagent_of:
                message.role, message.kind = "assistant", "text"
            yield message
    if inherited:
        return
    call_id = f"{thread.session_id}:{entry.id or time}"
    if tokens := (entry.message or entry).usage:
        yield Usage(call_id, time, model, tokens.input, tokens.cache_read, tokens.cache_write, tokens.output)
    for position, call in enumerate(_calls(entry.message)):
        yield ToolUse(f"{call_id}:{position}", time, model, call.name)


def _calls(message: _Message | None) -> list[_Block]:
    blocks = message.content if message and isinstance(message.content, list) else []
    return [block for block in blocks if block.type == "toolCall"]


def _messages(entry: _Entry, time: float | None) -> Iterator[Message]:
    message = entry.message or _Message()
    if entry.type in ("compaction", "branch_summary"):
        yield Message("summary", entry.summary, time)
    elif message.role == "user":
        yield _prompt(text_of(message.content), time)
    elif message.role == "assistant":
        yield Message("assistant", text_of(message.content), time)
        for call in _calls(message):
            wrote = path_argument(call.arguments, "path", "file_path") if call.name in ("write", "edit") else ()
            yield tool_call(call.name, call.arguments, time, wrote, call.id)
    elif message.role == "toolResult":
        text, call_id = text_of(message.content), message.tool_call_id
        yield Message("tool", text, time, "result", message.tool_name, call_id=call_id, failed=message.is_error)
    elif message.role == "bashExecution":
        yield from shell_escape(message.command, message.output, time)


def _prompt(text: str, time: float | None) -> Message:
    """Pi puts attached files, and the body of a skill, in front of what was typed."""
    typed = without_blocks(text, ("file", "skill"))
    if skill := re.match(r'<skill name="([^"]+)"', text):
        return Message("user", f"/skill:{skill[1]} {typed}".strip(), time, "command")
    return Message("user", typed, time)
