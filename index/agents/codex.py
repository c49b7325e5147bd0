"""Codex CLI: one rollout file for each thread, and one more for each time the thread was rewound."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct, field

from index.agents.base import Agent, Caller
from index.reading.content import (
    Count,
    Part,
    between,
    has_text,
    patched_paths,
    shell_escape,
    text_of,
    usage_from_prompt,
    without_blocks,
)
from index.reading.database import open_database, text_columns, with_log
from index.reading.files import Scan, describe, plain_name, stamp_of
from index.reading.model import READ_ERRORS, Event, Message, Reading, Source, Stamp, StartOver, Thread, ToolUse, Usage
from index.reading.passes import holds, note_open_call, opening_records, recall, remember
from index.reading.places import folder_above, names_in, same_folder
from index.reading.records import read_document, read_lines
from index.reading.values import argument_text, epoch

_TREES = ("sessions", "archived_sessions")
_NAME_LOG = "session_index.jsonl"
_ID_LENGTH = 36
_UNCUT = float("inf")
_CALLS = frozenset({"function_call", "custom_tool_call", "local_shell_call", "web_search_call", "tool_search_call"})
_OUTPUTS = frozenset({"function_call_output", "custom_tool_call_output", "local_shell_call_output"})
_INJECTED_TAGS = (
    "environment_context",
    "user_instructions",
    "system_instruction",
    "system-instruction",
    "system-reminder",
    "ide_context",
    "in-app-browser-context",
    "recommended_plugins",
    "skill",
    "subagent_notification",
    "turn_aborted",
    "user_action",
)
# A fork writes its copy of the parent in one burst, so a pause this long means that the fork's own turns have begun.
_COPY_PAUSE_SECONDS = 1.0


class Codex(Agent):
    name = "codex"
    label = "Codex"
    home_variable = "CODEX_HOME"
    usual_home = ".codex"
    skip_permissions_flag = "--dangerously-bypass-approvals-and-sandbox"

    def shared_files(self, home: str) -> list[str]:
        return [os.path.join(home, _NAME_LOG), *(file for path in self._databases(home) for file in with_log(path))]

    def read_shared(self, home: str) -> dict[str, str]:
        """Names by thread id. Under its path, why a file of names could not be read."""
        shared: dict[str, str] = {}
        readers = [(path, _names_in_database) for path in self._databases(home)]
        for path, read_names in (*readers, (os.path.join(home, _NAME_LOG), _names_in_log)):
            try:
                shared.update(read_names(path))
            except READ_ERRORS as error:
                shared[path] = describe(error)
        return shared

    def discover(self, home: str, shared: Mapping[str, str], scan: Scan) -> Iterator[Source]:
        scan.problems.update({path: shared[path] for path in self.shared_files(home) if path in shared})
        for files in _threads(home, scan):
            yield Source(files[0].path, files, detail=shared.get(_ids(files[0].path)[0], ""))

    def read(self, source: Source, reading: Reading) -> Iterator[Event]:
        yield from _read_thread(source.files, reading)
        thread = reading.thread
        thread.name = source.detail or thread.name
        thread.archived = os.path.basename(os.path.dirname(source.path)) == "archived_sessions"

    def read_whole(self, source: Source, reading: Reading) -> Iterator[Event]:
        for files, cut in reversed(_ancestors(source.files)):
            with suppress(*READ_ERRORS):
                for event in _read_thread(files, Reading(), cut):
                    if isinstance(event, Message):
                        event.inherited = True
                        yield event
        yield from self.read(source, reading)

    def source_at(self, path: str) -> tuple[str, Source] | None:
        stamp = stamp_of(path)
        if not stamp or not _is_rollout(stamp.path):
            return None
        home = folder_above(path, *_TREES)
        for source in self.discover(home, self.read_shared(home), Scan()):
            if any(file.path == os.path.abspath(stamp.path) for file in source.files):
                return home, source
        return home, Source(stamp.path, (stamp,))

    def resume_arguments(self, session_id: str, path: str, fork: bool) -> list[str]:
        return ["fork" if fork else "resume", *(["--"] if session_id.startswith("-") else []), session_id]

    def caller(self, environ: Mapping[str, str]) -> Caller | None:
        # Inside a subagent only the first of these names the session.
        session_id = environ.get("CODEX_SESSION_ID") or environ.get("CODEX_THREAD_ID")
        return Caller(self.name, session_id) if session_id or environ.get("CODEX_SANDBOX") else None

    def companions(self, source: Source) -> list[str]:
        return [file.path for files, _ in _ancestors(source.files) for file in files]

    def _databases(self, home: str) -> list[str]:
        """The newest version of the threads database, if there is one."""
        moved = os.environ.get("CODEX_SQLITE_HOME")
        folder = os.path.abspath(moved) if moved and same_folder(home, self.default_home(os.environ)) else home
        names = sorted(names_in(folder, "state_", ".sqlite"), key=len)
        return [os.path.join(folder, name) for name in names[-1:]]


# The records


class _Tokens(Struct, gc=False):
    input_tokens: Count = 0
    cached_input_tokens: Count = 0
    cache_write_input_tokens: Count = 0
    output_tokens: Count = 0


class _RunningTokens(Struct, gc=False):
    total_token_usage: _Tokens | None = None
    last_token_usage: _Tokens | None = None


class _Base(Struct, gc=False):
    """The earlier history that a rollout refers to. `thread_id` holds the id of a rollout."""

    thread_id: str = ""
    end_ordinal_exclusive: Count = 0


class _Payload(Struct, gc=False):
    """The fields of every kind of record in one shape, so that a line is decoded once."""

    type: str = ""
    id: str | None = None
    timestamp: str | float | None = None
    # The header
    session_id: str | None = None
    cwd: str | None = None
    git: Any = None
    source: Any = None
    forked_from_id: str | None = None
    parent_thread_id: str | None = None
    history_base: _Base | None = None
    subagent_history_start_ordinal: Count | None = None
    # What was said
    role: str | None = None
    content: str | list[Part] | None = None
    message: str | None = None
    text: str | None = None
    item: "_Payload | None" = None
    user_facing_hint: str | None = None
    # Tools
    name: str | None = None
    call_id: str | None = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    output: str | list[Part] | dict[str, Any] | None = None
    # Bookkeeping
    model: str | None = None
    turn_id: str | None = None
    response_id: str | None = None
    usage: _Tokens | None = None
    info: _RunningTokens | None = None
    num_turns: Count = 0
    thread_name: str | None = None


class _Line(_Payload, gc=False):
    """Early clients wrote the payload with no envelope, and the earliest wrote one object with a list of `items`."""

    ordinal: Count | None = None
    payload: _Payload | None = None
    session: _Payload | None = None
    items: "list[_Line]" = field(default_factory=list)


# Names


def _names_in_log(path: str) -> dict[str, str]:
    stamp = stamp_of(path)
    namings = read_lines(stamp.path, _Payload, Reading()) if stamp else ()
    return {naming.id: naming.thread_name.strip() for naming in namings if naming.id and naming.thread_name is not None}


def _names_in_database(path: str) -> dict[str, str]:
    names = {}
    with open_database(path, ["threads"]) as database:
        columns = text_columns(database, "threads", "id", "name", "title", "first_user_message")
        for thread_id, name, title, first_prompt in database.execute(f"SELECT {columns} FROM threads"):
            # A title starts out as the first prompt, and differs from it only after a rename.
            if name := (name or (title if title.strip() != first_prompt.strip() else "")).strip():
                names[thread_id] = name
    return names


# The files of a thread, always newest first


def _ids(path: str) -> tuple[str, str]:
    """The thread's id and the rollout's, from the file's name. They differ in a file that a rewind began."""
    stem = plain_name(path).rpartition(".")[0]
    rollout_id, before = stem[-_ID_LENGTH:], stem[:-_ID_LENGTH]
    return before[-_ID_LENGTH - 1 : -1] if before.endswith("_") else rollout_id, rollout_id


