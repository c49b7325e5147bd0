"""Selects what to show of a session: all of it, both ends, or the exchanges that best match a query."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from claude_find.show.messages import Outline, Selection, Shown, Span, both_ends, cut, length_of, read_messages, window
from claude_find.term.formats import iso
from index.library import Session
from index.text.plain import one_line

if TYPE_CHECKING:
    from index.library import Locator

_QUOTED_QUERY_CHARS = 80
_MAX_EXCHANGES = 5
_SHARE_OF_BEST = 0.6
# Below `_SHARE_OF_BEST`, so that what was said hides the same words in a file that was merely read.
_TOOL_WEIGHT = 0.5
_SMALLEST_SHARE_CHARS = 500
_TOOL_EXCERPT_CHARS = 2000
_PROMPT_SHARE = 0.2


def select_messages(
    session: Session, *, tools: bool, around: "Locator | None", max_chars: int | None, redact: bool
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


def select_at(session: Session, locator: "Locator", *, tools: bool, redact: bool, earliest: bool = False) -> Selection:
    """The whole session with its best match flagged, and as much other text as the best exchanges need to match.

    With `earliest`, the best match is the first that has the whole query.
    """
    read = partial(read_messages, session, tools=True, subagents=True, redact=redact)
    exchanges = _find_exchanges(read(), locator, tools)
    best, weights = _best_exchanges(exchanges, locator)
    if not best:
        return select_messages(session, tools=tools, around=None, max_chars=None, redact=redact)
    if earliest:
        first = next(
            (each for each in exchanges if any(match.terms >= set(weights) for match in each.matches)), best[0]
        )
        best = [first, *(exchange for exchange in best if exchange is not first)]
    parts = [_readable_part(exchange, weights) for exchange in best]
    outlines = [outline for exchange in exchanges for outline in exchange.outlines]
    spans = {Span(outline.number, 0, outline.length) for outline in outlines if outline.is_wanted}
    spans.update(span for part, _ in parts for span in part)
    selection = cut(read(), outlines, spans)
    for span, shown in zip(sorted(spans), selection.messages, strict=False):
        shown.is_best_match = span.number == parts[0][1].outline.number
    selection.term_weights = weights
    return selection


def json_document(record: dict[str, Any], selection: Selection) -> dict[str, Any]:
    return record | {
        "messages": [_json_message(shown) for shown in selection.messages],
        "omitted": selection.omitted._asdict(),
        "notes": [selection.note] if selection.note else [],
    }


def _select_around(session: Session, locator: "Locator", tools: bool, max_chars: int | None, redact: bool) -> Selection:
    read = partial(read_messages, session, tools=True, subagents=True, redact=redact)
    exchanges = _find_exchanges(read(), locator, tools)
    spans = _best_spans(exchanges, locator, max_chars)
    selection = cut(read(), [outline for exchange in exchanges for outline in exchange.outlines], spans)
    if not spans:
        query = one_line(locator.text, _QUOTED_QUERY_CHARS)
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


class _Match(Struct, gc=False):
    outline: Outline
    terms: frozenset[str]
    offset: int
    weight: float
    is_synonym: bool = False


class _Exchange(Struct):
    """A prompt and all that follows it, or a subagent's thread."""

    outlines: list[Outline] = []
    matches: list[_Match] = []


def _find_exchanges(messages: Iterable[Shown], locator: "Locator", tools: bool) -> list[_Exchange]:
    exchanges: list[_Exchange] = []
    subagent = None
    for number, shown in enumerate(messages):
        message = shown.message
        if not exchanges or shown.subagent != subagent or (message.role == "user" and message.kind != "answer"):
            exchanges.append(_Exchange())
            subagent = shown.subagent
        outline = Outline(number, len(message.text), not subagent and (tools or message.role != "tool"))
        exchanges[-1].outlines.append(outline)
        weight = _TOOL_WEIGHT if message.role == "tool" else 1.0
        exchanges[-1].matches += [_Match(outline, *found, weight) for found in locator.offsets(message.text).items()]
        if message.role == "user":
            with_synonyms = locator.offsets(message.text, synonyms=True).items()
            exchanges[-1].matches += [_Match(outline, *found, locator.synonym_weight, True) for found in with_synonyms]
    return exchanges


