"""Converts the fields that most formats share: message blocks, tool arguments, times and token counts."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from itertools import pairwise
from typing import Annotated, Any, TypeAlias, TypeVar

import msgspec
from msgspec import Meta, Struct

from index.text.secrets import mask
from index.transcripts.commands import is_named, shell_command
from index.transcripts.edits import Edit
from index.transcripts.events import Event, Message, Usage

# A count outside these bounds is dropped like any field of the wrong type, so sums always fit in 64 bits.
Count: TypeAlias = Annotated[int, Meta(ge=0, le=1 << 40)]
_LATEST_TIME = 32_503_680_000.0  # the year 3000; later ones overflow date arithmetic
_MILLISECONDS_FROM = 1e11  # as seconds this would be the year 5138
# Cheap filters for keys and commands that may hold a password; `mask` decides.
_SECRET_KEY = r"(?i)pass|pw|secret|token|key|auth|cookie|credential|signature|private"
_SECRET_FLAGS = ("-p", "-P", "-u", "-a", "-b", "-w", "--user", "--proxy-user", "--auth")
_VALUE_KEYS = ("value", "Value", "ParameterValue")
_MAX_NESTING = 6


class Part(Struct, gc=False):
    """One block of a message. Image data is not named here, so it is never decoded."""

    type: str = ""
    text: str | None = None


class Block(Part, gc=False):
    """A part in Anthropic's format, which may also be a tool's call or its result."""

    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    content: str | Part | list[Part] | None = None
    is_error: bool | None = None


AnyPart = TypeVar("AnyPart", bound=Part)


class PromptTokens(Struct, rename="camel", gc=False):
    """The counts of one model call, where the input includes the cached tokens."""

    input_tokens: Count = 0
    cache_read_tokens: Count = 0
    cache_write_tokens: Count = 0
    output_tokens: Count = 0

    def usage(self, call_id: str, time: float | None, model: str) -> Usage:
        """With counts that do not overlap."""
        read = min(self.cache_read_tokens, self.input_tokens)
        written = min(self.cache_write_tokens, self.input_tokens - read)
        return Usage(call_id, time, model, self.input_tokens - read - written, read, written, self.output_tokens)


def parts_of(content: str | AnyPart | Sequence[AnyPart | str] | None, shape: type[AnyPart]) -> list[AnyPart]:
    """Most formats allow a string in place of a text block, or of a whole list."""
    parts = [content] if isinstance(content, (str, Part)) else content or ()
    return [shape("text", part) if isinstance(part, str) else part for part in parts]


def text_of(content: str | Part | Sequence[Part | str] | None) -> str:
    if isinstance(content, str):
        return content
    return "\n".join([part.text for part in parts_of(content, Part) if part.text])


def without_blocks(text: str, tags: Sequence[str]) -> str:
    """`text` without the `<tag>…</tag>` blocks that a client put before or after it. One in the middle was typed."""
    opening = rf"\s*<({'|'.join(tags)})(?: [^>\n]*)?>"
    start = 0
    while match := re.compile(opening).match(text, start):
        closing = f"</{match[1]}>"
        end = text.find(closing, match.end())
        if end < 0:
            break
        start = end + len(closing)
    text = text[start:].strip()
    for tag in tags:
        if text.endswith(f"</{tag}>") and (end := text.rfind(f"\n<{tag}>")) >= 0:
            text = text[:end].rstrip()
    return text


def between(text: str, opening: str, closing: str) -> str:
    """What follows the first `opening`, up to the last `closing` if there is one."""
    rest = text.partition(opening)[2]
    inside, found, _ = rest.rpartition(closing)
    return (inside if found else rest).strip()


def tool_call(tool: str, arguments: Any, time: float | None, call_id: str = "", model: str = "") -> Message:
    command = shell_command(tool, arguments)
    return Message("tool", argument_text(arguments), time, "call", tool, call_id, False, command, arguments, model)


def tool_result(
    text: str, time: float | None, call_id: str = "", failed: bool | None = False, edits: tuple[Edit, ...] = ()
) -> Message:
    """Without an id, it belongs to the last call that has none.

    `edits` are the client's record of what it changed. Those with no path are of the file that the call named.
    """
    return Message("tool", text, time, "result", "", call_id, bool(failed), edits=() if failed else edits)


def typed_command(command: str, time: float | None) -> Message:
    """A shell command that the person ran from the agent's prompt."""
    return Message("user", f"!{command}", time, "local", command=command.strip())


