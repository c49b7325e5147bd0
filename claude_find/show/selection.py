"""Selects what to show of a session: all of it, both ends, or the turns that best match a query."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from claude_find.show.messages import Selection, Shown, Sketch, Span, both_ends, cut, length_of, read_messages, window
from claude_find.term.formats import iso
from index.library import Session
from index.text.plain import one_line

if TYPE_CHECKING:
    from index.library import Cluster, Matcher

_QUOTED_QUERY_CHARS = 80
_MAX_TURNS = 5
_SHARE_OF_BEST = 0.6
# Below `_SHARE_OF_BEST`, so that what was said hides the same words in a file that was merely read.
_TOOL_WEIGHT = 0.5
_SMALLEST_SHARE_CHARS = 500
_TOOL_EXCERPT_CHARS = 2000
_PROMPT_SHARE = 0.2


def select_messages(
    session: Session,
    *,
    tools: bool,
    around: "Matcher | None",
    max_chars: int | None,
    redact: bool,
    turns: range | None = None,
) -> Selection:
    """The messages' texts add up to `max_chars` at most.

    To select a part, the transcript is read twice, first to plan and then to cut, so only that part is ever held.
    """
    if around is not None:
        read = partial(read_messages, session, tools=True, subagents=True, redact=redact, turns=turns)
        return _select_around(read, around, tools, max_chars)
    read = partial(read_messages, session, tools=tools, subagents=False, redact=redact, turns=turns)
    if max_chars is None:
        selection = Selection(list(read()))
    else:
        sketches = [Sketch(number, len(shown.message.text), True) for number, shown in enumerate(read())]
        selection = cut(read(), sketches, both_ends(sketches, max_chars))
    if not selection.messages:
        selection.notice = f"This session holds no messages{'' if tools else ' apart from any tool calls'}."
    return selection


def select_at(session: Session, matcher: "Matcher", *, tools: bool, redact: bool, turns: range | None) -> Selection:
    """The whole session with its best match flagged, and as much other text as the best turns need to match."""
    read = partial(read_messages, session, tools=True, subagents=True, redact=redact, turns=turns)
    found = _find_turns(read(), matcher, tools)
    best, weights = _best_turns(found, matcher)
    if not best:
        return select_messages(session, tools=tools, around=None, max_chars=None, redact=redact, turns=turns)
    parts = [_readable_part(turn, weights) for turn in best]
    sketches = [sketch for turn in found for sketch in turn.sketches.values()]
    spans = {Span(sketch.number, 0, sketch.length) for sketch in sketches if sketch.is_wanted}
    spans.update(span for part, _ in parts for span in part)
    selection = cut(read(), sketches, spans)
    for span, shown in zip(sorted(spans), selection.messages, strict=False):
        shown.is_best_match = span.number == parts[0][1].message
    selection.word_weights = weights
    return selection


def json_fields(selection: Selection) -> dict[str, Any]:
    return {"messages": [_json_message(shown) for shown in selection.messages], "omitted": selection.omitted._asdict()}


def _select_around(
    read: Callable[[], Iterable[Shown]], matcher: "Matcher", tools: bool, max_chars: int | None
) -> Selection:
    turns = _find_turns(read(), matcher, tools)
    spans = _best_spans(turns, matcher, max_chars)
    selection = cut(read(), [sketch for turn in turns for sketch in turn.sketches.values()], spans)
    if not spans:
        query = one_line(matcher.text, _QUOTED_QUERY_CHARS)
        selection.notice = f"Nothing in this session matches '{query}'; try other words."
    return selection


def _json_message(shown: Shown) -> dict[str, Any]:
    message = shown.message
    where_they_apply = {
        "kind": message.kind if message.kind != "text" else None,
        "tool": message.tool,
        "inherited": message.inherited,
        "subagent": shown.subagent,
        "other_transcript": shown.copy,
        "partial": shown.is_partial,
        "best_match": shown.is_best_match,
        "omitted_before": shown.gap_before._asdict() if any(shown.gap_before) else None,
    }
    always = {"role": message.role, "text": message.text, "time": iso(message.time), "turn": message.turn}
    return always | {name: value for name, value in where_they_apply.items() if value}


class _Turn(Struct):
    """A subagent's thread counts as one."""

    number: int
    sketches: dict[int, Sketch] = {}
    clusters: list["Cluster"] = []


def _find_turns(messages: Iterable[Shown], matcher: "Matcher", tools: bool) -> list[_Turn]:
    turns: list[_Turn] = []
    current = None
    for number, shown in enumerate(messages):
        message = shown.message
        if (shown.subagent or message.turn) != current:
            turns.append(_Turn(message.turn))
            current = shown.subagent or message.turn
        is_tool = message.role == "tool"
        turns[-1].sketches[number] = Sketch(number, len(message.text), not shown.subagent and (tools or not is_tool))
        turns[-1].clusters += matcher.clusters(message.text, number, _TOOL_WEIGHT if is_tool else 1)
    return turns


def _best_turns(turns: Sequence[_Turn], matcher: "Matcher") -> tuple[list[_Turn], list[float]]:
    """Best first, and the weight of each word."""
    scores, weights = matcher.score_turns([turn.clusters for turn in turns])
    ranked = [pair for pair in zip(scores, turns, strict=True) if pair[0]]
    if matcher.first_turn is None:
        ranked.sort(key=lambda pair: -pair[0])
    else:
        ranked.sort(key=lambda pair: pair[1].number < (matcher.first_turn or 0))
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


def _readable_part(turn: _Turn, weights: list[float]) -> tuple[list[Span], "Cluster"]:
    """Its wanted messages and its best match. Other text appears only to show a word that they lack."""
    spans = {number: Span(number, 0, at.length) for number, at in turn.sketches.items() if at.is_wanted}
    clusters = sorted(turn.clusters, key=lambda cluster: -cluster.strength(weights))
    seen = {word for cluster in clusters if cluster.message in spans for word in cluster.words}
    for cluster in clusters:
        if cluster.is_exact and not seen.issuperset(cluster.words) and cluster.message not in spans:
            sketch = turn.sketches[cluster.message]
            start = _start_around(cluster.start, _TOOL_EXCERPT_CHARS, sketch.length)
            spans[cluster.message] = window([sketch], start, start + _TOOL_EXCERPT_CHARS)[0]
            seen.update(cluster.words)
    return sorted(spans.values()), next(cluster for cluster in clusters if cluster.message in spans)


def _centred(spans: list[Span], focus: "Cluster", budget: int) -> list[Span]:
    """A window on the match. Far from the prompt, it gives up some space to the prompt's start, which says why."""
    sketches = [Sketch(span.number, span.end - span.start, True) for span in spans]
    offsets = {span.number: span.start for span in spans}
    before = length_of(sketch for sketch in sketches if sketch.number < focus.message)
    offset, total = before + (focus.start + focus.end) // 2 - offsets[focus.message], length_of(sketches)
    opening = min(sketches[0].length, int(budget * _PROMPT_SHARE))
    if total <= budget or offset <= budget // 2 + opening or budget < _SMALLEST_SHARE_CHARS:
        opening = 0
    start = _start_around(offset, budget - opening, total)
    kept = window(sketches[:1], 0, opening) if opening else []
    kept += window(sketches, start, start + budget - opening)
    return [Span(number, offsets[number] + first, offsets[number] + last) for number, first, last in kept]


def _start_around(offset: int, size: int, total: int) -> int:
    return max(min(offset - size // 2, total - size), 0)


def _size(spans: Iterable[Span]) -> int:
    return sum(span.end - span.start for span in spans)
