"""BM25F (Robertson, Zaragoza and Taylor, 2004) over rows or over whole sessions."""

import numpy as np

from index.ranking.rows import Floats
from index.ranking.weights import Weights

# The order of fields in an array of counts.
FIELD_COUNT = 5
USER, ASSISTANT, TOOL, TITLE, PLACE = range(FIELD_COUNT)

_LENGTH_NORM = 0.75
# A word that is all over tool output but rare in talk is still a telling word, though less so.
_TOOL_SHARE_OF_SPREAD = 0.2


def rarity(holders: Floats, total: int) -> Floats:
    """Inverse document frequency, in the form that stays positive however small the history."""
    return np.log1p((total - holders + 0.5) / (holders + 0.5)).astype(np.float32)


class Level:
    """One kind of document, given the characters that each has in the first three fields."""

    def __init__(self, lengths: Floats, saturation: float) -> None:
        average = lengths.sum(1, keepdims=True) / np.maximum((lengths > 0).sum(1, keepdims=True), 1)
        self._shrink = (1 / (1 - _LENGTH_NORM + _LENGTH_NORM * lengths / np.maximum(average, 1))).astype(np.float32)
        self._saturation = saturation
        self._size = lengths.shape[1]

    def rarities(self, counts: Floats) -> Floats:
        """For each term. `counts` is by field, term and document."""
        in_talk = counts[USER] + counts[ASSISTANT] + counts[TITLE]
        anywhere = np.count_nonzero(in_talk + counts[TOOL] + counts[PLACE], axis=1)
        return rarity(np.maximum(np.count_nonzero(in_talk, axis=1), _TOOL_SHARE_OF_SPREAD * anywhere), self._size)

    def scores(self, counts: Floats, synonyms: Floats, term_weights: Floats, weights: Weights) -> Floats:
        """For each document. A term earns by its own mentions or by its synonyms', whichever is more."""
        mentions = counts[USER] * (weights.typed * self._shrink[USER])
        mentions += counts[ASSISTANT] * self._shrink[ASSISTANT]
        mentions += counts[TOOL] * (weights.tool * self._shrink[TOOL])
        mentions += counts[TITLE] * weights.title + counts[PLACE] * weights.place
        rarities = self.rarities(counts)
        group_rarities = np.minimum(rarities, rarity(np.count_nonzero(synonyms + counts[USER], axis=1), self._size))
        by_synonym = self._saturated(synonyms * (weights.typed * self._shrink[USER]), weights.synonym * group_rarities)
        scores: Floats = term_weights @ np.maximum(self._saturated(mentions, rarities), by_synonym)
        return scores

    def _saturated(self, mentions: Floats, rarities: Floats) -> Floats:
        scores: Floats = mentions / (mentions + self._saturation) * (rarities[:, None] * (self._saturation + 1))
        return scores
