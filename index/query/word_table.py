"""Words of related meaning, since people rarely remember which one they typed. make_word_table.py makes the table."""

import os
from functools import cache
from typing import Any

import numpy as np

PATH = os.path.join(os.path.dirname(__file__), "word_table.npy")
_KEPT = 40
_MAX_SYNONYMS, _SYNONYM_STRENGTH = 20, 0.6
# Sorted by stem. `related` are places in the table, nearest first.
RECORD = np.dtype([("stem", "S19"), ("related", "<u2", _KEPT), ("percent", "u1", _KEPT)])


def synonyms_of(stem: str) -> list[str]:
    """The related stems that are near enough to stand in for it."""
    return [other for other, strength in related_stems(stem).items() if strength >= _SYNONYM_STRENGTH][:_MAX_SYNONYMS]


def related_stems(stem: str) -> dict[str, float]:
    """The nearest, each with a strength from 0 to 1."""
    stems, table = _table()
    place = min(int(stems.searchsorted(stem.encode())), len(stems) - 1)
    if stems[place] != stem.encode():
        return {}
    related, percents = stems[table["related"][place]].tolist(), table["percent"][place].tolist()
    return {other.decode(): percent / 100 for other, percent in zip(related, percents, strict=True)}


@cache
def _table() -> tuple[Any, Any]:
    table = np.asarray(np.load(PATH, mmap_mode="r"))
    return table["stem"].copy(), table
