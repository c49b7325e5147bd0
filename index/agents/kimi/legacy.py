"""Parses a session of kimi-cli, the Python client that Kimi Code replaced."""

import os
from collections.abc import Iterator

from msgspec import Struct, field

from index.hashes import path_md5
from index.transcripts.events import Event, Message, ReadContext, Thread, Usage
from index.transcripts.fields import Count, Part, epoch, json_or_text, text_of, tool_call, tool_result
from index.transcripts.files import folder_above
from index.transcripts.json_lines import read_lines, read_side_file


class ToolCall(Struct, gc=False):
    id: str = ""
    name: str = ""
    arguments: str | None = None
    function: "ToolCall | None" = None
    """Holds the name and arguments in early versions."""


class _Result(Struct, gc=False):
    is_error: bool = False
    output: str | list[Part] | None = None


class _Tokens(Struct, gc=False):
    input_other: Count = 0
    input_cache_read: Count = 0
    input_cache_creation: Count = 0
    output: Count = 0


class _Payload(Struct, gc=False):
    user_input: str | list[Part] | None = None
    text: str = ""
    id: str = ""
    function: ToolCall = field(default_factory=ToolCall)
    tool_call_id: str = ""
    return_value: _Result = field(default_factory=_Result)
    token_usage: _Tokens | None = None


class _Envelope(Struct, gc=False):
    type: str = ""
    payload: _Payload = field(default_factory=_Payload)


class _Record(Struct, gc=False):
    timestamp: str | float | None = None
    message: _Envelope = field(default_factory=_Envelope)


class _SideFile(Struct, gc=False):
    """The fields wanted from `state.json`, and from `kimi.json` and its entries."""

    custom_title: str | None = None
    archived: bool = False
    work_dirs: "list[_SideFile]" = []
    path: str = ""


def read_log(path: str, context: ReadContext) -> Iterator[Event]:
    _apply_session(os.path.dirname(path), context.thread)
    for position, record in enumerate(read_lines(path, _Record, context)):
        kind, payload, time = record.message.type, record.message.payload, epoch(record.timestamp)
        if kind in ("TurnBegin", "SteerInput"):
            yield Message("user", text_of(payload.user_input).strip(), time)
        elif kind == "ContentPart":
            yield Message("assistant", payload.text, time)
        elif kind == "ToolCall":
            yield tool_call(payload.function.name, json_or_text(payload.function.arguments), time, payload.id)
        elif kind == "ToolResult":
            result = payload.return_value
            yield tool_result(text_of(result.output), time, payload.tool_call_id, result.is_error)
        elif kind == "StatusUpdate" and (tokens := payload.token_usage):
            prompt = tokens.input_other, tokens.input_cache_read, tokens.input_cache_creation
            yield Usage(f"{context.thread.session_id}:{position}", time, "", *prompt, tokens.output)


def _apply_session(folder: str, thread: Thread) -> None:
    """The project's folder is named by the MD5 of its directory."""
    project, thread.session_id = os.path.split(folder)
    state = read_side_file(os.path.join(folder, "state.json"), _SideFile)
    thread.generated_title, thread.archived, thread.resumable = state.custom_title, state.archived, False
    for known in read_side_file(os.path.join(folder_above(folder, "sessions"), "kimi.json"), _SideFile).work_dirs:
        if project.endswith(path_md5(known.path)):
            thread.directory = known.path
