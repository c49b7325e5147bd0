"""An edit as a unified diff."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from claude_find.term.terminal import Look, Paint
from index.text.plain import one_line
from index.transcripts.edits import Edit

_CONTEXT_LINES = 3
# Comparing takes quadratic time at worst, so a larger change is shown as all of the old lines and then the new.
_MOST_COMPARED = 4_000_000
_UNPLACED = " (line numbers unknown)"
_LOOKS: dict[str, Look] = {"+": "good", "-": "warning", "@": "project"}


def unified_diff(edit: Edit, directory: str | None, before: str | None = None, after: str | None = None) -> str:
    """`before` and `after` are the whole file. Without them, the diff has only the edit's own text."""
    old, new = _name("a", edit.path, directory), _name("b", edit.moved_to or edit.path, directory)
    if edit.action == "delete":
        new, hunks = "/dev/null", [*_hunks(before or "", "")]
    elif before is not None and after is not None:
        hunks = [*_hunks(before, after)]
    elif edit.action == "write" or (edit.action == "replace" and not edit.old):
        old, hunks = "/dev/null", [*_hunks("", edit.new)]
    elif edit.action == "patch":
        texts = [["".join(f"{line}\n" for line in side) for side in (hunk.old, hunk.new)] for hunk in edit.hunks()]
        hunks = [line for sides in texts for line in _hunks(sides[0], sides[1], _UNPLACED)]
    else:
        ended = [text and text.removesuffix("\n") + "\n" for text in (edit.old, edit.new)]
        hunks = [*_hunks(ended[0], ended[1], _UNPLACED)]
    return "".join([f"--- {old}\n+++ {new}\n", *hunks])


def line_look(line: str) -> Look | None:
    return "bold" if line.startswith(("--- ", "+++ ")) else _LOOKS.get(line[:1])


def painted(diff: str, paint: Paint) -> str:
    return "\n".join(paint(line, look) if (look := line_look(line)) else line for line in diff.split("\n"))


def _name(side: str, path: str, directory: str | None) -> str:
    inside = path.removeprefix(f"{directory}/") if directory else path
    return one_line(f"{side}/{inside.lstrip('/')}")


def _hunks(before: str, after: str, remark: str = "") -> Iterator[str]:
    old, new = _lines(before), _lines(after)
    start, end = _shared(old, new), _shared(old[::-1], new[::-1])
    end = min(end, len(old) - start, len(new) - start)
    start, end = max(start - _CONTEXT_LINES, 0), max(end - _CONTEXT_LINES, 0)
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    groups: list[list[tuple[str, int, int, int, int]]] = [[("replace", 0, len(old), 0, len(new))]]
    if len(old) * len(new) <= _MOST_COMPARED:
        groups = [[*group] for group in SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT_LINES)]
    for group in groups:
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = group[0], group[-1]
        ranges = _range(start + old_start, old_end - old_start), _range(start + new_start, new_end - new_start)
        yield f"@@ -{ranges[0]} +{ranges[1]} @@{remark}\n"
        for kind, old_start, old_end, new_start, new_end in group:
            yield from (_marked(" " if kind == "equal" else "-", line) for line in old[old_start:old_end])
            yield from (_marked("+", line) for line in new[new_start:new_end] if kind != "equal")


def _lines(text: str) -> list[str]:
    """With their ends. `splitlines` would also split at form feeds and the like."""
    *whole, rest = text.split("\n")
    return [*(f"{line}\n" for line in whole), *filter(None, [rest])]


def _shared(old: list[str], new: list[str]) -> int:
    differing = (at for at, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(differing, min(len(old), len(new)))


def _range(start: int, length: int) -> str:
    return f"{start + bool(length)},{length}"


def _marked(sign: str, line: str) -> str:
    return sign + line if line.endswith("\n") else f"{sign}{line}\n\\ No newline at end of file\n"
