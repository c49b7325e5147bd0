"""Claude Code: `projects/<slug>/<id>.jsonl`, with subagents and the chosen name in a folder beside each file."""

import os
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import msgspec
from msgspec import Struct

from index.agents.base import Agent, Caller
from index.reading.files import Scan, plain_name, read_small_text, stamp_of
from index.reading.injected import split_user_text
from index.reading.model import Event, Message, Reading, Source, Stamp, Thread, ToolUse, Usage
from index.reading.records import decode_object, read_lines
from index.reading.values import argument_text, epoch, path_argument

_NAME_FILE = "custom-title.json"
_DEFAULT_RETENTION_DAYS = 30
_WRITING_TOOLS = frozenset(("Write", "Edit", "MultiEdit", "NotebookEdit"))
_SUBAGENT_TOOLS = frozenset(("Agent", "Task", "TaskOutput"))
# Their output only confirms the call, in the same words every time.
_SILENT_TOOLS = _WRITING_TOOLS | {"TodoWrite", "TaskUpdate", "TaskCreate", "Skill", "ToolSearch", "EnterPlanMode"}
_REJECTION = "The user doesn't want to proceed with this tool use."
_FRESH_STARTS = ("/clear", "Implement the following plan:")
_SLUG_CHARS = 200
_MAX_DIRECTORIES = 50
_MAX_WAITING = 200


class Claude(Agent):
    name = "claude"
    label = "Claude Code"
    home_variable = "CLAUDE_CONFIG_DIR"
    usual_home = ".claude"
    skip_permissions_flag = "--dangerously-skip-permissions"
    retention_setting = '"cleanupPeriodDays": 3650 in its settings.json'

    def discover(self, home: str, shared: Mapping[str, str], scan: Scan) -> Iterator[Source]:
        _, projects = scan.folder(os.path.join(home, "projects"))
        for project in projects.values():
            transcripts, folders = scan.folder(project, ".jsonl")
            name_files: dict[str, tuple[Stamp, ...]] = {}
            for session_id, folder in folders.items():
                files, subfolders = scan.folder(folder, _NAME_FILE)
                name_files[f"{session_id}.jsonl"] = tuple(files.values())
                if "subagents" in subfolders:
                    for stamp in scan.tree(subfolders["subagents"], ".jsonl"):
                        yield Source(stamp.path, (stamp,))
            for name, stamp in transcripts.items():
                yield Source(stamp.path, (stamp, *name_files.get(name, ())))

    def read(self, source: Source, reading: Reading) -> Iterator[Event]:
        state = msgspec.json.decode(reading.memory, type=_State) if reading.memory else _first_state(source.path)
        try:
            for record in read_lines(source.path, _Record, reading, reading.offset):
                if record.type in ("user", "assistant", "attachment", "system"):
                    yield from _conversation_events(record, state)
                elif record.type == "queue-operation":
                    yield from _queued_prompt(record, state)
                else:
                    _note_state(record, state)
        finally:
            reading.thread = _thread(state, source.path)
        reading.memory = msgspec.json.encode(state)

    def source_at(self, path: str) -> tuple[str, Source] | None:
        stamp = stamp_of(path)
        opening = islice(read_lines(stamp.path, _Record, Reading()), 200) if stamp else ()
        if not stamp or not any(r.type in ("user", "assistant") and r.message and r.sessionId for r in opening):
            return None
        before, found, _ = path.rpartition(f"{os.sep}projects{os.sep}")
        return before if found else self.default_home(os.environ), Source(stamp.path, (stamp,))

    def resume_arguments(self, session_id: str, path: str, fork: bool) -> list[str]:
        # An id is only looked for under `projects/`; a transcript kept elsewhere is opened by its path.
        in_home = os.path.basename(os.path.dirname(os.path.dirname(path))) == "projects"
        return ["--resume", session_id if in_home else path, *(["--fork-session"] if fork else [])]

    def caller(self, environ: Mapping[str, str]) -> Caller | None:
        if not environ.get("CLAUDECODE"):
            return None
        # An MCP server's variable is stale after /clear; the file of the process that started it is not.
        process = environ.get("CLAUDE_PID") or os.getppid()
        parent = _side_file(os.path.join(self.default_home(environ), "sessions", f"{process}.json"))
        told = environ.get("CLAUDE_CODE_SESSION_ID")
        return Caller(self.name, told if told and "CLAUDE_PID" in environ else parent.sessionId or told)

    def live_sessions(self, home: str) -> set[str]:
        files, _ = Scan().folder(os.path.join(home, "sessions"), ".json")
        processes = (_side_file(stamp.path) for stamp in files.values())
        return {process.sessionId for process in processes if _is_running(process.pid)}

    def retention_days(self, home: str) -> float:
        return _side_file(os.path.join(home, "settings.json")).cleanupPeriodDays or _DEFAULT_RETENTION_DAYS

    def companions(self, source: Source) -> list[str]:
        return [_session_folder(source.path)]


