"""Ways to put something of ours in a file's text and take it out again. A missing file is the empty text."""

import re
from abc import ABC, abstractmethod

PROGRAM = "claude-find"
SIGNATURE = "Installed by `claude-find setup`"


class Refusal(Exception):
    """Why a file was left as it is, and what to do about it."""


class NotOurs(Refusal):
    """Something else has the name that we would use."""


class Addition(ABC):
    owns_file = False
    new_file_mode = 0o666

    @abstractmethod
    def is_in(self, text: str) -> bool:
        """Whether some version of it is there. Raises `Refusal` for a text that must be left alone."""

    @abstractmethod
    def add(self, text: str) -> str:
        """The text with the current version in it."""

    @abstractmethod
    def remove(self, text: str) -> str:
        """The text without it. Raises `Refusal` as `is_in` does."""


class WholeFile(Addition):
    """A file that is all ours, known by the signature in it."""

    owns_file = True

    def __init__(self, content: str) -> None:
        self._content = content

    def is_in(self, text: str) -> bool:
        if text and SIGNATURE not in text:
            raise NotOurs("This file was not installed by claude-find setup. Move it away to install ours.")
        return bool(text)

    def add(self, text: str) -> str:
        return self._content

    def remove(self, text: str) -> str:
        return "" if self.is_in(text) else text


class StartupBlock(Addition):
    """Lines between two markers in a shell's start-up file."""

    def __init__(self, name: str, lines: str) -> None:
        self._name = f"{PROGRAM} {name}"
        self._opening, self._closing = f"# >>> {self._name} >>>", f"# <<< {self._name} <<<"
        self._pattern = re.compile(f"^{self._opening}$.*?^{self._closing}$\n?", re.MULTILINE | re.DOTALL)
        self._block = f"{self._opening}\n{lines}\n{self._closing}\n"

    def is_in(self, text: str) -> bool:
        blocks = len(self._pattern.findall(text))
        if not blocks == text.count(self._opening) == text.count(self._closing):
            raise Refusal(f"The '{self._name}' markers do not pair up. Delete that block, then try again.")
        return blocks > 0

    def add(self, text: str) -> str:
        if self.is_in(text):
            return self._pattern.sub(lambda _: self._block, text)
        return text + ("\n" if text and not text.endswith("\n") else "") + self._block

    def remove(self, text: str) -> str:
        return self._pattern.sub("", text) if self.is_in(text) else text
