"""Parses the active branch of a Pi session into events."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from index.transcripts.edits import edits_in_diff
from index.transcripts.events import Event, Message, ReadContext, Source, Thread, Usage
from index.transcripts.fields import (
    Count,
    Part,
    epoch,
    marked,
    parts_of,
    shell_escape,
    string_at,
    text_of,
    tool_call,
    tool_result,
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
    tool_call_id: str = ""
    is_error: bool = False
    details: Any = None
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


def read(source: Source, context: ReadContext) -> Iterator[Event]:
    thread, abandoned = context.thread, _abandoned_entries(source.path)
    # Extensions keep a subagent's run in a folder that is named like its parent's file.
    parents = re.findall(r"[/\\]\d{4}-[\dT-]+Z_([^/\\]+)(?=[/\\])", source.path)
    thread.subagent_of = parents[-1] if parents else None
    model = ""
    for entry in read_lines(source.path, _Entry, context):
        if entry.type == "session":
            _apply_header(entry, thread)
        elif entry.type == "session_info":
            thread.name = (entry.name or "").strip() or None
        else:
            model = (entry.message or entry).model or model
            time = epoch(entry.timestamp)
            inherited = thread.inherited_at(time)
            if not (inherited and thread.subagent_of):
                yield from marked(_events(entry, time, model, thread), inherited, entry.id in abandoned)
    if not thread.session_id:  # The header is damaged.
        thread.session_id = plain_name(source.path).removesuffix(".jsonl").rpartition("Z_")[2]
        thread.resumable = False


def is_transcript(path: str) -> bool:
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


def _apply_header(header: _Entry, thread: Thread) -> None:
    if thread.session_id:
        return
    thread.session_id = header.id
    thread.directory = header.cwd or None
    thread.created = epoch(header.timestamp)
    if parent := re.search(r"Z_([^/\\]+)\.jsonl$", header.parent_session or header.branched_from or ""):
        thread.forked_from = parent[1]


def _events(entry: _Entry, time: float | None, model: str, thread: Thread) -> Iterator[Event]:
    message = entry.message or _Message()
    if entry.type in ("compaction", "branch_summary"):
        yield Message("summary", entry.summary, time)
    elif message.role == "user":
        yield _prompt(text_of(message.content), time)
    elif message.role == "assistant":
        yield Message("assistant", text_of(message.content), time)
        for block in parts_of(message.content, _Block):
            if block.type == "toolCall":
                yield tool_call(block.name, block.arguments, time, block.id, model)
    elif message.role == "toolResult":
        # The client matches all of a call's edits against the file as it was, so they cannot be replayed in order.
        edits = edits_in_diff(string_at(message.details, "patch"))
        yield tool_result(text_of(message.content), time, message.tool_call_id, message.is_error, edits)
    elif message.role == "bashExecution":
        yield from shell_escape(message.command, message.output, time)
    if tokens := (entry.message or entry).usage:
        call_id = f"{thread.session_id}:{entry.id or time}"
        yield Usage(call_id, time, model, tokens.input, tokens.cache_read, tokens.cache_write, tokens.output)


def _prompt(text: str, time: float | None) -> Message:
    """Pi puts attached files, and the body of a skill, in front of what was typed."""
    typed = without_blocks(text, ("file", "skill"))
    if skill := re.match(r'<skill name="([^"]+)"', text):
        return Message("user", f"/skill:{skill[1]} {typed}".strip(), time, "command")
    return Message("user", typed, time)
