"""Cursor's tool calls, under the names of both the editor and the CLI."""

from typing import Any

from index.transcripts.commands import shell_command
from index.transcripts.events import Kind, Message
from index.transcripts.fields import argument_text, patched_paths, path_argument

_WRITING_TOOLS = (
    *("edit_file_v2", "edit_file", "search_replace", "write", "apply_patch", "delete_file", "edit_notebook"),
    *("Write", "StrReplace", "Edit", "MultiEdit", "Delete", "EditNotebook"),
)
_PATH_KEYS = ("relativeWorkspacePath", "path", "file_path", "target_file", "target_notebook")
_SUBAGENT_TOOLS = ("task_v2", "Task")


def call(tool: str, arguments: Any, time: float | None, call_id: str) -> Message:
    command = shell_command(tool, arguments)
    text = command or argument_text(arguments)
    wrote = path_argument(arguments, *_PATH_KEYS) if tool in _WRITING_TOOLS else ()
    if tool in ("apply_patch", "ApplyPatch"):
        wrote = patched_paths(text) or wrote
    return Message("tool", text, time, "call", tool, wrote, call_id=call_id, command=command)


def result(tool: str, output: Any, time: float | None, call_id: str, failed: bool) -> Message:
    kind: Kind = "report" if tool in _SUBAGENT_TOOLS else "result"
    failed = failed or (isinstance(output, dict) and bool(output.get("rejected") or output.get("error")))
    return Message("tool", argument_text(output), time, kind, tool, call_id=call_id, failed=failed)
