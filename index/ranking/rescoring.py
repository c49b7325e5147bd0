"""A closer look at the best sessions: how much of the query stands together in each, in its own or related words."""

import numpy as np

from index.query.word_table import related_stems
from index.ranking.matches import Matches
from index.ranking.passages import Floats, Integers
from index.ranking.samples import Samples
from index.ranking.scoring import K1, B, LexicalScores
from index.ranking.weights import Weights

_PASSAGES_READ = 2
# The size of a hash table that rules most stems out at once.
_PRIME = 16381
# In stems. A window starts in the middle of the one before.
_HALF_WINDOW, _START = 50, 64
# By a stem's length: how many bits of eight bytes it leaves unused.
_SPARE_BITS = np.arange(64, -1, -8, dtype=np.uint8)


class Rescorer:
    def __init__(self, matches: Matches, scores: LexicalScores, samples: Samples) -> None:
        self._matches, self._scores, self._lookup, self._samples = matches, scores, matches.lookup, samples
        own = {term.stem for term in matches.terms}
        strengths = [
            {stem: strength for stem, strength in related_stems(term.stem).items() if stem not in own}
            | dict.fromkeys([term.stem, *(form.stem for form in self._lookup.inflections[term])], 1.0)
            for term in matches.terms
        ]
        keys = [_keys(" ".join([*stems, ""]).encode())[0] for stems in strengths]
        self._keys = np.array(sorted(set(np.concatenate(keys).tolist())))
        self._may_count = np.bincount(self._keys % _PRIME, minlength=_PRIME) > 0
        self._weights = np.zeros((len(self._keys), len(strengths)), np.float32)
        """By stem and term."""
        for term, stems in enumerate(strengths):
            self._weights[self._keys.searchsorted(keys[term]), term] = list(stems.values())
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
        for owner, session in enumerate(pool.tolist()):
            heading, *turns = self._samples.own_lines(session)
            firsts.append(heading + "".join(turns[:1]))
            prompts += turns
            owners += [owner] * len(turns)
        return self._starts(firsts), _max_by_owner(self._starts(prompts), owners, len(pool))

    def _windows(self, pool: Integers) -> Floats:
        """For each session, the score of the best window in its title or the talk of its best passages."""
        passages, texts, owners = self._lookup.passages, [], []
        scores = self._scores.passages * (~passages.inherited & (passages.in_thread > 0))
        for owner, session in enumerate(pool.tolist()):
            start, end = passages.bounds[session : session + 2].tolist()
            texts.append(self._samples.own_lines(session)[0])
            owners.append(owner)
            for passage in (start + np.argsort(-scores[start:end], kind="stable")[:_PASSAGES_READ]).tolist():
                if scores[passage]:
                    texts.append(self._lookup.text.talk_stems(*passages.address(passage)))
                    owners.append(owner)
        text, position, stem, lengths = self._find(texts)
        sizes = lengths // _HALF_WINDOW + 2
        window = (np.cumsum(sizes) - sizes)[text] + position // _HALF_WINDOW
        by_window = self._score(np.r_[window, window + 1], np.r_[stem, stem], np.ones(sizes.sum()))
        return _max_by_owner(by_window, np.repeat(owners, sizes).tolist(), len(pool))

    def _starts(self, texts: list[str]) -> Floats:
        text, position, stem, lengths = self._find(texts)
        lengths, is_early = np.minimum(lengths, _START), position < _START
        return self._score(text[is_early], stem[is_early], 1 - B + B * lengths * len(texts) / max(lengths.sum(), 1))

    def _find(self, texts: list[str]) -> tuple[Integers, Integers, Integers, Integers]:
        """For each mention of a stem that counts: its text, its position there, its number. Then the lengths."""
        encoded = [text.encode() for text in texts]
        keys, offsets = _keys(b"".join(encoded))
        bounds = offsets.searchsorted(np.cumsum([0, *map(len, encoded)]))
        found = np.flatnonzero(self._may_count[keys % _PRIME])
        found = found[self._keys[self._keys[:-1].searchsorted(keys[found])] == keys[found]]
        text = bounds.searchsorted(found, side="right") - 1
        return text, found - bounds[text], self._keys.searchsorted(keys[found]), np.diff(bounds)

    def _score(self, text: Integers, stem: Integers, norms: Floats) -> Floats:
        """BM25 for each text, in which a term scores by the best one of its stems."""
        pairs, counts = np.unique(text * len(self._keys) + stem, return_counts=True)
        text, stem = np.divmod(pairs, len(self._keys))
        by_term = self._weights[stem] * (counts * (K1 + 1) / (counts + K1 * norms[text]))[:, None]
        scores, starts = np.zeros(len(norms)), np.flatnonzero(np.diff(text, prepend=-1))
        scores[text[starts]] = np.maximum.reduceat(by_term, starts).sum(axis=1)
        return scores


def _keys(stems: bytes) -> tuple[Integers, Integers]:
    """A number for each stem, from its length and first eight bytes, and where it starts. A space ends each stem.

    Python would take several times as long over the hundred thousand stems of a query.
    """
    padded = b" " + stems + b" " * 8
    is_space = np.frombuffer(padded, np.uint8) == ord(" ")
    edges = np.flatnonzero(is_space[1:] != is_space[:-1])
    starts, sizes = edges[::2], edges[1::2] - edges[::2]
    keys: Integers = np.ndarray(len(stems), "<i8", padded, offset=1, strides=1)[starts]
    keys <<= _SPARE_BITS.take(sizes, mode="clip")
    keys += sizes
    return keys, starts


def _max_by_owner(scores: Floats, owners: list[int], count: int) -> Floats:
    best = np.zeros(count)
    np.maximum.at(best, np.array(owners, np.int64), scores)
    return best
