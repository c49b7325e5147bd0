"""Selects what to show of a session: all of it, both ends, or the turns that best match a query."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from claude_find.show.messages import Outline, Selection, Shown, Span, both_ends, cut, length_of, read_messages, window
from claude_find.term.formats import iso
from index.library import Session
from index.text.plain import one_line

if TYPE_CHECKING:
    from index.library import Matcher, Place

_QUOTED_QUERY_CHARS = 80
_MAX_TURNS = 5
_SHARE_OF_BEST = 0.6
# Below `_SHARE_OF_BEST`, so that what was said hides the same words in a file that was merely read.
_TOOL_WEIGHT = 0.5
_SMALLEST_SHARE_CHARS = 500
_TOOL_EXCERPT_CHARS = 2000
_PROMPT_SHARE = 0.2


def select_messages(
    session: Session, *, tools: bool, around: "Matcher | None", max_chars: int | None, redact: bool
) -> Selection:
    """The messages' texts add up to `max_chars` at most.

    To select a part, the transcript is read twice, first to plan and then to cut, so only that part is ever held.
    """
    if around is not None:
        return _select_around(session, around, tools, max_chars, redact)
    read = partial(read_messages, session, tools=tools, subagents=False, redact=redact)
    if max_chars is None:
        selection = Selection(list(read()))
    else:
        outlines = [Outline(number, len(shown.message.text), True) for number, shown in enumerate(read())]
        selection = cut(read(), outlines, both_ends(outlines, max_chars))
    if not selection.messages:
        selection.note = f"This session holds no messages{'' if tools else ' apart from any tool calls'}."
    return selection


def select_at(session: Session, matcher: "Matcher", *, tools: bool, redact: bool) -> Selection:
    """The whole session with its best match flagged, and as much other text as the best turns need to match."""
    read = partial(read_messages, session, tools=True, subagents=True, redact=redact)
    turns = _find_turns(read(), matcher, tools)
    best, weights = _best_turns(turns, matcher)
    if not best:
        return select_messages(session, tools=tools, around=None, max_chars=None, redact=redact)
    parts = [_readable_part(turn, weights) for turn in best]
    outlines = [outline for turn in turns for outline in turn.outlines.values()]
    spans = {Span(outline.number, 0, outline.length) for outline in outlines if outline.is_wanted}
    spans.update(span for part, _ in parts for span in part)
    selection = cut(read(), outlines, spans)
    for span, shown in zip(sorted(spans), selection.messages, strict=False):
        shown.is_best_match = span.number == parts[0][1].message
    selection.word_weights = weights
    return selection


def json_document(record: dict[str, Any], selection: Selection) -> dict[str, Any]:
    return record | {
        "messages": [_json_message(shown) for shown in selection.messages],
        "omitted": selection.omitted._asdict(),
        "notes": [selection.note] if selection.note else [],
    }


def _select_around(session: Session, matcher: "Matcher", tools: bool, max_chars: int | None, redact: bool) -> Selection:
    read = partial(read_messages, session, tools=True, subagents=True, redact=redact)
    turns = _find_turns(read(), matcher, tools)
    spans = _best_spans(turns, matcher, max_chars)
    selection = cut(read(), [outline for turn in turns for outline in turn.outlines.values()], spans)
    if not spans:
        query = one_line(matcher.text, _QUOTED_QUERY_CHARS)
        selection.note = f"Nothing in this session matches '{query}'; try other words."
    return selection


def _json_message(shown: Shown) -> dict[str, Any]:
    message = shown.message
    where_they_apply = {
        "kind": message.kind if message.kind != "text" else None,
        "tool": message.tool,
        "inherited": message.inherited,
        "subagent": shown.subagent,
        "partial": shown.is_partial,
        "best_match": shown.is_best_match,
        "omitted_before": shown.gap_before._asdict() if any(shown.gap_before) else None,
    }
    always = {"role": message.role, "text": message.text, "time": iso(message.time) if message.time else None}
    return always | {name: value for name, value in where_they_apply.items() if value}


class _Turn(Struct):
    """A subagent's thread counts as one."""

    outlines: dict[int, Outline] = {}
    places: list["Place"] = []


