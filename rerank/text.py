"""Makes text from a transcript, a model or a server safe to put on one line."""

import re

TERMINAL_SEQUENCE = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)"
# Controls, direction overrides, lone surrogates, and the tags and selectors that a model reads but nobody sees.
UNPRINTABLE = r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\U000e0000-\U000e0fff]"


def one_line(text: str, limit: int) -> str:
    line = " ".join(re.sub(UNPRINTABLE, " ", re.sub(TERMINAL_SEQUENCE, "", text)).split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"
