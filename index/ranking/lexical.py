"""Scores every session by the query's words, wherever in the conversation they are."""

import numpy as np

from index.query.parse import Query, Term
from index.query.synonyms import synonyms_of
from index.ranking import spelling
from index.ranking.bm25 import FIELD_COUNT, USER, Level, rarity
from index.ranking.rows import Flags, Floats, Rows
from index.ranking.term_counts import Evidence
from index.ranking.weights import Weights
from index.sessions.catalog import Session
from index.text.terms import is_unspaced, stems_of

# A whole session repeats its topic far more often than a passage does, so it saturates later.
_SESSION_SATURATION = 2.5
_PASSAGE_SATURATION = 1.2
_LENGTH_FLOOR_CHARS = 500
_QUOTED_PROMPT_CHARS = 1500
_MOST_CORRECTIONS = 6


class Corpus:
    """What scoring needs to know about the sessions, whatever the query."""

    def __init__(self, rows: Rows, sessions: list[Session]) -> None:
        lengths = np.stack([rows.user_chars, rows.assistant_chars, rows.tool_chars])
        totals = rows.sum_by_session(lengths)
        self.rows = rows
        self.passages = Level(lengths, _PASSAGE_SATURATION)
        self.sessions = Level(totals, _SESSION_SATURATION)
        self.talk_length: Floats = totals[:2].sum(0) + _LENGTH_FLOOR_CHARS
        # One prompt, long or from a script, and nothing done about it: typically a summary of another session.
        self.quoting: Flags = np.zeros(len(sessions), np.bool_)
        for idle in [session for session in sessions if not session.entry.used_tools and session.entry.turns == 1]:
            self.quoting[idle.place] = idle.entry.thread.scripted or totals[USER, idle.place] > _QUOTED_PROMPT_CHARS


class WordMatch:
    """Where one query's words are."""

    def __init__(self, query: Query, corpus: Corpus, evidence: Evidence, weights: Weights, is_typing: bool) -> None:
        self._corpus, self._rows, self._weights = corpus, corpus.rows, weights
        self.terms = list(query.terms)
        self._kind_words = query.files.kind_words if query.files else set()
        self.corrections: dict[str, str] = {}
        counts = [evidence.counts(term) for term in self.terms]
        sequence = query.sequence
        is_prose = not query.keys
        if is_prose and weights.corrected_word:
            sequence = self._repair_spelling(query, counts, evidence, is_typing)
        empty = np.zeros((FIELD_COUNT, 0, self._rows.count), np.float32)
        self.counts: Floats = np.stack(counts, axis=1) if counts else empty
        """By field, term and row."""
        self.held: Flags = self._rows.sessions_with(self.counts.sum(axis=0) > 0)
        """By term and session."""
        typed = {term.stem for term in self.terms}
        self._synonyms = np.zeros(self.counts.shape[1:], np.float32)
        for place, term in enumerate(self.terms if is_prose and weights.synonym else ()):
            self._synonyms[place] = evidence.with_synonym(term.stem, typed)
        self._worth = np.where(self._rows.inherited, weights.inherited, 1).astype(np.float32)
        self._nearness = np.zeros(self._rows.count, np.float32)
        for near in evidence.neighbours(sequence, self.terms) if is_prose and weights.neighbours else ():
            self._nearness += near * rarity(near.sum(), self._rows.count)
        self.row_scores = np.zeros(self._rows.count, np.float32)
        self.rarities = np.zeros(len(self.terms), np.float32)

    def scores(self, typed_share: Floats | None = None) -> Floats:
        """By session. `typed_share` says, by term and session, what the person's mentions are worth."""
        corpus, rows, weights = self._corpus, self._rows, self._weights
        counts, synonyms, nearness = (
            self.counts * self._worth,
            self._synonyms * self._worth,
            self._nearness * self._worth,
        )
        if typed_share is not None:
            counts[USER] *= typed_share[:, rows.session]
            nearness *= typed_share.mean(0)[rows.session]
        term_weights = np.array([term.weight for term in self.terms], np.float32)
        totals = rows.sum_by_session(counts)
        self.rarities = corpus.sessions.rarities(totals) * term_weights
        self.row_scores = (
            corpus.passages.scores(counts, synonyms, term_weights, weights) + weights.neighbours * nearness
        )
        whole = corpus.sessions.scores(totals, rows.sum_by_session(synonyms), term_weights, weights)
        scores = weights.whole_session * whole + weights.best_passage * rows.max_by_session(self.row_scores)
        # Synonyms only reorder: a session needs one of the words themselves.
        return (scores * self.held.any(axis=0)).astype(np.float32)

    def discounts(self) -> Floats:
        """By session: the factor for its length and for merely quoting."""
        length = (self._corpus.talk_length / _LENGTH_FLOOR_CHARS) ** -self._weights.length
        return (length * np.where(self._corpus.quoting, self._weights.quoting, 1)).astype(np.float32)

    def unmatched_words(self, place: int | None = None) -> list[str]:
        """The query's words that are not in this session, or in none."""
        held = self.held.sum(axis=1) > 0 if place is None else self.held[:, place]
        found = {term.word for term, is_held in zip(self.terms, held.tolist(), strict=True) if is_held}
        # Without spaces to go by, the query is cut into overlapping pairs, some of which span two words.
        characters = {character for word in found if is_unspaced(word) for character in word}
        found |= self._kind_words | {term.word for term in self.terms if characters.issuperset(term.word)}
        return list(dict.fromkeys(term.word for term in self.terms if term.word not in found))

    def _repair_spelling(self, query: Query, counts: list[Floats], evidence: Evidence, is_typing: bool) -> list[str]:
        """Replaces each word that occurs nowhere, in `terms` and `counts`. Returns the query's stems in order."""
        known = {term.word for term, found in zip(self.terms, counts, strict=True) if found.any()}
        known |= self._kind_words
        literal = " ".join(query.phrases).lower()
        replaced: dict[str, str] = {}
        unknown = [(at, term) for at, term in enumerate(self.terms) if term.word not in known and not term.is_part]
        for place, term in unknown[:_MOST_CORRECTIONS]:
            unfinished = is_typing and query.text.lower().endswith(term.word)
            word = spelling.completion(term.word, evidence) if unfinished else None
            if not word and term.word not in literal and not synonyms_of(term.stem):
                word = spelling.correction(term.word, evidence)
                self.corrections |= {term.word: word} if word else {}
            if word and (stems := stems_of(word)):
                replaced[term.stem] = stems[0]
                self.terms[place] = Term(stems[0], word, self._weights.corrected_word)
                counts[place] = evidence.counts(self.terms[place])
            elif word:  # a misspelt stop word
                self.terms[place] = Term(term.stem, term.word, 0)
        return [replaced.get(stem, stem) for stem in query.sequence]
