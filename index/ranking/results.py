"""The answer to a query. Why each session matched is only worked out when asked for."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from msgspec import Struct

from index.query.files import WRITING_WORDS
from index.query.parse import Query
from index.ranking.bm25 import TOOL
from index.ranking.excerpts import EXCERPT_CHARS, Excerpt, Matcher
from index.ranking.lexical import WordMatch
from index.ranking.request import Mode, Request
from index.ranking.rows import Flags, Rows
from index.sessions.catalog import Session
from index.store.fulltext import FullText
from index.text.plain import one_line

_PASSAGES_READ = 2


class Result(Struct):
    session: Session
    score: int
    """The best is 100."""
    is_guess: bool = False
    """Found by meaning alone."""


class Why(Struct):
    excerpts: list[Excerpt]
    files: list[str]
    unmatched_words: list[str]


class Traces(Struct):
    """What ranking found out on the way, kept for explaining."""

    text: FullText
    rows: Rows
    words: WordMatch
    literal_rows: Flags
    literals: dict[str, Flags]
    """For each key, phrase or exact token, the sessions that hold it."""


class Results:
    def __init__(self, request: Request, query: Query, traces: Traces | None = None) -> None:
        self.query = query
        self.request = request
        self.mode: Mode = "lexical"
        """The one that was in fact used."""
        self.ranked: list[Result] = []
        self.notes: list[str] = []
        self.is_weak = False
        """Whether even the best session lacks much of the query."""
        self.closest_row: Callable[[Session], int | None] = lambda _: None
        """Which of a session's rows is closest in meaning."""
        self.named: list[Session] = []
        """Those whose name or id the query gives."""
        self._traces = traces

    @property
    def is_listing(self) -> bool:
        """Newest first, with nothing to match."""
        return not self.query.text

    @property
    def asks_for_files(self) -> bool:
        return bool(self.query.filters.files or (self.query.files and self.query.files.is_explicit))

    @cached_property
    def matcher(self) -> Matcher:
        traces = self._traces
        if self.query.keys:
            return Matcher((), self.query.keys)
        if not traces:
            return Matcher([(term, 1.0) for term in self.query.terms], [] if self.query.terms else [self.query.text])
        return Matcher(zip(traces.words.terms, traces.words.rarities.tolist(), strict=True), traces.literals)

    def lead_with(self, named: list[Session]) -> None:
        """Sessions that the query names outright. What became of its words then no longer matters."""
        first = [Result(session, 100) for session in dict.fromkeys(named)]
        rest = [Result(r.session, r.score // 2, r.is_guess) for r in self.ranked if r.session not in named]
        self.ranked = [*first, *(r for r in rest if not r.is_guess)][: self.request.limit]
        self.notes, self.is_weak, self.named = [], False, named

    def why(self, result: Result) -> Why:
        session, query = result.session, self.query
        excerpts = [] if self.is_listing else self.matcher.excerpts(self._best_messages(result))
        wrote = session.wrote() if query.files or query.filters.files else []
        files, unmatched = query.filters.files_among(wrote), self._unmatched(session)
        if query.files:
            topic = {term.word for term in query.terms} - query.files.kind_words - WRITING_WORDS
            is_on_topic = result.is_guess or not topic or not topic.issubset(unmatched)
            files += query.files.among(wrote) or (query.files.guesses_among(wrote) if is_on_topic else [])
        return Why(excerpts or self._opening(result), list(dict.fromkeys(files)), unmatched)

    def _best_messages(self, result: Result) -> list[tuple[str, str]]:
        if not (traces := self._traces):
            return [("user", turn) for turn in result.session.entry.gist().sample]
        start, end = traces.rows.bounds[result.session.place : result.session.place + 2].tolist()
        is_literal = traces.literal_rows[start:end]
        scores = (traces.words.row_scores[start:end] + is_literal * 1e3) * (traces.rows.row_in_thread[start:end] > 0)
        messages: list[tuple[str, str]] = []
        unseen = traces.words.held[:, result.session.place]
        for row in (np.argsort(-scores, kind="stable")[:_PASSAGES_READ] + start).tolist():
            counts, address = traces.words.counts[:, :, row], traces.rows.address(row)
            in_row = counts.sum(axis=0) > 0
            # Reading is the slow part: a second passage, or tool text, only for something not seen yet.
            if scores[row - start] <= 0 or (messages and not (unseen & in_row).any()):
                break
            talk = traces.text.talk(*address)
            lacks_literal = traces.literal_rows[row] and not self.matcher.has_literal(talk)
            needs_tools = lacks_literal or (
                not messages and in_row.any() and counts[TOOL, _most_telling(traces, in_row)]
            )
            messages += [*talk, ("tool", traces.text.tool_text(*address))] if needs_tools else talk
            unseen = unseen & ~in_row
        return messages

    def _opening(self, result: Result) -> list[Excerpt]:
        """With no word to show: the passage closest in meaning, or how the session began."""
        messages: list[tuple[str, str]] = [("user", turn) for turn in result.session.entry.gist().sample[:1]]
        if self._traces and (closest := self.closest_row(result.session)):
            start, end = self._traces.rows.bounds[result.session.place : result.session.place + 2].tolist()
            if start + closest < end:
                talk = self._traces.text.talk(*self._traces.rows.address(start + closest))
                messages = [*talk[:1], *talk[1:][-1:]] or messages
        return [Excerpt(role, one_line(text, EXCERPT_CHARS)) for role, text in messages]

    def _unmatched(self, session: Session) -> list[str]:
        if not self._traces or session in self.named:
            return []
        if self.query.keys:
            return [key for key, holders in self._traces.literals.items() if not holders[session.place]]
        return self._traces.words.unmatched_words(session.place)


def _most_telling(traces: Traces, among: Flags) -> int:
    return int(np.argmax(traces.words.rarities * among))
