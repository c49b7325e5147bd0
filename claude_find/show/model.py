"""What is shown of a conversation, and what is left out."""

from typing import NamedTuple

from msgspec import Struct

from index.transcripts.events import Message


class Gap(NamedTuple):
    messages: int = 0
    """Those left out whole."""
    chars: int = 0
    """Theirs, and those cut from other messages."""


class Shown(Struct, gc=False):
    """A message, or a piece of one, with clean text."""

    message: Message
    subagent: str | None = None
    """The id of the subagent whose thread it is from."""
    is_partial: bool = False
    open_fence: str = ""
    """The fence of the code block in which a piece starts."""
    gap_before: Gap = Gap()


class Selection(Struct):
    messages: list[Shown]
    omitted: Gap = Gap()
    """In all. Tool messages that were not asked for do not count."""
    gap_after: Gap = Gap()
    note: str | None = None
    """Why there are no messages."""


class Outline(Struct, gc=False):
    """Enough of a message to plan what to keep without holding its text."""

    number: int
    length: int
    is_wanted: bool
    """False for tool text that was not asked for, and for a subagent's thread."""


class Span(NamedTuple):
    """Characters to keep of the message with this number."""

    number: int
    start: int
    end: int
