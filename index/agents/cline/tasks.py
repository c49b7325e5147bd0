"""Parses a task folder of the Cline, Roo Code, Zoo Code or old Kilo Code extension.

`ui_messages.json` is the conversation as it was shown. The model's copy of it is read only if that file is lost.
"""

import os
import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from index.agents.cline import API_HISTORY, HISTORY_ITEM, TASK_FILES, UI_MESSAGES
from index.transcripts.events import (
    READ_ERRORS,
    UNKNOWN_FORMAT,
    Event,
    Message,
    ReadContext,
    Source,
    Thread,
    Unreadable,
    Usage,
)
from index.transcripts.fields import (
    Block,
    Count,
    PromptTokens,
    between,
    epoch,
    json_or_text,
    parts_of,
    string_at,
    text_of,
    tool_call,
    tool_result,
)
from index.transcripts.files import read_small_text, stamp_of
from index.transcripts.json_lines import decode_object, read_document

_CALLS = ("tool", "command", "use_mcp_server", "browser_action_launch")
_REPLIES = ("text", "completion_result", "followup", "plan_mode_respond", "act_mode_respond")
_ERRORS = ("error", "diff_error", "rooignore_error", "clineignore_error")
_OUTPUTS = ("command_output", "mcp_server_response", *_ERRORS)
_REQUEST = "api_req_started"
_TOKEN_REPORTS = (_REQUEST, "api_req_finished", "deleted_api_reqs", "subagent_usage")
_REFUSAL = r'(?m)^(?:The user denied this operation|The tool execution failed|\{"status":"(?:denied|error)")'
# The model's names for the tools that the shown conversation has under other names.
_SHOWN_TOOLS = {
    "write_to_file": "newFileCreated",
    "replace_in_file": "editedExistingFile",
    "apply_diff": "appliedDiff",
    "insert_content": "insertContent",
    "search_and_replace": "searchAndReplace",
    "read_file": "readFile",
    "new_task": "newTask",
}


class _Facts(Struct, rename="camel", omit_defaults=True, gc=False):
    """A task's entry in Cline's `taskHistory.json`, or Roo's `history_item.json`."""

    id: str = ""
    ts: float | None = None
    cwd_on_task_initialization: str | None = None
    workspace: str | None = None
    parent_task_id: str | None = None
    tokens_in: Count = 0
    tokens_out: Count = 0


class _Request(Struct, rename="camel", gc=False):
    request: str | None = None
    api_protocol: str | None = None
    tokens_in: Count | None = None
    tokens_out: Count | None = None
    cache_reads: Count | None = None
    cache_writes: Count | None = None


class _Entry(Struct, rename="camel"):
    ts: float | None = None
    say: str | None = None
    ask: str | None = None
    text: str | None = None
    partial: bool | None = None
    is_answered: bool | None = None
    model_info: Any = None
    context_condense: Any = None

    @property
    def kind(self) -> str:
        return self.say or self.ask or ""


class _Turn(Struct):
    role: str = ""
    ts: float | None = None
    content: str | list[Block] | None = None


def facts_by_task(path: str) -> dict[str, str]:
    return {facts.id: msgspec.json.encode(facts).decode() for facts in read_document(path, list[_Facts])}


def read_task(source: Source, context: ReadContext) -> Iterator[Event]:
    thread, folder = context.thread, os.path.dirname(source.path)
    paths = {name: stamp.path for name in TASK_FILES if (stamp := stamp_of(os.path.join(folder, name)))}
    stored = read_small_text(paths[HISTORY_ITEM]) if HISTORY_ITEM in paths else source.detail
    facts = decode_object(stored or "{}", _Facts, context) or _Facts()
    thread.session_id = os.path.basename(folder)
    thread.subagent_of = facts.parent_task_id or None
    thread.directory = facts.cwd_on_task_initialization or facts.workspace or None
    if not thread.directory and API_HISTORY in paths:
        thread.directory = _stated_directory(paths[API_HISTORY])
    entries = _entries(paths, context)
    thread.created = (epoch(entries[0].ts) if entries else None) or epoch(facts.ts)
    has_usage = False
    for event in _events(entries, thread, context):
        has_usage = has_usage or isinstance(event, Usage)
        yield event
    if not has_usage and (facts.tokens_in or facts.tokens_out):
        yield Usage(thread.session_id, epoch(facts.ts), "", facts.tokens_in, output=facts.tokens_out)


def _stated_directory(api_history: str) -> str | None:
    """From the `<environment_details>` that the first request carries."""
    pattern = r'Current (?:Workspace|Working) Directory \(((?:[^"\\]|\\[^n])+)\)'
    match = re.search(pattern, read_small_text(api_history))
    decoded = json_or_text(f'["{match[1]}"]') if match else None
    return decoded[0] if isinstance(decoded, list) else None


def _entries(paths: dict[str, str], context: ReadContext) -> list[_Entry]:
    try:
        shown = read_document(paths[UI_MESSAGES], list[_Entry], context) if UI_MESSAGES in paths else []
        if shown and not any(entry.kind for entry in shown):
            raise Unreadable(UNKNOWN_FORMAT)
    except READ_ERRORS:
        if API_HISTORY not in paths:
            raise
        context.skip(f"unreadable {UI_MESSAGES}")
        shown = []
    if shown or API_HISTORY not in paths:
        return [entry for entry in shown if not entry.partial]
    turns = read_document(paths[API_HISTORY], list[_Turn], context)
    if turns and not any(turn.role for turn in turns):
        raise Unreadable(UNKNOWN_FORMAT)
    return [entry for turn in turns for entry in _as_shown(turn)]


