"""OpenCode: all sessions in one SQLite database. Older clients wrote a file for each session, message and part."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeAlias

from msgspec import Struct, field

from index.agents.base import Agent, Caller
from index.reading.content import Count, between, has_text, patched_paths, shell_escape, without_blocks
from index.reading.database import open_database, text_columns, with_log
from index.reading.files import Scan, describe, plain_name, stamp_of
from index.reading.model import READ_ERRORS, Event, Message, Reading, Source, Stamp, Thread, ToolUse, Unreadable, Usage
from index.reading.passes import opening_records
from index.reading.places import folder_above, names_in, option, same_folder
from index.reading.records import decode_object, read_document
from index.reading.salvage import Record
from index.reading.values import argument_text, epoch, path_argument

if TYPE_CHECKING:
    from sqlite3 import Connection

_FOLDER = "opencode"
_DATABASE = "opencode.db"
# The same file holds the person's logins.
_TABLES = ("session", "message", "part")
_SESSION_COLUMNS = ("directory", "title", "parent_id", "time_created", "time_archived", "revert")
_WRITING_TOOLS = ("write", "edit", "multiedit")
_SHELL_ESCAPE_NOTICE = "The following tool was executed by the user"


class OpenCode(Agent):
    name = "opencode"
    label = "OpenCode"
    home_variable = "XDG_DATA_HOME"
    usual_home = os.path.join(".local", "share", _FOLDER)
    id_characters = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
    skip_permissions_flag = "--auto"

    def default_home(self, environ: Mapping[str, str]) -> str:
        data = environ.get(self.home_variable)
        return os.path.join(data, _FOLDER) if data else super().default_home(environ)

    def home_environment(self, home: str) -> dict[str, str]:
        data, name = os.path.split(os.path.abspath(home))
        variables = {self.home_variable: data} if name == _FOLDER else {}
        # Only the database can be pointed at in a folder of another name, and an inherited setting would win.
        if not variables or os.environ.get("OPENCODE_DB"):
            variables["OPENCODE_DB"] = self._chosen_database(home) or os.path.join(data, name, _DATABASE)
        return variables

    def shared_files(self, home: str) -> list[str]:
        return [file for path in self._databases(home) for file in with_log(path)]

    def read_shared(self, home: str) -> dict[str, str]:
        """Each session's version, under its database's path and its id. Under the path alone, why it is unreadable."""
        shared: dict[str, str] = {}
        for path in self._databases(home):
            try:
                shared.update({f"{path}\0{session_id}": version for session_id, version in _versions(path).items()})
            except READ_ERRORS as error:
                shared[path] = describe(error)
        return shared

    def discover(self, home: str, shared: Mapping[str, str], scan: Scan) -> Iterator[Source]:
        in_database = set()
        for key, detail in shared.items():
            path, is_session, session_id = key.partition("\0")
            if is_session:
                in_database.add(f"{session_id}.json")
                yield Source(path, (), session_id, detail)
            else:
                scan.problems[path] = detail
        storage = os.path.join(home, "storage")
        for stamp in scan.tree(os.path.join(storage, "session"), ".json"):
            if plain_name(stamp.path) not in in_database:
                yield _stored_source(storage, stamp)

    def read(self, source: Source, reading: Reading) -> Iterator[Event]:
        if source.files:
            session = read_document(source.path, _Session, reading)
            reading.thread.resumable = False
            yield from _events(session, _stored_turns(source.path, reading), reading.thread)
        else:
            with open_database(source.path, _TABLES) as database:
                session = _session_row(database, source.key, reading)
                yield from _events(session, _turn_rows(database, source.key, reading), reading.thread)

    def source_at(self, path: str) -> tuple[str, Source] | None:
        """Only the older format has a file for one session."""
        stamp = stamp_of(path)
        sessions = opening_records(stamp.path, _Session) if stamp else []
        if stamp and sessions and sessions[0].id.startswith("ses_") and sessions[0].time.created:
            storage = folder_above(path, "session")
            return os.path.dirname(storage), _stored_source(storage, stamp)
        return None

    def resume_arguments(self, session_id: str, path: str, fork: bool) -> list[str]:
        return [*option("--session", session_id), *(["--fork"] if fork else [])]

    def caller(self, environ: Mapping[str, str]) -> Caller | None:
        return Caller(self.name, None) if environ.get("OPENCODE") else None

    def _chosen_database(self, home: str) -> str | None:
        chosen = os.environ.get("OPENCODE_DB")
        return os.path.join(home, chosen) if chosen and same_folder(home, self.default_home(os.environ)) else None

    def _databases(self, home: str) -> list[str]:
        if chosen := self._chosen_database(home):
            return [chosen] if os.path.lexists(chosen) else []
        # A build that is not a release adds its channel to the name.
        return [os.path.join(home, name) for name in names_in(home, "opencode", ".db")]


# The records


class _Times(Struct, gc=False):
    created: str | float | None = None
    archived: str | float | None = None


class _Revert(Struct, gc=False):
    """Where `/undo` went back to. The rows from there on stay until the next prompt."""

    messageID: str = ""


class _Session(Struct, gc=False):
    id: str = ""
    directory: str = ""
    title: str = ""
    parentID: str | None = None
    time: _Times = field(default_factory=_Times)
    revert: _Revert | None = None


class _Cache(Struct, gc=False):
    read: Count = 0
    write: Count = 0


class _Tokens(Struct, gc=False):
    total: Count | None = None
    input: Count = 0
    output: Count = 0
    reasoning: Count = 0
    cache: _Cache = field(default_factory=_Cache)


class _Message(Struct, gc=False):
    id: str = ""
    role: str = ""
    time: _Times = field(default_factory=_Times)
    modelID: str = ""
    tokens: _Tokens | None = None
    summary: Any = None
    """True on the summary that a compaction writes. On a prompt it is an object about something else."""


class _ToolState(Struct, gc=False):
    status: str = ""
    input: Any = None
    output: str | None = None
    error: str | None = None


class _Part(Struct, gc=False):
    type: str = ""
    text: str = ""
    synthetic: bool | None = None
    tool: str = ""
    state: _ToolState = field(default_factory=_ToolState)
    tokens: _Tokens | None = None


_Turn: TypeAlias = tuple[_Message, list[_Part]]


# The database


def _versions(path: str) -> dict[str, str]:
    """For each session, a text that changes whenever a row of it is added, updated or deleted."""
    from zlib import crc32

    with open_database(path, _TABLES) as database:
        columns = text_columns(database, "session", "id", "time_updated", *_SESSION_COLUMNS)
        rows = database.execute(f"SELECT {columns} FROM session")
        versions = {row[0]: f"{crc32(repr(row).encode()):x}" for row in rows}
        for table in ("message", "part"):
            query = f"SELECT session_id, count(*), max(time_updated), total(time_updated) FROM {table} GROUP BY 1"
            for session_id, *version in database.execute(query):
                if session_id in versions:
                    versions[session_id] += str(version)
    return versions


def _session_row(database: "Connection", session_id: str, reading: Reading) -> _Session:
    columns = text_columns(database, "session", *_SESSION_COLUMNS)
    row = database.execute(f"SELECT {columns} FROM session WHERE id = ?", (session_id,)).fetchone()
    if row is None:
        raise Unreadable("no longer in the database")
    directory, title, parent, created, archived, revert = row
    times = _Times(_number(created), archived)
    return _Session(session_id, directory, title, parent, times, decode_object(revert or "{}", _Revert, reading))


def _turn_rows(database: "Connection", session_id: str, reading: Reading) -> Iterator[_Turn]:
    columns = text_columns(database, "message", "id", "time_created", "data")
    messages = f"SELECT {columns} FROM message WHERE session_id = ? ORDER BY time_created, id"
    parts = f"SELECT {text_columns(database, 'part', 'data')} FROM part WHERE message_id = ? ORDER BY id"
    for message_id, created, data in database.execute(messages, (session_id,)):
        if message := decode_object(data, _Message, reading):
            message.id, message.time.created = message_id, _number(created) or message.time.created
            decoded = [decode_object(part, _Part, reading) for (part,) in database.execute(parts, (message_id,))]
            yield message, [part for part in decoded if part]


def _number(text: str) -> float | None:
    with suppress(ValueError):
        return float(text)
    return None


# The older files


def _messages_folder(storage: str, session_file: str) -> str:
    return os.path.join(storage, "message", plain_name(session_file).removesuffix(".json"))


def _stored_source(storage: str, session_file: Stamp) -> Source:
    """A session has thousands of files, too many to look at on every search. Its messages' folder stands for them."""
    version = ""
    with suppress(OSError):
        version = str(os.stat(_messages_folder(storage, session_file.path)).st_mtime_ns)
    return Source(session_file.path, (session_file,), detail=version)


