"""Extracts readable text from Codex's tool calls and tool outputs."""

import re
from contextlib import suppress
from typing import Any

import msgspec

from index.agents.codex.records import Payload
from index.transcripts.commands import shell_command
from index.transcripts.edits import Edit
from index.transcripts.events import Message
from index.transcripts.fields import argument_text, json_or_text, string_at, tool_result

_PATCH_ERROR = (
    r"(?:apply_patch verification failed|patch rejected|patch failed|aborted by user|Failed to find expected)"
)
_STRING = r'"(?:[^"\\\n]++|\\.)*+"' + r"|'(?:[^'\\\n]++|\\.)*+'" + r"|`(?:[^`\\]++|\\.)*+`"
_KEY = r"""[\w-]+|"[^"\n]{1,60}"|'[^'\n]{1,60}'"""
# A string, with the key or variable before it, and the bracket if it opens a list.
_LITERAL = rf"(?s)(?:([{{,])\s*+(?:({_KEY}): ?)?|\b(\w+) = )?(\[\s*+)?({_STRING})(:)?"


def opening_of(text: str) -> str:
    """A prefix that is long enough to identify the text."""
    return text.lstrip()[:80].rstrip()


def summary_text(text: str) -> str:
    return text.partition("\n")[2] if text.startswith("Another language model started") else text


def call_message(call: Payload, time: float | None, model: str) -> Message:
    tool, given = call.name or call.type.removesuffix("_call"), call.arguments or call.input or call.action
    if call.namespace and call.namespace.startswith("mcp__"):
        tool = f"{call.namespace.rstrip('_')}__{tool}"
    if isinstance(given, str) and call.name == "exec" and call.input:
        arguments: Any = _literal_objects(given) or given
        text, command = _script_contents(given, arguments) if isinstance(arguments, list) else (given, "")
    else:
        arguments = shown = json_or_text(given)
        command = shell_command(tool, arguments)
        if isinstance(arguments, dict):
            shown = arguments | {"workdir": None, "type": None}
            if command and isinstance(arguments.get("command"), list):
                shown["command"] = command
        text = argument_text(shown)
    if command.startswith("apply_patch"):  # The client applies it; no shell has this program.
        command = ""
    return Message("tool", text, time, "call", tool, call.call_id or "", False, command, arguments, model)


def _script_contents(script: str, objects: list[dict[str, Any]]) -> tuple[str, str]:
    """The string literals, and the commands among them, in the JavaScript that the `exec` tool takes."""
    keys = ("cmd", "command") if "exec_command(" in script or "shell_command(" in script else ()
    commands = [command.strip() for fields in objects for key in keys if (command := string_at(fields, key))]
    text = "\n".join([argument_text(fields | {"workdir": None}) for fields in objects])
    return text, "\n".join(commands)


def _literal_objects(script: str) -> list[dict[str, Any]]:
    """A script's strings, grouped roughly as written: masking needs their keys and neighbours. No key is ""."""
    objects: list[dict[str, Any]] = []
    open_list: list[str] | None = None
    for separator, key, variable, bracket, quoted, is_key in re.findall(_LITERAL, script):
        name, text = key.strip("\"'") or variable, _unescaped(quoted)
        if is_key:
            continue
        if open_list and separator == "," and not name and not bracket:
            open_list.append(text)
            continue
        if not objects or separator != "," or name in objects[-1]:
            objects.append({})
        open_list = [text] if bracket else None
        objects[-1][name] = open_list or text
    return objects


def _unescaped(quoted: str) -> str:
    with suppress(msgspec.DecodeError, ValueError):
        return msgspec.json.decode(quoted, type=str)
    return re.sub(r"""\\([nt\\"'`$])""", lambda match: {"n": "\n", "t": "\t"}.get(match[1], match[1]), quoted[1:-1])


def result_message(item: Payload, time: float | None) -> Message:
    parts = [part.text or "" for part in item.output] if isinstance(item.output, list) else [argument_text(item.output)]
    message = tool_result("\n".join(filter(None, map(_output_text, parts))), time, item.call_id or "")
    # A script's error comes after whatever it has printed, which may include patches that did apply.
    is_script = "".join(parts[:1]).startswith("Script ")
    pattern = rf"(?m)^(?:Script error:\s*)?(?:Error: )?{_PATCH_ERROR}" if is_script else rf"\A{_PATCH_ERROR}"
    if re.search(pattern, message.text):
        applied = "".join(re.findall(r"Success\. Updated the following files:((?:\n[AMD] .+)+)", message.text))
        message.failed, message.wrote = True, tuple(re.findall(r"\n[AM] (.+)", applied))
        message.edits = tuple(Edit(line[2:], "unknown") for line in applied.split("\n")[1:])
    return message


def _output_text(text: str) -> str:
    """A tool's output without the header or the JSON that the client wraps it in."""
    from_shell = text.startswith(("Chunk ID: ", "Command: ", "Exit code: "))
    if from_shell or text.startswith(("Wall time", "Script ")):
        header = re.search(r"Wall time.{0,40}\n(?:.{0,80}\n){0,4}?Output:\n?", text)
        text = text[header.end() :] if header else text
    if text.startswith(("Warning: truncated output", "Total output lines: ")):
        text = text.partition("\n\n")[2] or text
    if from_shell or text.startswith('{"answers"'):
        return text
    value = json_or_text(text)
    if isinstance(value, dict) and isinstance(output := value.get("output"), str):
        return output
    return argument_text(value)
