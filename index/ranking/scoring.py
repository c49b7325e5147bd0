"""The lexical score, as docs/ranking.md describes it: BM25F over sessions and passages, and what adjusts that."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from index.ranking.matches import ASSISTANT, PLACE, TITLE, TOOL, USER, Matches, idf
from index.ranking.passages import Flags, Floats, Passages, best_places
from index.ranking.samples import POOL_SIZE, Samples
from index.ranking.weights import Weights
from index.sessions.session import Session

# BM25's parameters. A session repeats its topic far more often than a passage does, so it saturates later.
_SESSION_K1, _PASSAGE_K1, _B = 2.5, 1.2, 0.75
# A word that is common in tool output but rare in talk still tells sessions apart, though less well.
_TOOL_SHARE_OF_FREQUENCY = 0.2
_LENGTH_FLOOR_CHARS = 500
_QUOTED_PROMPT_CHARS = 1500


class Scores(Struct, frozen=True):
    sessions: Floats
    passages: Floats
    terms: Floats
    """Each term's weight times its inverse document frequency among sessions."""

    def shares(self, matches: Matches, place: int) -> tuple[float, float]:
        """A session's score as a share of the most that BM25F can give, and the share of the terms that it has."""
        # In a small history many ordinary words are missing, so one that is nowhere weighs no more than one seen once.
        weights = np.minimum(self.terms, idf(np.ones(1), len(self.sessions)))
        total = max(float(weights.sum()), 1e-9)
        attainable = total * (_SESSION_K1 + 1 + _PASSAGE_K1 + 1)
        return float(self.sessions[place]) / attainable, float(weights[matches.present[:, place]].sum()) / total


class Scorer:
    """Holds the statistics that do not depend on the query."""

    def __init__(self, passages: Passages, sessions: list[Session], samples: Samples) -> None:
        totals = passages.sum_by_session(passages.lengths)
        self._passages, self._samples = passages, samples
        self._by_passage = _BM25F(passages.lengths, _PASSAGE_K1)
        self._by_session = _BM25F(totals, _SESSION_K1)
        self._length = (totals[USER] + totals[ASSISTANT] + _LENGTH_FLOOR_CHARS) / _LENGTH_FLOOR_CHARS
        # One prompt, long or from a script, and no tool call: typically a summary of another session.
        self._is_quoting = np.zeros(len(sessions), np.bool_)
        for idle in [session for session in sessions if not session.entry.used_tools and session.entry.turns == 1]:
            has_long_prompts = totals[USER, idle.position] > _QUOTED_PROMPT_CHARS
            self._is_quoting[idle.position] = idle.entry.thread.scripted or has_long_prompts

    def score(self, matches: Matches, allowed: Flags, weights: Weights) -> Scores:
        discount = (self._length**-weights.length * np.where(self._is_quoting, weights.quoting, 1)).astype(np.float32)
        scores = self._full_text_scores(matches, weights)
        pool = best_places(scores.sessions * discount, allowed & (scores.sessions > 0), POOL_SIZE)
        stems = [term.stem for term in matches.terms]
        counts = self._samples.counts(pool.tolist(), stems)
        own_counts = self._samples.without_templates(pool.tolist(), stems, counts, weights.template)
        if (own_counts < counts).any():
            own_share = np.where(counts > 0, own_counts / np.maximum(counts, 1), 1)
            scores = self._without_templates(matches, weights, scores, pool.tolist(), own_share)
        sample_scores = np.zeros_like(scores.sessions)
        sample_scores[pool] = self._samples.bm25(pool.tolist(), stems, own_counts)
        # A fork's sample is mostly its parent's.
        sample_scores[self._passages.is_fork] = 0
        return replace(scores, sessions=(scores.sessions + weights.sample * sample_scores) * discount)

    def _full_text_scores(self, matches: Matches, weights: Weights, typed_share: Floats | None = None) -> Scores:
        """`typed_share` scales the person's own mentions, by term and session."""
        passages = self._passages
        passage_weights = np.where(passages.inherited, weights.inherited, 1).astype(np.float32)
        counts = matches.counts * passage_weights
        synonyms = matches.synonyms * passage_weights
        proximity = matches.proximity * passage_weights
        if typed_share is not None:
            counts[USER] *= typed_share[:, passages.session]
            proximity *= typed_share.mean(0)[passages.session]
        term_weights = np.array([term.weight for term in matches.terms], np.float32)
        totals = passages.sum_by_session(counts)

        whole = self._by_session.scores(totals, passages.sum_by_session(synonyms), term_weights, weights)
        each = self._by_passage.scores(counts, synonyms, term_weights, weights) + weights.neighbours * proximity
        sessions = weights.whole_session * whole + weights.best_passage * passages.max_by_session(each)
        # Synonyms only reorder: a session needs one of the words themselves.
        sessions = np.where(matches.present.any(axis=0), sessions, 0).astype(np.float32)
        return Scores(sessions, each, self._by_session.idf(totals) * term_weights)

    def _without_templates(
        self, matches: Matches, weights: Weights, before: Scores, pool: list[int], own_share: Floats
    ) -> Scores:
        typed_share = np.ones(matches.present.shape, np.float32)
        typed_share[:, pool] = own_share
        after = self._full_text_scores(matches, weights, typed_share)
        # Outside the pool templates go unnoticed, which must not lift those sessions over the ones inside.
        factors = np.full_like(after.sessions, (after.sessions[pool] / before.sessions[pool]).min())
        factors[pool] = 1
        return replace(after, sessions=after.sessions * factors)


class _BM25F:
    """Robertson, Zaragoza and Taylor (2004), over one kind of document. Counts are by field, term and document."""

    def __init__(self, lengths: Floats, k1: float) -> None:
        average = lengths.sum(1, keepdims=True) / np.maximum((lengths > 0).sum(1, keepdims=True), 1)
        self._norms = (1 / (1 - _B + _B * lengths / np.maximum(average, 1))).astype(np.float32)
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
