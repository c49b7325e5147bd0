"""Scoring sessions by their sampled turns, title and project, with rank-bm25."""

from collections import Counter

import numpy as np
from rank_bm25 import BM25Plus

from index.ranking.passages import Floats
from index.sessions.session import Session

POOL_SIZE = 100
TEMPLATE_FROM_SESSIONS = 3
_SHORTEST_TEMPLATE_LINE = 24


class _Sample:
    """Stems with a space on either side."""

    def __init__(self, session: Session) -> None:
        summary = session.entry.summary()
        self.stems = summary.sample_stems + summary.heading_stems
        self.length = self.stems.count(" ")
        # A fork shares its parent's lines without their being a template.
        lines = () if session.parent else summary.sample_stems.split("\n")
        self.lines = {line for line in lines if len(line) >= _SHORTEST_TEMPLATE_LINE}


class Samples:
    """Each method takes a pool of sessions by their places. Counts are by stem and session of the pool."""

    def __init__(self, sessions: list[Session]) -> None:
        self._sessions = sessions
        self._loaded: dict[int, _Sample] = {}

    def counts(self, pool: list[int], stems: list[str]) -> Floats:
        spaced = [f" {stem} " for stem in stems]
        counts = np.array([list(map(self._sample(place).stems.count, spaced)) for place in pool], np.float32)
        return counts.reshape(len(pool), len(stems)).T

    def without_templates(self, pool: list[int], stems: list[str], counts: Floats, power: float) -> Floats:
        """`counts`, with a line that n of the samples share counted as 1/n of a mention, to the given power."""
        frequency = Counter([line for place in pool for line in self._sample(place).lines])
        discounts = {}
        for line, sessions in frequency.items():
            if sessions >= TEMPLATE_FROM_SESSIONS and any(mentions := [line.count(f" {stem} ") for stem in stems]):
                discounts[line] = np.array(mentions, np.float32) * (1 - sessions**-power)
        own = counts.copy()
        for column, place in enumerate(pool):
            for line in sorted(self._sample(place).lines & discounts.keys()):
                own[:, column] -= discounts[line]
        return own

    def bm25(self, pool: list[int], stems: list[str], counts: Floats) -> Floats:
        """BM25Plus, because BM25Okapi gives zero or negative weights in a tiny history. Its lower bound is left out,
        since this library also grants it to documents without the term.
        """
        if not counts.any():
            return np.zeros(len(pool), np.float32)
        # Only the query's stems can score, so each document is handed over as just those, with its true length.
        vocabulary = np.array(stems, object)
        ranking = BM25Plus([vocabulary.repeat(column).tolist() for column in np.rint(counts).astype(int).T], delta=0)
        ranking.doc_len = [self._sample(place).length for place in pool]
        ranking.avgdl = sum(ranking.doc_len) / len(pool)
        return np.asarray(ranking.get_scores(stems), np.float32)

    def _sample(self, place: int) -> _Sample:
        if place not in self._loaded:
            self._loaded[place] = _Sample(self._sessions[place])
        return self._loaded[place]
