"""Parses a Copilot CLI session's `events.jsonl` into events, and `workspace.yaml` for its name."""

import os
import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field

from index.agents.copilot import EVENTS, WORKSPACE
from index.transcripts.edits import Edit, edits_in_diff
from index.transcripts.events import Event, Message, ReadContext, Source, Thread, Usage
from index.transcripts.fields import (
    Count,
    PromptTokens,
    argument_text,
    epoch,
    marked,
    string_at,
    tool_call,
    tool_result,
    typed_command,
    without_blocks,
)
from index.transcripts.files import plain_name, read_small_text
from index.transcripts.json_lines import first_records, read_lines
from index.transcripts.side_files import saved_text

_INJECTED_TAGS = ("skill-context", "system_notification", "system_reminder", "reminder", "current_datetime")
_NOT_TYPED = ("skill", "system", "autopilot", "schedule")
_PASTE = r'<pasted_content file="([^"<>]+)"[^<>]*/>'
_MAX_WORKSPACE_BYTES = 1 << 18


class _Tokens(PromptTokens, gc=False):
    model: str = ""


class _Requests(Struct, gc=False):
    count: Count = 0


class _Details(Struct, rename="camel", gc=False):
    """The few fields wanted from `context`, `result`, `error` and each of `modelMetrics`."""

    cwd: str | None = None
    branch: str | None = None
    content: Any = None
    message: Any = None
    detailed_content: Any = None
    usage: _Tokens | None = None
    requests: _Requests | None = None


class _Data(Struct, rename="camel", gc=False):
    session_id: str = ""
    start_time: str | float | None = None
    context: _Details | None = None
    cwd: str | None = None
    branch: str | None = None
    is_autopilot_continuation: bool | None = None
    output_tokens: Count | None = None
    info_type: str = ""
    message: str = ""
    content: str | None = None
    source: str | None = None
    summary_content: str | None = None
    model: str | None = None
    new_model: str | None = None
    selected_model: str | None = None
    tool_call_id: str = ""
    tool_name: str = ""
    arguments: Any = None
    success: bool = True
    result: _Details | str | None = None
    error: _Details | str | None = None
    usage: _Tokens | None = None
    model_metrics: dict[str, _Details] | None = None


class _Record(Struct, rename="camel", gc=False):
    type: str = ""
    id: str = ""
    timestamp: str | float | None = None
    agent_id: str | None = None
    data: _Data = field(default_factory=_Data)


class _State(Struct):
    model: str = ""
    has_usage_records: bool = False
    totals: dict[str, tuple[int, int, int]] = field(default_factory=dict)
    """By model: the requests, input and output at the last shutdown."""
    restarts: int = 0
    """How often the shutdown totals have started afresh."""
    sitting: int = 0
    reply_tokens: dict[str, int] = field(default_factory=dict)
    """By model: the output of this sitting's replies. It stands in for totals that never come, as after a crash."""


def read(source: Source, context: ReadContext) -> Iterator[Event]:
    parser = _Parser(source.path, context.thread, context.load_state(_State) or _State())
    continued = context.parser_state is not None
    for record in read_lines(source.path, _Record, context, context.offset if continued else 0):
        yield from parser.events(record)
    context.save_state(parser.state, can_continue=bool(context.thread.session_id))
    folder = os.path.dirname(source.path) if plain_name(source.path) == EVENTS else ""
    if folder and not continued:
        _apply_workspace(_read_workspace(os.path.join(folder, WORKSPACE)), context.thread)
    if not context.thread.session_id:  # The first event is damaged.
        context.thread.session_id = plain_name(folder or source.path).removesuffix(".jsonl")
        context.thread.resumable = False


def is_transcript(path: str) -> bool:
    return any(record.type in ("session.start", "user.message") for record in first_records(path, _Record))


def _reported_edits(outcome: _Details | str) -> tuple[Edit, ...]:
    """The client fits an edit to the file's lines, and records what came of it as a diff."""
    match outcome:
        case _Details(content=str(text), detailed_content=str(diff)) if re.match("File .+ updated with changes", text):
            return edits_in_diff(diff)
    return ()


