"""How close each session is to a query in meaning."""

import numpy as np
from numpy.typing import NDArray

from index.semantic.vectors import SCALE, Vectors, session_key
from index.sessions.catalog import Catalog

# The best of many chunks is close by luck alone; this takes that back for each factor of e in their number.
_LUCK = 0.02


class Similarity:
    """The vectors of one catalog's sessions, laid out for comparing."""

    def __init__(self, vectors: Vectors, catalog: Catalog) -> None:
        self.stamp = vectors.stamp
        self._session_count = len(catalog.sessions)
        keys: list[int] = []
        self._rows: list[int] = []
        self._span_of: dict[int, tuple[int, int]] = {}
        for session in catalog.sessions:
            covered = vectors.sessions.get(session_key(session))
            pairs = zip(covered.keys, covered.rows, strict=False) if covered else ()
            start = len(keys)
            # What a fork copied speaks for its parent.
            for key, row in pairs:
                if row > session.inherited_rows or not session.inherited_rows:
                    keys.append(key)
                    self._rows.append(row)
            if len(keys) > start:
                self._span_of[session.place] = start, len(keys)
        self._chunks = vectors.matrix(keys)
        spans = np.array(list(self._span_of.values()), np.int64).reshape(-1, 2)
        self._starts, self._sizes = spans[:, 0], spans[:, 1] - spans[:, 0]
        sums = [self._chunks[start:end].sum(0, dtype=np.float32) for start, end in self._span_of.values()]
        self._centroid_lengths = np.array([np.linalg.norm(total) / SCALE for total in sums])

    def of(self, query: NDArray[np.float32]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """By session, NaN without vectors: the mean of its best chunk's and its centroid's cosine. Then by chunk."""
        by_chunk = np.einsum("ij,j->i", self._chunks, query / SCALE, dtype=np.float32, casting="unsafe")
        by_session = np.full(self._session_count, np.nan, np.float32)
        if self._span_of:
            best = np.maximum.reduceat(by_chunk, self._starts)
            centroid = np.add.reduceat(by_chunk, self._starts) / np.maximum(self._centroid_lengths, 1e-6)
            by_session[list(self._span_of)] = (best + centroid) / 2 - _LUCK * np.log(self._sizes)
        return by_session, by_chunk

    def closest_row(self, place: int, by_chunk: NDArray[np.float32]) -> int | None:
        """Which of the session's passages is closest, counted from its first row."""
        start, end = self._span_of.get(place, (0, 0))
        passages = [chunk for chunk in range(start, end) if self._rows[chunk]]
        return self._rows[max(passages, key=by_chunk.__getitem__)] if passages else None
