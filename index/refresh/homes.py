"""The homes to search, and a listing of each one's files."""

import os

from msgspec import Struct

from index.agents import AGENTS
from index.agents.base import SharedData
from index.hashes import stable_hash
from index.transcripts.events import Source
from index.transcripts.files import COMPRESSED, Scan, stamp_of


class Home(Struct, frozen=True):
    agent: str
    path: str
    mirrors: str | None = None
    """Set when `path` holds kept copies: the home that they were made from."""

    @property
    def key(self) -> str:
        return f"{self.agent}:{self.path}"

    def original_of(self, path: str) -> str:
        """Where the agent has, or had, the file at `path`."""
        return self.mirrors + path[len(self.path) :].removesuffix(COMPRESSED) if self.mirrors else path


class Listing:
    """A home's files at one moment. `signature` changes whenever any of them does."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self.problems: dict[str, str] = {}
        """The files and folders that could not be read, and why."""
        self.shared_problems: dict[str, str] = {}
        """Those among them that are shared files. Known only after `sources`."""
        if not os.access(home.path, os.R_OK | os.X_OK):
            self.problems[home.path] = "Permission denied"
        self._agent = AGENTS[home.agent]
        self._shared_files = [stamp for path in self._agent.shared_files(home.path) if (stamp := stamp_of(path))]
        self._sources = self._discover(SharedData())
        # Not the ctime of shared files: merely opening a database moves that of its log.
        self.signature = stable_hash(([(f.path, f.mtime_ns, f.size) for f in self._shared_files], self._sources))

    def sources(self) -> list[Source]:
        """Every source, with what the readable shared files say of it."""
        if not self._shared_files:
            return self._sources
        shared = self._agent.read_shared(self.home.path)
        self.shared_problems = shared.problems
        self.problems |= shared.problems
        return self._discover(shared)

    def is_unreadable(self, path: str) -> bool:
        """Whether the file, or a folder above it, could not be read."""
        return any(path == problem or path.startswith(problem + os.sep) for problem in self.problems)

    def size(self) -> int:
        """The bytes in its transcript files."""
        return sum(stamp.size for source in self._sources for stamp in source.files)

    def _discover(self, shared: SharedData) -> list[Source]:
        scan = Scan()
        sources = list(self._agent.discover(self.home.path, shared, scan))
        self.problems |= scan.problems
        if self.home.mirrors:
            return [source for source in sources if self._replaces_original(source)]
        return sources

    def _replaces_original(self, copy: Source) -> bool:
        """True if the original is gone, or has been emptied: it is smaller than its compressed copy."""
        try:
            return os.path.getsize(self.home.original_of(copy.path)) < copy.files[0].size
        except OSError:
            return True
