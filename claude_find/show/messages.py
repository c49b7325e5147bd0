"""A session's messages, read from its transcript and made safe to show, and how they are cut to a budget."""

import contextlib
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from claude_find.errors import UserError
from index.library import Session
from index.text.plain import one_line, plain
from index.text.secrets import mask
from index.transcripts.events import Message, Unreadable

_TOOL_NAME_CHARS = 80
_WORD_SEARCH_CHARS = 30
_FENCE = re.compile(r"^( *)(`{3,}(?!.*`)|~{3,})(.*)$", re.MULTILINE)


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
    is_best_match: bool = False


class Selection(Struct):
    messages: list[Shown]
    omitted: Gap = Gap()
    """In all. Tool messages that were not asked for do not count."""
    gap_after: Gap = Gap()
    note: str | None = None
    """Why there are no messages."""
    word_weights: list[float] = []
    """With a best match: how much each of the query's words counts in this session."""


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


def read_messages(session: Session, *, tools: bool, subagents: bool, redact: bool) -> Iterator[Shown]:
    """The session's own thread, then each subagent's."""
    for message in _thread(session):
        if (tools or message.role != "tool") and _clean(message, redact):
            yield Shown(message)
    if not subagents:
        return
    for subagent in session.subagent_threads:
        with contextlib.suppress(UserError):  # The conversation is whole without it.
            for message in _thread(subagent):
                if message.role != "tool":  # None of it was typed by the person or said to them.
                    message.role, message.kind = "tool", "report"
                if not message.inherited and _clean(message, redact):
                    yield Shown(message, one_line(subagent.id))


def _thread(thread: Session) -> Iterator[Message]:
    if not os.path.exists(thread.source_path):
        raise UserError("not_found", f"The transcript {thread.source_path} is gone, and no copy of it was kept.")
    try:
        yield from thread.messages()
    except Unreadable as error:
        raise UserError("io_error", f"Cannot read {thread.source_path} ({error}); see claude-find doctor.") from error


def _clean(message: Message, redact: bool) -> bool:
    """False if nothing is left to show. Masking comes last, since an escape in a secret would hide its shape."""
    text = plain(message.text).strip("\n").rstrip()
    message.text = mask(text) if redact else text
    message.tool = one_line(message.tool, _TOOL_NAME_CHARS)
    return bool(text) or message.kind == "call"


def open_fence(text: str) -> str:
    """The fence, with its indent, of the code block that the text ends in. Empty outside one."""
    indent = fence = ""
    for found in _FENCE.finditer(text):
        if not fence:
            indent, fence = found[1], found[2]
        elif found[2].startswith(fence) and not found[3].strip():
            indent = fence = ""
    return indent + fence


def length_of(outlines: Iterable[Outline]) -> int:
    return sum(outline.length for outline in outlines)


def window(outlines: Iterable[Outline], start: int, end: int) -> list[Span]:
    spans, position = [], 0
    for outline in outlines:
        first, last = max(start - position, 0), min(end - position, outline.length)
        if first < last or (not outline.length and start <= position <= end):
            spans.append(Span(outline.number, first, last))
        position += outline.length
    return spans


def both_ends(outlines: Sequence[Outline], budget: int) -> list[Span]:
    total, head = length_of(outlines), (budget + 1) // 2
    if total <= budget:
        return window(outlines, 0, total)
    return window(outlines, 0, head) + window(outlines, total - (budget - head), total)


def cut(messages: Iterable[Shown], outlines: Sequence[Outline], spans: Iterable[Span]) -> Selection:
    """The spans' text, with the gaps between. `messages` is a second reading of what `outlines` describe."""
    kept: dict[int, list[Span]] = defaultdict(list)
    for span in sorted(spans):
        kept[span.number].append(span)
    pieces: list[Shown] = []
    skipped_messages = skipped_chars = 0
    # A running session may have grown since the first reading.
    for outline, shown in zip(outlines, messages, strict=False):
        text, position = shown.message.text, 0
        for span in kept.get(outline.number, ()):
            start, end = _between_words(text, span)
            if outline.is_wanted:
                skipped_chars += start - position
            pieces.append(_piece(shown, start, end, Gap(skipped_messages, skipped_chars)))
            position, skipped_messages, skipped_chars = end, 0, 0
        if outline.is_wanted:
            skipped_messages += 0 if outline.number in kept else 1
            skipped_chars += len(text) - position
    last = Gap(skipped_messages, skipped_chars)
    gaps = [*(piece.gap_before for piece in pieces), last]
    return Selection(pieces, Gap(sum(gap.messages for gap in gaps), sum(gap.chars for gap in gaps)), last)


def _between_words(text: str, span: Span) -> tuple[int, int]:
    """Narrowed to whole words where that costs little, with room for an ellipsis at each end that is cut."""
    end = min(span.end, len(text))
    start = min(span.start, end)
    reach = min(_WORD_SEARCH_CHARS, (end - start) // 8)
    if start:
        start = min(next((at for at in range(start, start + reach) if text[at].isspace()), start) + 1, end)
    if end < len(text):
        end = max(next((at for at in range(end - 1, end - 1 - reach, -1) if text[at].isspace()), end - 1), start)
    return start, end


def _piece(shown: Shown, start: int, end: int, gap: Gap) -> Shown:
    text = shown.message.text
    before = "…" if start > 0 else ""
    after = "…" if end < len(text) else ""
    kept = before + text[start:end] + after if start < end else before or after
    message = replace(shown.message, text=kept)
    return Shown(message, shown.subagent, end - start < len(text), open_fence(text[:start]), gap)
