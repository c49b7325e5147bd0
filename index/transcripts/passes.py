"""Looking at a transcript ahead of reading it, and going on from where an earlier reading stopped."""

from itertools import islice
from typing import TypeVar

import msgspec

from index.transcripts.events import READ_ERRORS, Reading, StartOver
from index.transcripts.files import open_bytes
from index.transcripts.json_lines import read_lines
from index.transcripts.salvage import Record

State = TypeVar("State")

_CHUNK_BYTES = 1 << 20
_OPENING_RECORDS = 5
_MAX_OPEN_CALLS = 256


def opening_records(path: str, shape: type[Record]) -> list[Record]:
    """The first few records, enough to tell whose file it is. Empty if it cannot be read."""
    try:
        return list(islice(read_lines(path, shape, Reading()), _OPENING_RECORDS))
    except (*READ_ERRORS, ValueError):
        return []


def holds(path: str, marker: bytes) -> bool:
    """Whether `marker` occurs in the file. This is many times faster than decoding it."""
    tail = b""
    with open_bytes(path) as file:
        while chunk := file.read(_CHUNK_BYTES):
            if marker in chunk or marker in tail + chunk[: len(marker)]:
                return True
            tail = chunk[-len(marker) :]
    return False


def recall(reading: Reading, shape: type[State]) -> State:
    """The state that `remember` left, or a new one for a fresh reading."""
    if reading.memory is None:
        return shape()
    try:
        return msgspec.json.decode(reading.memory, type=shape)
    except msgspec.DecodeError as error:
        raise StartOver from error


def remember(reading: Reading, state: object) -> None:
    reading.memory = msgspec.json.encode(state)


def note_open_call(open_calls: dict[str, str], call_id: str, tool: str) -> None:
    """Keeps a call's tool for its result, which names only the call. Calls that never get one must not pile up."""
    open_calls[call_id] = tool
    if len(open_calls) > _MAX_OPEN_CALLS:
        del open_calls[next(iter(open_calls))]
