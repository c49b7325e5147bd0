"""The files and folders that a thread's tools reached, which may be outside the folder that it worked in."""

import os
import re
from collections.abc import Iterable, Iterator

from index.exclusions import Place
from index.transcripts.events import Message, ReadContext
from index.transcripts.stage import absolute

_PATH_ARGUMENT = re.compile(r"(?i)path|file|dir|folder|cwd|glob|uri")
_SEARCH = re.compile(r"(?i)grep|search|\b(?:rg|ag|ack)\b")
_SHELL_WORD = re.compile(r"""(?:"[^"\n]*"|'[^'\n]*'|\\ |[^\s"'=;&|<>()`\\]++|\\)+""")
_PATH_IN_TEXT = re.compile(r"""(?<![\w./~:$-])(?:[A-Za-z]:)?[\w.~$-]*+[/\\][^\s"'`;,:()<>|]++""")
_MATCHED_FILE = re.compile(r"(?m)^((?:[A-Za-z]:)?[^\s:/\\]*+[/\\][^\n:]++):")
_MENTION = re.compile(r"(?<!\S)@(\S+)")
_LONGEST_PATH = 4096


class NamedPaths:
    """Collects them from calls' arguments and commands, from a search's matches, and from files that a prompt attaches.

    It errs towards a path that was only named.
    """

    def __init__(self, context: ReadContext) -> None:
        self._context = context
        self._paths: set[tuple[str, str]] = set()
        """Each with the folder that it may be relative to."""
        self._searches: dict[str, list[str]] = {}
        """The folders that the matches of a search are relative to, by its call's id."""

    def places(self) -> list[Place]:
        """Once the thread has been read, since only then is its directory certain."""
        directory = self._context.thread.first_directory
        paths = {absolute(absolute(*named), directory) for named in self._paths}
        home = os.path.expanduser("~/")
        return [Place(path, "named", may_be_remote=not path.startswith(home)) for path in paths]

    def add(self, message: Message) -> None:
        if message.kind == "call" or message.command:
            arguments = message.arguments if isinstance(message.arguments, dict) else {}
            folders = [message.folder or self._context.thread.directory or ""]
            folders += [path for key in ("workdir", "cwd") if isinstance(path := arguments.get(key), str)]
            self._add_paths([*(edit.path for edit in message.edits), *_path_arguments(arguments)], folders)
            self._add_command(message.command or (message.text if isinstance(message.arguments, str) else ""), folders)
            if _SEARCH.search(message.command or message.tool):
                self._searches[message.call_id] = folders
        elif message.call_id in self._searches:
            self._add_paths(_MATCHED_FILE.findall(message.text), self._searches.pop(message.call_id))
        elif message.is_prompt and "@" in message.text:
            self._add_paths(_MENTION.findall(message.text), [self._context.thread.directory or ""])

    def _add_command(self, command: str, folders: list[str]) -> None:
        """A `cd` adds to `folders`."""
        previous, count = "", len(folders)
        for written in _SHELL_WORD.findall(command):
            word = written.replace('"', "").replace("'", "").replace("\\ ", " ")
            if previous in ("cd", "pushd", "-C"):
                folders[count:] = [absolute(_expanded(word), folders[-1])]
                self._paths.add((folders[-1], ""))
            elif "/" in word or "\\" in word:
                # A quoted word may be a path with spaces, or a script that holds paths.
                self._add_paths([word, *(_PATH_IN_TEXT.findall(word) if word != written else ())], folders)
            previous = word

    def _add_paths(self, paths: Iterable[str], folders: list[str]) -> None:
        for path in paths:
            path = path.removeprefix("file://")
            if "://" not in path and len(path) < _LONGEST_PATH:
                self._paths.update([(_expanded(path), folder) for folder in folders])


def _path_arguments(arguments: dict[str, object]) -> Iterator[str]:
    for key, value in arguments.items():
        if _PATH_ARGUMENT.search(key):
            for item in value if isinstance(value, list) else [value]:
                if isinstance(item, dict):
                    yield from _path_arguments(item)
                elif isinstance(item, str) and "\n" not in item:
                    yield item


def _expanded(path: str) -> str:
    if path.startswith(("~", "$")):
        return re.sub(r"^(?:~|\$HOME|\$\{HOME\})(?=/|$)", lambda _: os.path.expanduser("~"), path)
    return path