def shell_escape(command: str, output: str, time: float | None) -> Iterator[Message]:
    """A command that the person ran from the agent's prompt, and what it printed."""
    yield typed_command(command, time)
    yield tool_result(output, time)


def epoch(value: str | float | None) -> float | None:
    """Seconds since 1970 from an ISO 8601 time, or from seconds or milliseconds. None if it is no plausible time."""
    if isinstance(value, str):
        try:
            moment = datetime.fromisoformat(value)
            value = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        except (ValueError, OverflowError):
            return None
    elif value is not None and _MILLISECONDS_FROM < value < _LATEST_TIME * 1000:
        value /= 1000
    return value if value is not None and 86_400 < value < _LATEST_TIME else None


def argument_text(arguments: Any, key: str = "", depth: int = 0) -> str:
    """The strings in a tool's arguments or JSON output, one to a line.

    Keys are left out, since every call repeats them, except where masking needs the key to recognise a secret.
    """
    if isinstance(arguments, str):
        return _with_secret_key(key, arguments) if key and is_named(_SECRET_KEY, key) else arguments
    if depth > _MAX_NESTING or not isinstance(arguments, (dict, list)):
        return ""
    if isinstance(arguments, dict) and _are_plain(tuple(arguments)):
        values = [
            value if isinstance(value, str) else argument_text(value, name, depth + 1)
            for name, value in arguments.items()
        ]
        return "\n".join(filter(None, values))
    if isinstance(arguments, dict) and isinstance(arguments.get("args"), list) and "command" in arguments:
        arguments = arguments | {"command": [arguments["command"], *arguments["args"]], "args": None}
    texts = [argument_text(value, name, depth + 1) for name, value in _named_values(arguments, key)]
    if isinstance(arguments, list) and (command := _command_with_secret(texts)):
        return command
    return "\n".join(filter(None, texts))


@lru_cache(maxsize=1024)
def _are_plain(keys: tuple[str, ...]) -> bool:
    """Whether an object's strings can be taken as they are, as those of nearly every call can."""
    return not any(key == "args" or key in _VALUE_KEYS or is_named(_SECRET_KEY, key) for key in keys)


def _command_with_secret(argv: list[str]) -> str | None:
    """The words on one line, if masking needs that to recognise a secret, as in `mysql -pSECRET`."""
    if not any(word.startswith(_SECRET_FLAGS) for word in argv):
        return None
    import shlex

    command = shlex.join(argv)
    return command if mask(command) != command else None


def _named_values(container: Any, key: str) -> Iterator[tuple[str, Any]]:
    """Each value of an object or list, with the key that describes it."""
    if isinstance(container, dict):
        for name, value in container.items():
            if name in _VALUE_KEYS:  # as in {"name": "DB_PASSWORD", "value": "…"}
                labels = (container.get(label) for label in ("name", "Name", "key", "Key", "ParameterKey", "selector"))
                yield next((label for label in labels if isinstance(label, str)), key), value
            else:
                yield name, value
    elif isinstance(container, list):
        is_pair = len(container) == 2 and not is_named(_SECRET_KEY, key)  # as in ["Cookie", "…"]
        for previous, value in pairwise(["", *container]):
            if isinstance(previous, str) and (is_pair or previous.startswith("--")):
                yield previous, value
            else:
                yield key, value


def _with_secret_key(key: str, value: str) -> str:
    labelled = f"{key}: {msgspec.json.encode(value).decode()}"
    is_masked_by_key = mask(labelled) != f"{key}: {mask(labelled[len(key) + 2 :])}"
    return labelled if is_masked_by_key else value


def json_or_text(value: Any) -> Any:
    """The object or array in a string of JSON. Any other value is returned as it is."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(msgspec.DecodeError, ValueError, RecursionError):
            return msgspec.json.decode(value)
    return value


def string_at(value: Any, *keys: str) -> str:
    """The string at this path in nested objects. Empty if there is none."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str) else ""


def marked(events: Iterable[Event], inherited: bool = False, rewound: bool = False) -> Iterator[Event]:
    """The events of a record that may be a copy of a parent's, whose tokens are the parent's, or be taken back."""
    for event in events:
        if isinstance(event, Message):
            event.inherited, event.rewound = inherited, rewound
        elif inherited:
            continue
        yield event
