"""The shapes of a log's lines."""

from typing import Any

from msgspec import Struct, field

from index.transcripts.content import Count


class Part(Struct, rename="camel", gc=False):
    text: str | None = None
    thought: Any = None
    function_response: dict[str, Any] | None = None


Content = str | Part | list[str | Part] | None


class Call(Struct, gc=False):
    id: str = ""
    name: str = ""
    args: Any = None
    status: str = ""
    result: Content = None


class _Tokens(Struct, gc=False):
    input: Count = 0
    cached: Count = 0
    tool: Count = 0
    output: Count = 0
    thoughts: Count = 0


class Record(Struct, rename="camel", gc=False):
    """A header, a message or a change to the log. An old session is one header that holds all its messages."""

    session_id: str = ""
    project_hash: str = ""
    start_time: str | float | None = None
    kind: str | None = None
    summary: str | None = None
    messages: "list[Record]" = field(default_factory=list)

    id: str = ""
    type: str = ""
    timestamp: str | float | None = None
    content: Content = None
    display_content: Content = None
    model: str | None = None
    tokens: _Tokens | None = None
    tool_calls: list[Call] | None = None

    update: "Record | None" = field(default=None, name="$set")
    rewind_to: str | None = field(default=None, name="$rewindTo")
