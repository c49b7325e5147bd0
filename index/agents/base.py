"""The contract that each coding agent implements."""

import os
import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module
from typing import Literal, Protocol, TypeAlias, cast

from msgspec import Struct

from index.agents.prompt_log import PromptLog
from index.transcripts.events import READ_ERRORS, Event, ReadContext, Source, Tools
from index.transcripts.files import Scan, describe, folder_above, plain_name, read_small_text, same_folder, stamp_of
from index.transcripts.json_lines import first_records

_APP_DATA_FOLDERS = ((".config",), ("Library", "Application Support"), ("AppData", "Roaming"))


class ResumeRequest(Struct, frozen=True):
    """A session to reopen, and how."""

    session_id: str
    path: str
    """The transcript, or the database that holds it."""
    home: str | None = None
    """None leaves the environment as it is."""
    directory: str | None = None
    workspace: str | None = None
    title: str = ""
    resumable: bool = True
    forkable: bool = True
    fork: bool = False
    skip_permissions: bool = False
    extra_arguments: Sequence[str] = ()
    is_elsewhere: bool = False
    """`directory` is not the one that the agent recorded."""
    has_twin: bool = False
    """Another transcript in the home has the same id."""


class Command(Struct):
    """A program to run in the session's directory, with the variables to set and unset."""

    argv: list[str]
    variables: dict[str, str] = {}
    unset: list[str] = []


class OpenApp(Struct):
    """The session reopens only in an editor or desktop app, where the person picks it."""

    command: Command | None
    """Opens the app at the session's folder. None if the person has to start it."""
    instruction: str
    """What to do there, as a sentence that holds the title to pick."""
    needs_directory: bool = True
    """False if the app lists the session whatever became of its folder."""


class Unavailable(Struct):
    reason: str
    """Completes "This session cannot be resumed: …"."""


Resume: TypeAlias = Command | OpenApp | Unavailable


class Caller(Struct, frozen=True):
    """The agent that is running this command."""

    agent: str
    session_id: str | None
    """None if the agent does not pass it on. Its newest session in the current directory is then assumed."""


class McpConfig(Struct):
    """The file that lists an agent's MCP servers."""

    path: str
    format: Literal["json", "toml"]
    fields: dict[str, str | int | bool] = {}
    """What a server's entry needs besides its command."""
    variables_field: str | None = None
    """For an agent that hides its environment from servers: the field that lists the variables to pass on."""
    startup_wait_key: str | None = None
    """The top-level TOML key for how many milliseconds the agent waits for servers to start."""


class WorktreeFolder(Struct, frozen=True):
    """Where a tool creates git worktrees. It identifies a session's project after the worktree is removed."""

    marker: str
    """A part of the path, with forward slashes at both ends."""
    layout: Literal["inside repository", "repository/worktree", "worktree/repository"]
    """Whether the marker follows the repository's path, or else what follows the marker."""


class SharedData(Struct):
    """The contents of the files that describe many sessions at once."""

    details: dict[str, str] = {}
    """Facts for `Source.detail`, such as names by session id."""
    sources: list[Source] = []
    """The threads that are rows of a database."""
    problems: dict[str, str] = {}
    """The files that could not be read, and why. The index keeps what it had from them, and tries again."""


class Parser(Protocol):
    """The functions of an agent's parser module."""

    def read(self, source: Source, context: ReadContext) -> Iterator[Event]: ...

    def is_transcript(self, path: str) -> bool: ...


