"""Converts OpenCode 2's messages, each one row with its parts inside, to the shapes of OpenCode 1."""

from collections.abc import Iterable, Iterator

from msgspec import Struct, field

from index.agents.opencode.parser import (
    SHELL_ESCAPE_NOTICE,
    Detail,
    MessageRecord,
    Part,
    Times,
    Tokens,
    ToolState,
    Turn,
)
from index.transcripts.events import ReadContext
from index.transcripts.json_lines import decode_object

UNKNOWN_TYPE = "message of an unknown type"
# Text that the client adds, and changes of state.
_IGNORED_TYPES = ("synthetic", "system", "skill", "idle", "agent-switched", "model-switched", "location-switched")


class _Data(Struct, gc=False):
    text: str = ""
    summary: str = ""
    command: str = ""
    output: Detail | str | None = None
    model: Detail = field(default_factory=Detail)
    content: list[Part] = []
    tokens: Tokens | None = None


def turns_of(rows: Iterable[tuple[str, str, float | None, str]], context: ReadContext) -> Iterator[Turn]:
    """Each row is a message's id, type, time and data."""
    for message_id, kind, created, cell in rows:
        data = decode_object(cell, _Data, context) or _Data()
        message = MessageRecord(message_id, "assistant", Times(created), data.model.id, data.tokens)
        if kind == "user":
            message.role = "user"
            yield message, [Part("text", data.text)]
        elif kind == "assistant":
            yield message, data.content
        elif kind == "compaction":
            message.summary = True
            yield message, [Part("text", data.summary)]
        elif kind == "shell":
            output = data.output.output if isinstance(data.output, Detail) else data.output
            yield MessageRecord(message_id, "user"), [Part("text", SHELL_ESCAPE_NOTICE, synthetic=True)]
            yield message, [Part("tool", state=ToolState("completed", data.command, output))]
        else:
            if kind not in _IGNORED_TYPES:
                context.skip(UNKNOWN_TYPE)
            yield message, []  # An undo can point at it.
