"""Loads a conversation's steps from its transcript, or from the protobuf rows of its database."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from index.agents.antigravity import SHORT_TRANSCRIPT
from index.transcripts.events import ReadContext, Unreadable, Usage
from index.transcripts.fields import epoch
from index.transcripts.files import plain_name
from index.transcripts.json_lines import decode_object, read_lines
from index.transcripts.protobuf import Protobuf
from index.transcripts.sqlite import open_database

_INPUT_STEP, _REPLY_STEP = 14, 15
_STATUSES = {6: "CANCELED", 7: "ERROR"}


class Call(Struct, gc=False):
    name: str = ""
    args: Any = None


class Step(Struct, gc=False):
    step_index: int = 0
    source: str = ""
    type: str = ""
    status: str = ""
    created_at: str | float | None = None
    content: str | None = None
    error: str | None = None
    tool_calls: list[Call] | None = None

    @property
    def is_prompt(self) -> bool:
        return self.source == "USER_EXPLICIT" and self.type == "USER_INPUT"


def transcript_steps(path: str, context: ReadContext) -> Iterator[tuple[Step, bool]]:
    """Each step, and whether it was rewound."""
    rewound = _rewound_positions(path)
    for position, step in enumerate(read_lines(path, Step, context)):
        if plain_name(path) == SHORT_TRANSCRIPT:
            for call in step.tool_calls or ():
                if isinstance(call.args, dict):
                    call.args = {name: _decoded(value) for name, value in call.args.items()}
        yield step, position in rewound


def _rewound_positions(path: str) -> set[int]:
    """A prompt replaces all earlier steps of its index or above."""
    rewound: set[int] = set()
    live: dict[int, int] = {}
    highest = -1
    for position, step in enumerate(read_lines(path, Step)):
        if step.is_prompt and step.step_index <= highest:
            rewound.update(earlier for earlier, index in live.items() if index >= step.step_index)
            live = {earlier: index for earlier, index in live.items() if index < step.step_index}
            highest = -1
        live[position], highest = step.step_index, max(highest, step.step_index)
    return rewound


def _decoded(argument: Any) -> Any:
    """The short transcript holds each argument as JSON text, which may be cut."""
    if isinstance(argument, str):
        with suppress(msgspec.DecodeError, RecursionError):
            return msgspec.json.decode(argument)
    return argument


def database_steps(path: str, context: ReadContext) -> Iterator[tuple[Step, bool]]:
    """Like `transcript_steps`. A rewind deletes rows."""
    with open_database(path, ("steps",)) as database:
        query = "SELECT idx, step_type, status, CAST(coalesce(step_payload, '') AS BLOB) FROM steps ORDER BY idx"
        for index, step_type, status, payload in database.execute(query):
            try:
                step = _step(step_type, Protobuf(payload), context)
            except Unreadable:
                context.skip("damaged record")
            else:
                step.step_index, step.status = index, _STATUSES.get(status, "DONE")
                yield step, False


def _step(step_type: int, payload: Protobuf, context: ReadContext) -> Step:
    metadata = payload.message(5)
    time = metadata.message(1).number(1)
    if step_type == _INPUT_STEP:
        return Step(source="USER_EXPLICIT", type="USER_INPUT", created_at=time, content=payload.message(19).text(2))
    if step_type == _REPLY_STEP:
        reply = payload.message(20)
        calls = [Call(call.text(2), decode_object(call.text(3) or "{}", dict, context)) for call in reply.messages(7)]
        return Step(source="MODEL", type="PLANNER_RESPONSE", created_at=time, content=reply.text(1), tool_calls=calls)
    source = "MODEL" if metadata.blobs(4) else "SYSTEM"  # Field 4 is the call that the step carries out.
    output, error = payload.message(140).message(2).text(1), payload.message(31).text(2)
    return Step(source=source, type="GENERIC", created_at=time, content=output, error=error)


def database_usage(path: str, session_id: str) -> Iterator[Usage]:
    """The transcript has no token counts."""
    with open_database(path, ("steps",)) as database:
        query = "SELECT idx, CAST(coalesce(step_payload, '') AS BLOB) FROM steps WHERE step_type = ? ORDER BY idx"
        for index, payload in database.execute(query, (_REPLY_STEP,)):
            with suppress(Unreadable):
                metadata = Protobuf(payload).message(5)
                if metadata.blobs(9):
                    counts = map(metadata.message(9).number, (2, 5, 4, 3))
                    yield Usage(f"{session_id}:{index}", epoch(metadata.message(1).number(1)), "", *counts)
