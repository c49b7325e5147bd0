"""The types that every agent's parser produces."""

from collections.abc import Iterable
from typing import Any, Literal, TypeAlias, TypeVar

import msgspec
from msgspec import Struct, field

from index.transcripts.edits import Edit

_MAX_BRANCHES = 200
_PLACEHOLDER_TITLES = ("New Session", "New Agent")

State = TypeVar("State")
Role: TypeAlias = Literal["user", "assistant", "tool", "summary"]
Service: TypeAlias = Literal["anthropic", "bedrock", "vertex", "foundry", "other-providers"]
_LOCAL_PROVIDERS = ("ollama", "lmstudio", "lm-studio", "oss", "llama.cpp", "llamacpp", "vllm", "local")
_PROVIDERS: dict[str, Service] = {"amazon-bedrock": "bedrock", "google-vertex": "vertex", "azure": "foundry"}
_PROVIDERS |= dict.fromkeys(_LOCAL_PROVIDERS, "other-providers")

# user:  "text" is a prompt; "command" a slash command that the model answers; "local" a slash or shell command that
#        the client handles itself; "answer" a reply to the agent's question dialog.
# tool:  "call" is the model's own call; "result" is any output; "report" is what a subagent sent back.
# summary: "recap" is the client's own account of where the work stands; any other is from a compaction.
Kind: TypeAlias = Literal["text", "command", "local", "answer", "call", "result", "report", "recap"]
Way: TypeAlias = Literal["plan", "background", "hand-over", "delegation", "pull request"]


class Stamp(Struct, frozen=True, array_like=True, gc=False):
    """A file's path, times and size at one moment."""

    path: str
    mtime_ns: int
    ctime_ns: int
    size: int


class Source(Struct, frozen=True, gc=False, omit_defaults=True):
    """The files of one thread. The thread is read again when any field changes."""

    path: str
    """The transcript, or the database that holds it."""
    files: tuple[Stamp, ...]
    """The files to watch, the one that grows first. Empty for a database row, which `detail` versions instead."""
    key: str = ""
    """Which thread, where `path` holds several."""
    detail: str = ""
    """What the home's shared files say about this thread, in a form of the agent's choosing."""


class Link(Struct, frozen=True, array_like=True, gc=False):
    """How one session took up the work of another."""

    way: Way
    agent: str = ""
    """Empty for its own."""
    session_id: str = ""
    """Empty if the transcript does not say."""


