"""The homes to search, and a listing of each one's files."""

import os
import stat
from abc import ABC, abstractmethod
from typing import Literal

import msgspec
from msgspec import Raw, Struct

from index.agents import AGENTS
from index.agents.base import SharedData
from index.agents.prompt_log import MAX_LOG_BYTES, MAX_SESSIONS, LogScan, key_of, source_for
from index.fs import within
from index.hashes import checksum
from index.store.session_index import HomeIndex, decode_stored
from index.transcripts.events import UNKNOWN_FORMAT, ReadContext, Source
from index.transcripts.files import COMPRESSED, Scan, describe, names_in, stamp_of
from index.transcripts.json_lines import BEYOND_REPAIR, is_beyond_repair

_MACHINE_SECONDS = 30


class Origin(Struct, frozen=True):
    """Where the sessions of a home come from. By default, from an agent's own transcripts on this machine."""

    kind: Literal["transcripts", "kept", "prompts"] = "transcripts"
    """Or kept copies, or the home's log of prompts."""
    machine: str | None = None
    """Set for a copy of another machine's home folder, which must never be written to."""
    kept_from: str = ""
    """For kept copies, the home that they were made from."""

    @property
    def is_live(self) -> bool:
        """Whether the agent works on these very files. Any others must be copied into its home to be resumed."""
        return self.kind == "transcripts" and not self.machine


class Home(Struct, frozen=True):
    agent: str
    path: str
    origin: Origin = Origin()
    forgotten: frozenset[str] = frozenset()
    """The sessions to leave out of a log of prompts."""

    @property
    def key(self) -> str:
        return f"{self.agent} {self.origin.kind} {'elsewhere' if self.origin.machine else 'here'} {self.path}"

    @property
    def original_path(self) -> str:
        """The agent's own home."""
        return self.origin.kept_from or self.path

    @property
    def exists(self) -> bool:
        """Also if a folder above it cannot be entered, as macOS may arrange for other apps' data."""
        try:
            return stat.S_ISDIR(os.stat(self.path).st_mode)
        except (OSError, ValueError) as error:
            return isinstance(error, PermissionError)

    def original_of(self, path: str) -> str:
        """Where the agent has, or had, the file at `path`."""
        kept_from = self.origin.kept_from
        return kept_from + path[len(self.path) :].removesuffix(COMPRESSED) if kept_from else path


class Listing(ABC):
    """A home's files at one moment. `signature` changes whenever any of them does."""

    signature: int

    def __init__(self, home: Home) -> None:
        self.home = home
        self.problems: dict[str, str] = {}
        """The files and folders that could not be read, and why."""
        self.encrypted: list[str] = []
        """Those among them that will never be readable."""
        self.shared_problems: dict[str, str] = {}
        """The problems that are with shared files. Known only after `sources`."""
        self.over_limit: dict[str, str] = {}
        """Likewise, the files that are past a limit. Trying again is of no use until they change."""
        self.log_scan = HomeIndex().log_scan
        """To be stored with the home. Known only after `sources`."""
        self._agent = AGENTS[home.agent]

    @abstractmethod
    def sources(self, stored: HomeIndex) -> list[Source]:
        """Every source. `stored` is what the last update left for this home."""

    @abstractmethod
    def size(self) -> int:
        """The bytes in its files."""

    def is_unreadable(self, path: str) -> bool:
        """Whether the file, or a folder above it, could not be read."""
        return any(path == problem or path.startswith(problem + os.sep) for problem in self.problems)


def list_homes(homes: list[Home]) -> list[Listing]:
    """A home that does not exist gets no listing."""
    present = [home for home in homes if home.exists]
    transcripts = [TranscriptListing(home) for home in present if home.origin.kind != "prompts"]
    return [*transcripts, *(PromptLogListing(home, transcripts) for home in present if home.origin.kind == "prompts")]


