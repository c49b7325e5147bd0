"""The shapes of a transcript's lines."""

from typing import Any

from msgspec import Struct


class Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    content: "str | list[Block] | None" = None
    is_error: bool | None = None


class _Tokens(Struct, gc=False):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None


class Payload(Struct, gc=False):
    id: str = ""
    model: str = ""
    content: str | list[Block | str] | None = None
    usage: _Tokens | None = None


class Detail(Struct, gc=False):
    """The few fields wanted from `origin`, `forkedFrom`, `attachment` and `worktreeSession`."""

    type: str = ""
    kind: str = "human"
    sessionId: str = ""
    prompt: str | list[Block | str] | None = None
    origin: "Detail | None" = None
    originalCwd: str = ""


class ToolOutcome(Struct, gc=False):
    answers: Any = None


class Record(Struct, gc=False):
    type: str = ""
    subtype: str = ""
    uuid: str = ""
    timestamp: str | float | None = None
    cwd: str = ""
    sessionId: str = ""
    session_id: str = ""
    entrypoint: str = ""
    gitBranch: str | None = None
    isSidechain: bool = False
    isMeta: bool = False
    isCompactSummary: bool = False
    message: Payload | None = None
    origin: Detail | None = None
    forkedFrom: Detail | None = None
    attachment: Detail | None = None
    worktreeSession: Detail | None = None
    toolUseResult: ToolOutcome | str | list[Any] | None = None
    content: str | list[Block | str] | None = None
    operation: str = ""
    aiTitle: str = ""
    customTitle: str | None = None
    summary: str = ""
    leafUuid: str | None = None
    relocatedCwd: str = ""


class LoggedPrompt(Struct, gc=False):
    sessionId: str = ""
    project: str | None = None


def blocks_of(content: str | list[Block | str] | list[Block] | None) -> list[Block]:
    items = [content] if isinstance(content, str) else content or []
    return [Block("text", item) if isinstance(item, str) else item for item in items]


def text_of(content: str | list[Block | str] | list[Block] | None) -> str:
    return (
        content if isinstance(content, str) else "\n".join([block.text for block in blocks_of(content) if block.text])
    )