def _best_exchanges(exchanges: Sequence[_Exchange], locator: "Locator") -> tuple[list[_Exchange], dict[str, float]]:
    """Best first, and the weight of each term."""
    matching = [exchange for exchange in exchanges if exchange.matches]
    # As in a search, synonyms only reorder.
    if all(match.is_synonym for exchange in matching for match in exchange.matches):
        return [], {}
    frequency = Counter(term for exchange in matching for term in _terms_of(exchange.matches))
    weights = {term: locator.weights[term] * math.log(1 + len(exchanges) / count) for term, count in frequency.items()}
    ranked = sorted(((_score(exchange, weights), exchange) for exchange in matching), key=lambda pair: -pair[0])
    return [exchange for score, exchange in ranked if score >= ranked[0][0] * _SHARE_OF_BEST], weights


def _best_spans(exchanges: Sequence[_Exchange], locator: "Locator", budget: int | None) -> list[Span]:
    best, weights = _best_exchanges(exchanges, locator)
    limit = _MAX_EXCHANGES if budget is None else min(max(budget // _SMALLEST_SHARE_CHARS, 1), _MAX_EXCHANGES)
    parts = [_readable_part(exchange, weights) for exchange in best[:limit]]
    if budget is None:
        return [span for spans, _ in parts for span in spans]
    kept: list[Span] = []
    # Shortest first, so that what one does not need goes to the others.
    for done, (spans, focus) in enumerate(sorted(parts, key=lambda part: _size(part[0]))):
        kept += _centred(spans, focus, (budget - _size(kept)) // (len(parts) - done))
    return kept


def _terms_of(matches: Iterable[_Match]) -> set[str]:
    return {term for match in matches for term in match.terms}


def _strength(match: _Match, weights: dict[str, float]) -> float:
    return match.weight * math.fsum(weights[term] for term in match.terms)


def _score(exchange: _Exchange, weights: dict[str, float]) -> float:
    """For the terms anywhere in it, and once more for the most that stand together."""
    strongest: dict[str, float] = {}
    for match in exchange.matches:
        strongest |= {term: max(match.weight, strongest.get(term, 0)) for term in match.terms}
    together = max(_strength(match, weights) for match in exchange.matches)
    return together + math.fsum(weights[term] * weight for term, weight in strongest.items())


def _readable_part(exchange: _Exchange, weights: dict[str, float]) -> tuple[list[Span], _Match]:
    """Its wanted messages and its best match. Other text appears only to show a term that they lack."""
    spans = {at.number: Span(at.number, 0, at.length) for at in exchange.outlines if at.is_wanted}
    visible = [match for match in exchange.matches if match.outline.is_wanted]
    seen = _terms_of(visible)
    for match in sorted(exchange.matches, key=lambda match: -_strength(match, weights)):
        if not match.terms <= seen and match.outline.number not in spans:
            start = _start_around(match.offset, _TOOL_EXCERPT_CHARS, match.outline.length)
            spans[match.outline.number] = window([match.outline], start, start + _TOOL_EXCERPT_CHARS)[0]
            seen |= match.terms
            visible.append(match)
    return sorted(spans.values()), max(visible, key=lambda match: _strength(match, weights))


def _centred(spans: list[Span], focus: _Match, budget: int) -> list[Span]:
    """A window on the match. Far from the prompt, it gives up some space to the prompt's start, which says why."""
    outlines = [Outline(span.number, span.end - span.start, True) for span in spans]
    offsets = {span.number: span.start for span in spans}
    before = length_of(outline for outline in outlines if outline.number < focus.outline.number)
    offset, total = before + focus.offset - offsets[focus.outline.number], length_of(outlines)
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
