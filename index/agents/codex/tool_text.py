"""Extracts readable text from Codex's prompts, tool calls and tool outputs."""

import html
import os
import re
from contextlib import suppress
from typing import Any

import msgspec

from index.agents.codex.records import Payload
from index.transcripts.commands import shell_command
from index.transcripts.events import Kind, Message
from index.transcripts.fields import argument_text, patched_paths, without_blocks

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
_PATCH_ERROR = (
    r"(?:apply_patch verification failed|patch rejected|patch failed|aborted by user|Failed to find expected)"
)
_STRING = r'"(?:[^"\\\n]++|\\.)*+"' + r"|'(?:[^'\\\n]++|\\.)*+'" + r"|`(?:[^`\\]++|\\.)*+`"
_KEY = r"""[\w-]+|"[^"\n]{1,60}"|'[^'\n]{1,60}'"""
# A string, with the key or variable before it, and the bracket if it opens a list.
_LITERAL = rf"(?s)(?:([{{,])\s*+(?:({_KEY}): ?)?|\b(\w+) = )?(\[\s*+)?({_STRING})(:)?"


def string_at(value: Any, *keys: str) -> str | None:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str) and value else None


def opening_of(text: str) -> str:
    """A prefix that is long enough to identify the text."""
    return text.lstrip()[:80].rstrip()


def parsed_json(text: str) -> Any:
    """The object or list that `text` holds as JSON; otherwise `text`."""
    if text.startswith(("{", "[")):
        with suppress(msgspec.DecodeError, ValueError, RecursionError):
            return msgspec.json.decode(text)
    return text


def is_injected(text: str) -> bool:
    wrapped = text.startswith("<") and text.endswith(">")
    return wrapped or text.startswith(("# AGENTS.md instructions", "Warning: apply_patch was requested"))


def typed_text(text: str) -> str:
    """The editor extension and the desktop app put open tabs and attachments above the request."""
    text = without_blocks(text, _INJECTED_TAGS)
    if text.startswith("#") and (heading := re.search(r"(?m)^## My request(?: for Codex)?:", text)):
        return text[heading.end() :].strip()
    return text


def goal_in_context(text: str) -> str:
    """The objective in the reminder that the client sends while a goal is active. Empty for any other text."""
    if not text.startswith(('<codex_internal_context source="goal"', "<goal_context>")):
        return ""
    found = re.search(r"(?s)<((?:untrusted_)?objective)>(.*?)</\1>", text)
    return html.unescape(found[2]) if found else ""


def review_command(prompt: str) -> str:
    """What the person asked for, from the instructions that the client wrote around it."""
    stock = re.match(
        r"Review the (?:code )?(changes against the base branch '.*?'|current code changes(?= \(staged)"
        r"|changes introduced by commit .*?(?=\. Provide prioritized))",
        prompt,
    )
    return f"/review {stock[1] if stock else prompt.strip()}"


def summary_text(text: str) -> str:
    return text.partition("\n")[2] if text.startswith("Another language model started") else text


def call_message(call: Payload, tool: str, time: float | None) -> Message:
    arguments = call.arguments or call.input or call.action
    folder = ""
    if isinstance(arguments, str) and call.name == "exec" and call.input:
        arguments, command = _script_contents(arguments)
    else:
        arguments = parsed_json(arguments) if isinstance(arguments, str) else arguments
        command = shell_command(tool, arguments)
    if isinstance(arguments, dict):
        folder = string_at(arguments, "workdir") or ""
        if command and isinstance(arguments.get("command"), list):
            arguments["command"] = command
        arguments = {key: value for key, value in arguments.items() if key not in ("workdir", "type")}
    text = argument_text(arguments)
    wrote = tuple(os.path.join(folder, path) for path in patched_paths(text))
    if command.startswith("apply_patch"):  # The client applies it; no shell has this program.
        command = ""
    return Message("tool", text, time, "call", tool, wrote, call_id=call.call_id or "", command=command)


def _script_contents(script: str) -> tuple[str, str]:
    """The string literals, and the commands among them, in the JavaScript that the `exec` tool takes."""
    objects = _literal_objects(script)
    if not objects:
        return script, ""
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


def result_message(item: Payload, tool: str, time: float | None) -> Message:
    if isinstance(item.output, list):
        text = "\n".join(filter(None, [_output_text(part.text) for part in item.output if part.text]))
    else:
        text = _output_text(argument_text(item.output))
    if tool == "request_user_input" and isinstance(item.output, str) and item.output.startswith('{"answers"'):
        return Message("user", text, time, "answer")
    kind: Kind = "report" if tool in ("wait_agent", "close_agent") else "result"
    message = Message("tool", text, time, kind, tool, call_id=item.call_id or "")
    # A script's error comes after whatever it has printed, which may include patches that did apply.
    pattern = rf"(?m)^(?:Script error:\s*)?(?:Error: )?{_PATCH_ERROR}" if tool == "exec" else rf"\A{_PATCH_ERROR}"
    if re.search(pattern, text):
        applied = "".join(re.findall(r"Success\. Updated the following files:((?:\n[AMD] .+)+)", text))
        message.failed, message.wrote = True, tuple(re.findall(r"\n[AM] (.+)", applied))
    return message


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
    value = parsed_json(text)
    if isinstance(value, dict) and isinstance(output := value.get("output"), str):
        return output
    return argument_text(value)
