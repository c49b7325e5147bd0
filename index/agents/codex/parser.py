"""Parses a Codex thread's rollouts into events."""

import html
import os
import re
from collections.abc import Iterable, Iterator, Sequence

import msgspec
from msgspec import Struct

from index.agents.claude.injected import split_user_text
from index.agents.codex import ID_LENGTH, SEPARATOR, ids_in_name
from index.agents.codex.prompts import DELEGATION, goal_in_context, is_injected, review_command, typed_text
from index.agents.codex.records import UNCUT, Line, Payload, RunningTokens, Tokens, cuts_of
from index.agents.codex.tool_text import call_message, opening_of, result_message, summary_text
from index.hashes import stable_hash
from index.transcripts.events import Event, Link, Message, ReadContext, Source, Stamp, StartOver, Thread, Usage
from index.transcripts.fields import (
    Part,
    argument_text,
    between,
    epoch,
    json_or_text,
    marked,
    parts_of,
    shell_escape,
    string_at,
    text_of,
)
from index.transcripts.files import file_contains, plain_name
from index.transcripts.json_lines import first_records, read_document, read_lines

_CALLS = frozenset({"function_call", "custom_tool_call", "local_shell_call", "web_search_call", "tool_search_call"})
_OUTPUTS = frozenset({"function_call_output", "custom_tool_call_output", "local_shell_call_output"})
# A fork writes its copy of the parent in one burst, so a pause this long means that the fork's own turns have begun.
_COPY_PAUSE_SECONDS = 1.0
_IMPORT_TURN = "external-import-turn-"
_IMPORT_MARKER = "<EXTERNAL SESSION IMPORTED>"
_GOAL_EVENT = -1
_INTERNAL_THREADS = ("memory_consolidation", "guardian", "guardian_review", "compact")


def is_transcript(path: str) -> bool:
    for line in first_records(path, Line):
        if line.payload and line.type in ("session_meta", "response_item", "event_msg"):
            return True
        if line.session and line.session.id and line.items:
            return True
        if line.type == "message" and line.role and isinstance(line.content, list):
            return any(part.type == "input_text" for part in line.content)
    return False


def read(source: Source, context: ReadContext) -> Iterator[Event]:
    yield from read_thread(source.files, context)
    thread = context.thread
    name, _, original = source.detail.partition(SEPARATOR)
    thread.name, thread.imported_from = name or thread.name, original or None
    thread.archived = os.path.basename(os.path.dirname(source.path)) == "archived_sessions"


def read_thread(files: Sequence[Stamp], context: ReadContext, cut: float = UNCUT) -> Iterator[Event]:
    parser = _Parser(files[0].path, context.thread, context.load_state(_State) or _State())
    if context.parser_state is not None:
        yield from parser.run(read_lines(files[0].path, Line, context, context.offset))
        if parser.rollbacks:
            raise StartOver
        can_continue = True
    elif plain_name(files[0].path).endswith(".json"):
        yield from parser.run([read_document(files[0].path, Line, context)])
        can_continue = False
    else:
        expected_rollbacks = 0
        for file, file_cut in reversed(list(zip(files, cuts_of(files, cut), strict=True))):
            rolled_back = _rolled_back(file.path)
            expected_rollbacks += len(rolled_back)
            yield from parser.run(read_lines(file.path, Line, context), file_cut, rolled_back)
        can_continue = expected_rollbacks == parser.rollbacks  # unless one was appended between the two passes
    context.save_state(parser.state, can_continue and bool(context.thread.session_id) and not parser.pending_prompts)
    yield from parser.flush()
    thread, named = context.thread, ids_in_name(files[0].path)[0]
    if len(named) == ID_LENGTH and named != thread.session_id and (context.skipped or not thread.session_id):
        # The header is lost. In an older fork, the copy of its parent's has then been taken for it.
        thread.session_id, thread.forked_from = named, thread.session_id or None


