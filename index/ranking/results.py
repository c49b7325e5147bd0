"""The answer to a query. Each hit can explain itself, and reads the text for that only when asked."""

from msgspec import Struct
from msgspec.structs import replace

from index.notices import Notice
from index.query.files import WRITING_WORDS
from index.query.parse import Query
from index.ranking.excerpts import EXCERPT_CHARS, Excerpt, best_excerpts
from index.ranking.matcher import Matcher
from index.ranking.request import Match, Mode, Request
from index.sessions.session import Session
from index.store.documents import Piece
from index.store.fulltext import Address, FullText
from index.text.plain import one_line


class Explanation(Struct):
    excerpts: list[Excerpt]
    files: list[str]
    unmatched_words: list[str]
    messages: list[Piece] = []
    """Those that the excerpts were chosen from, whole."""


class MatchedPassage(Struct, frozen=True):
    address: Address
    has_literal: bool
    matches_in_tool_text: bool


class Evidence(Struct):
    """What the ranking found in one session."""

    text: FullText
    passages: list[MatchedPassage]
    most_similar_passage: Address | None
    unmatched_words: list[str]


class Wrote(Struct, frozen=True):
    """The edit that added a line."""

    session: Session
    thread: Session
    """The session or one of its subagents."""
    path: str
    turn: int | None
    time: float | None
    line: str

    def talk(self, text: FullText) -> list[Piece]:
        """The prompt that led to it, and what the agent said last before it, or else first after it."""

        def said(thread: Session) -> list[Piece]:
            entry = thread.entry
            pieces = [piece for at in range(1, entry.passage_count) for piece in text.talk(entry.number, at)]
            return [piece for piece in pieces if not self.turn or piece.turn == self.turn]

        def is_before(piece: Piece) -> bool:
            return not piece.time or not self.time or piece.time <= self.time

        prompts = [piece for piece in said(self.session) if piece.role == "user" and is_before(piece)]
        replies = [piece for piece in said(self.thread) if piece.role == "assistant"]
        return (prompts[:1] if self.turn else prompts[-1:]) + (list(filter(is_before, replies))[-1:] or replies[:1])


class Hit(Struct):
    session: Session
    score: int
    """The best of a query's hits has 100 if it is a good match."""
    query: Query
    matcher: Matcher
    evidence: Evidence | None = None
    is_guess: bool = False
    """Found by semantic similarity alone."""
    is_named: bool = False
    """The query gives its name or id, or a commit or pull request that it alone made."""
    explanation: Explanation | None = None
    """If that was settled as it was found."""
    scanned: Excerpt | None = None
    """The query's literal, where the transcript has it and the index does not."""
    wrote: Wrote | None = None
    """For a query that gives lines of a file."""

    def explain(self) -> Explanation:
        if self.explanation:
            return self.explanation
        if self.scanned:
            return Explanation([self.scanned], [], [])
        messages = self._matching_messages() if self.query.text else []
        excerpts = best_excerpts(messages, self.matcher) if messages else []
        unmatched = self.evidence.unmatched_words if self.evidence and not self.is_named else []
        return Explanation(excerpts or self._fallback_excerpts(), self._files(unmatched), unmatched, messages)

    def _matching_messages(self) -> list[Piece]:
        if not self.evidence:
            return self._sampled_turns()
        text = self.evidence.text
        messages: list[Piece] = []
        for passage in self.evidence.passages:
            pieces = text.talk(*passage.address)
            talk = " ".join(piece.text for piece in pieces) if passage.has_literal else ""
            if passage.matches_in_tool_text or (passage.has_literal and not self.matcher.has_literal(talk)):
                pieces += text.tool_text(*passage.address)
            messages += self._with_own_turns(pieces, passage.address)
        return messages

    def _fallback_excerpts(self) -> list[Excerpt]:
        """With no word to show: the most similar passage, or how the session began."""
        messages = self._sampled_turns()[:1]
        if self.evidence and (address := self.evidence.most_similar_passage):
            talk = self._with_own_turns(self.evidence.text.talk(*address), address)
            messages = [*talk[:1], *talk[1:][-1:]] or messages
        return [replace(message, text=one_line(message.text, EXCERPT_CHARS)) for message in messages]

    def _sampled_turns(self) -> list[Piece]:
        """Only the first one's place is known."""
        summary = self.session.entry.summary()
        first = [Piece("user", turn, summary.first_turn_time, 1) for turn in summary.sample[:1]]
        return first + [Piece("user", turn) for turn in summary.sample[1:]]

    def _with_own_turns(self, pieces: list[Piece], address: Address) -> list[Piece]:
        """A subagent's turns are not the session's."""
        return pieces if address[0] == self.session.entry.number else [replace(piece, turn=None) for piece in pieces]

    def _files(self, unmatched: list[str]) -> list[str]:
        query = self.query
        wrote = self.session.wrote() if query.text or query.filters.all_files else []
        topic = {term.word for term in query.terms} - query.files.kind_words - WRITING_WORDS
        may_guess = self.is_guess or not topic or not topic.issubset(unmatched)
        fitting = query.files.among(wrote) or (query.files.guesses_among(wrote) if may_guess else [])
        return list(dict.fromkeys(query.filters.files_among(wrote) + fitting))


class Results(Struct):
    request: Request
    query: Query
    hits: list[Hit]
    notices: list[Notice] = []
    mode: Mode = "lexical"
    """The mode that was in fact used."""
    fit: Match = "good"
    """How well the best hit fits, if there is one."""
    is_settled: bool = False
    """It asks who wrote some code, which the edits tell and no model could."""

    def led_by(self, firsts: list[Hit]) -> "Results":
        """With hits that are sure. What became of the query's words then no longer matters."""
        sessions = {hit.session for hit in firsts}
        others = [replace(h, score=h.score // 2) for h in self.hits if not h.is_guess and h.session not in sessions]
        return replace(self, hits=[*firsts, *others][: self.request.limit], notices=[], fit="good")

    def doubted(self, notice: Notice) -> "Results":
        """With hits that are at best mentions of the code that the query asks about."""
        hits = [replace(hit, score=hit.score // 2) for hit in self.hits] if self.fit == "good" else self.hits
        fit: Match = "weak" if self.fit == "good" else self.fit
        return replace(self, hits=hits, notices=[notice], fit=fit, is_settled=True)

    @property
    def match(self) -> Match:
        return self.fit if self.hits else "none"

    @property
    def is_listing(self) -> bool:
        """Newest first, with nothing to match."""
        return not self.query.text

    @property
    def is_prose(self) -> bool:
        """Whether other words could find what the query describes. Not for keys, listings, ids, names or hashes."""
        return self.query.is_prose and not self.is_settled and not any(hit.is_named for hit in self.hits)

    @property
    def asks_for_files(self) -> bool:
        return bool(self.query.filters.all_files or self.query.files.is_explicit)
