"""The semantic similarity of each session to a query."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from index.semantic.vectors import SCALE, Vectors, session_key
from index.sessions.catalog import Catalog

# The best of many chunks is similar by chance alone, so this is subtracted for each factor of e in their number.
_SIZE_PENALTY = 0.02


class Similarities(NamedTuple):
    sessions: NDArray[np.float32]
    """The mean of the best chunk's and the centroid's cosine. NaN for a session without vectors."""
    chunks: NDArray[np.float32]
    matrix: "ChunkMatrix"

    def closest_row(self, place: int) -> int | None:
        """The session's most similar passage, counted from its first row."""
        start, end = self.matrix.spans.get(place, (0, 0))
        passages = np.flatnonzero(self.matrix.rows[start:end]) + start
        return self.matrix.rows[passages[self.chunks[passages].argmax()]] if len(passages) else None


class ChunkMatrix:
    """The vectors of one catalog's sessions, laid out for comparing."""

    def __init__(self, vectors: Vectors, catalog: Catalog) -> None:
        self.stamp = vectors.stamp
        self.catalog = catalog
        keys: list[int] = []
        self.rows: list[int] = []
        self.spans: dict[int, tuple[int, int]] = {}
        for session in catalog.sessions:
            chunks = vectors.sessions.get(session_key(session))
            pairs = zip(chunks.keys, chunks.rows, strict=False) if chunks else ()
            start = len(keys)
            # What a fork copied counts only for its parent.
            for key, row in pairs:
                if row > session.inherited_rows or not session.inherited_rows:
                    keys.append(key)
                    self.rows.append(row)
            if len(keys) > start:
                self.spans[session.place] = start, len(keys)
        self._chunks = vectors.matrix(keys)
        spans = np.array(list(self.spans.values()), np.int64).reshape(-1, 2)
        self._starts, self._sizes = spans[:, 0], spans[:, 1] - spans[:, 0]
        sums = [self._chunks[start:end].sum(0, dtype=np.float32) for start, end in self.spans.values()]
        self._centroid_lengths = np.array([np.linalg.norm(total) / SCALE for total in sums])

    def similarities(self, query: NDArray[np.float32]) -> Similarities:
        by_chunk = np.einsum("ij,j->i", self._chunks, query / SCALE, dtype=np.float32, casting="unsafe")
        by_session = np.full(len(self.catalog.sessions), np.nan, np.float32)
        if self.spans:
            best = np.maximum.reduceat(by_chunk, self._starts)
            centroid = np.add.reduceat(by_chunk, self._starts) / np.maximum(self._centroid_lengths, 1e-6)
            by_session[list(self.spans)] = (best + centroid) / 2 - _SIZE_PENALTY * np.log(self._sizes)
        return Similarities(by_session, by_chunk, self)
