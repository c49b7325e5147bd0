"""Keeping a bounded part of a run of messages, taken as one text."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from claude_find.show.fences import open_fence
from claude_find.show.model import Gap, Outline, Selection, Shown, Span

_WORD_SEARCH_CHARS = 30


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
            gap = Gap(skipped_messages, skipped_chars + (start - position) * outline.is_wanted)
            pieces.append(_piece(shown, start, end, gap))
            position, skipped_messages, skipped_chars = end, 0, 0
        if outline.is_wanted:
            skipped_messages += outline.number not in kept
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
    kept = "…" * (start > 0) + text[start:end] + "…" * (end < len(text)) if start < end else "…" * bool(text)
    message = replace(shown.message, text=kept)
    return Shown(message, shown.subagent, end - start < len(text), open_fence(text[:start]), gap)
