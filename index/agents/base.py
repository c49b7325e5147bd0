"""What claude-find needs to know about a coding agent."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from msgspec import Struct

from index.transcripts.events import READ_ERRORS, Event, Reading, Source
from index.transcripts.files import Scan, describe


class Caller(Struct, frozen=True):
    """The agent that is running this command."""

    agent: str
    session_id: str | None
    """None where the agent does not tell; its newest session in the current directory is then taken."""


class SharedData(Struct):
    """The contents of the files that describe many sessions at once."""

    details: dict[str, str] = {}
    """Facts for `Source.detail`, such as names by session id."""
    sources: list[Source] = []
    """The threads that are rows of a database."""
    problems: dict[str, str] = {}
    """The files that could not be read, and why. The index keeps what it had from them, and tries again."""

    @contextmanager
    def reading(self, path: str) -> Iterator[None]:
        """Records a read error in the block as a problem with `path`."""
        try:
            yield
        except READ_ERRORS as error:
            self.problems[path] = describe(error)


class Agent(ABC):
    """Where an agent keeps its sessions, how to read them and how to resume them.

    Every run imports every agent and calls `discover`, so both must stay cheap: import libraries and compile patterns
    where they are used.
    """

    name: str
    """As typed after `--agent`, and the program to run."""
    label: str
    home_variable: str
    usual_home: str
    """Where the agent looks when `home_variable` is not set, relative to the person's home folder."""
    id_characters: str = "0123456789abcdefABCDEF-"
    skip_permissions_flag: str | None = None
    resumes_anywhere: bool = True
    """Whether a session opens from a directory that is not its own."""
    retention_setting: str | None = None
    """For an agent that deletes old transcripts: its setting that stops this, as advice to the person."""

    def default_home(self, environ: Mapping[str, str]) -> str:
        """The home that the agent would use if started in this environment."""
        return environ.get(self.home_variable) or os.path.join(os.path.expanduser("~"), self.usual_home)

    def home_environment(self, home: str) -> dict[str, str]:
        """The variables that point the agent at `home`."""
        return {self.home_variable: home}

    def shared_files(self, home: str) -> list[str]:
        """Files that speak of many sessions, such as a database and its log. They need not exist."""
        return []

    def read_shared(self, home: str) -> SharedData:
        """What `discover` needs from `shared_files`. Called only when something in the home has changed."""
        return SharedData()

    @abstractmethod
    def discover(self, home: str, shared: SharedData, scan: Scan) -> Iterator[Source]:
        """Every thread in the home, found without opening a transcript."""

    @abstractmethod
    def read(self, source: Source, reading: Reading) -> Iterator[Event]:
        """The thread's events in order, as a stream. `reading.thread` is complete once they are exhausted."""

    def read_whole(self, source: Source, reading: Reading) -> Iterator[Event]:
        """Like `read`, for a person: with any history that a fork only refers to."""
        return self.read(source, reading)

    @abstractmethod
    def source_at(self, path: str) -> tuple[str, Source] | None:
        """The home (or best guess at one) and source of a file whose content is this agent's transcript."""

    @abstractmethod
    def resume_arguments(self, session_id: str, path: str, fork: bool) -> list[str] | None:
        """What follows the program's name. None when asked for a fork that the agent cannot make."""

    def caller(self, environ: Mapping[str, str]) -> Caller | None:
        """Who is calling, if this process was started by the agent."""
        return None

    def live_sessions(self, home: str) -> set[str]:
        """The ids of the sessions that are open now, where the agent records that."""
        return set()

    def retention_days(self, home: str) -> float | None:
        """After how many days the agent deletes a transcript in this home. None: never."""
        return None

    def companions(self, source: Source) -> list[str]:
        """The files and folders besides `source.files` that a kept copy needs to be read and resumed."""
        return []