def _rolled_back(path: str) -> list[range]:
    """The positions of the records that each `thread_rolled_back`, the older kind of rewind, undoes."""
    if not file_contains(path, b'"thread_rolled_back"'):
        return []
    prompts: list[int] = []
    ranges = []
    for position, line in enumerate(read_lines(path, Line)):
        if line.payload and (line.payload.item or line.payload).type in ("user_message", "UserMessage"):
            prompts.append(position)
        elif line.payload and line.payload.type == "thread_rolled_back":
            kept = max(len(prompts) - line.payload.num_turns, 0)
            ranges.append(range(prompts[kept] if prompts[kept:] else position, position))
            del prompts[kept:]
    return ranges


class _State(Struct, omit_defaults=True):
    enveloped: bool = False
    model: str = ""
    subagent: str = ""
    """What kind of subagent the thread is, if any."""
    reviewing: bool = False
    first_own_ordinal: int = 0
    copying: bool = False
    """Inside the copy of its parent that an older fork starts with."""
    copied_turn_time: float | None = None
    last_copy_time: float | None = None
    # A message appears both as an event and as an item sent to the model. Events are clean of injected text, so
    # items count only in a file that has no events.
    has_prompt_events: bool = False
    has_reply_events: bool = False
    last_reply_item: str = ""
    last_prompt: int = 0
    """A hash of its text, or `_GOAL_EVENT`."""
    goal: int = 0
    """A hash of the objective."""
    model_sets_goal: bool = False
    importing: bool = False
    """Inside a turn that was copied from another agent's session."""
    has_own_prompt: bool = False
    has_usage_records: bool = False
    running_tokens: Tokens | None = None
    tokens_carried_over: bool = False
    """The running total comes from an earlier file, and the model has not been called since."""