class Thread(Struct, omit_defaults=True, gc=False):
    """The metadata of one transcript: a session, or one of its subagents."""

    session_id: str = ""
    directory: str | None = None
    earlier_directories: tuple[str, ...] = ()
    """Where it was before `directory`, oldest first. See `move_to`."""
    other_folders: tuple[str, ...] = ()
    """Only for exclusions: a workspace's further roots, the folders that its shell went to, or remote paths."""
    worktree: str | None = None
    """The git worktree that it ended in, where the client has moved it back to `directory`."""
    directory_sha256: str | None = None
    """Set when the files hold only a hash of the directory, to be matched against directories known elsewhere."""
    directory_slug: str | None = None
    """Likewise, for the `path_slug` of the directory."""
    workspace: str | None = None
    """The URI of what an editor had open, if that was not a local folder: a workspace file or a remote folder."""
    services: tuple[Service, ...] = ()
    """Who answered it. Of other agents than Claude Code, only a local model or a cloud account is recorded."""
    branch: str | None = None
    earlier_branches: tuple[str, ...] = ()
    linked_pull_requests: dict[str, float | None] = {}
    """URLs that the client has recorded as the thread's, and when. It may only have worked on them."""
    web_ids: tuple[str, ...] = ()
    """The ids that end the links by which it can be opened in a browser."""
    interrupted: float | None = None
    """When a turn was last stopped, by the person or by an error."""
    name: str | None = None
    """Chosen by the person, or not distinguishable from such a name."""
    generated_title: str | None = None
    created: float | None = None
    """When the thread itself began. A fork's copied messages are older than this."""
    forked_from: str | None = None
    continues: Link | None = None
    """The session whose work it took up."""
    continued_in: str | None = None
    """The id of the same agent's session that it was moved to."""
    plan_name: str | None = None
    """The same for a session that makes a plan and for those that carry it out."""
    subagent_of: str | None = None
    team: str | None = None
    """Shared by a session and the teammates that it started, which are `scripted`."""
    archived: bool = False
    resumable: bool = True
    forkable: bool = True
    """False if the version of the agent that wrote it has no option to fork."""
    partial_copy: bool = False
    """An export that is listed only if the session itself is not found."""
    prompts_only: bool = False
    """Read from the agent's log of prompts, since there is no transcript."""
    has_derived_id: bool = False
    """That log recorded no id for these prompts, so `session_id` is not the agent's."""
    scripted: bool = False
    """Started by a program, with nobody at the keyboard."""
    in_desktop_app: bool = False
    """Last used in the agent's desktop app, whose sessions have a retention of their own."""
    internal: bool = False
    """Run by the client for its own ends, such as reviewing an approval. Found only by its id."""
    imported: bool = False
    """A copy of another agent's session, in which nothing has happened since."""
    imported_from: str | None = None
    """That session's id, if it is known."""

    @property
    def first_directory(self) -> str | None:
        return self.earlier_directories[0] if self.earlier_directories else self.directory

    def began_after(self, time: float | None) -> bool:
        """A record from before the thread began is a copy of its parent's."""
        return bool(time and self.created and time < self.created)

    def inherited_at(self, time: float | None) -> bool:
        """For a format that names a fork's parent."""
        return bool(self.forked_from) and self.began_after(time)

    def add_folders(self, paths: Iterable[str | None]) -> None:
        others = (path for path in paths if path and path != self.directory)
        self.other_folders = tuple(dict.fromkeys([*self.other_folders, *others]))

    def move_to(self, directory: str | None) -> None:
        """Records the directory that the thread works in from here on."""
        if not directory or directory == self.directory:
            return
        if self.directory and self.directory not in self.earlier_directories:
            self.earlier_directories = (*self.earlier_directories, self.directory)
        self.directory = directory

    def set_title(self, title: str | None, is_chosen: bool = False) -> None:
        """For a client that keeps the person's name for a thread, its own title and its placeholder in one field."""
        if is_chosen:
            self.name = title or None
        elif title and title not in _PLACEHOLDER_TITLES:
            self.generated_title = title

    def use_provider(self, name: str | None) -> None:
        """For an agent that names its model's provider."""
        if (service := _PROVIDERS.get((name or "").lower())) and service not in self.services:
            self.services += (service,)

    def switch_to(self, branch: str | None) -> None:
        """Records the branch that the thread works on from here on."""
        if not branch or branch in (self.branch, "HEAD"):
            return
        if self.branch and self.branch not in self.earlier_branches:
            self.earlier_branches = (*self.earlier_branches[-_MAX_BRANCHES:], self.branch)
        self.branch = branch


class Message(Struct, gc=False):
    """One thing said or done. Injected text is never a message. The stage completes what a parser gives."""

    role: Role
    text: str
    time: float | None = None
    kind: Kind = "text"
    tool: str = ""
    call_id: str = ""
    """Pairs a call, or the person's own `!` line, with its results. A parser gives the agent's id, if there is one."""
    failed: bool = False
    """On a result: its call was refused or went wrong."""
    command: str = ""
    """The shell command that this call or `!` line runs: alone, ready to copy and not masked."""
    arguments: Any = None
    """A call's input, untouched."""
    model: str | None = ""
    """The model that made this call. None if it is only the client's record of a change."""
    inherited: bool = False
    """Copied from the session that this one was forked from."""
    rewound: bool = False
    """Taken back by the person. The stage counts such a call, and drops the message."""
    turn: int = 0
    """How many prompts the thread has had, counting this one."""
    edits: tuple[Edit, ...] = ()
    """What a call asks for. On a result, what the client says that it did instead."""
    wrote: tuple[str, ...] = ()
    """The edits' paths, absolute or relative to the thread's first directory. On a failure, those that did apply."""
    folder: str = ""
    """Where a call ran, if the transcript says."""
    whole_file: tuple[str, str] | None = None
    """On a result: the path and the exact text of a file, if the client recorded that it read all of it."""
    awaits_result: bool = False
    """The agent gave this call an id to pair a result with. Transcripts that record no results have no such ids."""

    @property
    def is_prompt(self) -> bool:
        """Whether it begins a turn."""
        return self.role == "user" and self.kind in ("text", "command")


