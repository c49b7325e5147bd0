"""The lines of a tool's output that report an error: those are what people paste into a search."""

_MARKS = ("rror:", "rror[", "rror TS", "ERR", "FAIL", "FATAL", "fatal:", "panic:", "Exception:")
_LONGEST_LINE = 400
_MOST_LINES = 12
_TRIES_PER_MARK = 30


def error_lines(text: str, known: str) -> list[str]:
    """The first few that are not in `known`. Only whole lines, so that a secret keeps the name that gives it away."""
    lines: dict[str, int] = {}
    for mark in _MARKS:
        end = 0
        for _ in range(_TRIES_PER_MARK):
            if (found := text.find(mark, end)) < 0:
                break
            start, end = text.rfind("\n", 0, found) + 1, text.find("\n", found) + 1 or len(text)
            if end - start <= _LONGEST_LINE and (line := text[start:end].strip()) not in known:
                lines.setdefault(line, start)
    return sorted(lines, key=lines.__getitem__)[:_MOST_LINES]