def _threads(home: str, scan: Scan) -> Iterator[tuple[Stamp, ...]]:
    threads: dict[str, dict[str, Stamp]] = {}
    for tree in _TREES:
        for stamp in scan.tree(os.path.join(home, tree), ".jsonl", ".json"):
            thread_id, rollout_id = _ids(stamp.path)
            # Rollout ids sort by time, and the empty key puts the thread's first file before them.
            order = "" if rollout_id == thread_id else rollout_id
            if threads.setdefault(thread_id, {}).setdefault(order, stamp) is not stamp:
                yield (stamp,)  # a second copy of a file
    for rollouts in threads.values():
        yield tuple([rollouts[order] for order in sorted(rollouts, reverse=True)])


def _is_rollout(path: str) -> bool:
    for line in opening_records(path, _Line):
        if line.payload and line.type in ("session_meta", "response_item", "event_msg"):
            return True
        if line.session and line.session.id and line.items:
            return True
        if line.type == "message" and line.role and isinstance(line.content, list):
            return any(part.type == "input_text" for part in line.content)
    return False


def _base_of(file: Stamp) -> _Base | None:
    """What comes before this file. None if its header is lost."""
    for line in opening_records(file.path, _Line):
        if line.type == "session_meta" and line.payload:
            return line.payload.history_base or _Base()
    return None