def _events(entries: list[_Entry], thread: Thread, context: ReadContext) -> Iterator[Event]:
    model, has_open_call = "", False
    unapproved = _unapproved(entries)
    for position, entry in enumerate(entries):
        time, kind, text = epoch(entry.ts), entry.kind, entry.text or ""
        model = string_at(entry.model_info, "modelId") or model
        if kind in ("task", "user_feedback") or (kind == "text" and position == 0):
            yield Message("user", text.strip(), time)
        elif kind in _REPLIES:
            yield Message("assistant", _reply(entry), time)
        elif kind in _CALLS:
            has_open_call = True
            yield _call(entry, time, model)
            if position in unapproved:
                yield tool_result("", time, failed=True)
        elif kind in _OUTPUTS:
            yield tool_result(text, time, "" if has_open_call else "of no call", kind in _ERRORS)
        elif kind == "subtask_result":
            yield Message("tool", text, time, "report")
        elif kind == "condense_context":
            yield Message("summary", string_at(entry.context_condense, "summary"), time)
        elif kind in _TOKEN_REPORTS and (request := decode_object(text or "{}", _Request, context)):
            # A request holds the result of the call before it.
            if has_open_call and re.search(_REFUSAL, request.request or ""):
                yield tool_result("", time, failed=True)
            has_open_call = False
            if (usage := _usage(request, f"{thread.session_id}:{position}", time, model)).total:
                yield usage


def _unapproved(entries: list[_Entry]) -> set[int]:
    """The positions of the tool calls that the person refused or never answered."""
    asks = [position for position, entry in enumerate(entries) if entry.ask == "tool"]
    # Only recent versions of Roo mark an approval. In the others, a task that stops at a request did not get one.
    if any(entries[position].is_answered for position in asks):
        return {position for position in asks if not entries[position].is_answered}
    return {position for position in asks if position + 1 == len(entries) or entries[position + 1].ask == "resume_task"}


def _reply(entry: _Entry) -> str:
    text = entry.text or ""
    if entry.kind not in ("text", "completion_result"):
        text = string_at(fields := json_or_text(text), "question") or string_at(fields, "response") or text
    return re.sub(r"(?s)<thinking>.*?</thinking>", "", text).removesuffix("HAS_CHANGES").strip()


def _call(entry: _Entry, time: float | None, model: str) -> Message:
    text = entry.text or ""
    if entry.kind == "command":
        return tool_call(entry.kind, text.removesuffix("REQ_APP"), time, model=model)
    arguments = json_or_text(text)
    tool = string_at(arguments, "tool") or string_at(arguments, "toolName") or entry.kind
    if isinstance(arguments, dict):
        arguments.pop("tool", None)
        # For all but a new file, `content` is what was shown: mostly a diff.
        is_new_file = tool == "newFileCreated" and not string_at(arguments, "content").startswith(("@@ ", "--- "))
        if "content" in arguments and "diff" not in arguments and not is_new_file:
            arguments["diff"] = arguments.pop("content")
    return tool_call(tool, arguments, time, model=model)


def _usage(request: _Request, call_id: str, time: float | None, model: str) -> Usage:
    prompt, output = request.tokens_in or 0, request.tokens_out or 0
    read, written = request.cache_reads or 0, request.cache_writes or 0
    # Cline counts cached tokens apart. Recent versions of Roo, which name the protocol, include them.
    if request.api_protocol and prompt >= read + written:
        return PromptTokens(prompt, read, written, output).usage(call_id, time, model)
    return Usage(call_id, time, model, prompt, read, written, output)


def _as_shown(turn: _Turn) -> Iterator[_Entry]:
    """The entries that `ui_messages.json` would have for a turn of the model's copy."""
    for block in parts_of(turn.content, Block):
        text = block.text or text_of(block.content)
        if turn.role == "user":
            # A tag further down is in a file or in a command's output.
            if tag := re.match(r"(?:[^\n]*\n){0,2}?[^\n<]*<(task|user_message|feedback|answer)>", text):
                typed = between(text, f"<{tag[1]}>", f"</{tag[1]}>")
                yield _Entry(
                    turn.ts, "task" if tag.start(1) == 1 and not block.content else "user_feedback", text=typed
                )
            yield _Entry(turn.ts, _REQUEST, text=msgspec.json.encode({"request": text}).decode())
        elif block.type == "tool_use":
            yield _shown_call(block.name, block.input, turn.ts)
        elif block.type == "text":
            names = "|".join([*_SHOWN_TOOLS, "attempt_completion", "execute_command"])
            call = re.search(rf"(?s)<({names})>(.*)</\1>", text)
            yield _Entry(turn.ts, "completion_result", text=text[: call.start()] if call else text)
            if call:
                yield _shown_call(call[1], dict(re.findall(r"(?s)<(\w+)>\n?(.*?)</\1>", call[2])), turn.ts)


def _shown_call(name: str, arguments: Any, time: float | None) -> _Entry:
    if name == "attempt_completion":
        return _Entry(time, "completion_result", text=string_at(arguments, "result"))
    if name == "execute_command":
        return _Entry(time, "command", text=string_at(arguments, "command"))
    fields = arguments if isinstance(arguments, dict) else {}
    return _Entry(time, "tool", text=msgspec.json.encode(fields | {"tool": _SHOWN_TOOLS.get(name, name)}).decode())
