"""Our entry among the MCP servers in an agent's settings."""

import contextlib
import re
import tomllib
from abc import abstractmethod
from collections.abc import Callable
from difflib import SequenceMatcher
from pathlib import PureWindowsPath
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from claude_find.setup import jsonc
from claude_find.setup.edits import PROGRAM, Addition, NotOurs, Refusal

_BOM = "\ufeff"
_STARTUP_WAIT = "10000 # added by claude-find setup"


class _ServerEntry(Addition):
    """Once the entry is there only its command is kept up to date, so whatever the person adds to it stays."""

    new_file_mode = 0o600
    section: str

    def __init__(self, command: str, fields: dict[str, object], wait_key: str | None) -> None:
        self._entry = {"command": command, "args": ["mcp"], **fields}
        self._wait_key = wait_key

    def is_in(self, text: str) -> bool:
        entry = self._servers(text).get(PROGRAM)
        if entry is not None and not _is_ours(entry):
            raise NotOurs(f"Another MCP server is already called {PROGRAM}. Rename or delete it, then try again.")
        return entry is not None

    def add(self, text: str) -> str:
        entry = self._servers(text).get(PROGRAM)
        if entry is None:
            return self._safely(self._insert, text)
        return text if entry["command"] == self._entry["command"] else self._safely(self._set_command, text)

    def remove(self, text: str) -> str:
        return self._safely(self._delete, text) if self.is_in(text) else text

    def _settings(self, text: str) -> dict[str, Any]:
        try:
            settings = self._parse(text.removeprefix(_BOM))
        except (ValueError, RecursionError) as error:
            raise Refusal(f"This file cannot be parsed ({error}). Repair it, then try again.") from error
        if not isinstance(settings, dict) or not isinstance(settings.setdefault(self.section, {}), dict):
            raise Refusal(f"The settings should be a table, with {self.section} a table in it. Repair them first.")
        return settings

    def _servers(self, text: str) -> dict[str, Any]:
        servers: dict[str, Any] = self._settings(text)[self.section]
        return servers

    def _safely(self, change: Callable[[str], str], old: str) -> str:
        """A last guard against a layout that the editing gets wrong: every other setting must mean what it did."""
        with contextlib.suppress(Refusal, TOMLKitError):
            new = _BOM + change(old[1:]) if old.startswith(_BOM) else change(old)
            if self._other_settings(new) == self._other_settings(old):
                return new
        raise Refusal(f"This file's layout cannot be edited safely. Change {self.section}.{PROGRAM} by hand.")

    def _other_settings(self, text: str) -> dict[str, Any]:
        settings = self._settings(text)
        settings[self.section].pop(PROGRAM, None)
        return settings

    @abstractmethod
    def _parse(self, text: str) -> object: ...

    @abstractmethod
    def _insert(self, text: str) -> str: ...

    @abstractmethod
    def _set_command(self, text: str) -> str: ...

    @abstractmethod
    def _delete(self, text: str) -> str: ...


class JsonServerEntry(_ServerEntry):
    section = "mcpServers"

    def _parse(self, text: str) -> Any:
        return jsonc.parse(text) if text.strip() else {}

    def _insert(self, text: str) -> str:
        if self.section in self._parse(text):
            return jsonc.put(text, (self.section, PROGRAM), self._entry)
        return jsonc.put(text if text.strip() else "{}\n", (self.section,), {PROGRAM: self._entry})

    def _set_command(self, text: str) -> str:
        return jsonc.put(text, (self.section, PROGRAM, "command"), self._entry["command"])

    def _delete(self, text: str) -> str:
        text = jsonc.delete(text, (self.section, PROGRAM))
        return jsonc.delete(text, (self.section,)) if jsonc.source(text, (self.section,)) == "{}" else text


class TomlServerEntry(_ServerEntry):
    section = "mcp_servers"

    def add(self, text: str) -> str:
        text = super().add(text)
        if not self._wait_key or self._wait_key in self._settings(text):
            return text
        # A top-level key goes before any table, but after the byte-order mark and directives such as `#:schema`.
        line = f"{self._wait_key} = {_STARTUP_WAIT}{jsonc.newline_of(text)}"
        return re.sub(rf"\A{_BOM}?(#:.*\n)*", lambda start: start[0] + line, text)

    def remove(self, text: str) -> str:
        return re.sub(rf"(?m)^({_BOM}?){self._wait_key} = {_STARTUP_WAIT}\r?\n", r"\1", super().remove(text))

    def _parse(self, text: str) -> object:
        return tomllib.loads(text)

    def _insert(self, text: str) -> str:
        document = tomlkit.parse(text)
        if isinstance(servers := document.get(self.section), InlineTable):
            servers[PROGRAM] = self._entry
            return document.as_string()
        # At the very end, since next to the other servers it could come between a table and the comment above it.
        table = tomlkit.dumps({self.section: {PROGRAM: self._entry}})
        if text:
            table = ("\n" if text.endswith("\n") else "\n\n") + table
        return text + table.replace("\n", jsonc.newline_of(text))

    def _set_command(self, text: str) -> str:
        document: Any = tomlkit.parse(text)
        document[self.section][PROGRAM]["command"] = self._entry["command"]
        return tomlkit.dumps(document)

    def _delete(self, text: str) -> str:
        document: Any = tomlkit.parse(text)
        del document[self.section][PROGRAM]
        return _keeping_comments(text, tomlkit.dumps(document))


def _keeping_comments(old: str, new: str) -> str:
    """Puts back the comment lines that went with a deleted table: tomlkit gives it those above the next one."""
    old_lines, new_lines = old.splitlines(keepends=True), new.splitlines(keepends=True)
    lines: list[str] = []
    matcher = SequenceMatcher(a=old_lines, b=new_lines, autojunk=False)
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        kept = new_lines[new_start:new_end]
        lines += [line for line in old_lines[old_start:old_end] if line.lstrip().startswith("#") and line not in kept]
        lines += kept
    # The blank line that set the table apart goes too, if the file now ends in it.
    return re.sub(r"(?<=\n)\r?\n\Z", "", "".join(lines))


def _is_ours(entry: object) -> bool:
    match entry:
        case {"command": str(command), "args": ["mcp", *_]}:
            # The Windows flavour splits on both kinds of slash.
            return PureWindowsPath(command).stem == PROGRAM
    return False