class _Parser:
    """Parses the lines of one thread."""

    def __init__(self, path: str, thread: Thread, state: _State) -> None:
        self.path = path
        self.thread = thread
        self.state = state
        self.rollbacks = 0
        self.pending_prompts: list[Message] = []
        """Prompts seen as items, until it is clear that no event repeats them."""

    def run(self, lines: Iterable[Line], cut: float = UNCUT, rolled_back: Sequence[range] = ()) -> Iterator[Event]:
        for position, line in enumerate(lines):
            if self.state.enveloped and not line.payload:
                continue  # a fragment of a damaged line
            if line.session:
                yield from self.run([Line(id=line.session.id, timestamp=line.session.timestamp), *line.items])
                continue
            time = epoch(line.timestamp)
            inherited = self._is_inherited(line, time)
            if line.type == "turn_context" and line.payload and not (inherited and self.thread.directory):
                self.thread.move_to(line.payload.cwd)
            rewound = (line.ordinal or 0) >= cut or any(position in span for span in rolled_back)
            for event in marked(self._events(line, time), inherited, rewound):
                if not isinstance(event, Message) or rewound:
                    yield event
                elif not (inherited and self.state.subagent) and (event.role == "tool" or event.text.strip()):
                    yield from self._emit(event, line)

    def flush(self) -> list[Message]:
        prompts, self.pending_prompts = self.pending_prompts, []
        return prompts

    def _emit(self, message: Message, line: Line) -> Iterator[Message]:
        if message.role == "user" and message.kind != "local" and not self.state.importing:
            self.state.has_own_prompt, self.thread.imported = True, False
        if message.inherited:
            message.time = self.state.copied_turn_time or message.time
        if message.kind in ("text", "command") and (line.payload or line).role == "user":
            self.pending_prompts.append(message)
        else:
            yield from self.flush()
            yield message

    def _is_inherited(self, line: Line, time: float | None) -> bool:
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

    def _events(self, line: Line, time: float | None) -> Iterable[Event]:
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
                return [Message("summary", summary_text(payload.message or ""), time)]
            case "turn_context":
                self.state.model = payload.model or self.state.model
            case "session_meta":
                self._header(payload, time)
        return ()

    def _bare_record(self, line: Line, time: float | None) -> Iterable[Event]:
        if line.id and not (line.type or line.cwd or self.thread.session_id):
            self._header(line, time)
            self.thread.resumable = False
        return self._item(line, time)

    def _header(self, header: Payload, time: float | None) -> None:
        thread, state = self.thread, self.state
        state.tokens_carried_over = header.history_base is not None
        if thread.session_id:
            if header.id and header.id != thread.session_id and not (thread.forked_from or state.subagent):
                thread.forked_from, state.copying, state.last_copy_time = header.id, True, time
            elif header.id == thread.session_id:
                thread.switch_to(string_at(header.git, "branch"))
            return
        thread.session_id = header.id or ""
        thread.directory = header.cwd or None
        thread.use_provider(header.model_provider)
        thread.branch = string_at(header.git, "branch") or None
        thread.created = epoch(header.timestamp) or time
        state.first_own_ordinal = header.subagent_history_start_ordinal or 0
        state.copying = bool(header.forked_from_id and not header.history_base and not state.first_own_ordinal)
        state.last_copy_time = time
        thread.scripted, thread.internal = header.source == "exec", _is_internal(header)
        is_subagent = header.parent_thread_id or (isinstance(header.source, dict) and "subagent" in header.source)
        if is_subagent or thread.internal:
            state.subagent = string_at(header.source, "subagent") or "spawned"
            spawner = string_at(header.source, "subagent", "thread_spawn", "parent_thread_id")
            parent = header.parent_thread_id or spawner or header.session_id
            thread.subagent_of = parent if parent != header.id else None
        else:
            thread.forked_from = header.forked_from_id

    def _event(self, event: Payload, time: float | None) -> Iterator[Event]:
        state = self.state
        match event.type:
            case "token_count" if event.info and not state.has_usage_records:
                yield from self._usage_from_running_total(event.info, time)
            case "user_message" | "UserMessage":
                if not state.has_prompt_events:
                    state.has_prompt_events = True
                    state.has_own_prompt &= not self.pending_prompts
                    self.pending_prompts.clear()
                if not state.reviewing:
                    yield from self._prompt(event.message or text_of(event.content), time)
            case "thread_goal_updated" if event.goal:
                yield from self._goal(event.goal.objective, time)
            case "task_started":
                state.importing = (event.turn_id or "").startswith(_IMPORT_TURN)
                self.thread.imported |= state.importing and not state.has_own_prompt
            case "agent_message" | "AgentMessage" | "Plan":
                text = event.message or event.text or text_of(event.content)
                if state.has_reply_events or opening_of(text) != state.last_reply_item:
                    yield self._reply(text, time)
                state.has_reply_events = True
            case "entered_review_mode" | "EnteredReviewMode":
                state.reviewing = True
                yield Message("user", f"/review {event.user_facing_hint or ''}".strip(), time, "command")
            case "exited_review_mode" | "ExitedReviewMode" | "turn_aborted" | "task_complete":
                state.reviewing = state.importing = False
                if event.type == "turn_aborted":
                    self.thread.interrupted = time
            case "thread_name_updated" if event.thread_name:
                self.thread.name = event.thread_name
            case "thread_rolled_back":
                self.rollbacks += 1

    def _item(self, item: Payload, time: float | None) -> Iterator[Event]:
        if item.type in _CALLS:
            yield self._call(item, time)
        elif item.type in _OUTPUTS:
            result = result_message(item, time)
            yield self._delegation(result.text, time) if result.text.startswith(DELEGATION) else result
        elif item.role == "user":
            for part in parts_of(item.content, Part):
                yield from self._user_part((part.text or "").strip(), time)
        elif item.role == "assistant" and not self.state.has_reply_events:
            text = text_of(item.content)
            self.state.last_reply_item = opening_of(text)
            yield self._reply(text, time)

    def _user_part(self, text: str, time: float | None) -> Iterator[Message]:
        if text.startswith("<user_shell_command>"):
            command, _, result = text.partition("</command>")
            command = command.partition("<command>")[2].strip()
            yield from shell_escape(command, between(result, "Output:", "</result>"), time)
        elif text.startswith("<subagent_notification>"):
            report = json_or_text(between(text, ">", "</subagent_notification>"))
            status = report.get("status") if isinstance(report, dict) else report
            yield Message("tool", argument_text(status), time, "report")
        elif not self.state.goal and (objective := goal_in_context(text)):
            yield from self._goal(objective, time)
        elif not self.state.has_prompt_events and not self.state.reviewing:
            if text.startswith("<environment_context>") and not self.thread.directory:
                found = re.search(r"<cwd>([^<]+)</cwd>|Current working directory: (.+)", text)
                self.thread.directory = (found[1] or found[2]) if found else None
            if not is_injected(text):
                yield from self._prompt(text, time)

    def _prompt(self, text: str, time: float | None) -> Iterable[Message]:
        if self.state.subagent == "review":
            return [Message("user", review_command(text), time, "command")]
        if text.startswith(DELEGATION):
            return [self._delegation(text, time)]
        if self.state.importing:
            return split_user_text(text, time)  # It has Claude Code's markup.
        text = typed_text(text, self.path)
        fingerprint = stable_hash(text.removeprefix("/goal").strip())
        # Some clients record a goal as a prompt too, before or after its event.
        is_repeat = fingerprint == self.state.goal and self.state.last_prompt == _GOAL_EVENT
        self.state.last_prompt = fingerprint
        return [] if is_repeat else [Message("assistant" if self.state.subagent else "user", text, time)]

    def _delegation(self, text: str, time: float | None) -> Message:
        """Another thread's message. One that starts this thread is its request, and so its first turn."""
        request = html.unescape(between(text, "<input>", "</input>"))
        if self.state.has_own_prompt:
            return Message("tool", request, time, "report")
        source = re.search(r"<source_thread_id>\s*([\w-]{1,100})", text)
        self.thread.continues = Link("delegation", session_id=source[1] if source else "")
        return Message("user", request, time)

    def _goal(self, objective: str, time: float | None) -> Iterator[Message]:
        """The event recurs as the work goes on, so only a new objective was typed."""
        state, fingerprint = self.state, stable_hash(objective.strip())
        if not objective.strip() or fingerprint == state.goal:
            return
        is_typed = not (state.subagent or state.model_sets_goal or fingerprint == state.last_prompt)
        state.goal, state.model_sets_goal = fingerprint, False
        if is_typed:
            state.last_prompt = _GOAL_EVENT
            yield Message("user", f"/goal {objective.strip()}", time, "command")

    def _reply(self, text: str, time: float | None) -> Message:
        self.state.tokens_carried_over = False
        if self.state.reviewing or self.state.subagent == "review":
            text = argument_text(json_or_text(text))  # a reviewer answers in JSON
        return Message("assistant", "" if text == _IMPORT_MARKER else text, time)

    def _call(self, call: Payload, time: float | None) -> Message:
        message = call_message(call, time, self.state.model)
        script = call.input if message.tool == "exec" and isinstance(call.input, str) else ""
        self.state.model_sets_goal = message.tool == "create_goal" or "tools.create_goal(" in script
        self.state.tokens_carried_over = False
        return message

    def _usage_from_running_total(self, info: RunningTokens, time: float | None) -> Iterator[Usage]:
        """The same count is written again and again; only a total that has moved stands for a model call."""
        before, total = self.state.running_tokens or Tokens(), info.total_token_usage
        if total is None or total == before:
            return
        self.state.running_tokens = total
        if not self.state.tokens_carried_over:
            pairs = zip(msgspec.structs.astuple(total), msgspec.structs.astuple(before), strict=True)
            tokens = info.last_token_usage or Tokens(*(max(now - then, 0) for now, then in pairs))
            yield self._usage(tokens, str(total.input_tokens + total.output_tokens), None, time)

    def _usage(self, tokens: Tokens, key: str, model: str | None, time: float | None) -> Usage:
        call_id = f"{self.thread.session_id}:{key}:{time}"  # Some providers give every call the same id.
        return tokens.usage(call_id, time, model or self.state.model)


def _is_internal(header: Payload) -> bool:
    source = header.source
    kinds = header.thread_source, string_at(source, "subagent"), string_at(source, "subagent", "other")
    return (isinstance(source, dict) and "internal" in source) or any(kind in _INTERNAL_THREADS for kind in kinds)


def _time_in_id(uuid: str | None) -> float | None:
    """When a version 7 UUID was made."""
    if uuid and re.match(r"[0-9a-f]{8}-[0-9a-f]{4}-7", uuid):
        return epoch(int(uuid[:8] + uuid[9:13], 16) / 1000)
    return None
