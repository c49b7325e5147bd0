"""The lexical score of docs/contributing/ranking.md: BM25F over sessions and passages, and what adjusts that."""

import numpy as np
from msgspec import Struct

from index.ranking.matches import ASSISTANT, PLACE, TITLE, TOOL, USER, Matches, idf
from index.ranking.passages import Flags, Floats, Passages, best_indexes
from index.ranking.samples import POOL_SIZE, Samples
from index.ranking.weights import Weights

# BM25's parameters. A session repeats its topic far more often than a passage does, so it saturates later.
_SESSION_K1, K1, B = 2.5, 1.2, 0.75
# A word that is common in tool output but rare in talk still tells sessions apart, though less well.
_TOOL_SHARE_OF_FREQUENCY = 0.2
_LENGTH_FLOOR_CHARS = 500


class LexicalScores(Struct, frozen=True):
    sessions: Floats
    passages: Floats
    terms: Floats
    """Each term's weight times its inverse document frequency among sessions."""
    passage_terms: Floats
    """The same among passages."""

    def shares(self, matches: Matches, position: int) -> tuple[float, float]:
        """A session's score as a share of the most that BM25F can give, and the share of the terms that it has."""
        # In a small history many ordinary words are missing, so one that is nowhere weighs no more than one seen once.
        weights = np.minimum(self.terms, idf(np.ones(1), len(self.sessions)))
        total = max(float(weights.sum()), 1e-9)
        attainable = total * (_SESSION_K1 + 1 + K1 + 1)
        return float(self.sessions[position]) / attainable, float(weights[matches.present[:, position]].sum()) / total


class Scorer:
    """Holds the statistics that do not depend on the query."""

    def __init__(self, passages: Passages, samples: Samples) -> None:
        totals = passages.sum_by_session(passages.lengths)
        self._passages, self._samples = passages, samples
        self._by_passage = _BM25F(passages.lengths, K1)
        self._by_session = _BM25F(totals, _SESSION_K1)
        self._length = (totals[USER] + totals[ASSISTANT] + _LENGTH_FLOOR_CHARS) / _LENGTH_FLOOR_CHARS

    def length_discount(self, weights: Weights) -> Floats:
        discount: Floats = self._length**-weights.length
        return discount

    def score(self, matches: Matches, allowed: Flags, weights: Weights) -> LexicalScores:
        passages = self._passages
        own = np.where(passages.inherited, weights.inherited, 1).astype(np.float32)
        counts, synonyms = matches.counts * own, matches.synonyms * own
        term_weights = np.array([term.weight for term in matches.terms], np.float32)
        totals = passages.sum_by_session(counts)

        whole = self._by_session.scores(totals, passages.sum_by_session(synonyms), term_weights, weights)
        each = self._by_passage.scores(counts, synonyms, term_weights, weights)
        each += weights.neighbours * matches.proximity * own
        sessions = weights.whole_session * whole + weights.best_passage * passages.max_by_session(each)
        discount = self.length_discount(weights)
        # Synonyms only reorder: a session needs one of the words themselves.
        sessions = np.where(matches.present.any(axis=0), sessions * discount, 0).astype(np.float32)

        pool = best_indexes(sessions, allowed & (sessions > 0), POOL_SIZE)
        sample_scores = self._samples.bm25(pool.tolist(), [term.stem for term in matches.terms])
        # A fork's sample is mostly its parent's.
        sessions[pool] += weights.sample * sample_scores * discount[pool] * ~passages.is_fork[pool]
        return LexicalScores(
            sessions, each, self._by_session.idf(totals) * term_weights, self._by_passage.idf(counts) * term_weights
        )


class _BM25F:
    """Robertson, Zaragoza and Taylor (2004), over one kind of document. Counts are by field, term and document."""

    def __init__(self, lengths: Floats, k1: float) -> None:
        average = lengths.sum(1, keepdims=True) / np.maximum((lengths > 0).sum(1, keepdims=True), 1)
        self._norms = (1 / (1 - B + B * lengths / np.maximum(average, 1))).astype(np.float32)
        self._k1 = k1
        self._size = lengths.shape[1]

    def idf(self, counts: Floats) -> Floats:
        in_talk = counts[USER] + counts[ASSISTANT] + counts[TITLE]
        anywhere = np.count_nonzero(in_talk + counts[TOOL] + counts[PLACE], axis=1)
        return idf(np.maximum(np.count_nonzero(in_talk, axis=1), _TOOL_SHARE_OF_FREQUENCY * anywhere), self._size)

    def scores(self, counts: Floats, synonyms: Floats, term_weights: Floats, weights: Weights) -> Floats:
        """A term scores by its own mentions or by its synonyms', whichever is more."""
        mentions = counts[USER] * (weights.typed * self._norms[USER])
        mentions += counts[ASSISTANT] * self._norms[ASSISTANT]
        mentions += counts[TOOL] * (weights.tool * self._norms[TOOL])
        mentions += counts[TITLE] * weights.title + counts[PLACE] * weights.place
        term_idf = self.idf(counts)
        group_idf = np.minimum(term_idf, idf(np.count_nonzero(synonyms + counts[USER], axis=1), self._size))
        by_synonym = self._saturated(synonyms * (weights.typed * self._norms[USER]), weights.synonym * group_idf)
        scores: Floats = term_weights @ np.maximum(self._saturated(mentions, term_idf), by_synonym)
        return scores

    def _saturated(self, mentions: Floats, term_idf: Floats) -> Floats:
        scores: Floats = mentions / (mentions + self._k1) * (term_idf[:, None] * (self._k1 + 1))
        return scores
