"""The files and folders that a thread's tools reached, which may be outside the folder that it worked in."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Literal

from index.exclusions import Exclusions, Place
from index.transcripts.events import Message, ReadContext
from index.transcripts.stage import absolute

_PATH_ARGUMENT = re.compile(r"(?i)path|file|dir|folder|cwd|glob|uri")
_SEARCH = re.compile(r"(?i)grep|search|\b(?:rg|ag|ack|diff)\b|\bgit (?:show|log)\b")
_SHELL_WORD = re.compile(r"""(?:"[^"\n]*"|'[^'\n]*'|\\ |[^\s"'=;&|<>()`\\]++|\\)+""")
_PATH_IN_TEXT = re.compile(r"""(?<![\w./~:$-])(?:[A-Za-z]:)?[\w.~$-]*+[/\\][^\s"'`;,:()<>|]++""")
# As a search names a file before its matches, or a diff before its changes.
_MATCHED_FILE = re.compile(r"(?m)^(?:(?:---|\+\+\+) (?:[ab]/)?)?((?:[A-Za-z]:)?[\w.~@-]*+[/\\][^\n:]++)(?::|$)")
_MENTION = re.compile(r"(?<!\S)@(\S+)")
_LONGEST_PATH, _MOST_EXPANDED, _MOST_FOLDERS = 4096, 2000, 20


class NamedPaths:
    """Collects them from calls' arguments and commands, from a search's matches, and from files that a prompt attaches.

    It errs towards a path that was only named.
    """

    def __init__(self, context: ReadContext, exclusions: Exclusions) -> None:
        self._context, self._last_names = context, exclusions.last_names
        self._words: set[tuple[str, str]] = set()
        self._paths: set[tuple[str, str]] = set()
        """Each with the folder that it may be relative to."""
        self._searches: dict[str, list[str]] = {}
        """The folders that the matches of a search are relative to, by its call's id."""

    def places(self) -> list[Place]:
        """Once the thread has been read, since only then is its directory certain."""
        directory, home = self._context.thread.first_directory, os.path.expanduser("~/")
        paths = {absolute(absolute(*named), directory) for named in self._paths}
        # The shell expanded these. Within a folder they name nothing new.
        patterns = {folder for folder in map(os.path.dirname, paths) if "*" in folder and "\0" not in folder}
        paths.update(*(islice(glob.iglob(pattern), _MOST_EXPANDED) for pattern in patterns))
        words = {absolute(absolute(*word), directory) for word in self._words}
        forms: list[tuple[Literal["named", "word"], set[str]]] = [("named", paths), ("word", words)]
        return [Place(path, form, not path.startswith(home)) for form, found in forms for path in found]

    def add(self, message: Message) -> None:
        if message.kind == "call" or message.command:
            # A script has the arguments of several calls.
            given = message.arguments if isinstance(message.arguments, list) else [message.arguments]
            objects = [each for each in given if isinstance(each, dict)]
            folders = [message.folder or self._context.thread.directory or ""]
            chosen = (each.get(key) for each in objects for key in ("workdir", "cwd"))
            folders += [absolute(path, folders[0]) for path in chosen if isinstance(path, str)][:_MOST_FOLDERS]
            self._add_paths([edit.path for edit in message.edits], folders)
            self._add_paths([path for each in objects for path in _path_arguments(each)], folders[:1])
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
            elif self._last_names.match(word):
                self._words.update([(word, folder) for folder in folders])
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