def _stored_turns(session_file: str, reading: Reading) -> Iterator[_Turn]:
    storage = folder_above(session_file, "session")
    messages = _stored(_messages_folder(storage, session_file), _Message, reading)
    for message_id, message in sorted(messages.items(), key=lambda item: epoch(item[1].time.created) or 0):
        message.id = message_id
        yield message, list(_stored(os.path.join(storage, "part", message_id), _Part, reading).values())


def _stored(folder: str, shape: type[Record], reading: Reading) -> dict[str, Record]:
    """The records in a folder, by id and in that order."""
    records = {}
    for name, stamp in Scan().folder(folder, ".json")[0].items():
        try:
            records[name.removesuffix(".json")] = read_document(stamp.path, shape, reading)
        except READ_ERRORS:
            reading.skip("unreadable message file")
    return records


# From records to events


def _events(session: _Session, turns: Iterable[_Turn], thread: Thread) -> Iterator[Event]:
    _note_session(session, thread)
    rewound = after_shell_notice = False
    for message, parts in turns:
        time = epoch(message.time.created)
        inherited = bool(time and thread.created and time < thread.created)
        rewound = rewound or bool(session.revert and session.revert.messageID == message.id)
        if message.role == "user":
            said: Iterable[Message] = [_prompt(parts, time, thread)]
        elif after_shell_notice:
            said = _shell_escapes(parts, time)
        else:
            said = _reply(message, parts, time)
            if not inherited:
                yield from _counted(message, parts, time, f"{session.id}:{message.id}")
        after_shell_notice = any(part.synthetic and part.text == _SHELL_ESCAPE_NOTICE for part in parts)
        for event in () if rewound else filter(has_text, said):
            event.inherited = inherited
            yield event