class _Parser:
    def __init__(self, path: str, thread: Thread, state: _State) -> None:
        self.path = path
        self.thread = thread
        self.state = state

    def events(self, record: _Record) -> Iterator[Event]:
        time = epoch(record.timestamp)
        inherited = self.thread.began_after(time)
        self._update_thread(record, inherited)
        yield from marked(self._messages(record, time), inherited)
        if not inherited:
            yield from self._usage_events(record, time)

    def _update_thread(self, record: _Record, inherited: bool) -> None:
        thread, data = self.thread, record.data
        self.state.model = data.model or data.new_model or data.selected_model or self.state.model
        if record.type == "session.start" and not thread.session_id:
            thread.session_id = data.session_id
            thread.created = epoch(data.start_time)
            if data.context:
                thread.directory, thread.branch = data.context.cwd or None, data.context.branch or None
        elif record.type in ("session.resume", "session.context_changed") and not (inherited or record.agent_id):
            thread.move_to((data.context or data).cwd)
            thread.switch_to((data.context or data).branch)
        elif data.info_type == "fork" and data.message.startswith("Forked from") and not inherited:
            ids = re.findall(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", data.message)
            thread.forked_from = next((found for found in ids if found != thread.session_id), None)

    def _messages(self, record: _Record, time: float | None) -> Iterator[Message]:
        data = record.data
        match record.type:
            case "user.message" if record.agent_id or (data.source or "").startswith("agent-"):
                yield Message("assistant", data.content or "", time)
            case "user.message" if not (data.is_autopilot_continuation or (data.source or "").startswith(_NOT_TYPED)):
                text = without_blocks(data.content or "", _INJECTED_TAGS)
                text = re.sub(_PASTE, lambda tag: saved_text(tag[1], "files", self.path) or "[Pasted text]", text)
                yield Message("user", text, time)
            case "assistant.message":
                yield Message("assistant", data.content or "", time)
            case "session.compaction_complete":
                yield Message("summary", data.summary_content or "", time)
            case "tool.user_requested":
                yield typed_command(string_at(data.arguments, "command"), time)
            case "tool.execution_start":
                yield tool_call(data.tool_name, data.arguments, time, data.tool_call_id, self.state.model)
            case "tool.execution_complete":
                outcome = data.result or data.error or ""
                text = outcome if isinstance(outcome, str) else argument_text(outcome.content or outcome.message)
                text = re.sub(r"<[^<>\n]{0,40}with exit code 0>$", "", text).rstrip()
                yield tool_result(text, time, data.tool_call_id, not data.success, _reported_edits(outcome))

    def _usage_events(self, record: _Record, time: float | None) -> Iterator[Usage]:
        data, state = record.data, self.state
        call_id = f"{self.thread.session_id}:{record.id or time}"
        if record.type == "session.usage_record" and data.usage:
            state.has_usage_records = True
            yield from self._withdraw_reply_tokens(time)
            yield data.usage.usage(call_id, time, data.usage.model or state.model)
        elif record.type == "session.resume":
            state.sitting, state.reply_tokens = state.sitting + 1, {}
        elif record.type == "assistant.message" and data.output_tokens and not state.has_usage_records:
            state.reply_tokens[state.model] = state.reply_tokens.get(state.model, 0) + data.output_tokens
            yield self._reply_usage(state.model, state.reply_tokens[state.model], time)
        elif record.type == "session.shutdown" and data.model_metrics and not state.has_usage_records:
            yield from self._withdraw_reply_tokens(time)
            yield from self._shutdown_usage(data.model_metrics, time)

    def _shutdown_usage(self, metrics: dict[str, _Details], time: float | None) -> Iterator[Usage]:
        """Totals are cumulative in some versions, and each replaces the one before. One that has fallen is not."""
        state = self.state
        totals = {
            model: ((used.requests or _Requests()).count, used.usage.input_tokens, used.usage.output_tokens)
            for model, used in metrics.items()
            if used.usage
        }
        pairs = (zip(before, totals.get(model, (0, 0, 0)), strict=True) for model, before in state.totals.items())
        if any(now < then for counts in pairs for then, now in counts):
            state.restarts += 1
        state.totals = totals
        for model, used in metrics.items():
            if used.usage:
                yield used.usage.usage(f"{self.thread.session_id}:{model}:{state.restarts}", time, model)

    def _withdraw_reply_tokens(self, time: float | None) -> list[Usage]:
        models, self.state.reply_tokens = self.state.reply_tokens, {}
        return [self._reply_usage(model, 0, time) for model in models]

    def _reply_usage(self, model: str, output: int, time: float | None) -> Usage:
        return Usage(f"{self.thread.session_id}:{model}:replies:{self.state.sitting}", time, model, output=output)


def _read_workspace(path: str) -> dict[str, str]:
    import yaml

    try:
        # This loader builds only strings, lists and dicts, so a session named `no` or `1.10` keeps its name.
        fields = yaml.load(read_small_text(path, _MAX_WORKSPACE_BYTES), yaml.BaseLoader)
    except (yaml.YAMLError, ValueError, OverflowError, RecursionError):
        return {}
    items = fields.items() if isinstance(fields, dict) else ()
    return {key: value.encode(errors="replace").decode() for key, value in items if isinstance(value, str)}


def _apply_workspace(workspace: dict[str, str], thread: Thread) -> None:
    thread.session_id = thread.session_id or workspace.get("id", "")
    thread.directory = thread.directory or workspace.get("cwd") or None
    thread.branch = thread.branch or workspace.get("branch") or None
    name, is_chosen = workspace.get("name"), workspace.get("user_named", "true") == "true"
    thread.set_title(name or workspace.get("summary"), bool(name) and is_chosen)
