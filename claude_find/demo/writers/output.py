"""What the writers produce, and the notation that they share."""

import datetime
from collections.abc import Iterable
from typing import TypeAlias

import msgspec
from msgspec import Struct

Record: TypeAlias = dict[str, object]


class File(Struct):
    name: str
    """Relative to the agent's home."""
    content: bytes
    append: bool = False
    """For a log that all sessions add to."""


def json_lines(records: Iterable[Record]) -> bytes:
    return b"".join(msgspec.json.encode(record) + b"\n" for record in records)


def utc(time: float, pattern: str = "%Y-%m-%dT%H:%M:%S.000Z") -> str:
    return datetime.datetime.fromtimestamp(time, datetime.UTC).strftime(pattern)
