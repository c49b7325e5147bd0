"""Parses a VS Code chat into events. It is one JSON object, or a log of the changes that build that object."""

import os
import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from index.agents.editors import apply_workspace, local_path, paths_of, uri_path
from index.agents.vscode import workspace_file
from index.transcripts.events import UNKNOWN_FORMAT, Event, Message, ReadContext, Source, Unreadable, Usage
from index.transcripts.fields import (
    Count,
    argument_text,
    epoch,
    json_or_text,
    marked,
    string_at,
    tool_call,
    tool_result,
)
from index.transcripts.files import plain_name
from index.transcripts.json_lines import first_records, fit, read_document, read_lines

_INITIAL, _SET, _PUSH, _DELETE = range(4)
_EDITS = ("textEditGroup", "notebookEditGroup")
# The whole chat is in memory while its log is replayed.
_MAX_LOG_BYTES = 250_000_000
_TOOL = "toolInvocationSerialized"
_COMMAND_PARTS = ("slash", "subcommand", "prompt")


class _Change(Struct):
    kind: int | None = None
    k: list[str | int] = []
    v: Any = None
    i: int | None = None


class _Tokens(Struct, rename="camel", gc=False):
    prompt_tokens: Count | None = None
    output_tokens: Count | None = None


class _Result(Struct, gc=False):
    metadata: _Tokens | None = None


class _ToolData(Struct, rename="camel", gc=False):
    command: Any = None
    command_line: Any = None
    terminal_command_output: Any = None
    raw_input: Any = None
    prompt: Any = None
    result: Any = None


class _Item(Struct, rename="camel", gc=False):
    """One part of a response. Text has no `kind`."""

    kind: str | None = None
    value: Any = None
    content: Any = None
    name: Any = None
    inline_reference: Any = None
    uri: Any = None
    is_edit: bool | None = None
    edits: Any = None
    tool_id: str = ""
    invocation_message: Any = None
    tool_specific_data: _ToolData | None = None
    result_details: Any = None


class _Prompt(Struct, gc=False):
    text: str = ""
    parts: list[_Item] = []


class _Request(Struct, rename="camel"):
    request_id: str = ""
    timestamp: str | float | None = None
    model_id: str | None = None
    message: _Prompt | str | None = None
    response: list[_Item | str] | _Item | str | None = None
    result: _Result | None = None
    prompt_tokens: Count | None = None
    completion_tokens: Count | None = None
    confirmation: Any = None
    is_system_initiated: bool | None = None
    is_hidden: bool | None = None
    should_be_removed_on_send: dict[str, Any] | None = None

    @property
    def items(self) -> list[_Item]:
        parts = self.response if isinstance(self.response, list) else [self.response or ""]
        return [_Item(value=part) if isinstance(part, str) else part for part in parts]

    @property
    def is_undone(self) -> bool:
        """An undone turn stays in the chat until the next prompt. With `afterUndoStop`, only its end was undone."""
        removal = self.should_be_removed_on_send
        return not removal.get("afterUndoStop") if removal else bool(self.is_hidden)


class _Queued(Struct):
    request: _Request | None = None


class _Chat(Struct, rename="camel"):
    session_id: str = ""
    creation_date: str | float | None = None
    last_message_date: str | float | None = None
    custom_title: str | None = None
    computed_title: str | None = None
    working_directory: Any = None
    requests: list[_Request] | None = None
    pending_requests: list[_Queued] | None = None


class _Opening(Struct, rename="camel"):
    kind: Any = None
    v: "_Opening | None" = None
    session_id: str = ""
    requests: list[Any] | None = None


def read(source: Source, context: ReadContext) -> Iterator[Event]:
    name, suffix = os.path.splitext(plain_name(source.path))
    thread, rewound = context.thread, list[_Request]()
    if suffix == ".json":
        chat = read_document(source.path, _Chat, context)
    else:
        chat, rewound = _replay(source.path, context)
    if chat.requests is None or (chat.requests and not any(request.message for request in chat.requests)):
        raise Unreadable(UNKNOWN_FORMAT)
    thread.session_id = chat.session_id or name
    thread.created = epoch(chat.creation_date)
    thread.generated_title = chat.custom_title or chat.computed_title or None
    thread.directory = local_path(chat.working_directory)
    thread.add_folders(paths_of(chat.working_directory))
    for workspace in workspace_file(os.path.dirname(source.path)):
        apply_workspace(workspace.path, thread)

    for position, request in enumerate(rewound):
        yield from marked(_events(request, epoch(request.timestamp), f"{name}:rewound{position}"), rewound=True)
    time = thread.created
    for position, request in enumerate(chat.requests, 1):
        ended = epoch(chat.last_message_date) if position == len(chat.requests) else None
        time = epoch(request.timestamp) or ended or time
        yield from marked(_events(request, time, f"{name}:{position}"), rewound=request.is_undone)
    for queued in chat.pending_requests or ():
        yield from _prompt(queued.request, epoch(queued.request.timestamp) or time) if queued.request else ()


def is_transcript(path: str) -> bool:
    chats = [first.v if first.kind == _INITIAL else first for first in first_records(path, _Opening, 1)]
    return any(chat and chat.session_id and chat.requests is not None for chat in chats)


