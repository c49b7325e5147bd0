"""Which files make up a thread. They are always listed newest first."""

import os
from collections.abc import Iterator

from index.transcripts.events import Stamp
from index.transcripts.files import Scan, plain_name

TREES = ("sessions", "archived_sessions")
ID_LENGTH = 36


def ids_in_name(path: str) -> tuple[str, str]:
    """The thread's id and the rollout's, from the file's name. They differ in a file that a rewind began."""
    stem = plain_name(path).rpartition(".")[0]
    rollout_id, before = stem[-ID_LENGTH:], stem[:-ID_LENGTH]
    return before[-ID_LENGTH - 1 : -1] if before.endswith("_") else rollout_id, rollout_id


def thread_files(home: str, scan: Scan) -> Iterator[tuple[Stamp, ...]]:
    threads: dict[str, dict[str, Stamp]] = {}
    for tree in TREES:
        for stamp in scan.tree(os.path.join(home, tree), ".jsonl", ".json"):
            thread_id, rollout_id = ids_in_name(stamp.path)
            # Rollout ids sort by time, and the empty key puts the thread's first file before them.
            order = "" if rollout_id == thread_id else rollout_id
            if threads.setdefault(thread_id, {}).setdefault(order, stamp) is not stamp:
                yield (stamp,)  # a second copy of a file
    for rollouts in threads.values():
        yield tuple([rollouts[order] for order in sorted(rollouts, reverse=True)])