def _cuts(files: Sequence[Stamp], cut: float) -> list[float]:
    """For each file, the ordinal from which its lines were taken back."""
    cuts = [cut]
    for file in files[:-1]:
        base = _base_of(file)
        cuts.append(min(cuts[-1], base.end_ordinal_exclusive if base else _UNCUT))
    return cuts


def _ancestors(files: Sequence[Stamp]) -> list[tuple[Sequence[Stamp], float]]:
    """The files that a fork refers to instead of copying them, each thread's with its cut. The parent comes first."""
    ancestors: list[tuple[Sequence[Stamp], float]] = []
    histories: dict[str, Sequence[Stamp]] = {}
    cut = _UNCUT
    while (base := _base_of(files[-1])) and base.thread_id:
        if not ancestors:
            for thread in _threads(folder_above(files[-1].path, *_TREES), Scan()):
                histories.update({_ids(file.path)[1]: thread[position:] for position, file in enumerate(thread)})
        if base.thread_id not in histories:
            break
        cut = min(_cuts(files, cut)[-1], base.end_ordinal_exclusive)
        files = histories.pop(base.thread_id)  # taken out, so that a loop of references ends
        ancestors.append((files, cut))
    return ancestors


def _read_thread(files: Sequence[Stamp], reading: Reading, cut: float = _UNCUT) -> Iterator[Event]:
    replay = _Replay(reading.thread, recall(reading, _State))
    if reading.memory is not None:
        yield from replay.run(read_lines(files[0].path, _Line, reading, reading.offset))
        if replay.rollbacks:
            raise StartOver
        can_continue = True
    elif plain_name(files[0].path).endswith(".json"):
        yield from replay.run([read_document(files[0].path, _Line, reading)])
        can_continue = False
    else:
        foreseen = 0
        for file, file_cut in reversed(list(zip(files, _cuts(files, cut), strict=True))):
            rolled_back = _rolled_back(file.path)
            foreseen += len(rolled_back)
            yield from replay.run(read_lines(file.path, _Line, reading), file_cut, rolled_back)
        can_continue = foreseen == replay.rollbacks  # not so if one was appended between the two passes
    reading.memory = None
    if can_continue and reading.thread.session_id and not replay.held:
        remember(reading, replay.state)
    yield from replay.release()
    if not reading.thread.session_id and len(thread_id := _ids(files[0].path)[0]) == _ID_LENGTH:
        reading.thread.session_id = thread_id


