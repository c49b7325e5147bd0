"""Turning the pieces of a message, which the formats shape much alike, into text and events."""

import re
from collections.abc import Iterator, Sequence
from typing import Annotated, TypeAlias

from msgspec import Meta, Struct

from index.transcripts.events import Message, Usage

# A count outside these bounds is dropped like any field of the wrong type, so sums always fit in 64 bits.
Count: TypeAlias = Annotated[int, Meta(ge=0, le=1 << 40)]


class Part(Struct, gc=False):
    """One block of a message. Image data is not named here, so it is never decoded."""

    type: str = ""
    text: str | None = None


def text_of(content: str | Sequence[Part] | None) -> str:
    """The text of a message that is either a string or a list of blocks."""
    if isinstance(content, str):
        return content
    return "\n".join([part.text for part in content or () if part.text])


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


def patched_paths(text: str) -> tuple[str, ...]:
    """The files that a patch in the `apply_patch` format adds, changes or renames to."""
    if "*** Begin Patch" not in text:
        return ()
    paths = re.findall(r"\n\*\*\* (?:Add File|Update File|Move to): *(\S[^\r\n]*)", text)
    return tuple(dict.fromkeys(path.rstrip() for path in paths))


def shell_escape(command: str, output: str, time: float | None) -> Iterator[Message]:
    """A command that the person ran from the agent's prompt, and what it printed."""
    yield Message("user", f"!{command}", time, "local")
    yield Message("tool", output, time, "result")


def usage_from_prompt(
    call_id: str, time: float | None, model: str, *, prompt: int, cache_read: int, cache_write: int = 0, output: int
) -> Usage:
    """For a provider whose `prompt` count includes the cached tokens."""
    cache_read = min(cache_read, prompt)
    cache_write = min(cache_write, prompt - cache_read)
    return Usage(call_id, time, model, prompt - cache_read - cache_write, cache_read, cache_write, output)


def has_text(message: Message) -> bool:
    """Whether a message is worth giving. A call is even without arguments, since its tool's name says something."""
    return message.kind == "call" or message.failed or (bool(message.text) and not message.text.isspace())
