"""Times, sizes, paths and columns, as people read them."""

import os
import re
import time
from datetime import datetime

from index.text.plain import one_line

_AGE_UNITS = (("y", 365 * 86_400), ("mo", 30 * 86_400), ("d", 86_400), ("h", 3600), ("m", 60))


def iso(moment: float | None) -> str | None:
    return None if moment is None else datetime.fromtimestamp(moment).astimezone().isoformat(timespec="seconds")


def local_time(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))


def turn_and_time(turn: int | None, moment: float | None, separator: str = ", ") -> str:
    """Whichever of them is known."""
    return separator.join(filter(None, [f"turn {turn}" if turn else "", local_time(moment) if moment else ""]))


def age(moment: float) -> str:
    seconds = time.time() - moment
    return next((f"{int(seconds // length)}{unit}" for unit, length in _AGE_UNITS if seconds >= length), "now")


def ago(moment: float) -> str:
    return "just now" if age(moment) == "now" else f"{age(moment)} ago"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def size(byte_count: int) -> str:
    return f"{byte_count / 1e6:,.1f} MB" if byte_count >= 100_000 else f"{-(-byte_count // 1000)} kB"


def short_path(path: str, base: str | None = None) -> str:
    """On one line, and relative to `base` or to the home folder if it is inside."""
    for folder, prefix in ((base, ""), (os.path.expanduser("~"), "~/")):
        if folder and path.startswith(folder + "/"):
            return one_line(prefix + path[len(folder) + 1 :])
    return one_line(path)


def cells(text: str) -> int:
    """How many columns the text takes."""
    if _is_narrow(text):
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def fit(text: str, width: int) -> str:
    """Cut or padded to exactly `width` columns."""
    if cells(text) <= width:
        return text + " " * (width - cells(text))
    if _is_narrow(text):
        return text[: width - 1] + "…"
    from rich.cells import set_cell_size

    return set_cell_size(text, width - 1) + "…"


def _is_narrow(text: str) -> bool:
    """Latin letters, dashes, quotes, arrows and the ellipsis take one column, and spare loading the width tables."""
    return text.isascii() or not re.search("[^ -\u02ff\u2010-\u2027\u2190-\u21ff]", text)


def wrapped(text: str, width: int) -> list[str]:
    """Its lines, broken between words and keeping their indent. Several times faster than `textwrap`."""
    lines = []
    for line in text.expandtabs(4).split("\n"):
        if len(line) * 2 <= width or cells(line) <= width:
            lines.append(line)
            continue
        indent = " " * min(len(line) - len(line.lstrip(" ")), width // 2)
        room = max((width - len(indent)) * len(line) // max(cells(line), len(line)), 10)
        lines += [indent + part.rstrip() for part in re.findall(rf"\S.{{0,{room - 1}}}(?!\S)|\S{{{room}}}", line)]
    return lines
