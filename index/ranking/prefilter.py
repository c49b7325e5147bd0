"""The sampled turns of the candidates: rank-bm25's score for them, and which of their lines are templates."""

from collections import Counter

import numpy as np
from rank_bm25 import BM25Plus

from index.ranking.rows import Floats
from index.sessions.catalog import Session

_TEMPLATE_FROM_SESSIONS = 3
_SHORTEST_TEMPLATE_LINE = 24


class Sample:
    """A session's sampled turns, title and project, as stems with a space on either side."""

    def __init__(self, session: Session) -> None:
        gist = session.entry.gist()
        turns = gist.sample_stems
        self.stems = turns + gist.heading_stems
        self.length = self.stems.count(" ")
        # A fork shares its parent's lines without their being a template.
        lines = () if session.parent else turns.split("\n")
        self.lines = {line for line in lines if len(line) >= _SHORTEST_TEMPLATE_LINE}

    def counts(self, stems: list[str]) -> list[int]:
        return [self.stems.count(f" {stem} ") for stem in stems]


def sample_scores(samples: list[Sample], counts: Floats, stems: list[str]) -> Floats:
    """For each sample. `counts` is by stem and sample.

    BM25Plus, because BM25Okapi gives zero or negative weights in a tiny history. Its lower bound, which this library
    also grants to documents without the term, is left out.
    """
    if not samples or not counts.any():
        return np.zeros(len(samples), np.float32)
    # Only the query's stems can score, so each document is handed over as just those, with its true length.
    documents = [[s for s, count in zip(stems, column, strict=True) for _ in range(count)] for column in _whole(counts)]
    ranking = BM25Plus(documents, delta=0)
    ranking.doc_len = [sample.length for sample in samples]
    ranking.avgdl = sum(ranking.doc_len) / len(samples)
    return np.asarray(ranking.get_scores(stems), np.float32)


def own_counts(samples: list[Sample], counts: Floats, stems: list[str], power: float) -> Floats:
    """`counts`, with a line that n of the samples share counted as 1/n of a mention, to the given power."""
    spread = Counter(line for sample in samples for line in sample.lines)
    discounts = {}
    for line, sessions in spread.items():
        if sessions >= _TEMPLATE_FROM_SESSIONS and any(mentions := [line.count(f" {stem} ") for stem in stems]):
            discounts[line] = np.array(mentions, np.float32) * (1 - sessions**-power)
    own = counts.copy()
    for place, sample in enumerate(samples if discounts else ()):
        for line in sorted(sample.lines & discounts.keys()):
            own[:, place] -= discounts[line]
    return own


def _whole(counts: Floats) -> list[list[int]]:
    whole: list[list[int]] = np.rint(counts).astype(int).T.tolist()
    return whole
