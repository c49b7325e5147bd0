"""What any prompt consists of, and the helpers for writing one safely and reading its reply."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, Generic, TypeVar

from msgspec import Struct

T = TypeVar("T")

MAX_QUERY_CHARS = 2000
MAX_TITLE_CHARS = 160
MAX_LABEL_CHARS = 40
MAX_SEARCHES = 3
MAX_SEARCH_CHARS = 120
MAX_JSON_STARTS = 50

TERMINAL_SEQUENCE = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)"
# Controls, direction overrides, lone surrogates, and the tags and selectors that a model reads but nobody sees.
UNPRINTABLE = r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\U000e0000-\U000e0fff]"

STRING = {"type": "string"}


class Task(Struct, frozen=True):
    """The part of a prompt that never changes. A client can be started with it before the rest is known."""

    system: str
    schema: dict[str, Any]


class Prompt(Struct, Generic[T], frozen=True):
    task: Task
    user: str
    """It must not start with "/" or "!", which Claude Code takes for a command."""
    reader: Callable[[object], T | None]
    """From a decoded JSON value to the answer, or None if that value is not one."""

    def read(self, reply: object) -> T | None:
        """`reply` is decoded JSON, or text with JSON somewhere in it."""
        values = json_values(reply) if isinstance(reply, str) else [reply]
        return next((answer for answer in map(self.reader, values) if answer is not None), None)

    def render(self) -> str:
        return f"# System\n{self.task.system}\n\n# Schema\n{json.dumps(self.task.schema)}\n\n# User\n{self.user}"


class Reply(Struct, frozen=True):
    content: object
    stop_reason: object = None


def object_of(**properties: object) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def array_of(items: object) -> dict[str, Any]:
    return {"type": "array", "items": items}


def as_data(value: object) -> str:
    """JSON keeps text in its place. With no "@" no client can upload a file, and with no "<" no tag can be forged."""
    return json.dumps(value, ensure_ascii=False).replace("@", r"\u0040").replace("<", r"\u003c")


def json_values(text: str) -> Iterator[object]:
    """The objects and arrays in `text`, whatever prose, code fence or banner surrounds them."""
    decoder = json.JSONDecoder(strict=False)
    for start in islice(re.finditer(r"[{\[]", text), MAX_JSON_STARTS):
        try:
            yield decoder.raw_decode(text, start.start())[0]
        except (ValueError, RecursionError):
            continue


def read_searches(entries: object) -> list[str]:
    if not isinstance(entries, list):
        return []
    lines = [one_line(entry, MAX_SEARCH_CHARS) for entry in entries if isinstance(entry, str)]
    return list(dict.fromkeys(line for line in lines if line))[:MAX_SEARCHES]


def one_line(text: str, limit: int) -> str:
    """Text from a transcript, a model or a server, made safe to print."""
    line = " ".join(re.sub(UNPRINTABLE, " ", re.sub(TERMINAL_SEQUENCE, "", text)).split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"