class Agent(ABC):
    """Where an agent keeps its sessions, how to read them and how to reopen them.

    Every run imports every agent and calls `discover`, so both must stay cheap: import libraries where they are used.
    """

    name: str
    """As typed after `--agent`, and in `--NAME-home`."""
    aliases: tuple[str, ...] = ()
    label: str
    parser: str | None = None
    """Its `Parser` module, if that is not `parser.py` in its package. It is imported only when something is read."""
    transcript_folders: tuple[str, ...] = ("sessions",)
    """The folders directly in a home that lead to its transcripts."""
    home_variable: str | None = None
    """The environment variable that moves the home, if there is one."""
    id_characters: str = "0123456789abcdef-"
    """If none is a capital, ids match in either case."""
    tools: Tools = Tools()
    skip_permissions_flags: tuple[str, ...] = ()
    """The first is passed for `--skip-permissions`. None of them is accepted as a default in the config file."""
    resumes_anywhere: bool = True
    """Whether a session opens from a directory other than its own."""
    forks_anywhere: bool = False
    """For an agent whose sessions do not: whether a fork of one does."""
    can_be_copied: bool = False
    """Whether a session's files, put at the same place in another home, can be resumed there."""
    own_files: tuple[str, ...] = ()
    """A home that the agent is run from holds one of these, so one that holds none is probably a copy."""
    retention_setting: str | None = None
    """For an agent that deletes old transcripts: the setting that stops this, as advice to the person."""
    prompt_log: PromptLog | None = None
    worktrees: WorktreeFolder | None = None
    session_variables: tuple[str, ...] = ()
    """The variables that give the session's id to the commands that the agent runs. The first that is set wins."""
    caller_variables: tuple[str, ...] = ()
    """Other variables set only for those commands, and not in an editor's own terminal."""

    @abstractmethod
    def default_homes(self, environ: Mapping[str, str]) -> list[str]:
        """The homes that the agent uses on this system and in this environment, main one first. None need exist."""

    def default_home(self, environ: Mapping[str, str]) -> str:
        return self.default_homes(environ)[0]

    def is_default_home(self, home: str, environ: Mapping[str, str]) -> bool:
        return any(same_folder(home, default) for default in self.default_homes(environ))

    def is_absent_from(self, home: str) -> bool:
        """For a home that belongs to another program, and so exists without this agent."""
        return False

    def homes_under(self, folder: str) -> list[str]:
        """Where the usual homes would be in a copy of somebody's home folder, from any system."""
        own, app_data = os.path.expanduser("~"), app_data_folder({})
        homes = []
        for home in self.default_homes({}):
            if home.startswith(app_data + os.sep):
                homes += [os.path.join(folder, *names, os.path.relpath(home, app_data)) for names in _APP_DATA_FOLDERS]
            else:
                homes.append(os.path.join(folder, os.path.relpath(home, own)))
        return homes

    def as_id(self, text: str) -> str | None:
        """The text in the letter case of this agent's ids. None if it cannot be part of one."""
        if self.id_characters == self.id_characters.lower():
            text = text.lower()
        return text if set(text) <= set(self.id_characters) else None

    def shared_files(self, home: str) -> list[str]:
        """Files that describe many sessions, such as a database and its log. They need not exist."""
        return []

    def read_shared_file(self, path: str, shared: SharedData) -> None:
        """Adds what `discover` needs from one of `shared_files`. They come in order, without databases' logs."""
        raise NotImplementedError

    def read_shared(self, home: str) -> SharedData:
        """Called only when something in the home has changed."""
        shared = SharedData()
        for name in self.shared_files(home):
            path = stamp.path if (stamp := stamp_of(name)) else name
            try:
                if os.path.lexists(path) and not path.endswith("-wal"):
                    self.read_shared_file(path, shared)
            except READ_ERRORS as error:
                shared.problems[path] = describe(error)
        return shared

    @abstractmethod
    def discover(self, home: str, shared: SharedData, scan: Scan) -> Iterator[Source]:
        """Every thread in the home, without opening a transcript. `shared` is empty in the check for changes."""

    def read(self, source: Source, context: ReadContext) -> Iterator[Event]:
        """What the format says, in order, for the `Stage`. `context.thread` is complete once they are exhausted."""
        return (self.prompt_log if self.prompt_log and source.key else self._parser()).read(source, context)

    def _parser(self) -> Parser:
        return cast(Parser, import_module(self.parser or f"{self.__module__}.parser"))

    def referred_history(self, source: Source) -> Iterator[Event]:
        """What a fork refers to instead of copying it. It is shown, but not indexed again."""
        return iter(())

    def home_of(self, transcript: str) -> str:
        return folder_above(transcript, *self.transcript_folders)

    def source_at(self, path: str) -> tuple[str, Source] | None:
        """The likely home and the source of a file, if its content is a transcript of this agent."""
        stamp = stamp_of(os.path.abspath(path))
        if not stamp or not self._parser().is_transcript(stamp.path):
            return None
        home = self.home_of(stamp.path)
        for source in self.discover(home, self.read_shared(home), Scan()):
            if any(file.path == stamp.path for file in source.files):
                return home, source
        return home, Source(stamp.path, (stamp,))

    def has_unknown_format(self, source: Source) -> bool:
        """Whether a file that gave no events holds data that `read` does not understand. If not, it is a stub."""
        if not source.files or not plain_name(source.path).endswith((".json", ".jsonl")):
            return False
        if not any(first_records(source.path, dict)):
            return False
        return not self._parser().is_transcript(source.path) or mentions_reply(source.path)

    @abstractmethod
    def resume(self, request: ResumeRequest) -> Resume:
        """How to reopen the session. Called for every listed session, so it must be cheap and start nothing."""

    def start(self, prompt: str, extra_arguments: Sequence[str] = (), skip_permissions: bool = False) -> Command | None:
        """Opens a new interactive session with this prompt, which must begin with a plain sentence."""
        return None

    def read_access(self, path: str) -> Command:
        """The arguments and variables that let a new session read this file, which is outside its directory."""
        return Command([])

    def caller(self, environ: Mapping[str, str]) -> Caller | None:
        """The calling session, if the agent started this process."""
        session_id = next(filter(None, map(environ.get, self.session_variables)), None)
        return Caller(self.name, session_id) if session_id or any(map(environ.get, self.caller_variables)) else None

    def live_sessions(self, home: str) -> set[str]:
        """The ids of the sessions that are open now, where the agent records that."""
        return set()

    def retention_days(self, home: str, in_desktop_app: bool = False) -> float | None:
        """After how many days the agent deletes a transcript in this home. None: never."""
        return None

    def companions(self, source: Source) -> list[str]:
        """The files and folders besides `source.files` that a copy needs to be read and resumed."""
        return []

    def place_for_copy(self, names: list[str], home: str, directory: str | None) -> list[str] | None:
        """Where in `home` a file from another machine must be, for its session to resume in `directory`.

        Both paths are lists of names below a home. None: the file is not copied.
        """
        return names if self.can_be_copied else None

    def mcp_config(self, home: str) -> McpConfig | None:
        """None if `setup` does not support the agent."""
        return None


