"""A rollout's records in every version of the format, and the earlier rollouts that its header refers to."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct, field

from index.agents.codex import TREES, ids_in_name, thread_files
from index.transcripts.events import Stamp
from index.transcripts.fields import Count, Part, PromptTokens
from index.transcripts.files import Scan, folder_above
from index.transcripts.json_lines import first_records

UNCUT = float("inf")


class Tokens(PromptTokens, gc=False):
    input_tokens: Count = field(default=0, name="input_tokens")
    cache_read_tokens: Count = field(default=0, name="cached_input_tokens")
    cache_write_tokens: Count = field(default=0, name="cache_write_input_tokens")
    output_tokens: Count = field(default=0, name="output_tokens")


class RunningTokens(Struct, gc=False):
    total_token_usage: Tokens | None = None
    last_token_usage: Tokens | None = None


class HistoryBase(Struct, gc=False):
    """The earlier history that a rollout refers to. `thread_id` holds the id of a rollout."""

    thread_id: str = ""
    end_ordinal_exclusive: Count = 0


class Goal(Struct, gc=False):
    objective: str = ""


class Import(Struct, gc=False):
    source_path: str = ""
    imported_thread_id: str = ""


class ImportLog(Struct, gc=False):
    records: list[Import] = field(default_factory=list)


class Payload(Struct, gc=False):
    """The fields of every kind of record in one shape, so that a line is decoded once."""

    type: str = ""
    id: str | None = None
    timestamp: str | float | None = None
    # The header
    session_id: str | None = None
    cwd: str | None = None
    git: Any = None
    model_provider: str | None = None
    source: Any = None
    thread_source: Any = None
    forked_from_id: str | None = None
    parent_thread_id: str | None = None
    history_base: HistoryBase | None = None
    subagent_history_start_ordinal: Count | None = None
    # Messages
    role: str | None = None
    content: str | list[Part] | None = None
    message: str | None = None
    text: str | None = None
    item: "Payload | None" = None
    user_facing_hint: str | None = None
    goal: Goal | None = None
    # Tools
    name: str | None = None
    namespace: str | None = None
    call_id: str | None = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    output: str | list[Part] | dict[str, Any] | None = None
    # Metadata
    model: str | None = None
    turn_id: str | None = None
    response_id: str | None = None
    usage: Tokens | None = None
    info: RunningTokens | None = None
    num_turns: Count = 0
    thread_name: str | None = None


class Line(Payload, gc=False):
    """Early clients wrote the payload with no envelope, and the earliest wrote one object with a list of `items`."""

    ordinal: Count | None = None
    payload: Payload | None = None
    session: Payload | None = None
    items: "list[Line]" = field(default_factory=list)


def _base_of(file: Stamp) -> HistoryBase | None:
    """The history that this file continues. None if its header is lost."""
    for line in first_records(file.path, Line):
        if line.type == "session_meta" and line.payload:
            return line.payload.history_base or HistoryBase()
    return None


def cuts_of(files: Sequence[Stamp], cut: float) -> list[float]:
    """For each file, the ordinal from which its lines were rewound."""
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
