"""Quoting for lines that a person pastes into a shell, whichever it is."""

import shlex
from collections.abc import Iterable


def quote(word: str) -> str:
    """In fish, a backslash escapes even between single quotes. Doubled between double quotes, all shells agree."""
    return shlex.quote(word).replace("\\", "'\"\\\\\"'")


def join(words: Iterable[str]) -> str:
    return " ".join(map(quote, words))
