"""What the headers of rollouts say about the earlier files that they continue."""

from collections.abc import Sequence

from index.agents.codex.records import HistoryBase, Line
from index.agents.codex.rollouts import TREES, ids_in_name, thread_files
from index.transcripts.events import Stamp
from index.transcripts.files import Scan
from index.transcripts.passes import opening_records
from index.transcripts.places import folder_above

UNCUT = float("inf")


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
