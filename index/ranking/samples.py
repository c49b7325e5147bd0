"""Scoring sessions by their sampled turns, title and project, with rank-bm25."""

import numpy as np
from rank_bm25 import BM25Plus

from index.ranking.passages import Floats
from index.sessions.session import Session

POOL_SIZE = 50


class Samples:
    def __init__(self, sessions: list[Session]) -> None:
        self._sessions = sessions
        self._loaded: dict[int, str] = {}

    def stems(self, position: int) -> str:
        """A line for each sampled turn, then one for the title and project. Each stem has a space on either side."""
        if position not in self._loaded:
            summary = self._sessions[position].entry.summary()
            self._loaded[position] = summary.sample_stems + summary.heading_stems
        return self._loaded[position]

    def own_lines(self, position: int) -> list[str]:
        """The line of the title and project, then those of the turns, roughly without any that a fork copied."""
        *turns, heading = self.stems(position).split("\n")
        return [heading, *turns[self._sessions[position].inherited_passages :]]

    def bm25(self, pool: list[int], stems: list[str]) -> Floats:
        """BM25Plus, because BM25Okapi gives zero or negative weights in a tiny history. Its lower bound is left out,
        since this library also grants it to documents without the term.
        """
        samples = list(map(self.stems, pool))
        # Only the query's stems can score, so each document is handed over as just those, with its true length.
        documents = [[stem for stem in stems for _ in range(sample.count(f" {stem} "))] for sample in samples]
        if not any(documents):
            return np.zeros(len(pool), np.float32)
        ranking = BM25Plus(documents, delta=0)
        ranking.doc_len = [sample.count(" ") for sample in samples]
        ranking.avgdl = sum(ranking.doc_len) / len(pool)
        return np.asarray(ranking.get_scores(stems), np.float32)
