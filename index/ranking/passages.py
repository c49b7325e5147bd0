"""The catalog as arrays: every passage, with those of a session side by side. A thread's heading counts as one."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from index.sessions.catalog import Catalog
from index.sessions.session import Session
from index.store.fulltext import PASSAGE_BITS, Address
from index.store.session_index import ASSISTANT_CHARS, PASSAGE_FIELDS, TOOL_CHARS, USER_CHARS, CacheDamaged

Floats: TypeAlias = np.ndarray[Any, np.dtype[np.floating[Any]]]
Integers: TypeAlias = np.ndarray[Any, np.dtype[np.int64]]
Flags: TypeAlias = np.ndarray[Any, np.dtype[np.bool_]]


class Passages:
    def __init__(self, catalog: Catalog) -> None:
        sessions = catalog.sessions
        threads = [session.threads for session in sessions]
        entries = [thread.entry for own in threads for thread in own]
        positions = np.repeat(np.arange(len(sessions)), list(map(len, threads)))
        packed = [entry.passages for entry in entries]
        numbers = np.array([entry.number for entry in entries], dtype=np.int64)
        sizes = np.fromiter(map(len, packed), np.int64) // (PASSAGE_FIELDS * np.uint32().itemsize)
        if not sizes.all():
            raise CacheDamaged("a thread has no heading")
        starts = np.cumsum(sizes) - sizes
        try:
            table = np.frombuffer(b"".join(packed), np.uint32).reshape(-1, PASSAGE_FIELDS)
            # One spare place at the end stands for every thread that is not in the catalog.
            self._start_of = np.zeros(catalog.stored.next_number + 1, np.int64)
            self._size_of = np.zeros(catalog.stored.next_number + 1, np.int64)
            self._start_of[numbers], self._size_of[numbers] = starts, sizes
        except (ValueError, IndexError) as error:
            raise CacheDamaged(str(error)) from error
        self.count = len(table)
        self.session_count = len(sessions)
        self.session: Integers = np.repeat(positions, sizes)
        self.number: Integers = np.repeat(numbers, sizes)
        self.in_thread: Integers = np.arange(self.count) - np.repeat(starts, sizes)
        self.bounds: Integers = np.searchsorted(self.session, np.arange(self.session_count + 1))
        self.lengths: Floats = table.T[[USER_CHARS, ASSISTANT_CHARS, TOOL_CHARS]].astype(np.float32, order="C")
        """In characters, by field and passage."""
        self.annotations = {int(self.bounds[each.position]): each.annotation for each in sessions if each.annotation}
        """They are not in the full text. By the passage that is their session's heading."""
        self.is_fork: Flags = np.array([session.inherited_passages > 0 for session in sessions], np.bool_)
        self.inherited: Flags = np.zeros(self.count, np.bool_)
        self.in_language: dict[str, Flags] = {}
        """For each language besides English, the sessions that use it."""
        for session in sessions:
            for language in session.entry.languages:
                if language not in self.in_language:
                    self.in_language[language] = np.zeros(self.session_count, np.bool_)
                self.in_language[language][session.position] = True
            if session.inherited_passages:
                heading = self.bounds[session.position]
                self.inherited[heading : heading + 1 + session.inherited_passages] = True
                self.inherited[heading] = bool(session.parent and session.title.startswith(session.parent.title))

    def locate(self, keys: Sequence[int]) -> tuple[Integers, Flags]:
        """The passages of those document keys that belong to the catalog, and which keys those are."""
        array = np.array(keys, dtype=np.int64)
        numbers = np.minimum(array >> PASSAGE_BITS, len(self._start_of) - 1)
        passages = array & ((1 << PASSAGE_BITS) - 1)
        known = passages < self._size_of[numbers]
        return (self._start_of[numbers] + passages)[known], known

    def flags(self, keys: Sequence[int]) -> Flags:
        flagged = np.zeros(self.count, np.bool_)
        if keys:
            flagged[self.locate(keys)[0]] = True
        return flagged

    def address(self, passage: int) -> Address:
        return int(self.number[passage]), int(self.in_thread[passage])

    def session_flags(self, sessions: Iterable[Session]) -> Flags:
        flagged = np.zeros(self.session_count, np.bool_)
        flagged[[session.position for session in sessions]] = True
        return flagged

    def sessions_with(self, flags: Flags) -> Flags:
        return np.logical_or.reduceat(flags, self.bounds[:-1], axis=-1)

    def sum_by_session(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.bounds[:-1], axis=-1)

    def max_by_session(self, values: Floats) -> Floats:
        return np.maximum.reduceat(values, self.bounds[:-1], axis=-1)


def best_indexes(scores: Floats, among: Flags, count: int) -> Integers:
    """Best first. A tie goes to the earlier in the catalog, which is the newer."""
    positions = np.flatnonzero(among)
    return positions[np.argsort(-scores[positions], kind="stable")[:count]]
