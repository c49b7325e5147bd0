"""Chooses the exchanges that best match a query, and the part of each that fits a budget."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec import Struct

from claude_find.show.cutting import length_of, window
from claude_find.show.matching import Matcher, Terms
from claude_find.show.model import Outline, Shown, Span

_MOST_EXCHANGES = 5
_SHARE_OF_BEST = 0.6
# Below `_SHARE_OF_BEST`, so that what was said hides the same words in a file that was merely read.
_TOOL_WEIGHT = 0.5
_SMALLEST_SHARE_CHARS = 500
_TOOL_EXCERPT_CHARS = 2000
_PROMPT_SHARE = 0.2


class _Hit(Struct, gc=False):
    outline: Outline
    terms: Terms
    place: int
    weight: float


class Exchange(Struct):
    """A prompt and all that follows it, or a subagent's thread."""

    outlines: list[Outline] = []
    hits: list[_Hit] = []


def find_exchanges(messages: Iterable[Shown], query: str, tools: bool) -> list[Exchange]:
    matcher = Matcher(query)
    exchanges: list[Exchange] = []
    subagent = None
    for number, shown in enumerate(messages):
        message = shown.message
        if not exchanges or shown.subagent != subagent or (message.role == "user" and message.kind != "answer"):
            exchanges.append(Exchange())
            subagent = shown.subagent
        outline = Outline(number, len(message.text), not subagent and (tools or message.role != "tool"))
        weight = _TOOL_WEIGHT if message.role == "tool" else 1.0
        exchanges[-1].outlines.append(outline)
        exchanges[-1].hits += [_Hit(outline, *found, weight) for found in matcher.places(message.text).items()]
    return exchanges


def best_spans(exchanges: Sequence[Exchange], budget: int | None) -> list[Span]:
    matching = [exchange for exchange in exchanges if exchange.hits]
    if not matching:
        return []
    holders = Counter(term for exchange in matching for term in _terms_of(exchange.hits))
    rarity = {term: math.log(1 + len(exchanges) / count) for term, count in holders.items()}
    ranked = sorted(((_score(exchange, rarity), exchange) for exchange in matching), key=lambda pair: -pair[0])
    room = _MOST_EXCHANGES if budget is None else min(max(budget // _SMALLEST_SHARE_CHARS, 1), _MOST_EXCHANGES)
    best = [exchange for score, exchange in ranked[:room] if score >= ranked[0][0] * _SHARE_OF_BEST]
    parts = [_readable_part(exchange, rarity) for exchange in best]
    if budget is None:
        return [span for spans, _ in parts for span in spans]
    kept: list[Span] = []
    # Shortest first, so that what one does not need goes to the others.
    for done, (spans, focus) in enumerate(sorted(parts, key=lambda part: _size(part[0]))):
        kept += _centred(spans, focus, (budget - _size(kept)) // (len(parts) - done))
    return kept


def _terms_of(hits: Iterable[_Hit]) -> set[str]:
    return {term for hit in hits for term in hit.terms}


def _strength(hit: _Hit, rarity: dict[str, float]) -> float:
    return hit.weight * math.fsum(rarity[term] for term in hit.terms)


def _score(exchange: Exchange, rarity: dict[str, float]) -> float:
    """For the terms anywhere in it, and once more for the most that stand together."""
    weights: dict[str, float] = {}
    for hit in exchange.hits:
        weights |= {term: max(hit.weight, weights.get(term, 0)) for term in hit.terms}
    together = max(_strength(hit, rarity) for hit in exchange.hits)
    return together + math.fsum(rarity[term] * weight for term, weight in weights.items())


def _readable_part(exchange: Exchange, rarity: dict[str, float]) -> tuple[list[Span], _Hit]:
    """Its wanted messages and its best hit. Other text appears only to show a term that they lack."""
    spans = {at.number: Span(at.number, 0, at.length) for at in exchange.outlines if at.is_wanted}
    visible = [hit for hit in exchange.hits if hit.outline.is_wanted]
    seen = _terms_of(visible)
    for hit in sorted(exchange.hits, key=lambda hit: -_strength(hit, rarity)):
        if not hit.terms <= seen and hit.outline.number not in spans:
            start = _start_around(hit.place, _TOOL_EXCERPT_CHARS, hit.outline.length)
            spans[hit.outline.number] = window([hit.outline], start, start + _TOOL_EXCERPT_CHARS)[0]
            seen |= hit.terms
            visible.append(hit)
    return sorted(spans.values()), max(visible, key=lambda hit: _strength(hit, rarity))


def _centred(spans: list[Span], focus: _Hit, budget: int) -> list[Span]:
    """A window on the hit. Far from the prompt, it gives up some room to the prompt's start, which says why."""
    outlines = [Outline(span.number, span.end - span.start, True) for span in spans]
    offsets = {span.number: span.start for span in spans}
    before = length_of(outline for outline in outlines if outline.number < focus.outline.number)
    place, total = before + focus.place - offsets[focus.outline.number], length_of(outlines)
    opening = min(outlines[0].length, int(budget * _PROMPT_SHARE))
    if total <= budget or place <= budget // 2 + opening or budget < _SMALLEST_SHARE_CHARS:
        opening = 0
    start = _start_around(place, budget - opening, total)
    kept = window(outlines[:1], 0, opening) if opening else []
    kept += window(outlines, start, start + budget - opening)
    return [Span(number, offsets[number] + first, offsets[number] + last) for number, first, last in kept]


def _start_around(place: int, size: int, total: int) -> int:
    return max(min(place - size // 2, total - size), 0)


def _size(spans: Iterable[Span]) -> int:
    return sum(span.end - span.start for span in spans)
