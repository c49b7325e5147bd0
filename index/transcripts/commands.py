"""Finds the shell command in a tool call, whichever agent made it."""

import re
from functools import lru_cache
from typing import Any

_COMMAND_KEYS = ("command", "cmd", "commands", "CommandLine")
# A shell and its options, up to the one that takes the script.
_WRAPPER = (
    r"(?i)(?:.*[/\\])?(?:(?:ba|z|da|k|fi)?sh(?:\.exe)?(?: --?[a-z]+)* -[a-z]*c"
    r"|(?:pwsh|powershell)(?:\.exe)?(?: -\w+(?: bypass)?)* -c(?:ommand)?|cmd(?:\.exe)?(?: /[a-z])* /c)"
)
# The arguments alone do not tell: an editing tool's `command` is "view" or "create".
_SHELL_TOOL = r"(?i)bash|shell|terminal|(?:^|[_.])(?:commands?|exec|execute|monitor)$"


def shell_command(tool: str, arguments: Any) -> str:
    """What the call runs, as it would be typed. Several commands get a line each. Empty for any other tool."""
    return _command_line(arguments).strip() if is_named(_SHELL_TOOL, tool) else ""


@lru_cache(maxsize=4096)
def is_named(pattern: str, name: str) -> bool:
    """For the names of tools and of their arguments, which recur in every call."""
    return bool(re.search(pattern, name))


def _command_line(arguments: Any) -> str:
    if isinstance(arguments, list):
        return "\n".join(filter(None, map(_command_line, arguments)))
    if not isinstance(arguments, dict):
        return arguments if isinstance(arguments, str) else ""
    key = next(filter(arguments.get, _COMMAND_KEYS), "")
    command, rest = arguments.get(key), arguments.get("args")
    if isinstance(command, list) and key != "commands":
        return _joined(command)
    if isinstance(command, str) and isinstance(rest, list):
        return f"{command} {_joined(rest)}" if " " in command else _joined([command, *rest])
    return _command_line(command)


def _joined(argv: list[Any]) -> str:
    import shlex

    words = [str(word) for word in argv]
    if len(words) == 1 or (words and re.fullmatch(_WRAPPER, " ".join(words[:-1]))):
        return words[-1]
    return shlex.join(words)
