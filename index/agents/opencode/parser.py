"""Parses an OpenCode session's messages and parts into events. The database and the older files share their shapes."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

from msgspec import Struct, field

from index.transcripts.events import Event, Message, Thread, Usage
from index.transcripts.fields import (
    Count,
    argument_text,
    between,
    epoch,
    marked,
    shell_escape,
    tool_call,
    tool_result,
    without_blocks,
)

SHELL_ESCAPE_NOTICE = "The following tool was executed by the user"
_INJECTED = ("system-reminder", "environment_details")
# The oh-my-opencode plug-in marks the prompts that it sends itself.
_PLUGIN_PROMPT = "<!-- OMO_INTERNAL_INITIATOR -->"
# A skill that is run as a slash command is stored as its whole text, this footer, and then what was typed.
_SKILL_FOOTER = r"(?m)^Base directory for this skill: (.*)(?:\nRelative paths in this skill .*)?"


class Times(Struct, gc=False):
    created: str | float | None = None
    archived: str | float | None = None


class Revert(Struct, gc=False):
    """Where `/undo` went back to. The rows from there on stay until the next prompt."""

    messageID: str = ""


class SessionRecord(Struct, gc=False):
    id: str = ""
    directory: str = ""
    title: str = ""
    parentID: str | None = None
    time: Times = field(default_factory=Times)
    revert: Revert | None = None
    forked_from: str | None = None


class _Cache(Struct, gc=False):
    read: Count = 0
    write: Count = 0


class Tokens(Struct, gc=False):
    total: Count | None = None
    input: Count = 0
    output: Count = 0
    reasoning: Count = 0
    cache: _Cache = field(default_factory=_Cache)


class MessageRecord(Struct, gc=False):
    id: str = ""
    role: str = ""
    time: Times = field(default_factory=Times)
    modelID: str = ""
    tokens: Tokens | None = None
    summary: Any = None
    """True on the summary that a compaction writes. On a prompt it is an object about something else."""


class Detail(Struct, gc=False):
    """OpenCode 2's objects: the field wanted from each of a model, an error and a tool's output."""

    id: str = ""
    message: str = ""
    output: str = ""
    text: str | None = None


class ToolState(Struct, gc=False):
    status: str = ""
    input: Any = None
    output: str | None = None
    error: Detail | str | None = None
    content: list[Detail] = []
    """The output, in OpenCode 2."""


class Part(Struct, gc=False):
    type: str = ""
    text: str = ""
    synthetic: bool | None = None
    ignored: bool | None = None
    """Set on a notice that a plug-in shows in the conversation."""
    tool: str = ""
    name: str = ""
    """The tool, in OpenCode 2."""
    state: ToolState = field(default_factory=ToolState)
    tokens: Tokens | None = None


Turn: TypeAlias = tuple[MessageRecord, list[Part]]


def events_of(session: SessionRecord, turns: Iterable[Turn], thread: Thread) -> Iterator[Event]:
    _apply_session(session, thread)
    rewound = after_shell_notice = False
    for message, parts in turns:
        time = epoch(message.time.created)
        rewound = rewound or bool(session.revert and session.revert.messageID == message.id)
        if message.role == "user":
            events: Iterable[Event] = [_prompt(parts, time, thread)]
        elif after_shell_notice:
            events = _shell_escapes(parts, time)
        else:
            events = [*_usage(message, parts, time, f"{session.id}:{message.id}"), *_reply(message, parts, time)]
        after_shell_notice = any(part.synthetic and part.text == SHELL_ESCAPE_NOTICE for part in parts)
        yield from marked(events, thread.began_after(time), rewound)


def _apply_session(session: SessionRecord, thread: Thread) -> None:
    thread.session_id = session.id
    thread.directory = session.directory or None
    thread.created = epoch(session.time.created)
    thread.subagent_of = session.parentID or None
    thread.forked_from = session.forked_from or None
    thread.archived = bool(session.time.archived)
    if not re.match(r"(New|Child) session - \d{4}-", session.title):
        is_generated = session.parentID or re.search(r" \(fork #\d+\)$", session.title)
        thread.set_title(session.title, is_chosen=not is_generated)


def _prompt(parts: list[Part], time: float | None, thread: Thread) -> Message:
    text = "\n".join([part.text for part in parts if _is_said(part)]).strip()
    if _PLUGIN_PROMPT in text:
        text = ""
    if not thread.subagent_of and (footer := re.search(_SKILL_FOOTER, text)):
        skill = re.split(r"[/\\]", footer[1].strip().rstrip("/\\"))[-1]
        return Message("user", f"/{skill} {text[footer.end() :].strip()}".strip(), time, "command")
    # `opencode run` puts quotes around an argument that has spaces.
    if " " in text and re.fullmatch(r'"(?:\\"(?!$)|[^"])*+"', text):
        text = text[1:-1].replace('\\"', '"')
    return Message("user", without_blocks(text, _INJECTED), time)


def _is_said(part: Part) -> bool:
    return part.type == "text" and not part.synthetic and not part.ignored


def _shell_escapes(parts: list[Part], time: float | None) -> Iterator[Message]:
    for part in parts:
        if part.type == "tool":
            yield from shell_escape(argument_text(part.state.input), part.state.output or "", time)


def _reply(message: MessageRecord, parts: list[Part], time: float | None) -> Iterator[Message]:
    for part in parts:
        if _is_said(part):
            yield Message("summary" if message.summary is True else "assistant", part.text, time)
        elif part.type == "tool":
            yield tool_call(part.tool or part.name, part.state.input, time, model=message.modelID)
            yield tool_result(_output(part), time, failed=part.state.status != "completed")


def _output(part: Part) -> str:
    tool, state = part.tool or part.name, part.state
    error = state.error.message if isinstance(state.error, Detail) else state.error
    text = "\n".join([block.text for block in state.content if block.text]) or state.output or error or ""
    if tool == "task":
        return between(text, "<task_result>", "</task_result>") or text
    return re.sub(r"</?subagent\b[^>]*>", "", text).strip() if tool == "subagent" else text


def _usage(message: MessageRecord, parts: list[Part], time: float | None, call_id: str) -> Iterator[Usage]:
    # Where one message took several model calls, its own count is only that of the last.
    steps = [part.tokens for part in parts if part.type == "step-finish"]
    for position, tokens in enumerate(steps if len(steps) > 1 else [message.tokens]):
        if tokens:
            prompt = (tokens.input, tokens.cache.read, tokens.cache.write)
            # Versions differ on whether `output` includes reasoning, but the total is right in all.
            output = tokens.output + tokens.reasoning
            if tokens.total:
                output = max(tokens.total - sum(prompt), tokens.output)
            yield Usage(f"{call_id}:{position}", time, message.modelID, *prompt, output)
