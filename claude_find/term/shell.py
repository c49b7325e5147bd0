"""Lines that a person pastes into a shell: sh, bash, zsh or fish, and on Windows cmd or PowerShell."""

import os
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence

# What cmd or PowerShell would act on inside double quotes, or cmd once it has removed them.
_SPECIAL_ON_WINDOWS = frozenset('"“”%!^&|<>$`')
_FULL_WIDTH_OFFSET = 0xFEE0


def is_windows() -> bool:
    """Git Bash, which sets MSYSTEM, quotes as other POSIX shells do."""
    return os.name == "nt" and "MSYSTEM" not in os.environ


def is_safe_for_cmd(word: str) -> bool:
    return word.isprintable() and _SPECIAL_ON_WINDOWS.isdisjoint(word)


def for_cmd(text: str) -> str:
    """Prose with look-alikes, from Unicode's full-width forms, in place of what `is_safe_for_cmd` refuses."""
    look_alikes = {ord(special): chr(ord(special) + _FULL_WIDTH_OFFSET) for special in _SPECIAL_ON_WINDOWS}
    text = text.translate(look_alikes | dict.fromkeys(map(ord, '"“”`'), "'"))
    return "".join(character if character.isprintable() else " " for character in text)


def quote(word: str) -> str:
    if is_windows():
        return word if re.fullmatch(r"[\w./:\\=-]+", word) else '"' + word.replace('"', '""') + '"'
    # In fish, a backslash escapes even between single quotes. Doubled between double quotes, all shells agree.
    return shlex.quote(word).replace("\\", "'\"\\\\\"'")


def join(words: Iterable[str]) -> str:
    return " ".join(map(quote, words))


def command_line(
    arguments: Sequence[str], directory: str | None, variables: Mapping[str, str], unset: Sequence[str]
) -> str | None:
    """Runs a program in a directory, with a changed environment. None if no line can do that safely."""
    if is_windows():
        return _windows_line(arguments, directory, {**dict.fromkeys(unset, ""), **variables})
    words = []
    if directory:
        words += ["cd", quote(f"./{directory}" if directory.startswith("-") else directory), "&&"]
    if unset:
        words += ["env", *(f"-u {name}" for name in unset)]
    words += [f"{name}={quote(value)}" for name, value in variables.items()]
    line = " ".join([*words, join(arguments)])
    return line if line.isprintable() else None


def _windows_line(arguments: Sequence[str], directory: str | None, variables: Mapping[str, str]) -> str | None:
    """cmd and PowerShell share no syntax for `cd` or `&&`, but both can run `cmd /c "…"`, which can hold no quotes."""
    needs_quotes = any(quote(argument) != argument for argument in arguments)
    is_network_path = (directory or "").startswith(("\\\\", "//"))  # cmd cannot change to one.
    if needs_quotes or is_network_path or not all(map(is_safe_for_cmd, [directory or "", *variables.values()])):
        return None
    steps = [f"cd /d {directory}"] if directory else []
    steps += [f"set {name}={value}" for name, value in variables.items()]
    # A space before `&&` would become part of a variable's value.
    return f'cmd /c "{"&& ".join([*steps, join(arguments)])}"'
