"""Selects what to show of a session: all of it, both ends, or the turns that best match a query."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from msgspec import Struct

from claude_find.show.messages import Selection, Shown, TextSpan, both_ends, cut, length_of, window
from claude_find.term.formats import iso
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


Reading: TypeAlias = Callable[..., Iterable[Shown]]
"""`read_messages`, given all but `tools` and `subagents`.

To select a part, the transcript is read twice, first to plan and then to cut, so only that part is ever held.
"""


def select_ends(read: Reading, tools: bool, max_chars: int | None = None) -> Selection:
    """All of it, or as much of its start and its end as `max_chars` allows."""
    read = partial(read, tools=tools, subagents=False)
    if max_chars is None:
        selection = Selection(list(read()))
    else:
        whole = [TextSpan(number, 0, len(shown.message.text)) for number, shown in enumerate(read())]
        selection = cut(read(), both_ends(whole, max_chars), tools)
    if not selection.messages:
        selection.notice = f"This session holds no messages{'' if tools else ' apart from any tool calls'}."
    return selection


def select_around(read: Reading, matcher: "Matcher", tools: bool, max_chars: int | None) -> Selection:
    best, weights = _best_turns(_find_turns(read, matcher, tools), matcher)
    spans = _best_spans(best, weights, max_chars)
    selection = cut(read(tools=True, subagents=True), spans, tools)
    if not spans:
        query = one_line(matcher.text, _QUOTED_QUERY_CHARS)
        selection.notice = f"Nothing in this session matches '{query}'; try other words."
    return selection


def select_at(read: Reading, matcher: "Matcher", tools: bool) -> Selection:
    """The whole session with its best match flagged, and as much other text as the best turns need to match."""
    found = _find_turns(read, matcher, tools)
    best, weights = _best_turns(found, matcher)
    if not best:
        return select_ends(read, tools)
    parts = [_readable_part(turn, weights) for turn in best]
    spans = {span for turn in found for span in turn.wanted}.union(*(part for part, _ in parts))
    selection = cut(read(tools=True, subagents=True), spans, tools)
    for span, shown in zip(sorted(spans), selection.messages, strict=False):
        shown.is_best_match = span.number == parts[0][1].message
    selection.word_weights = weights
    return selection


def json_fields(selection: Selection) -> dict[str, Any]:
    return {"messages": [_json_message(shown) for shown in selection.messages], "omitted": selection.omitted._asdict()}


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
    wanted: list[TextSpan] = []
    whole: dict[int, TextSpan] = {}
    clusters: list["Cluster"] = []


def _find_turns(read: Reading, matcher: "Matcher", tools: bool) -> list[_Turn]:
    turns: list[_Turn] = []
    current = None
    for number, shown in enumerate(read(tools=True, subagents=True)):
        message = shown.message
        if (shown.subagent or message.turn) != current:
            turns.append(_Turn(message.turn))
            current = shown.subagent or message.turn
        turns[-1].whole[number] = TextSpan(number, 0, len(message.text))
        if shown.is_wanted(tools):
            turns[-1].wanted.append(turns[-1].whole[number])
        turns[-1].clusters += matcher.clusters(message.text, number, _TOOL_WEIGHT if message.role == "tool" else 1)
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


def _best_spans(best: Sequence[_Turn], weights: list[float], budget: int | None) -> list[TextSpan]:
    limit = _MAX_TURNS if budget is None else min(max(budget // _SMALLEST_SHARE_CHARS, 1), _MAX_TURNS)
    parts = [_readable_part(turn, weights) for turn in best[:limit]]
    if budget is None:
        return [span for spans, _ in parts for span in spans]
    kept: list[TextSpan] = []
    # Shortest first, so that what one does not need goes to the others.
    for done, (spans, focus) in enumerate(sorted(parts, key=lambda part: length_of(part[0]))):
        kept += _centred(spans, focus, (budget - length_of(kept)) // (len(parts) - done))
    return kept


def _readable_part(turn: _Turn, weights: list[float]) -> tuple[list[TextSpan], "Cluster"]:
    """Its wanted messages and its best match. Other text appears only to show a word that they lack."""
    spans = {span.number: span for span in turn.wanted}
    clusters = sorted(turn.clusters, key=lambda cluster: -cluster.strength(weights))
    seen = {word for cluster in clusters if cluster.message in spans for word in cluster.words}
    for cluster in clusters:
        if cluster.is_exact and not seen.issuperset(cluster.words) and cluster.message not in spans:
            whole = turn.whole[cluster.message]
            start = _start_around(cluster.start, _TOOL_EXCERPT_CHARS, whole.length)
            spans[cluster.message] = window([whole], start, start + _TOOL_EXCERPT_CHARS)[0]
            seen.update(cluster.words)
    return sorted(spans.values()), next(cluster for cluster in clusters if cluster.message in spans)


def _centred(spans: list[TextSpan], focus: "Cluster", budget: int) -> list[TextSpan]:
    """A window on the match. Far from the prompt, it gives up some space to the prompt's start, which says why."""
    before = length_of(span for span in spans if span.number < focus.message)
    own_start = next(span.start for span in spans if span.number == focus.message)
    offset, total = before + (focus.start + focus.end) // 2 - own_start, length_of(spans)
    opening = min(spans[0].length, int(budget * _PROMPT_SHARE))
    if total <= budget or offset <= budget // 2 + opening or budget < _SMALLEST_SHARE_CHARS:
        opening = 0
    start = _start_around(offset, budget - opening, total)
    return (window(spans[:1], 0, opening) if opening else []) + window(spans, start, start + budget - opening)


def _start_around(offset: int, size: int, total: int) -> int:
    return max(min(offset - size // 2, total - size), 0)
