"""Which files make up a thread. They are always listed newest first."""

import os
from collections.abc import Iterator, Sequence

from index.agents.codex.records import HistoryBase, Line
from index.reading.files import Scan, plain_name
from index.reading.model import Stamp
from index.reading.passes import opening_records
from index.reading.places import folder_above

TREES = ("sessions", "archived_sessions")
ID_LENGTH = 36
UNCUT = float("inf")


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


def is_rollout(path: str) -> bool:
    for line in opening_records(path, Line):
        if line.payload and line.type in ("session_meta", "response_item", "event_msg"):
            return True
        if line.session and line.session.id and line.items:
            return True
        if line.type == "message" and line.role and isinstance(line.content, list):
            return any(part.type == "input_text" for part in line.content)
    return False


def _base_of(file: Stamp) -> HistoryBase | None:
    """What comes before this file. None if its header is lost."""
    for line in opening_records(file.path, Line):
        if line.type == "session_meta" and line.payload:
            return line.payload.history_base or HistoryBase()
    return None


def cuts_of(files: Sequence[Stamp], cut: float) -> list[float]:
    """For each file, the ordinal from which its lines were taken back."""
    cuts = [cut]
    for file in files[:-1]:
        base = _base_of(file)
        cuts.append(min(cuts[-1], base.end_ordinal_exclusive if base else UNCUT))
    return cuts


def ancestors_of(files: Sequence[Stamp]) -> list[tuple[Sequence[Stamp], float]]:
    """The files that a fork refers to instead of copying them, each thread's with its cut. The parent comes first."""
    ancestors: list[tuple[Sequence[Stamp], float]] = []
    histories: dict[str, Sequence[Stamp]] = {}
    cut = UNCUT
    while (base := _base_of(files[-1])) and base.thread_id:
        if not ancestors:
            for thread in thread_files(folder_above(files[-1].path, *TREES), Scan()):
                histories.update({ids_in_name(file.path)[1]: thread[position:] for position, file in enumerate(thread)})
        if base.thread_id not in histories:
            break
        cut = min(cuts_of(files, cut)[-1], base.end_ordinal_exclusive)
        files = histories.pop(base.thread_id)  # taken out, so that a loop of references ends
        ancestors.append((files, cut))
    return ancestors