class TranscriptListing(Listing):
    def __init__(self, home: Home) -> None:
        super().__init__(home)
        if not os.access(home.path, os.R_OK | os.X_OK):
            self.problems[home.path] = "Permission denied"
        self._shared_files = [stamp for path in self._agent.shared_files(home.path) if (stamp := stamp_of(path))]
        self._sources = self._discover(SharedData())
        self.signature = checksum((self._shared_files, self._sources))

    def sources(self, stored: HomeIndex) -> list[Source]:
        """With what the readable shared files say of each."""
        if not self._shared_files:
            return self._sources
        shared = self._agent.read_shared(self.home.path)
        self.shared_problems = shared.problems
        self.problems |= shared.problems
        return self._discover(shared)

    def named_ids(self) -> set[str]:
        """The sessions that have a transcript here, going by file names. That covers the excluded ones."""
        log = self._agent.prompt_log
        return {log.id_in_name(s.path) for s in self._sources if log and any(stamp.size for stamp in s.files)}

    def size(self) -> int:
        return sum(stamp.size for files in (self._shared_files, *(s.files for s in self._sources)) for stamp in files)

    def _discover(self, shared: SharedData) -> list[Source]:
        scan = Scan()
        found = self._agent.discover(self.home.path, shared, scan)
        sources = within(_MACHINE_SECONDS, lambda: list(found)) if self.home.origin.machine else list(found)
        if sources is None:
            self.problems[self.home.path] = f"it was not listed within {_MACHINE_SECONDS} seconds"
            return []
        self.problems |= scan.problems | dict.fromkeys(scan.encrypted, "encrypted, with no transcript beside it")
        self.encrypted = scan.encrypted
        if not sources:  # Beside transcripts, such files are the agent's other data.
            self.problems |= dict.fromkeys(scan.other_stores, UNKNOWN_FORMAT)
        if self.home.origin.kind == "kept":
            return [source for source in sources if self._replaces_original(source)]
        return sources

    def _replaces_original(self, copy: Source) -> bool:
        """True if the original is gone, or has been emptied: it is smaller than its compressed copy."""
        try:
            return os.path.getsize(self.home.original_of(copy.path)) < copy.files[0].size
        except OSError:
            return True


class PromptLogListing(Listing):
    """The sessions in a home's log of prompts that have no transcript in any home."""

    def __init__(self, home: Home, transcripts: list[TranscriptListing]) -> None:
        super().__init__(home)
        self._transcripts = [listing for listing in transcripts if listing.home.agent == home.agent]
        assert self._agent.prompt_log
        self._format = self._agent.prompt_log
        path = os.path.join(home.path, self._format.file)
        self._log = stamp_of(path) if os.path.isfile(path) else None
        has_pastes = self._log and self._format.paste_folder
        self._pastes = names_in(os.path.join(home.path, self._format.paste_folder)) if has_pastes else []
        others = [listing.signature for listing in self._transcripts]
        self.signature = checksum(self._log and (self._log, self._pastes, others, sorted(home.forgotten)))

    def sources(self, stored: HomeIndex) -> list[Source]:
        if not self._log:
            return []
        if self._log.size > MAX_LOG_BYTES:
            self.over_limit = {self._log.path: f"a log of prompts over {MAX_LOG_BYTES // 1_000_000} MB"}
            return []
        try:
            scan = self._format.scan(self._log, decode_stored(stored.log_scan, LogScan))
        except OSError as error:
            self.problems = self.shared_problems = {self._log.path: describe(error)}
            return []
        self.log_scan = Raw(msgspec.json.encode(scan))
        left_out = set(map(key_of, self.home.forgotten.union(*(other.named_ids() for other in self._transcripts))))
        path, pastes = self._log.path, set(self._pastes)
        keys = [key for key in scan.sessions if key not in left_out]
        if len(keys) > MAX_SESSIONS:
            self.over_limit = {path: f"only its newest {MAX_SESSIONS:,} sessions without a transcript are searched"}
            keys.sort(key=lambda key: scan.sessions[key].offsets[-1])
        elif is_beyond_repair(ReadContext(failed_starts=scan.failed_starts)):
            self.over_limit = {path: f"{BEYOND_REPAIR}; its intact lines are searched"}
        return [source_for(path, key, scan.sessions[key], pastes) for key in keys[-MAX_SESSIONS:]]

    def size(self) -> int:
        return self._log.size if self._log else 0
