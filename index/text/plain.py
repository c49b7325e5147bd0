"""Text from a transcript, made safe and short enough to show."""

import re

_ESCAPE_SEQUENCE = (
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]"  # colours and cursor moves
    r"|[\]PX^_][^\x07\x1b\n]{0,4096}(?:\x07|\x1b\\)"  # titles, links, the clipboard
    r"|[ -/]*[0-~])"
)
_UNPRINTABLE = (
    # `re` skips quickly to the first character of a pattern, so that one is matched first and then looked back at.
    r"[^ -~\t\n](?:(?<="
    # C0 and C1 controls, the overrides that reorder a line, and lone surrogates from undecodable file names.
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff"
    # What a model reads but a person cannot see: tags, variation selectors, fillers and zero-width characters.
    r"\U000e0000-\U000e0fff\ufe00-\ufe0d\u034f\u115f\u1160\u3164\uffa0\u180e\u200b\u2060-\u206f\ufeff\ufff9-\ufffb"
    r"\U0001d173-\U0001d17a])"
    # Emoji and some scripts need joiners and marks, but never three in a row, nor a joiner after ASCII.
    r"|(?<=[\u200c-\u200f\ufe0e\ufe0f])[\u200c-\u200f\ufe0e\ufe0f]{2,}|(?<=[ -~][\u200c\u200d])[\u200c\u200d]*)"
)
_WORD_SEARCH_CHARS = 200
_GAPS = " \n,;&"
# A new line or a short word. Any other word may be a value that only the name before it shows to be secret.
# So may the line with the `value` of a name and value pair.
_SAFE_START = rf"(?![\W\d]{{1,60}}+[Vv]alue\b)(?:\n|[{_GAPS}](?=[^\W\d]{{1,11}}\b))"


def strip_escapes(text: str) -> str:
    return re.sub(_ESCAPE_SEQUENCE, "", text) if "\x1b" in text else text


def plain(text: str) -> str:
    """Without anything that a terminal would act on or that a reader cannot see. Tabs and newlines stay."""
    if text.isascii() and text.isprintable():
        return text
    return re.sub(_UNPRINTABLE, "", strip_escapes(text))


def one_line(text: str, limit: int | None = None) -> str:
    """`plain`, on a single line of at most `limit` characters."""
    line = " ".join((text if limit is None else text[: limit * 8]).split())
    if (printable := plain(line)) != line:
        line = " ".join(printable.split())
    if limit is None or len(line) <= limit:
        return line
    cut = line.rfind(" ", limit * 2 // 3, limit)
    return line[: cut if cut > 0 else limit - 1].rstrip(" ,;:") + "…"


def head_and_tail(text: str, limit: int) -> str:
    """About `limit` characters from both ends, cut between words so that no secret is left as an unknown stump."""
    if len(text) <= limit:
        return text
    head_end, tail_start = limit * 2 // 3, len(text) - limit // 3
    gap_before = max([text.rfind(gap, max(0, head_end - _WORD_SEARCH_CHARS), head_end) for gap in _GAPS])
    ahead = text[tail_start : tail_start + _WORD_SEARCH_CHARS]
    gap_after = re.search(_SAFE_START, ahead) or re.search(f"[{_GAPS}]", ahead)
    head = text[: gap_before if gap_before > 0 else head_end]
    return f"{head} … {text[tail_start + (gap_after.end() if gap_after else 0) :]}"