def _rolled_back(path: str) -> list[range]:
    """The positions of the records that each `thread_rolled_back`, the older kind of rewind, takes back."""
    if not holds(path, b'"thread_rolled_back"'):
        return []
    prompts: list[int] = []
    ranges = []
    for position, line in enumerate(read_lines(path, _Line, Reading())):
        if line.payload and (line.payload.item or line.payload).type in ("user_message", "UserMessage"):
            prompts.append(position)
        elif line.payload and line.payload.type == "thread_rolled_back":
            kept = max(len(prompts) - line.payload.num_turns, 0)
            ranges.append(range(prompts[kept] if prompts[kept:] else position, position))
            del prompts[kept:]
    return ranges


# From records to events


class _State(Struct, omit_defaults=True):
    """All that the lines so far mean for the lines to come."""

    enveloped: bool = False
    model: str = ""
    open_calls: dict[str, str] = field(default_factory=dict)
    subagent: str = ""
    """What kind of subagent the thread is, if any."""
    reviewing: bool = False
    first_own_ordinal: int = 0
    copying: bool = False
    """Inside the copy of its parent that an older fork starts with."""
    copied_turn_time: float | None = None
    last_copy_time: float | None = None
    # What is said appears both as an event and as an item sent to the model. Events are clean of injected text, so
    # items count only in a file that has no events.
    has_prompt_events: bool = False
    has_reply_events: bool = False
    last_reply_item: str = ""
    has_usage_records: bool = False
    running_tokens: _Tokens | None = None
    tokens_carried_over: bool = False
    """The running total comes from an earlier file, and the model has not been called since."""


