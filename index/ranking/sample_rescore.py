"""The second look at the best candidates: rank-bm25 over their sampled turns, and templates among those."""

from collections import Counter

import numpy as np
from rank_bm25 import BM25Plus

from index.ranking.lexical import WordMatch
from index.ranking.rows import Flags, Floats, best_places
from index.ranking.weights import Weights
from index.sessions.catalog import Session

POOL_SIZE = 100
TEMPLATE_FROM_SESSIONS = 3
_SHORTEST_TEMPLATE_LINE = 24


class _Sample:
    """A session's sampled turns, title and project, as stems with a space on either side."""

    def __init__(self, session: Session) -> None:
        gist = session.entry.gist()
        self.stems = gist.sample_stems + gist.heading_stems
        self.length = self.stems.count(" ")
        # A fork shares its parent's lines without their being a template.
        lines = () if session.parent else gist.sample_stems.split("\n")
        self.lines = {line for line in lines if len(line) >= _SHORTEST_TEMPLATE_LINE}


class Prefilter:
    def __init__(self, sessions: list[Session]) -> None:
        self._sessions = sessions
        self._samples: dict[int, _Sample] = {}

    def scores(self, words: WordMatch, allowed: Flags, weights: Weights) -> Floats:
        """The whole lexical score, by session."""
        scores, discounts = words.scores(), words.discounts()
        pool = best_places(scores * discounts, allowed & (scores > 0), POOL_SIZE)
        stems = [term.stem for term in words.terms]
        samples, counts = self._sampled(pool.tolist(), stems)
        own = _own_counts(samples, counts, stems, weights.template)
        if (own < counts).any():
            shares = np.ones((len(stems), len(scores)), np.float32)
            shares[:, pool] = np.where(counts > 0, own / np.maximum(counts, 1), 1)
            before, scores = scores, words.scores(shares)
            # Outside the pool templates go unnoticed, which must not lift those sessions over the ones inside.
            outside = np.ones(len(scores), np.bool_)
            outside[pool] = False
            scores[outside] *= (scores[pool] / before[pool]).min()
        # A fork's sample is mostly its parent's.
        is_own = np.array([not self._sessions[place].inherited_rows for place in pool.tolist()], np.bool_)
        scores[pool] += weights.sample * _bm25(samples, own, stems) * is_own
        return scores * discounts

    def scores_alone(self, places: list[int], stems: list[str]) -> Floats:
        """For these sessions, with no help from the full text."""
        return _bm25(*self._sampled(places, stems), stems)

    def _sampled(self, places: list[int], stems: list[str]) -> tuple[list[_Sample], Floats]:
        """The samples, and the counts by stem and sample."""
        for place in places:
            if place not in self._samples:
                self._samples[place] = _Sample(self._sessions[place])
        samples = [self._samples[place] for place in places]
        spaced = [f" {stem} " for stem in stems]
        counts = np.array([list(map(sample.stems.count, spaced)) for sample in samples], np.float32)
        return samples, counts.reshape(len(samples), len(stems)).T


def _bm25(samples: list[_Sample], counts: Floats, stems: list[str]) -> Floats:
    """BM25Plus, because BM25Okapi gives zero or negative weights in a tiny history. Its lower bound is left out,
    since this library also grants it to documents without the term.
    """
    if not counts.any():
        return np.zeros(len(samples), np.float32)
    # Only the query's stems can score, so each document is handed over as just those, with its true length.
    vocabulary = np.array(stems, object)
    documents = [vocabulary.repeat(column).tolist() for column in np.rint(counts).astype(int).T]
    ranking = BM25Plus(documents, delta=0)
    ranking.doc_len = [sample.length for sample in samples]
    ranking.avgdl = sum(ranking.doc_len) / len(samples)
    return np.asarray(ranking.get_scores(stems), np.float32)


def _own_counts(samples: list[_Sample], counts: Floats, stems: list[str], power: float) -> Floats:
    """`counts`, with a line that n of the samples share counted as 1/n of a mention, to the given power."""
    spread = Counter([line for sample in samples for line in sample.lines])
    discounts = {}
    for line, sessions in spread.items():
        if sessions >= TEMPLATE_FROM_SESSIONS and any(mentions := [line.count(f" {stem} ") for stem in stems]):
            discounts[line] = np.array(mentions, np.float32) * (1 - sessions**-power)
    own = counts.copy()
    for place, sample in enumerate(samples if discounts else ()):
        for line in sorted(sample.lines & discounts.keys()):
            own[:, place] -= discounts[line]
    return own
