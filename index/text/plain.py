"""Text from a transcript, made safe and short enough to show."""

import re

_ESCAPE_SEQUENCE = (
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]"  # colours and cursor moves
    r"|[\]PX^_][^\x07\x1b\n]{0,4096}(?:\x07|\x1b\\)"  # titles, links, the clipboard
    r"|[ -/]*[0-~])"
)
# C0 and C1 controls, the overrides that reorder a line, and lone surrogates from undecodable file names.
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
_WORD_SEARCH_CHARS = 200


def strip_escapes(text: str) -> str:
    return re.sub(_ESCAPE_SEQUENCE, "", text) if "\x1b" in text else text


def plain(text: str) -> str:
    """Nothing left that a terminal would act on. Tabs and newlines stay."""
    return text if text.isprintable() else re.sub(_CONTROL, "", strip_escapes(text).replace("\r\n", "\n"))


def one_line(text: str, limit: int | None = None) -> str:
    """`plain`, on a single line of at most `limit` characters."""
    line = " ".join(plain(text if limit is None else text[: limit * 8]).split())
    if limit is None or len(line) <= limit:
        return line
    cut = line.rfind(" ", limit * 2 // 3, limit)
    return line[: cut if cut > 0 else limit - 1].rstrip(" ,;:") + "…"


def head_and_tail(text: str, limit: int) -> str:
    """About `limit` characters from both ends, cut between words so that no secret is left as an unknown stump."""
    if len(text) <= limit:
        return text
    head_end, tail_start = limit * 2 // 3, len(text) - limit // 3
    space_before = text.rfind(" ", max(0, head_end - _WORD_SEARCH_CHARS), head_end)
    space_after = text.find(" ", tail_start, tail_start + _WORD_SEARCH_CHARS)
    head = text[: space_before if space_before > 0 else head_end]
    return f"{head} … {text[space_after + 1 if space_after > 0 else tail_start :]}"