class Tools(Struct, frozen=True):
    """An agent's tools by name, and what the stage needs to know of each."""

    read: tuple[str, ...] = ()
    """They only display a file. Less of their output is indexed."""
    write: tuple[str, ...] = ()
    delete: tuple[str, ...] = ()
    patch: tuple[str, ...] = ()
    """They can take a patch in the `apply_patch` format."""
    subagent: tuple[str, ...] = ()
    """Their output is a subagent's report."""
    quiet: tuple[str, ...] = ()
    """Their output only confirms the call, in the same words every time."""
    question: str | None = None
    answer: str = ""
    """A pattern for each answer in the `question` tool's output, unless that is JSON with `answers`."""
    output_folder: str = ""
    """A pattern for the name of the folder in the home where long output is saved, leaving a preview."""
    scratch_files: str = ""
    """A pattern for the paths of the agent's own working files, which are not the person's."""
    takes_line_end: bool = False
    """An edit that replaces text with nothing also removes the line break after it."""
    has_unique_ids: bool = False
    """A call's id is the same in every copy of it and unlike any other, so copies can be counted and told apart."""


class Usage(Struct, array_like=True, gc=False):
    """One model call. The four counts do not overlap, so their sum is the total."""

    call_id: str
    """Equal in every copy of this call, in whichever file, and unlike any other call's. The last report wins."""
    time: float | None
    model: str
    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0

    @property
    def total(self) -> int:
        return self.input + self.cache_read + self.cache_write + self.output


class ToolUse(Struct, array_like=True, gc=False):
    """One tool call, for counting. The stage makes it, also for a call that was rewound."""

    call_id: str
    """As for `Usage.call_id`."""
    time: float | None
    model: str
    tool: str


Event: TypeAlias = Message | Usage | ToolUse


class ReadContext(Struct):
    """What a parser fills in besides the events that it yields, and the checkpoint to continue from."""

    thread: Thread = field(default_factory=Thread)
    wants_files: bool = True
    """Whether to decode the copies of edited files that a transcript may hold. The index has no use for them."""
    skipped: dict[str, int] = {}
    """The number of skipped lines or records, by reason."""
    failed_starts: int = 0
    """How often no record began where one was looked for in a damaged line. It bounds that search."""
    offset: int = 0
    """How many bytes of the growing file have been read."""
    unfinished: bool = False
    """The file ends in a partial line, which starts at `offset`."""
    continuable: bool = True
    """False if continuing from `offset` would not give the same result as reading from the start."""
    parser_state: bytes | None = None
    """The parser's state at `offset`, as JSON. If it is set, this context is passed in again once the file grows."""
    seen: dict[int, int] = {}
    """Numeric parser state that grows with every record. Unlike `parser_state`, it is not scanned for secrets."""

    def skip(self, reason: str) -> None:
        self.skipped[reason] = self.skipped.get(reason, 0) + 1

    def save_state(self, state: Struct, can_continue: bool) -> None:
        self.parser_state = msgspec.json.encode(state) if can_continue else None

    def load_state(self, shape: type[State]) -> State | None:
        """None when reading from the start."""
        if self.parser_state is None:
            return None
        try:
            return msgspec.json.decode(self.parser_state, type=shape)
        except msgspec.DecodeError as error:
            raise StartOver from error


class StartOver(Exception):
    """Raised by a continued parser when the new lines invalidate events that it has already yielded."""


class Unreadable(Exception):
    """A file or database cannot be parsed at all. The message gives the cause."""


UNKNOWN_FORMAT = "a format that this version of claude-find does not know"

# What reading other programs' files may raise. One such file must never spoil the others.
READ_ERRORS = (OSError, Unreadable)