class _Replay:
    """Follows the lines of one thread."""

    def __init__(self, thread: Thread, state: _State) -> None:
        self.thread = thread
        self.state = state
        self.rollbacks = 0
        self.held: list[Message] = []
        """Prompts seen as items, until it is clear that no event repeats them."""

    def run(self, lines: Iterable[_Line], cut: float = _UNCUT, rolled_back: Sequence[range] = ()) -> Iterator[Event]:
        for position, line in enumerate(lines):
            if self.state.enveloped and not line.payload:
                continue  # at most a piece out of a damaged line
            if line.session:
                yield from self.run([_Line(id=line.session.id, timestamp=line.session.timestamp), *line.items])
                continue
            time = epoch(line.timestamp)
            inherited = self._is_inherited(line, time)
            for event in self._events(line, time):
                if not isinstance(event, Message):
                    if not inherited:
                        yield event
                elif (line.ordinal or 0) < cut and not (rolled_back and any(position in span for span in rolled_back)):
                    yield from self._said(event, line, inherited)

    def release(self) -> list[Message]:
        held, self.held = self.held, []
        return held

    def _said(self, message: Message, line: _Line, inherited: bool) -> Iterator[Message]:
        if not has_text(message) or (inherited and self.state.subagent):
            return
        if inherited:
            message.inherited = True
            message.time = self.state.copied_turn_time or message.time
        if message.kind in ("text", "command") and (line.payload or line).role == "user":
            self.held.append(message)
        else:
            yield from self.release()
            yield message

    def _is_inherited(self, line: _Line, time: float | None) -> bool:
        """Copied lines carry the time of the copying, but a turn's id still tells when the turn began."""
        state = self.state
        if state.copying:
            turn_time = _time_in_id(line.payload.turn_id if line.payload else None)
            if turn_time and (forked := _time_in_id(self.thread.session_id) or self.thread.created):
                state.copying = turn_time < forked
                state.copied_turn_time = turn_time
            elif time and state.last_copy_time and not state.copied_turn_time:
                state.copying = time - state.last_copy_time < _COPY_PAUSE_SECONDS
            state.last_copy_time = time or state.last_copy_time
        return state.copying or (line.ordinal is not None and line.ordinal < state.first_own_ordinal)

    def _events(self, line: _Line, time: float | None) -> Iterable[Event]:
        payload = line.payload
        if payload is None:
            return self._bare_record(line, time)
        self.state.enveloped = True
        match line.type:
            case "response_item":
                return self._item(payload, time)
            case "event_msg":
                return self._event(payload.item if payload.type == "item_completed" and payload.item else payload, time)
            case "token_usage_record" if payload.usage:
                self.state.has_usage_records = True
                return [self._usage(payload.usage, payload.response_id or "", payload.model, time)]
            case "compacted":
                return [Message("summary", _summary_text(payload.message or ""), time)]
            case "turn_context":
                self.state.model = payload.model or self.state.model
                self.thread.directory = self.thread.directory or payload.cwd or None
            case "session_meta":
                self._header(payload, time)
        return ()

    def _bare_record(self, line: _Line, time: float | None) -> Iterable[Event]:
        if line.id and not (line.type or line.cwd or self.thread.session_id):
            self._header(line, time)
            self.thread.resumable = False
        return self._item(line, time)

    def _header(self, header: _Payload, time: float | None) -> None:
        thread, state = self.thread, self.state
        state.tokens_carried_over = header.history_base is not None
        if thread.session_id:
            if header.id and header.id != thread.session_id and not (thread.forked_from or state.subagent):
                thread.forked_from, state.copying, state.last_copy_time = header.id, True, time
            return
        thread.session_id = header.id or ""
        thread.directory = header.cwd or None
        thread.branch = _string_at(header.git, "branch")
        thread.created = epoch(header.timestamp) or time
        state.first_own_ordinal = header.subagent_history_start_ordinal or 0
        state.copying = bool(header.forked_from_id and not header.history_base and not state.first_own_ordinal)
        state.last_copy_time = time
        if header.parent_thread_id or (isinstance(header.source, dict) and "subagent" in header.source):
            state.subagent = _string_at(header.source, "subagent") or "spawned"
            spawner = _string_at(header.source, "subagent", "thread_spawn", "parent_thread_id")
            parent = header.parent_thread_id or spawner or header.session_id
            thread.subagent_of = parent if parent != header.id else None
        else:
            thread.forked_from = header.forked_from_id

    def _event(self, event: _Payload, time: float | None) -> Iterator[Event]:
        state = self.state
        match event.type:
            case "token_count" if event.info and not state.has_usage_records:
                yield from self._usage_from_running_total(event.info, time)
            case "user_message" | "UserMessage":
                if not state.has_prompt_events:
                    state.has_prompt_events = True
                    self.held.clear()
                if not state.reviewing:
                    yield self._prompt(event.message or text_of(event.content), time)
            case "agent_message" | "AgentMessage" | "Plan":
                text = event.message or event.text or text_of(event.content)
                if state.has_reply_events or _opening(text) != state.last_reply_item:
                    yield self._reply(text, time)
                state.has_reply_events = True
            case "entered_review_mode" | "EnteredReviewMode":
                state.reviewing = True
                yield Message("user", f"/review {event.user_facing_hint or ''}".strip(), time, "command")
            case "exited_review_mode" | "ExitedReviewMode" | "turn_aborted" | "task_complete":
                state.reviewing = False
            case "thread_name_updated" if event.thread_name:
                self.thread.name = event.thread_name
            case "thread_rolled_back":
                self.rollbacks += 1

    def _item(self, item: _Payload, time: float | None) -> Iterator[Event]:
        if item.type in _CALLS:
            yield from self._call(item, time)
        elif item.type in _OUTPUTS:
            yield _result(item, self.state.open_calls.pop(item.call_id or "", ""), time)
        elif item.role == "user":
            for part in [Part(text=item.content)] if isinstance(item.content, str) else item.content or ():
                yield from self._user_part((part.text or "").strip(), time)
        elif item.role == "assistant" and not self.state.has_reply_events:
            text = text_of(item.content)
            self.state.last_reply_item = _opening(text)
            yield self._reply(text, time)

    def _user_part(self, text: str, time: float | None) -> Iterator[Message]:
        if text.startswith("<user_shell_command>"):
            command, _, result = text.partition("</command>")
            yield from shell_escape(
                command.partition("<command>")[2].strip(), between(result, "Output:", "</result>"), time
            )
        elif text.startswith("<subagent_notification>"):
            report = _parsed(between(text, ">", "</subagent_notification>"))
            yield Message(
                "tool", argument_text(report.get("status") if isinstance(report, dict) else report), time, "report"
            )
        elif not self.state.has_prompt_events and not self.state.reviewing:
            if text.startswith("<environment_context>") and not self.thread.directory:
                found = re.search(r"<cwd>([^<]+)</cwd>|Current working directory: (.+)", text)
                self.thread.directory = (found[1] or found[2]) if found else None
            if not _is_injected(text):
                yield self._prompt(text, time)

    def _prompt(self, text: str, time: float | None) -> Message:
        if self.state.subagent == "review":
            return Message("user", _review_command(text), time, "command")
        return Message("assistant" if self.state.subagent else "user", _typed_text(text), time)

    def _reply(self, text: str, time: float | None) -> Message:
        self.state.tokens_carried_over = False
        if self.state.reviewing or self.state.subagent == "review":
            text = argument_text(_parsed(text))  # a reviewer answers in JSON
        return Message("assistant", text, time)

    def _call(self, call: _Payload, time: float | None) -> Iterator[Event]:
        self.state.tokens_carried_over = False
        tool = call.name or call.type.removesuffix("_call")
        text, wrote = _call_text(call)
        if call.call_id:
            note_open_call(self.state.open_calls, call.call_id, tool)
        yield Message("tool", text, time, "call", tool, wrote)
        yield ToolUse(self._call_id(call.call_id or call.id or _opening(text), time), time, self.state.model, tool)

    def _usage_from_running_total(self, info: _RunningTokens, time: float | None) -> Iterator[Usage]:
        """The same count is written again and again; only a total that has moved stands for a model call."""
        before, total = self.state.running_tokens or _Tokens(), info.total_token_usage
        if total is None or total == before:
            return
        self.state.running_tokens = total
        if not self.state.tokens_carried_over:
            pairs = zip(msgspec.structs.astuple(total), msgspec.structs.astuple(before), strict=True)
            tokens = info.last_token_usage or _Tokens(*(max(now - then, 0) for now, then in pairs))
            yield self._usage(tokens, str(total.input_tokens + total.output_tokens), None, time)

    def _usage(self, tokens: _Tokens, key: str, model: str | None, time: float | None) -> Usage:
        return usage_from_prompt(
            self._call_id(key, time),
            time,
            model or self.state.model,
            prompt=tokens.input_tokens,
            cache_read=tokens.cached_input_tokens,
            cache_write=tokens.cache_write_input_tokens,
            output=tokens.output_tokens,
        )

    def _call_id(self, key: str, time: float | None) -> str:
        """Some providers give every call the same id."""
        return f"{self.thread.session_id}:{key}:{time}"


