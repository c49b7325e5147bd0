"""Stored vectors, keyed by their text so that a rebuild reuses them, and each session's similarity to a query.

`chunks.bin` only ever grows between rebuilds: records of a key and a vector. `sessions.bin` is replaced as a whole.
"""

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from index.fs import acquire_lock, make_own_folder, open_private, replace_file
from index.hashes import stable_hash
from index.semantic.model import DIMENSIONS
from index.sessions.catalog import Catalog
from index.sessions.session import Session
from index.transcripts.files import stamp_of

if TYPE_CHECKING:
    from fasteners import InterProcessLock

# Components stay within ±0.4, so one byte each loses nothing that ranking notices.
SCALE = 300
_RECORD = np.dtype([("key", "<i8"), ("vector", "i1", DIMENSIONS)])
# The best of many chunks is similar by chance alone, so this is subtracted for each factor of e in their number.
_SIZE_PENALTY = 0.02


class SessionChunks(Struct, array_like=True):
    """A session's chunks, as they were when it had this version."""

    version: int
    keys: list[int]
    passages: list[int]
    """For each chunk, which of the session's passages it is from."""


def session_key(session: Session) -> str:
    return f"{session.agent}:{session.id}"


def version_of(session: Session) -> int:
    return stable_hash((session.title, session.entry.passages, session.inherited_passages))


class Vectors:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._chunks_path = os.path.join(folder, "chunks.bin")
        self._sessions_path = os.path.join(folder, "sessions.bin")
        self.stamp: object = None
        self.sessions: dict[str, SessionChunks] = {}
        self._records: NDArray[np.void] = np.zeros(0, _RECORD)
        self._place_of: dict[int, int] = {}

    def reload(self) -> None:
        """Whatever is missing or damaged counts as not made yet."""
        stamp = stamp_of(self._sessions_path), stamp_of(self._chunks_path)
        if stamp == self.stamp:
            return
        data = _read(self._chunks_path)
        self._records = np.frombuffer(data, _RECORD, len(data) // _RECORD.itemsize)
        self._place_of = {key: place for place, key in enumerate(self._records["key"].tolist())}
        try:
            sessions = msgspec.msgpack.decode(_read(self._sessions_path), type=dict[str, SessionChunks])
        except (msgspec.DecodeError, ValueError):
            sessions = {}
        known = self._place_of.keys()
        self.sessions = {key: chunks for key, chunks in sessions.items() if known >= set(chunks.keys)}
        self.stamp = stamp

    def keys(self) -> set[int]:
        return set(self._place_of)

    def matrix(self, keys: Iterable[int]) -> NDArray[np.int8]:
        matrix: NDArray[np.int8] = self._records["vector"][[self._place_of[key] for key in keys]]
        return matrix

    def pending(self, sessions: Sequence[Session]) -> list[Session]:
        known = self.sessions
        return [s for s in sessions if session_key(s) not in known or known[session_key(s)].version != version_of(s)]

    def lock(self, timeout: float | None) -> "InterProcessLock | None":
        """To be held for any of the writing methods below."""
        make_own_folder(self._folder)
        return acquire_lock(os.path.join(self._folder, "lock"), timeout)

    def append(self, key: int, vector: NDArray[np.float32]) -> None:
        record = np.array([(key, np.clip(np.rint(vector * SCALE), -127, 127))], _RECORD)
        with open(self._chunks_path, "ab", opener=open_private) as file:
            if torn := file.tell() % _RECORD.itemsize:
                file.truncate(file.tell() - torn)
            file.write(record.tobytes())

    def save(self, sessions: dict[str, SessionChunks]) -> None:
        replace_file(self._sessions_path, msgspec.msgpack.encode(sessions))

    def retain(self, keys: set[int]) -> None:
        kept = [place for key, place in self._place_of.items() if key in keys]
        replace_file(self._chunks_path, self._records[kept].tobytes())


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


class Similarities(NamedTuple):
    sessions: NDArray[np.float32]
    """The mean of the best chunk's and the centroid's cosine. NaN for a session without vectors."""
    chunks: NDArray[np.float32]
    matrix: "ChunkMatrix"

    def closest_passage(self, place: int) -> int | None:
        """The session's most similar passage, counted from its first passage."""
        start, end = self.matrix.spans.get(place, (0, 0))
        places = np.flatnonzero(self.matrix.passages[start:end]) + start
        return self.matrix.passages[places[self.chunks[places].argmax()]] if len(places) else None


class ChunkMatrix:
    """The vectors of one catalog's sessions, laid out for comparing."""

    def __init__(self, vectors: Vectors, catalog: Catalog) -> None:
        self.stamp = vectors.stamp
        self.catalog = catalog
        keys: list[int] = []
        self.passages: list[int] = []
        self.spans: dict[int, tuple[int, int]] = {}
        for session in catalog.sessions:
            start, chunks = len(keys), vectors.sessions.get(session_key(session)) or SessionChunks(0, [], [])
            keys += chunks.keys
            self.passages += chunks.passages
            if len(keys) > start:
                self.spans[session.position] = start, len(keys)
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
