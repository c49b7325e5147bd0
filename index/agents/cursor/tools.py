"""Cursor's tool calls, as both the editor and the CLI record them."""

from typing import Any

from index.transcripts.events import Message
from index.transcripts.fields import argument_text, tool_call, tool_result


def call(tool: str, arguments: Any, time: float | None, call_id: str = "", model: str = "") -> Message:
    message = tool_call(tool, arguments, time, call_id, model)
    message.text = message.command or message.text  # The rest is the editor's own analysis of the command.
    return message


def result(output: Any, time: float | None, call_id: str, failed: bool) -> Message:
    failed = failed or (isinstance(output, dict) and bool(output.get("rejected") or output.get("error")))
    return tool_result(argument_text(output), time, call_id, failed)
