"""`session-index.json`: what is known about every thread, and about the files that it came from."""

import os
import re
from itertools import accumulate
from typing import BinaryIO, TypeVar

import msgspec
from msgspec import Raw, Struct

from index.transcripts.events import Source, Thread

# Raise it with any change to what is stored or to how text becomes terms: older caches are then rebuilt.
FORMAT = 33
FILE_NAME = "session-index.json"
TEXT_FOLDER = re.compile(r"text-[0-9a-f]{12}")
_MAP_FROM_BYTES = 1_000_000

# Each passage in `Entry.passages` is this many unsigned 32-bit numbers.
PASSAGE_FIELDS = 4
USER_CHARS, ASSISTANT_CHARS, TOOL_CHARS, PROMPT_HASH = range(PASSAGE_FIELDS)

Decoded = TypeVar("Decoded")


class CacheDamaged(Exception):
    """The cache cannot be read, and should be rebuilt."""


class MadeAt(Struct, array_like=True, gc=False):
    """Where a thread made a commit or a pull request."""

    passage: int
    title: str
    time: float | None
    turn: int


class Remark(Struct, array_like=True, gc=False):
    """A task or a recap, and when the agent wrote it."""

    text: str
    time: float | None


class Excluded(Struct, array_like=True, gc=False):
    """All that is stored of a thread that the config leaves out."""

    patterns: list[int] = []
    """The positions in `exclude_projects` of those that match it."""
    sessions: list[int] = []
    """Hashes of its id and of a subagent's parent's, which has what it found in a report."""


class Summary(Struct, omit_defaults=True):
    """An entry's text: its sampled turns and its last reply. It is decoded only when needed."""

    sample: list[str] = []
    sample_stems: str = ""
    """A line of stems for each turn of the sample."""
    first_turn_time: float | None = None
    ending: str = ""
    """The start of the last reply."""
    recap: Remark | None = None
    open_tasks: list[Remark] = []
    heading_stems: str = ""
    """Of the name, the agent's title and the project. Any other title is from the sample."""


class Entry(Struct, omit_defaults=True, gc=False):
    """One thread."""

    number: int
    """Its key in the full text."""
    source: Source
    version: int
    """A hash of the source, `detail` included, which itself is not stored: it may hold unmasked text."""
    thread: Thread
    titles: list[str] = []
    started: float | None = None
    last_active: float | None = None
    turns: int = 0
    used_tools: bool = False
    languages: tuple[str, ...] = ()
    """Besides English, for those in the Latin script."""
    call_log_passages: list[int] = []
    """The passages that hold its model calls and tool calls, oldest first."""
    is_conversation: bool = False
    passages: bytes = b""
    """Their sizes and hashes, after those of the heading."""
    read_to: int = 0
    read_hash: int | None = None
    """A hash of the bytes read, for a large file that can be continued from `read_to`."""
    has_open_tasks: bool = False
    awaits_reply: bool = False
    """It ends in the middle of a turn."""
    commits: dict[str, MadeAt] = {}
    """By their hashes, as they were printed."""
    pull_requests: dict[str, MadeAt] = {}
    """Those that its tool calls opened, by their URLs."""
    skipped: dict[str, int] = {}
    error: str | None = None
    raw_summary: Raw = msgspec.field(default=Raw(b"{}"), name="summary")
    raw_wrote: Raw = msgspec.field(default=Raw(b"{}"), name="wrote")
    raw_times: Raw = msgspec.field(default=Raw(b"[]"), name="times")

    @property
    def passage_count(self) -> int:
        return len(self.passages) // (PASSAGE_FIELDS * 4)

    def prompt_hashes(self) -> list[int]:
        return memoryview(self.passages).cast("I")[PASSAGE_FIELDS + PROMPT_HASH :: PASSAGE_FIELDS].tolist()

    def opening(self) -> tuple[int, ...]:
        """Equal for threads whose first prompt is the same and was answered at the same length."""
        first = memoryview(self.passages).cast("I")[PASSAGE_FIELDS : 2 * PASSAGE_FIELDS]
        return (first[PROMPT_HASH], first[ASSISTANT_CHARS]) if first else ()

    def summary(self) -> Summary:
        return decode_stored(self.raw_summary, Summary)

    def wrote(self) -> dict[str, int]:
        """The files written, each with the last passage that wrote it."""
        return decode_stored(self.raw_wrote, dict[str, int])

    def last_message_in(self, start: float, end: float) -> float | None:
        """To the minute. Each minute that has a message is stored as its distance from the one before."""
        if not self.started or not self.last_active or self.started >= end or self.last_active < start:
            return None
        times = (minute * 60 for minute in accumulate(decode_stored(self.raw_times, list[int])))
        return max((time for time in times if start - 60 < time < end), default=None)


class HomeIndex(Struct, omit_defaults=True):
    agent: str = ""
    original_path: str = ""
    signature: int = 0
    """A hash of every file's path, size and times. While it is unchanged, the home needs no update."""
    entries: list[Entry] = []
    problems: dict[str, str] = {}
    """Shared files that could not be read, and why."""
    excluded: dict[int, Excluded] = {}
    """By the source's version."""
    log_scan: Raw = Raw(b"{}")
    """For a log of prompts, its `LogScan`. It is decoded only for an update."""


class SessionIndex(Struct):
    format: int = FORMAT
    text_folder: str = ""
    text_commit: int = 0
    """Which commit of the full text this describes."""
    exclusions: int = 0
    next_number: int = 1
    homes: dict[str, HomeIndex] = {}
    unfinished: list[int] = []
    """The threads that were still to be read when this was saved. The full text may hold a part of each."""

    def home(self, key: str) -> HomeIndex:
        """An empty one, if it has not been indexed."""
        return self.homes.get(key) or HomeIndex()


def is_same_commit(one: str, other: str) -> bool:
    """Either hash may be abbreviated."""
    return one.startswith(other) or other.startswith(one)


def load(folder: str) -> SessionIndex | None:
    """None when the file is missing, damaged or of another format."""
    try:
        with open(os.path.join(folder, FILE_NAME), "rb") as file:
            stored = decode_stored(_contents(file), SessionIndex)
    except (OSError, CacheDamaged):
        return None
    return stored if stored.format == FORMAT and TEXT_FOLDER.fullmatch(stored.text_folder) else None


def _contents(file: BinaryIO) -> bytes | memoryview:
    """Most of a large index is never decoded, so it is not copied either. Windows cannot replace a mapped file."""
    if os.name == "nt" or os.fstat(file.fileno()).st_size < _MAP_FROM_BYTES:
        return file.read()
    import mmap

    return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def decode_stored(data: bytes | memoryview | Raw, shape: type[Decoded]) -> Decoded:
    try:
        return msgspec.json.decode(data, type=shape)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise CacheDamaged(str(error)) from error