def _note_session(session: _Session, thread: Thread) -> None:
    thread.session_id = session.id
    thread.directory = session.directory or None
    thread.created = epoch(session.time.created)
    thread.subagent_of = session.parentID or None
    thread.archived = bool(session.time.archived)
    if not session.title or re.match(r"(New|Child) session - \d{4}-", session.title):
        return
    if session.parentID or re.search(r" \(fork #\d+\)$", session.title):
        thread.generated_title = session.title
    else:
        thread.name = session.title


def _prompt(parts: list[_Part], time: float | None, thread: Thread) -> Message:
    text = "\n".join([part.text for part in parts if part.type == "text" and not part.synthetic]).strip()
    # `opencode run` puts quotes around an argument that has spaces.
    if " " in text and re.fullmatch(r'"(?:\\"(?!$)|[^"])*+"', text):
        text = text[1:-1].replace('\\"', '"')
    return Message("assistant" if thread.subagent_of else "user", without_blocks(text, ("system-reminder",)), time)


def _shell_escapes(parts: list[_Part], time: float | None) -> Iterator[Message]:
    for part in parts:
        if part.type == "tool":
            yield from shell_escape(argument_text(part.state.input), part.state.output or "", time)


def _reply(message: _Message, parts: list[_Part], time: float | None) -> Iterator[Message]:
    for part in parts:
        if part.type == "text" and not part.synthetic:
            yield Message("summary" if message.summary is True else "assistant", part.text, time)
        elif part.type == "tool":
            yield _call(part, time)
            yield _result(part, time)


def _call(part: _Part, time: float | None) -> Message:
    text = argument_text(part.state.input)
    wrote = path_argument(part.state.input, "filePath") if part.tool in _WRITING_TOOLS else patched_paths(text)
    return Message("tool", text, time, "call", part.tool, () if part.state.status == "error" else wrote)


def _result(part: _Part, time: float | None) -> Message:
    text = part.state.output or part.state.error or ""
    if part.tool == "task":
        return Message("tool", between(text, "<task_result>", "</task_result>") or text, time, "report", part.tool)
    if part.tool == "question" and (answers := re.findall(r'"="(.*?)"(?=, "|\. You can now)', text)):
        return Message("user", "\n".join(answers), time, "answer")
    return Message("tool", text, time, "result", part.tool)


def _counted(message: _Message, parts: list[_Part], time: float | None, call_id: str) -> Iterator[Usage | ToolUse]:
    # Where one message took several model calls, its own count is only that of the last.
    steps = [part.tokens for part in parts if part.type == "step-finish"]
    for position, tokens in enumerate(steps if len(steps) > 1 else [message.tokens]):
        if tokens:
            prompt = (tokens.input, tokens.cache.read, tokens.cache.write)
            # Versions differ on whether `output` includes reasoning, but the total is right in all.
            output = (
                max(tokens.total - sum(prompt), tokens.output) if tokens.total else tokens.output + tokens.reasoning
            )
            yield Usage(f"{call_id}:{position}", time, message.modelID, *prompt, output)
    for position, part in enumerate(parts):
        if part.type == "tool":
            yield ToolUse(f"{call_id}:tool{position}", time, message.modelID, part.tool)