class _Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    content: "str | list[_Block] | None" = None
    is_error: bool | None = None


class _Tokens(Struct, gc=False):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None


class _Payload(Struct, gc=False):
    id: str = ""
    model: str = ""
    content: str | list[_Block | str] | None = None
    usage: _Tokens | None = None


class _Detail(Struct, gc=False):
    """The few fields wanted from `origin`, `forkedFrom`, `attachment` and `worktreeSession`."""

    type: str = ""
    kind: str = "human"
    sessionId: str = ""
    prompt: str | list[_Block | str] | None = None
    origin: "_Detail | None" = None
    originalCwd: str = ""


class _ToolOutcome(Struct, gc=False):
    answers: Any = None


class _Record(Struct, gc=False):
    type: str = ""
    subtype: str = ""
    uuid: str = ""
    timestamp: str | float | None = None
    cwd: str = ""
    sessionId: str = ""
    session_id: str = ""
    entrypoint: str = ""
    gitBranch: str | None = None
    isSidechain: bool = False
    isMeta: bool = False
    isCompactSummary: bool = False
    message: _Payload | None = None
    origin: _Detail | None = None
    forkedFrom: _Detail | None = None
    attachment: _Detail | None = None
    worktreeSession: _Detail | None = None
    toolUseResult: _ToolOutcome | str | list[Any] | None = None
    content: str | list[_Block | str] | None = None
    operation: str = ""
    aiTitle: str = ""
    customTitle: str | None = None
    summary: str = ""
    leafUuid: str | None = None
    relocatedCwd: str = ""


class _SideFile(Struct):
    """The fields wanted from the name file, a running process's file and the settings."""

    customTitle: str = ""
    by: str = ""
    pid: int = 0
    sessionId: str = ""
    cleanupPeriodDays: float = 0


class _State(Struct):
    """All that the lines read so far mean for the lines to come."""

    thread: Thread
    is_subagent: bool
    directories: list[str] = []
    relocated: str = ""
    copies_are_over: bool = False
    """From here on another `session_id` is only stale: the process was started for an earlier session."""
    summaries: dict[str, str] = {}
    seen: dict[str, int] = {}
    """The text size of each record by uuid: compaction writes some records a second time."""
    open_calls: dict[str, str] = {}
    queue: list[str] = []
    absorbed: list[str] = []


def _first_state(path: str) -> _State:
    session_id = plain_name(path).removesuffix(".jsonl")
    parent_folder, nested, _ = path.rpartition(f"{os.sep}subagents{os.sep}")
    parent = os.path.basename(parent_folder) if nested and f"{os.sep}projects{os.sep}" in parent_folder else None
    return _State(Thread(session_id, subagent_of=parent), bool(parent) or session_id.startswith("agent-"))


def _conversation_events(record: _Record, state: _State) -> list[Event]:
    inherited = _note_context(record, state)
    if record.attachment and record.attachment.type != "queued_command":
        return []
    time = epoch(record.timestamp)
    messages = _messages(record, time, state)
    if messages and not state.seen and messages[0].text.startswith(_FRESH_STARTS):
        state.copies_are_over = True
    if record.uuid and (messages or record.type == "system"):
        size = sum([len(message.text) for message in messages])
        if state.seen.get(record.uuid) == size:
            return []
        state.seen[record.uuid] = size
    if inherited or record.isSidechain or state.is_subagent:
        for message in messages:
            message.inherited = inherited
            if message.role == "user" and (record.isSidechain or state.is_subagent):
                message.role, message.kind = "assistant", "text"
    events: list[Event] = [*messages]
    if record.type == "assistant" and record.message and record.message.model != "<synthetic>":
        events += _accounts(record.message, record.uuid, time)
    return events


