"""The lines that show why a session matched."""

import math
from collections.abc import Sequence
from typing import TypeAlias

from msgspec.structs import replace

from index.ranking.matcher import Cluster, Matcher, strongest
from index.store.documents import Piece
from index.text.plain import one_line

EXCERPT_CHARS = 240
MAX_EXCERPTS = 3

# A list has many excerpts, so they are sought among the first mentions in the likeliest messages.
_MESSAGES_READ, _TRIES = 4, 5
_LEAD_CHARS = 50
_ROLE_WEIGHTS = {"user": 1.5, "tool": 0.6}
_COMMAND_WEIGHT = 0.8

Excerpt: TypeAlias = Piece
"""A part of a message."""


def clusters_in(messages: Sequence[Piece], matcher: Matcher, tries: float = math.inf) -> list[Cluster]:
    found = (matcher.clusters(each.text, at, _weight(each), tries) for at, each in enumerate(messages))
    return [cluster for clusters in found for cluster in clusters]


def best_excerpts(messages: Sequence[Piece], matcher: Matcher) -> list[Excerpt]:
    """The best cluster of each of the best messages. After the first, words not shown yet count double."""
    messages = sorted(messages, key=lambda each: -_weight(each) * matcher.promise(each.text))[:_MESSAGES_READ]
    clusters, weights = clusters_in(messages, matcher, _TRIES), list(matcher.weights)
    excerpts: dict[tuple[str, str], Excerpt] = {}
    while clusters and len(excerpts) < MAX_EXCERPTS:
        best = strongest(clusters, weights)
        clusters = [cluster for cluster in clusters if cluster.message != best.message]
        for word in best.words:
            weights[word] = matcher.weights[word] / 2
        excerpt = excerpt_at(messages[best.message], best.start)
        excerpts.setdefault((excerpt.role, excerpt.text), excerpt)
    return list(excerpts.values())


def excerpt_at(message: Piece, position: int) -> Excerpt:
    """One short line of the message, around that position."""
    return replace(message, text=(_command_around if message.is_command else _around)(message.text, position))


def _weight(message: Piece) -> float:
    return _COMMAND_WEIGHT if message.is_command else _ROLE_WEIGHTS.get(message.role, 1)


def _command_around(command: str, position: int) -> str:
    """From its start, if the match then fits. Line breaks are marked, since a space would make it another command."""
    before, rest = (part.replace("\\\n", " ").replace("\n", " ↵ ") for part in (command[:position], command[position:]))
    if len(before + rest) <= EXCERPT_CHARS or len(before) <= EXCERPT_CHARS // 2:
        return one_line(before + rest, EXCERPT_CHARS)
    return _around(before + rest, len(before))


def _around(text: str, position: int) -> str:
    start = 0 if position <= _LEAD_CHARS else position - _LEAD_CHARS
    if start:
        line_start = text.rfind("\n", start, position)
        start = (line_start if line_start >= 0 else text.find(" ", start, position)) + 1 or start
    lead = "…" if start and text[start - 1] != "\n" else ""
    return lead + one_line(text[start : start + EXCERPT_CHARS * 2], EXCERPT_CHARS)