class TerminalAgent(Agent):
    """An agent with one home at a time, whose program resumes a session from its arguments."""

    program: str
    usual_home: str
    """The home when `home_variable` is not set, relative to the person's home folder."""
    variable_moves_parent: bool = False
    """`home_variable` names the folder that holds the home, and not the home itself."""
    resume_template: str
    """The arguments that resume a session. `{id}` stands for its id, and `{path}` for its transcript."""
    fork_template: str = ""
    """Empty if the program cannot fork."""
    skip_permissions_values: tuple[str, ...] = ()
    """What follows the first of `skip_permissions_flags`."""
    directory_flag: str | None = None
    """Names the folder to work in, for an agent that would otherwise go back to the recorded one."""
    prompt_flags: tuple[str, ...] | None = None
    """What goes between the program and an opening prompt. None if it takes no such prompt."""

    def default_homes(self, environ: Mapping[str, str]) -> list[str]:
        moved = environ.get(self.home_variable) if self.home_variable else None
        if not moved:
            return [os.path.join(os.path.expanduser("~"), self.usual_home)]
        return [os.path.join(moved, os.path.basename(self.usual_home)) if self.variable_moves_parent else moved]

    def home_environment(self, home: str) -> dict[str, str]:
        """The variables that point the agent at `home`."""
        value = os.path.dirname(os.path.abspath(home)) if self.variable_moves_parent else home
        return {self.home_variable: value} if self.home_variable else {}

    def resume_arguments(self, session_id: str, path: str, fork: bool) -> list[str]:
        template = self.fork_template if fork else self.resume_template
        return [word.format(id=session_id, path=os.path.abspath(path)) for word in template.split()]

    def resume(self, request: ResumeRequest) -> Resume:
        if not request.resumable:
            return Unavailable(f"it is in an old format, or has lost its header, so {self.label} cannot open it")
        if request.session_id.startswith("-") or not request.session_id.isprintable():
            return Unavailable("its id could be mistaken for an option")
        if request.fork and not self.fork_template:
            return Unavailable(f"{self.label} cannot fork from the command line")
        if request.fork and not request.forkable:
            return Unavailable(f"the version of {self.label} that wrote it cannot fork from the command line")
        arguments = self.resume_arguments(request.session_id, request.path, request.fork)
        if request.is_elsewhere and request.directory and self.directory_flag:
            arguments += [self.directory_flag, request.directory]
        command = Command([self.program, *arguments, *self._options(request.extra_arguments, request.skip_permissions)])
        if request.home is None:
            return command
        if not self.is_default_home(request.home, {}):
            command.variables = self.home_environment(request.home)
        elif not self.is_default_home(request.home, os.environ):
            # Unset, and not set to the usual home: Claude Code would then look elsewhere for its login.
            command.unset = [name for name in self.home_environment(request.home) if name in os.environ]
        return command

    def start(self, prompt: str, extra_arguments: Sequence[str] = (), skip_permissions: bool = False) -> Command | None:
        if self.prompt_flags is None:
            return None
        options = self._options(extra_arguments, skip_permissions)
        return Command([self.program, *options, *self.prompt_flags, prompt])

    def _options(self, extra_arguments: Sequence[str], skip_permissions: bool) -> list[str]:
        if not skip_permissions or not self.skip_permissions_flags or self.skip_permissions_flags[0] in extra_arguments:
            return list(extra_arguments)
        return [*extra_arguments, self.skip_permissions_flags[0], *self.skip_permissions_values]


def is_running(pid: int) -> bool:
    if not 0 < pid < 2**31:
        return False
    if os.name == "nt":
        import psutil

        return psutil.pid_exists(pid)
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True


def mentions_reply(path: str) -> bool:
    """Whether a JSON file seems to hold a message of the model's, whatever its format."""
    reply = r'(?i)"(?:role|type|kind|speaker|author|sender)":\s*"(?:assistant(?:[._]\w+)?|model|ai)"'
    return bool(re.search(reply, read_small_text(path)))


def app_data_folder(environ: Mapping[str, str], *names: str) -> str:
    """A path in the folder where Electron apps, such as VS Code and Cursor, keep their data on this system."""
    home = os.path.expanduser("~")
    if sys.platform == "darwin":
        folder = os.path.join(home, "Library", "Application Support")
    elif sys.platform == "win32":
        folder = environ.get("APPDATA") or os.path.join(home, "AppData", "Roaming")
    else:
        folder = environ.get("XDG_CONFIG_HOME") or os.path.join(home, ".config")
    return os.path.join(folder, *names)