def _replay(path: str, context: ReadContext) -> tuple[_Chat, list[_Request]]:
    """The chat as the log leaves it, and the requests that were cut from it."""
    if os.path.getsize(path) > _MAX_LOG_BYTES:
        raise Unreadable(f"a VS Code chat over {_MAX_LOG_BYTES // 1_000_000} MB")
    # With a damaged first line, the later requests can still be read.
    state: dict[str, Any] = {"requests": []}
    removed, applied = [], 0
    for change in read_lines(path, _Change, context):
        try:
            if change.kind == _INITIAL:
                state = {**change.v}
            elif change.k == ["requests"]:
                removed += _apply(change, state)
            else:
                _apply(change, state)
            applied += 1
        except (LookupError, TypeError, AttributeError):
            context.skip("change that does not fit the chat")
    if context.skipped and not applied:
        raise Unreadable(UNKNOWN_FORMAT)
    chat, cut = (fit(at, _Chat, context) for at in (state, {"requests": removed}))
    return chat or _Chat(), (cut and cut.requests) or []


def _apply(change: _Change, state: dict[str, Any]) -> list[Any]:
    """Returns the items that the change cut from an array."""
    parent: Any = state
    for step in change.k[:-1]:
        parent = parent[step]
    key = change.k[-1]
    removed: list[Any] = []
    if change.kind == _SET:
        parent[key] = change.v
    elif change.kind == _DELETE:
        parent[key] = None
    elif change.kind == _PUSH:
        items = (parent.get(key) if isinstance(parent, dict) else parent[key]) or []
        if change.i is not None:
            removed = items[change.i :]
            del items[change.i :]
        items.extend(change.v or ())
        parent[key] = items
    else:
        raise LookupError(change.kind)
    return removed


def _prompt(request: _Request, time: float | None) -> Iterator[Message]:
    if request.message and not request.is_system_initiated and not request.confirmation:
        prompt = _Prompt(request.message) if isinstance(request.message, str) else request.message
        is_command = prompt.text.startswith("/") and any(part.kind in _COMMAND_PARTS for part in prompt.parts)
        yield Message("user", prompt.text.strip(), time, "command" if is_command else "text")


def _response(items: list[_Item], time: float | None, request_id: str, model: str) -> Iterator[Message]:
    text, after_edit = "", False
    for position, item in enumerate(items):
        if item.kind in (None, "markdownContent", "markdownVuln"):
            piece = _markdown(item.value or item.content)
            # An edit is shown inside a code block that is otherwise empty.
            text += re.sub(r"\A\s*`{3,}[ \t]*(\n|\Z)", "", piece) if after_edit else piece
            after_edit = False
        elif item.kind == "inlineReference":
            text += _reference_name(item)
        elif item.kind in (_TOOL, *_EDITS) or item.is_edit:
            after_edit = item.kind != _TOOL
            if after_edit and len(re.findall(r"(?m)^\s*```", text)) % 2:
                text = re.sub(r"`{3,}[\w+#-]*\s*\Z", "", text)
            yield Message("assistant", text.strip(), time)
            text = ""
            yield from _tool_messages(item, time, f"{request_id}:{position}", model)
    yield Message("assistant", text.strip(), time)


def _markdown(value: Any) -> str:
    return value if isinstance(value, str) else string_at(value, "value")


def _reference_name(item: _Item) -> str:
    """The reference is a file's URI, a range in a file, or a symbol."""
    target = item.inline_reference
    if name := _markdown(item.name) or string_at(target, "name"):
        return name
    path = uri_path(target.get("uri", target) if isinstance(target, dict) else target)
    return re.split(r"[/\\]", path or "")[-1]


def _tool_messages(item: _Item, time: float | None, call_id: str, model: str) -> Iterator[Message]:
    if item.kind in _EDITS and (path := uri_path(item.uri)):
        # The editor records ranges and their new text, but not the text that was there.
        edit = {"path": path, "diff": argument_text(item.edits)}
        yield Message("tool", argument_text(edit).strip(), time, "call", "edit", arguments=edit, model=None)
    if item.kind != _TOOL:
        return
    data = item.tool_specific_data or _ToolData()
    details = item.result_details if isinstance(item.result_details, dict) else {}
    command = string_at(data.command_line, "userEdited") or string_at(data.command_line, "original") or data.command
    arguments = command or data.prompt or data.raw_input or json_or_text(details.get("input"))
    call = tool_call(item.tool_id, arguments, time, call_id, model)
    call.text = call.text or _markdown(item.invocation_message)
    call.command = command if isinstance(command, str) else ""
    yield call
    output = string_at(data.terminal_command_output, "text") or data.result or _output(details)
    result = tool_result(argument_text(output), time, call_id, details.get("isError") is True)
    result.kind = "report" if data.result else "result"
    yield result


def _output(details: dict[str, Any]) -> Any:
    """Without the parts that are images or other binary data."""
    parts = details.get("output")
    if not isinstance(parts, list):
        return parts if isinstance(parts, str) else ""
    texts = [part for part in parts if isinstance(part, dict) and (part.get("isText") or not part.get("mimeType"))]
    return [json_or_text(part.get("value")) for part in texts]


def _events(request: _Request, time: float | None, fallback_id: str) -> Iterator[Event]:
    call_id, model = request.request_id or fallback_id, (request.model_id or "").removeprefix("copilot/")
    yield from _prompt(request, time)
    yield from _response(request.items, time, call_id, model)
    tokens = (request.result and request.result.metadata) or _Tokens()
    prompt = max(request.prompt_tokens or 0, tokens.prompt_tokens or 0)
    output = max(request.completion_tokens or 0, tokens.output_tokens or 0)
    if prompt or output:
        yield Usage(call_id, time, model, prompt, output=output)
