"""A closer look at the best sessions: how much of the query stands together in each, in its own or related words."""

from itertools import chain, repeat

import numpy as np

from index.query.word_table import related_stems
from index.ranking.matches import Lookup, Matches
from index.ranking.passages import Floats, Integers
from index.ranking.samples import Samples
from index.ranking.scoring import K1, B, Scores
from index.ranking.weights import Weights

POOL_SIZE = 50
_PASSAGES_READ = 2
# In stems. A window starts in the middle of the one before.
_HALF_WINDOW, _TURN_START = 50, 60


class Rescorer:
    def __init__(self, matches: Matches, scores: Scores, lookup: Lookup, samples: Samples) -> None:
        self._matches, self._scores, self._lookup, self._samples = matches, scores, lookup, samples
        own = {term.stem for term in matches.terms}
        strengths = [
            {stem: strength for stem, strength in related_stems(term.stem).items() if stem not in own}
            | dict.fromkeys([term.stem, *(form.stem for form in lookup.inflections[term])], 1.0)
            for term in matches.terms
        ]
        self._numbers = {stem: number for number, stem in enumerate(dict.fromkeys(chain(*strengths)))}
        self._weights = np.zeros((len(self._numbers), len(strengths)), np.float32)
        """By stem and term."""
        for term, stems in enumerate(strengths):
            self._weights[[self._numbers[stem] for stem in stems], term] = list(stems.values())
        self._weights *= scores.passage_terms

    def gains(self, pool: Integers, weights: Weights) -> Floats:
        """What to add to the scores of these sessions, in BM25's units."""
        passages = self._lookup.passages
        near = passages.max_by_session(self._matches.proximity * ~passages.inherited)[pool]
        first, prompt = self._openings(pool)
        gains = weights.window * self._windows(pool) + weights.nearness * near
        gains += weights.first_prompt * first + weights.best_prompt * prompt
        return gains

    def _openings(self, pool: Integers) -> tuple[Floats, Floats]:
        """For each session: the score of its title with the start of its first prompt, and that of its best prompt."""
        firsts, prompts, owners = [], [], []
        for owner, place in enumerate(pool.tolist()):
            heading, *turns = self._samples.own_lines(place)
            starts = [turn.split(None, _TURN_START)[:_TURN_START] for turn in turns]
            firsts.append([*heading.split(), *chain(*starts[:1])])
            prompts += starts
            owners += [owner] * len(starts)
        return self._whole(firsts), _best_of(self._whole(prompts), owners, len(pool))

    def _windows(self, pool: Integers) -> Floats:
        """For each session, the score of the best window in its title or the talk of its best passages."""
        passages, texts, owners = self._lookup.passages, [], []
        scores = self._scores.passages * (~passages.inherited & (passages.in_thread > 0))
        for owner, place in enumerate(pool.tolist()):
            start, end = passages.bounds[place : place + 2].tolist()
            texts.append(self._samples.own_lines(place)[0].split())
            owners.append(owner)
            for passage in (start + np.argsort(-scores[start:end], kind="stable")[:_PASSAGES_READ]).tolist():
                if scores[passage]:
                    texts.append(self._lookup.text.talk_stems(*passages.address(passage)).split())
                    owners.append(owner)
        text, position, stem = self._find(texts)
        sizes = np.array([len(stems) // _HALF_WINDOW + 2 for stems in texts], np.int64)
        window = (np.cumsum(sizes) - sizes)[text] + position // _HALF_WINDOW
        by_window = self._score(np.r_[window, window + 1], np.r_[stem, stem], np.ones(sizes.sum()))
        return _best_of(by_window, np.repeat(owners, sizes).tolist(), len(pool))

    def _whole(self, texts: list[list[str]]) -> Floats:
        text, _, stem = self._find(texts)
        lengths = np.array([len(stems) for stems in texts])
        return self._score(text, stem, 1 - B + B * lengths * len(texts) / max(lengths.sum(), 1))

    def _find(self, texts: list[list[str]]) -> tuple[Integers, Integers, Integers]:
        """For each mention of a stem that counts: its text, its position there, and its number."""
        lengths = np.array([len(stems) for stems in texts], np.int64)
        numbers = np.fromiter(map(self._numbers.get, chain(*texts), repeat(-1)), np.int64, lengths.sum())
        found, ends = np.flatnonzero(numbers >= 0), np.cumsum(lengths)
        text = np.searchsorted(ends, found, side="right")
        return text, found - (ends - lengths)[text], numbers[found]

    def _score(self, text: Integers, stem: Integers, norms: Floats) -> Floats:
        """BM25 for each text, in which a term scores by the best one of its stems."""
        pairs, counts = np.unique(text * len(self._numbers) + stem, return_counts=True)
        text, stem = np.divmod(pairs, len(self._numbers))
        by_term = self._weights[stem] * (counts * (K1 + 1) / (counts + K1 * norms[text]))[:, None]
        scores, starts = np.zeros(len(norms)), np.flatnonzero(np.diff(text, prepend=-1))
        scores[text[starts]] = np.maximum.reduceat(by_term, starts).sum(axis=1)
        return scores


def _best_of(scores: Floats, owners: list[int], count: int) -> Floats:
    best = np.zeros(count)
    np.maximum.at(best, np.array(owners, np.int64), scores)
    return best