def _time_in_id(uuid: str | None) -> float | None:
    """When a version 7 UUID was made."""
    if uuid and re.match(r"[0-9a-f]{8}-[0-9a-f]{4}-7", uuid):
        return epoch(int(uuid[:8] + uuid[9:13], 16) / 1000)
    return None


def _string_at(value: Any, *keys: str) -> str | None:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str) and value else None


# From what the model saw to what a person would read


def _opening(text: str) -> str:
    """Enough of a text to know it again."""
    return text.lstrip()[:80].rstrip()


def _parsed(text: str) -> Any:
    """The object or list that `text` spells in JSON; otherwise `text`."""
    if text.startswith(("{", "[")):
        with suppress(msgspec.DecodeError, ValueError, RecursionError):
            return msgspec.json.decode(text)
    return text


def _is_injected(text: str) -> bool:
    wrapped = text.startswith("<") and text.endswith(">")
    return wrapped or text.startswith(("# AGENTS.md instructions", "Warning: apply_patch was requested"))


def _typed_text(text: str) -> str:
    """The editor extension and the desktop app put open tabs and attachments above the request."""
    text = without_blocks(text, _INJECTED_TAGS)
    if text.startswith("#") and (heading := re.search(r"(?m)^## My request(?: for Codex)?:", text)):
        return text[heading.end() :].strip()
    return text


