"""The types that every agent's reader gives."""

from typing import Literal, TypeAlias

from msgspec import Struct, field

Role: TypeAlias = Literal["user", "assistant", "tool", "summary"]

# user:  "text" is a prompt; "command" a slash command that the model answers; "local" a slash or shell command that
#        the client handles itself; "answer" a reply to the agent's question dialog.
# tool:  "call" is the model's own call; "result" is any output; "report" is what a subagent sent back.
Kind: TypeAlias = Literal["text", "command", "local", "answer", "call", "result", "report"]


class Stamp(Struct, frozen=True, array_like=True, gc=False):
    """One file as it was when last looked at."""

    path: str
    mtime_ns: int
    ctime_ns: int
    size: int


class Source(Struct, frozen=True, gc=False, omit_defaults=True):
    """Everything on disk that feeds one thread. The thread is read again when any field changes."""

    path: str
    """The transcript, or the database that holds it."""
    files: tuple[Stamp, ...]
    """The files to watch, the one that grows first. Empty for a database row, which `detail` versions instead."""
    key: str = ""
    """Which thread, where `path` holds several."""
    detail: str = ""
    """What the home's shared files say about this thread, in a form of the agent's choosing."""


class Thread(Struct, omit_defaults=True, gc=False):
    """What a transcript says about itself. A thread is a session, or a subagent's share of one."""

    session_id: str = ""
    directory: str | None = None
    directory_sha256: str | None = None
    """Set when the files hold only a hash of the directory, to be matched against directories known elsewhere."""
    branch: str | None = None
    earlier_branches: tuple[str, ...] = ()
    name: str | None = None
    """Chosen by the person, or not distinguishable from such a name."""
    generated_title: str | None = None
    created: float | None = None
    """When the thread itself began. A fork's copied messages are older than this."""
    forked_from: str | None = None
    subagent_of: str | None = None
    archived: bool = False
    resumable: bool = True
    scripted: bool = False
    """Started by a program, with nobody at the keyboard."""


class Message(Struct, gc=False):
    """One thing said or done. Injected text and rewound turns are never messages."""

    role: Role
    text: str
    time: float | None = None
    kind: Kind = "text"
    tool: str = ""
    wrote: tuple[str, ...] = ()
    """Paths that this call wrote or edited, absolute or relative to the thread's directory."""
    inherited: bool = False
    """Copied from the session that this one was forked from."""
    call_id: str = ""
    """Pairs a call that writes with its result."""
    failed: bool = False
    """On a result: its call was refused or went wrong, and so wrote nothing."""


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
    """One tool call, for counting. Apart from its `Message`, because a rewound call still counts."""

    call_id: str
    """As for `Usage.call_id`."""
    time: float | None
    model: str
    tool: str


Event: TypeAlias = Message | Usage | ToolUse


class Reading(Struct):
    """What a reader fills in beside the events it yields, and where it can go on from."""

    thread: Thread = field(default_factory=Thread)
    skipped: dict[str, int] = {}
    """How many lines or records were passed over, by reason."""
    offset: int = 0
    """How far the growing file has been read."""
    unfinished: bool = False
    """The file ends in half a line, which starts at `offset`."""
    continuable: bool = True
    """False when reading on from `offset` would not give what reading afresh does."""
    memory: bytes | None = None
    """The reader's own state at `offset`, as JSON. If it is set, this object is handed back once the file has grown."""
    seen: dict[int, int] = {}
    """For state that grows with every record. `memory` is searched for secrets at each refresh; numbers need not be."""

    def skip(self, reason: str) -> None:
        self.skipped[reason] = self.skipped.get(reason, 0) + 1


class StartOver(Exception):
    """Raised by a continued reader when the new lines change what it has already given."""


class Unreadable(Exception):
    """A file or database cannot be understood at all. The text says why."""


# What reading other programs' files may raise. One such file must never spoil the others.
READ_ERRORS = (OSError, Unreadable)