def _find_turns(messages: Iterable[Shown], matcher: "Matcher", tools: bool) -> list[_Turn]:
    turns: list[_Turn] = []
    subagent = None
    for number, shown in enumerate(messages):
        message = shown.message
        if not turns or shown.subagent != subagent or (message.role == "user" and message.kind != "answer"):
            turns.append(_Turn())
            subagent = shown.subagent
        is_tool = message.role == "tool"
        turns[-1].outlines[number] = Outline(number, len(message.text), not subagent and (tools or not is_tool))
        turns[-1].places += matcher.places(message.text, number, _TOOL_WEIGHT if is_tool else 1)
    return turns


def _best_turns(turns: Sequence[_Turn], matcher: "Matcher") -> tuple[list[_Turn], list[float]]:
    """Best first, and the weight of each word."""
    scores, weights = matcher.score_turns([turn.places for turn in turns])
    ranked = [pair for pair in zip(scores, turns, strict=True) if pair[0]]
    if not matcher.wants_first:
        ranked.sort(key=lambda pair: -pair[0])
    return [turn for score, turn in ranked if score >= ranked[0][0] * _SHARE_OF_BEST], weights


def _best_spans(turns: Sequence[_Turn], matcher: "Matcher", budget: int | None) -> list[Span]:
    best, weights = _best_turns(turns, matcher)
    limit = _MAX_TURNS if budget is None else min(max(budget // _SMALLEST_SHARE_CHARS, 1), _MAX_TURNS)
    parts = [_readable_part(turn, weights) for turn in best[:limit]]
    if budget is None:
        return [span for spans, _ in parts for span in spans]
    kept: list[Span] = []
    # Shortest first, so that what one does not need goes to the others.
    for done, (spans, focus) in enumerate(sorted(parts, key=lambda part: _size(part[0]))):
        kept += _centred(spans, focus, (budget - _size(kept)) // (len(parts) - done))
    return kept


def _readable_part(turn: _Turn, weights: list[float]) -> tuple[list[Span], "Place"]:
    """Its wanted messages and its best match. Other text appears only to show a word that they lack."""
    spans = {number: Span(number, 0, at.length) for number, at in turn.outlines.items() if at.is_wanted}
    places = sorted(turn.places, key=lambda place: -place.strength(weights))
    seen = {word for place in places if place.message in spans for word in place.words}
    for place in places:
        if place.is_exact and not seen.issuperset(place.words) and place.message not in spans:
            outline = turn.outlines[place.message]
            start = _start_around(place.start, _TOOL_EXCERPT_CHARS, outline.length)
            spans[place.message] = window([outline], start, start + _TOOL_EXCERPT_CHARS)[0]
            seen.update(place.words)
    return sorted(spans.values()), next(place for place in places if place.message in spans)


def _centred(spans: list[Span], focus: "Place", budget: int) -> list[Span]:
    """A window on the match. Far from the prompt, it gives up some space to the prompt's start, which says why."""
    outlines = [Outline(span.number, span.end - span.start, True) for span in spans]
    offsets = {span.number: span.start for span in spans}
    before = length_of(outline for outline in outlines if outline.number < focus.message)
    offset, total = before + (focus.start + focus.end) // 2 - offsets[focus.message], length_of(outlines)
    opening = min(outlines[0].length, int(budget * _PROMPT_SHARE))
    if total <= budget or offset <= budget // 2 + opening or budget < _SMALLEST_SHARE_CHARS:
        opening = 0
    start = _start_around(offset, budget - opening, total)
    kept = window(outlines[:1], 0, opening) if opening else []
    kept += window(outlines, start, start + budget - opening)
    return [Span(number, offsets[number] + first, offsets[number] + last) for number, first, last in kept]


def _start_around(offset: int, size: int, total: int) -> int:
    return max(min(offset - size // 2, total - size), 0)


def _size(spans: Iterable[Span]) -> int:
    return sum(span.end - span.start for span in spans)