def _note_context(record: _Record, state: _State) -> bool:
    """Takes in the directory, branch and parent. True if the record was copied from the parent."""
    thread = state.thread
    _note_directory(record.cwd, state)
    if record.entrypoint:
        thread.scripted = record.entrypoint == "sdk-cli"
    if record.gitBranch and record.gitBranch != "HEAD":
        thread.branch = record.gitBranch
    if state.is_subagent:
        thread.subagent_of = thread.subagent_of or record.sessionId or None
        return False
    # A copied record names its first session in one of three ways, depending on the command and the version.
    state.copies_are_over |= record.session_id == thread.session_id
    process_session = "" if state.copies_are_over else record.session_id
    author = (record.forkedFrom and record.forkedFrom.sessionId) or process_session or record.sessionId
    if author and author != thread.session_id:
        thread.forked_from = author
        return True
    return False


def _note_directory(directory: str, state: _State) -> None:
    if directory and directory not in state.directories and len(state.directories) < _MAX_DIRECTORIES:
        state.directories.append(directory)


def _note_state(record: _Record, state: _State) -> None:
    if record.type == "ai-title" and record.aiTitle:
        state.thread.generated_title = record.aiTitle
    elif record.type == "custom-title" and record.customTitle is not None:
        state.thread.name = record.customTitle or None
    elif record.type == "summary" and record.summary:
        state.summaries[record.leafUuid or ""] = record.summary
    elif record.type == "relocated" and record.relocatedCwd:
        state.relocated = record.relocatedCwd
    elif record.worktreeSession:
        _note_directory(record.worktreeSession.originalCwd, state)


def _messages(record: _Record, time: float | None, state: _State) -> list[Message]:
    if record.type == "system":
        text = _text_of(record.content)
        if record.subtype == "away_summary":
            return [Message("summary", text.removesuffix("(disable recaps in /config)").strip(), time)]
        commands = split_user_text(text, time) if record.subtype == "local_command" else ()
        return [Message("user", command.text, time, "local") for command in commands if command.kind != "text"]
    if record.attachment:
        return _attached_prompt(record.attachment, time, state)
    if not record.message or record.isMeta:
        return []
    if record.isCompactSummary:
        return [Message("summary", _text_of(record.message.content), time)]
    blocks = _blocks(record.message.content)
    if record.type == "assistant":
        return _reply(blocks, time, state) if record.message.model != "<synthetic>" else []
    messages = _prompt(blocks, record.origin, time)
    for block in blocks:
        if block.type == "tool_result":
            messages += _tool_result(block, record.toolUseResult, time, state)
    return messages


def _prompt(blocks: list[_Block], origin: _Detail | None, time: float | None) -> list[Message]:
    """Each block is judged alone; the typed ones are then one turn."""
    messages = [message for block in blocks if block.text for message in split_user_text(block.text, time)]
    typed = [message for message in messages if message.role == "user" and message.kind == "text"]
    if typed:
        typed[0].text = "\n\n".join(message.text for message in typed)
        messages = [message for message in messages if not any(message is later for later in typed[1:])]
        if origin and origin.kind != "human":
            typed[0].role, typed[0].kind = "tool", "report"
    return messages


def _reply(blocks: list[_Block], time: float | None, state: _State) -> list[Message]:
    messages = []
    for block in blocks:
        if block.type == "tool_use":
            if len(state.open_calls) > _MAX_WAITING:
                del state.open_calls[next(iter(state.open_calls))]
            state.open_calls[block.id] = block.name
            wrote = path_argument(block.input, "file_path", "notebook_path") if block.name in _WRITING_TOOLS else ()
            messages.append(Message("tool", argument_text(block.input), time, "call", block.name, wrote))
        elif block.text and not block.text.isspace():
            messages.append(Message("assistant", block.text.strip(), time))
    return messages


def _tool_result(block: _Block, outcome: object, time: float | None, state: _State) -> list[Message]:
    tool = state.open_calls.pop(block.tool_use_id, "")
    if isinstance(outcome, _ToolOutcome) and (answers := argument_text(outcome.answers)):
        return [Message("user", answers, time, "answer")]
    text = _text_of(block.content)
    if text.startswith(_REJECTION):
        said = text.partition("the user said:\n")[2].partition("\n\nNote: The user's next message")[0].strip()
        return [Message("user", said, time, "answer")] if said else []
    if tool in _SILENT_TOOLS and not block.is_error:
        return []
    if "<system-reminder>" in text:
        text = re.sub(r"(?s)<system-reminder>.*?(?:</system-reminder>|\Z)", "", text)
    return [Message("tool", text, time, "report" if tool in _SUBAGENT_TOOLS else "result", tool)] if text else []


