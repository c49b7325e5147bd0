"""Stored vectors, keyed by their text so that a rebuild reuses them, and each session's similarity to a query.

`chunks.bin` only ever grows between rebuilds: records of a key and a vector. `sessions.bin` is replaced as a whole.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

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
        self.records: NDArray[np.void] = np.zeros(0, _RECORD)
        self.index_of: dict[int, int] = {}
        """Where each key is in `records`."""

    def reload(self) -> None:
        """Whatever is missing or damaged counts as not made yet."""
        stamp = stamp_of(self._sessions_path), stamp_of(self._chunks_path)
        if stamp == self.stamp:
            return
        data = _read(self._chunks_path)
        self.records = np.frombuffer(data, _RECORD, len(data) // _RECORD.itemsize)
        self.index_of = {key: index for index, key in enumerate(self.records["key"].tolist())}
        try:
            sessions = msgspec.msgpack.decode(_read(self._sessions_path), type=dict[str, SessionChunks])
        except (msgspec.DecodeError, ValueError):
            sessions = {}
        known = self.index_of.keys()
        self.sessions = {key: chunks for key, chunks in sessions.items() if known >= set(chunks.keys)}
        self.stamp = stamp

    def pending(self, sessions: Sequence[Session]) -> list[Session]:
        self.reload()
        known = self.sessions
        return [s for s in sessions if session_key(s) not in known or known[session_key(s)].version != version_of(s)]

    @contextmanager
    def locked(self, timeout: float | None) -> Iterator[bool]:
        """Around any of the writing methods below. False if another process still holds the lock."""
        make_own_folder(self._folder)
        lock = acquire_lock(os.path.join(self._folder, "lock"), timeout)
        try:
            yield lock is not None
        finally:
            if lock:
                lock.release()

    def append(self, key: int, vector: NDArray[np.float32]) -> None:
        record = np.array([(key, np.clip(np.rint(vector * SCALE), -127, 127))], _RECORD)
        with open(self._chunks_path, "ab", opener=open_private) as file:
            if torn := file.tell() % _RECORD.itemsize:
                file.truncate(file.tell() - torn)
            file.write(record.tobytes())

    def save(self, sessions: dict[str, SessionChunks]) -> None:
        replace_file(self._sessions_path, msgspec.msgpack.encode(sessions))

    def retain(self, keys: set[int]) -> None:
        kept = [index for key, index in self.index_of.items() if key in keys]
        replace_file(self._chunks_path, self.records[kept].tobytes())


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


class Similarities(Struct):
    sessions: NDArray[np.float32]
    """The mean of the best chunk's and the centroid's cosine. NaN for a session without vectors."""
    closest: NDArray[np.int64]
    """Each session's most similar passage, or 0 if it has none."""


class ChunkMatrix:
    """The vectors of one catalog's sessions, laid out for comparing."""

    def __init__(self, vectors: Vectors, catalog: Catalog) -> None:
        self.stamp = vectors.stamp
        self.catalog = catalog
        made = {s.position: own for s in catalog.sessions if (own := vectors.sessions.get(session_key(s))) and own.keys}
        self._positions = list(made)
        self._chunks = vectors.records["vector"][[vectors.index_of[key] for own in made.values() for key in own.keys]]
        self._passages = np.array([passage for own in made.values() for passage in own.passages], np.int64)
        self._sizes = np.array([len(own.keys) for own in made.values()], np.int64)
        self._starts = np.cumsum(self._sizes) - self._sizes
        sums = [chunks.sum(0, dtype=np.float32) for chunks in np.split(self._chunks, self._starts)[1:]]
        self._centroid_lengths = np.array([np.linalg.norm(total) / SCALE for total in sums])

    def similarities(self, query: NDArray[np.float32]) -> Similarities:
        count, starts = len(self.catalog.sessions), self._starts
        found = Similarities(np.full(count, np.nan, np.float32), np.zeros(count, np.int64))
        by_chunk = np.einsum("ij,j->i", self._chunks, query / SCALE, dtype=np.float32, casting="unsafe")
        best = np.maximum.reduceat(by_chunk, starts)
        centroid = np.add.reduceat(by_chunk, starts) / np.maximum(self._centroid_lengths, 1e-6)
        found.sessions[self._positions] = (best + centroid) / 2 - _SIZE_PENALTY * np.log(self._sizes)
        by_chunk[self._passages == 0] = -np.inf  # The title is no passage.
        is_closest = by_chunk == np.repeat(np.maximum.reduceat(by_chunk, starts), self._sizes)
        found.closest[self._positions] = np.maximum.reduceat(self._passages * is_closest, starts)
        return found
