"""The shapes of sessions, messages and parts, which the database and the older files share."""

from typing import Any, TypeAlias

from msgspec import Struct, field

from index.transcripts.content import Count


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


class _Cache(Struct, gc=False):
    read: Count = 0
    write: Count = 0


class _Tokens(Struct, gc=False):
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
    tokens: _Tokens | None = None
    summary: Any = None
    """True on the summary that a compaction writes. On a prompt it is an object about something else."""


class _ToolState(Struct, gc=False):
    status: str = ""
    input: Any = None
    output: str | None = None
    error: str | None = None


class Part(Struct, gc=False):
    type: str = ""
    text: str = ""
    synthetic: bool | None = None
    tool: str = ""
    state: _ToolState = field(default_factory=_ToolState)
    tokens: _Tokens | None = None


Turn: TypeAlias = tuple[MessageRecord, list[Part]]