def _queued_prompt(record: _Record, state: _State) -> list[Message]:
    """A prompt typed mid-turn. Older clients record it only here: it is removed from the queue as it is delivered."""
    text = _text_of(record.content)
    if record.operation == "enqueue":
        state.queue = [*state.queue[-_MAX_WAITING:], text]
    elif record.operation == "popAll":
        state.queue.clear()
    elif state.queue and (not text or text in state.queue):
        text = state.queue.pop(state.queue.index(text) if text else 0)
        if record.operation == "remove" and not text.startswith("{"):
            state.absorbed = [*state.absorbed[-_MAX_WAITING:], text]
            return list(split_user_text(text, epoch(record.timestamp)))
    return []


def _attached_prompt(attachment: _Detail, time: float | None, state: _State) -> list[Message]:
    text = _text_of(attachment.prompt)
    if text in state.absorbed:
        state.absorbed.remove(text)
        return []
    if text in state.queue:
        state.queue[state.queue.index(text)] = ""
    return _prompt(_blocks(attachment.prompt), attachment.origin, time)


def _accounts(payload: _Payload, uuid: str, time: float | None) -> Iterator[Event]:
    if tokens := payload.usage:
        yield Usage(
            payload.id or uuid,
            time,
            payload.model,
            tokens.input_tokens or 0,
            tokens.cache_read_input_tokens or 0,
            tokens.cache_creation_input_tokens or 0,
            tokens.output_tokens or 0,
        )
    for block in _blocks(payload.content):
        if block.type == "tool_use":
            yield ToolUse(uuid[-12:] + block.id[-12:], time, payload.model, block.name)


def _thread(state: _State, path: str) -> Thread:
    thread = msgspec.structs.replace(state.thread, directory=_directory(state, path))
    # Older clients put other sessions' summaries in a file too; the leaf says whose each is.
    own_summaries = [summary for leaf, summary in state.summaries.items() if not leaf or leaf in state.seen]
    thread.generated_title = thread.generated_title or (own_summaries[-1] if own_summaries else None)
    name_file = _side_file(os.path.join(_session_folder(path), _NAME_FILE))
    name = thread.name or name_file.customTitle
    if name == name_file.customTitle:
        made_up = name_file.by == "auto"
    else:
        made_up = bool(thread.forked_from and re.search(r" \((Branch|Fork)( \d+)?\)$", name))
    thread.name = name if name and not made_up else None
    if made_up:
        thread.generated_title = thread.generated_title or name
    if state.is_subagent:
        thread.subagent_of = thread.subagent_of or "unknown"
    return thread


def _directory(state: _State, path: str) -> str | None:
    """The last relocation, else the first directory; but if the file was moved, the directory it was moved to."""
    candidates = [state.relocated, *state.directories] if state.relocated else state.directories
    folder = os.path.basename(os.path.dirname(path))
    filed_under = (directory for directory in candidates if _slug(directory) == folder[:_SLUG_CHARS])
    return state.relocated or min(filed_under, key=len, default=candidates[0] if candidates else None)


def _slug(directory: str) -> str:
    """Without the hash that follows a long one. The client counts in UTF-16, so an emoji is two dashes."""
    return re.sub(r"[^A-Za-z0-9]", lambda found: "--" if found[0] > "\uffff" else "-", directory)[:_SLUG_CHARS]


def _blocks(content: str | list[_Block | str] | list[_Block] | None) -> list[_Block]:
    items = [content] if isinstance(content, str) else content or []
    return [_Block("text", item) if isinstance(item, str) else item for item in items]


def _text_of(content: str | list[_Block | str] | list[_Block] | None) -> str:
    return content if isinstance(content, str) else "\n".join([block.text for block in _blocks(content) if block.text])


def _session_folder(path: str) -> str:
    return os.path.join(os.path.dirname(path), plain_name(path).removesuffix(".jsonl"))


def _side_file(path: str) -> _SideFile:
    return decode_object(read_small_text(path) or "{}", _SideFile, Reading()) or _SideFile()


def _is_running(pid: int) -> bool:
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