def _review_command(prompt: str) -> str:
    """What the person asked for, from the instructions that the client wrote around it."""
    stock = re.match(
        r"Review the (?:code )?(changes against the base branch '.*?'|current code changes(?= \(staged)"
        r"|changes introduced by commit .*?(?=\. Provide prioritized))",
        prompt,
    )
    return f"/review {stock[1] if stock else prompt.strip()}"


def _summary_text(text: str) -> str:
    return text.partition("\n")[2] if text.startswith("Another language model started") else text


def _call_text(call: _Payload) -> tuple[str, tuple[str, ...]]:
    """A call's arguments as text, and the files that a patch among them writes."""
    arguments = call.arguments or call.input or call.action
    folder = ""
    if isinstance(arguments, str):
        arguments = _script_text(arguments) if call.name == "exec" and call.input else _parsed(arguments)
    if isinstance(arguments, dict):
        folder = _string_at(arguments, "workdir") or ""
        if isinstance(command := arguments.get("command"), list):
            words = command[2:] if command[1:2] in (["-lc"], ["-c"]) else command
            arguments["command"] = " ".join([word for word in words if isinstance(word, str)])
        arguments = [value for key, value in arguments.items() if key not in ("workdir", "type")]
    text = argument_text(arguments)
    return text, tuple(os.path.join(folder, path) for path in patched_paths(text))


def _script_text(script: str) -> str:
    """The `exec` tool takes JavaScript that calls other tools. Its string literals hold the commands and patches."""
    literal = r'"(?:[^"\\\n]++|\\.)*+"' + r"|'(?:[^'\\\n]++|\\.)*+'" + r"|`(?:[^`\\]++|\\.)*+`"
    found = re.findall(rf"""(?s)(workdir: ?|"workdir": ?)?({literal})(:)?""", script)
    return (
        "\n".join([_unescaped(quoted) for folder, quoted, key in found if not folder and not key]) if found else script
    )


def _unescaped(quoted: str) -> str:
    with suppress(msgspec.DecodeError, ValueError):
        return msgspec.json.decode(quoted, type=str)
    return re.sub(r"""\\([nt\\"'`$])""", lambda match: {"n": "\n", "t": "\t"}.get(match[1], match[1]), quoted[1:-1])


def _result(item: _Payload, tool: str, time: float | None) -> Message:
    if isinstance(item.output, list):
        text = "\n".join(filter(None, [_output_text(part.text) for part in item.output if part.text]))
    else:
        text = _output_text(argument_text(item.output))
    if tool == "request_user_input" and isinstance(item.output, str) and item.output.startswith('{"answers"'):
        return Message("user", text, time, "answer")
    return Message("tool", text, time, "report" if tool in ("wait_agent", "close_agent") else "result", tool)


def _output_text(text: str) -> str:
    """A tool's output without the header or the JSON that the client wraps it in."""
    from_shell = text.startswith(("Chunk ID: ", "Command: ", "Exit code: "))
    if from_shell or text.startswith(("Wall time", "Script ")):
        header = re.search(r"Wall time.{0,40}\n(?:.{0,80}\n){0,4}?Output:\n?", text)
        text = text[header.end() :] if header else text
    if text.startswith(("Warning: truncated output", "Total output lines: ")):
        text = text.partition("\n\n")[2] or text
    if from_shell:
        return text
    value = _parsed(text)
    if isinstance(value, dict) and isinstance(output := value.get("output"), str):
        return output
    return argument_text(value)
