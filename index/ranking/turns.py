"""The turns that best match a query, in one session or across several, read from the index."""

import string
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby

from msgspec import Struct
from msgspec.structs import replace

from index.ranking.excerpts import Excerpt, clusters_in, excerpt_at
from index.ranking.matcher import Cluster, Matcher, strongest
from index.sessions.filters import Filters
from index.sessions.session import Session
from index.store.documents import Piece
from index.store.fulltext import Address, FullText

# Each place in the list of sessions divides a turn's score by this much more.
_RANK_DISCOUNT = 0.3
_STRETCH_CHARS = 300
_WORD_CHARACTERS = string.ascii_letters + string.digits + "_-+/="
# A match is worth half as much to the text that is this far from it.
_CONTEXT_CHARS = 1000


class Turn(Struct):
    session: Session
    number: int | None
    """None in a subagent's thread."""
    messages: list[Piece]
    """The prompt and the replies, then any tool text that was read for the query."""
    matcher: Matcher
    clusters: list[Cluster]
    weights: Sequence[float] = ()
    score: float = 0
    next_messages: Sequence[Piece] = ()

    @property
    def time(self) -> float | None:
        return self.messages[0].time

    @property
    def prompt(self) -> str:
        return self.messages[0].text

    @property
    def excerpt(self) -> Excerpt:
        best = strongest(self.clusters, self.weights)
        return excerpt_at(self.messages[best.message], best.start)

    def following(self) -> "Turn | None":
        """The next turn of the session, with no score."""
        if not (messages := list(self.next_messages)):
            return None
        return Turn(
            self.session, messages[0].turn, messages, self.matcher, clusters_in(messages, self.matcher), self.weights
        )

    def pieces(self, max_chars: int) -> list[Excerpt]:
        """What was said, in order; if that is too long, its start and the stretches nearest to the best matches.

        Tool text is there only to show a word that the rest lacks.
        """
        messages, starts = self.messages, [0, *accumulate(len(message.text) for message in self.messages)]
        said = {word for cluster in self.clusters if messages[cluster.message].role != "tool" for word in cluster.words}
        clusters = [c for c in self.clusters if messages[c.message].role != "tool" or not said.issuperset(c.words)]
        peaks = [(starts[c.message] + c.start, c.strength(self.weights)) for c in clusters]

        def value(stretch: tuple[int, int]) -> tuple[bool, float]:
            offset = starts[stretch[0]] + stretch[1] + _STRETCH_CHARS // 2
            near = (height / (1 + abs(offset - peak) / _CONTEXT_CHARS) for peak, height in peaks)
            return stretch == (0, 0), max(near, default=0)

        stretches = {
            (at, start)
            for at, message in enumerate(messages)
            if message.role != "tool"
            for start in range(0, len(message.text), _STRETCH_CHARS)
        } | {(c.message, at - at % _STRETCH_CHARS) for c in clusters for at in (c.start, c.end - 1)}
        kept = []
        for at, start in sorted(sorted(stretches), key=value, reverse=True):
            max_chars -= min(len(messages[at].text) - start, _STRETCH_CHARS) + 1
            if max_chars < 0:
                break
            kept.append((at, start))
        by_message = groupby(sorted(kept), key=lambda stretch: stretch[0])
        return [_joined(messages[at], [start for _, start in group]) for at, group in by_message]


def best_turns(
    matcher: Matcher,
    text: FullText,
    passages: dict[Session, dict[Address, bool]],
    limit: int,
    filters: Filters,
    scanned: dict[Session, Excerpt],
) -> list[Turn]:
    """Of the turns with these passages, each with whether to read its tool text. The likeliest session is first."""
    turns = [
        Turn(session, messages[0].turn, messages, matcher, clusters_in(messages, matcher), next_messages=after)
        for session, chosen in passages.items()
        for messages, after in _turns(session, chosen, text, filters, scanned.get(session))
    ]
    scores, weights = matcher.score_turns([turn.clusters for turn in turns])
    ranks = {session: rank for rank, session in enumerate(passages)}
    for turn, score in zip(turns, scores, strict=True):
        turn.score, turn.weights = score / (1 + _RANK_DISCOUNT * ranks[turn.session]), weights
    return sorted([turn for turn in turns if turn.score], key=lambda turn: -turn.score)[:limit]


def _turns(
    session: Session, chosen: dict[Address, bool], text: FullText, filters: Filters, scanned: Excerpt | None
) -> Iterator[tuple[list[Piece], list[Piece]]]:
    """The messages of each, and of the next. A long turn is several passages, so the whole thread's talk is read."""

    def in_period(pieces: list[Piece]) -> list[Piece]:
        return pieces if any(not piece.time or filters.includes_time(piece.time) for piece in pieces) else []

    if scanned and not scanned.turn and in_period([scanned]):
        yield [scanned], []
    for entry in (thread.entry for thread in session.threads):
        if scanned or any(thread == entry.number for thread, _ in chosen):
            talk = {(entry.number, at): text.talk(entry.number, at) for at in range(1, entry.passage_count)}
            turns: dict[int | None, list[Address]] = {}
            number = None
            for address, pieces in talk.items():
                number = pieces[0].turn if pieces else number
                turns.setdefault(number, []).append(address)
            for number, addresses in turns.items():
                own_number = number if entry is session.entry else None
                output = [scanned] if scanned and own_number and scanned.turn == own_number else []
                if chosen.keys().isdisjoint(addresses) and not output:
                    continue
                messages = [piece for address in addresses for piece in talk[address]]
                if messages and not in_period(messages):
                    continue
                messages += [piece for each in addresses if chosen.get(each) for piece in text.tool_text(*each)]
                following = turns.get(own_number + 1, []) if own_number else []
                if messages := [replace(message, turn=own_number) for message in in_period(messages + output)]:
                    yield messages, in_period([piece for address in following for piece in talk[address]])


def _joined(message: Piece, starts: list[int]) -> Excerpt:
    """No word is cut in two, since masking would not know half a secret."""
    parts, whole = [], message.text
    for _, run in groupby(enumerate(starts), key=lambda each: each[1] - each[0] * _STRETCH_CHARS):
        adjacent = [start for _, start in run]
        start, end = adjacent[0], adjacent[-1] + _STRETCH_CHARS
        part = whole[start:end].lstrip(_WORD_CHARACTERS if start else "")
        parts.append(part.rstrip(_WORD_CHARACTERS) + "…" if end < len(whole) else part)
    return replace(message, text=("…" if starts[0] else "") + "".join(parts))
