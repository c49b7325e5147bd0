"""A change to a file, read from a tool's arguments or from a patch, and replayed as the client made it."""

import re
from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

PATCH_START = "*** Begin Patch"

# The agents' editing tools differ in little but what they call their arguments.
_PATH = (
    *("relativeWorkspacePath", "file_path", "filePath", "absolute_path", "path", "TargetFile", "target_file"),
    *("notebook_path", "target_notebook"),
)
_OLD = ("old_string", "oldString", "old_str", "old_text", "oldText", "old", "TargetContent")
_NEW = ("new_string", "newString", "new_str", "new_text", "newText", "new", "ReplacementContent")
_EVERYWHERE = ("replace_all", "replaceAll", "allow_multiple", "AllowMultiple", "change_all")
_CONTENT = ("content", "contents", "file_text", "CodeContent", "new_text")
_SKETCH = ("diff", "code_edit", "streamingContent", "new_source", "insert_text")
_SEVERAL = ("edits", "edit", "ReplacementChunks", "batchDiffs")
_SEARCH_AND_REPLACE = r"(?ms)^[<-]{3,} SEARCH\n(?::\w+_line:.*?^-{7}\n)?(.*?)^={3,}\n(.*?)^[>+]{3,} REPLACE"


class Hunk(Struct):
    anchors: list[str] = []
    """The `@@` lines, each of which is looked for before the hunk."""
    old: list[str] = []
    new: list[str] = []
    """Like `old`, with the lines of context."""
    at_end: bool = False


class Edit(Struct, gc=False):
    """The text is exactly as recorded, and not masked."""

    path: str
    action: Literal["write", "replace", "patch", "delete", "unknown"]
    old: str = ""
    new: str = ""
    """The whole content, the replacement or the patch's hunks. For "unknown", whatever text was given."""
    replace_all: bool = False
    moved_to: str = ""
    takes_line_end: bool = False
    """As in `Tools`."""
    lines_above: int = 0
    """Where the client says so, the replacement is looked for below this many lines."""
    before: str | None = None
    """The whole file, where the transcript records it. This and the fields below are set by `Session.edits`."""
    turn: int = 0
    time: float | None = None
    inherited: bool = False

    def hunks(self) -> list[Hunk]:
        hunks = [Hunk()]
        for line in _lines(self.new.rstrip("\r\n")) if self.action == "patch" else ():
            if line.startswith("@@"):
                if hunks[-1].old or hunks[-1].new:
                    hunks.append(Hunk())
                hunks[-1].anchors += filter(None, [line[3:]])
            elif line == "*** End of File":
                hunks[-1].at_end = True
            else:
                hunks[-1].old += [] if line.startswith("+") else [line[1:]]
                hunks[-1].new += [] if line.startswith("-") else [line[1:]]
        return [hunk for hunk in hunks if hunk.old or hunk.new]

    def new_text(self) -> str:
        """What the changed part reads afterwards, with any context that the edit gives."""
        return "\n".join(line for hunk in self.hunks() for line in hunk.new) if self.action == "patch" else self.new

    def added_text(self) -> str:
        """Like `new_text`, but without a patch's context."""
        if self.action != "patch":
            return self.new
        return "\n".join([line[1:] for line in _lines(self.new) if line.startswith("+")])

    def apply(self, content: str | None) -> str | None:
        """The file after this edit. None if it is deleted, or if the edit does not fit or cannot be replayed."""
        content = self.before if content is None else content
        if self.action == "write" or (self.action == "replace" and not self.old and not content):
            return self.new
        if content is None or self.action in ("delete", "unknown"):
            return None
        if self.action == "patch":
            return _patched(content, self.hunks())
        # Clients edit a file with Windows line ends as if it had plain ones.
        line_end = "\r\n" if "\r\n" in content and "\r" not in self.old + self.new else "\n"
        old, new = self.old.replace("\n", line_end), self.new.replace("\n", line_end)
        if self.takes_line_end and not new and not old.endswith("\n") and old + line_end in content:
            old += line_end
        *above, rest = content.split("\n", self.lines_above)
        if not old or old not in rest:
            return None
        return "\n".join([*above, rest.replace(old, new, -1 if self.replace_all else 1)])


def edits_in_arguments(arguments: Any, path: str = "") -> Iterator[Edit]:
    """For a tool that writes files."""
    if not isinstance(arguments, dict) or arguments.get("command") == "view":
        return
    path = _first(arguments, _PATH) or path
    if several := next((arguments[key] for key in _SEVERAL if isinstance(arguments.get(key), (list, dict))), None):
        for part in several if isinstance(several, list) else [several]:
            yield from edits_in_arguments(part, path)
    elif path:
        yield from _edits_of(path, arguments)


def _edits_of(path: str, arguments: dict[str, Any]) -> list[Edit]:
    old, new = _first(arguments, _OLD), _first(arguments, _NEW)
    if old is not None and new is not None:
        everywhere = any(map(arguments.get, _EVERYWHERE)) or arguments.get("expected_replacements") not in (None, 1)
        return [Edit(path, "replace", old, new, everywhere)]
    content, sketch = _first(arguments, _CONTENT), _first(arguments, _SKETCH)
    is_partial = arguments.get("insert_line") is not None or arguments.get("mode") == "append"
    if sketch and (blocks := re.findall(_SEARCH_AND_REPLACE, sketch)):
        return [Edit(path, "replace", search, replacement) for search, replacement in blocks]
    if content is None or sketch or is_partial:
        return [Edit(path, "unknown", new=sketch or content or new or "")]
    return [Edit(path, "write", new=content)]


def edits_in_patch(text: str) -> Iterator[Edit]:
    """For any text that holds patches in the `apply_patch` format."""
    for patch in text.split(PATCH_START)[1:]:
        parts = re.split(r"\n\*\*\* (Add|Update|Delete) File: *(\S[^\n]*)", patch.partition("\n*** End Patch")[0])
        for verb, path, body in zip(parts[1::3], map(str.rstrip, parts[2::3]), parts[3::3], strict=True):
            if verb == "Add":
                lines = [f"{line[1:]}\n" for line in _lines(body) if line.startswith("+")]
                yield Edit(path, "write", new="".join(lines))
            elif verb == "Delete":
                yield Edit(path, "delete")
            elif move := re.match(r"\n\*\*\* Move to: *(\S[^\n]*)\n?", body):
                yield Edit(path, "patch", new=body[move.end() :], moved_to=move[1].rstrip())
            else:
                yield Edit(path, "patch", new=body[1:])


def edits_in_diff(diff: str) -> tuple[Edit, ...]:
    """One for each hunk of one file's unified diff. Empty if it was cut, or if a side lacks a last line break.

    A hunk's own last line break is left out, since Copilot CLI counts what follows a file's last one as a line.
    """
    edits = []
    parts = re.split(r"(?m)^@@ -\d+,(\d{1,9}) \+(\d{1,9}),(\d{1,9}) @@\n", diff)
    for old_count, start, new_count, hunk in zip(parts[1::4], parts[2::4], parts[3::4], parts[4::4], strict=True):
        old, new = re.findall(r"(?m)^[- ](.*)", hunk), re.findall(r"(?m)^[+ ](.*)", hunk)
        if not (old and new) or (len(old), len(new)) != (int(old_count), int(new_count)) or "\n\\" in hunk:
            return ()
        edits.append(Edit("", "replace", "\n".join(old), "\n".join(new), lines_above=max(int(start) - 1, 0)))
    return tuple(edits)


def _first(arguments: dict[str, Any], keys: tuple[str, ...]) -> str | None:
    for key in filter(arguments.__contains__, keys):
        if isinstance(value := arguments[key], str):
            return value
    return None


def _lines(text: str) -> list[str]:
    """Not `splitlines`, which also splits at form feeds and the like."""
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def _patched(content: str, hunks: list[Hunk]) -> str | None:
    lines = content.removesuffix("\n").split("\n") if content else []
    result: list[str] = []
    appended: list[str] = []
    copied = position = 0
    for hunk in hunks:
        for anchor in hunk.anchors:
            if (found := _find(lines, [anchor], position)) is None:
                return None
            position = found + 1
        old, new = hunk.old, hunk.new
        if not old:
            appended += new
            continue
        found = _find(lines, old, max(len(lines) - len(old), position) if hunk.at_end else position)
        if found is None and not old[-1]:  # That empty line stood for the file's last line break.
            old, new = old[:-1], new[:-1] if new[-1:] == [""] else new
            found = _find(lines, old, position)
        if found is None:
            return None
        result += lines[copied:found] + new
        copied = position = found + len(old)
    return "".join(f"{line}\n" for line in (*result, *lines[copied:], *appended))


def _find(lines: list[str], wanted: list[str], start: int) -> int | None:
    """Exactly if possible, and otherwise whatever the white space at the lines' ends."""
    for tidy in (str, str.rstrip, str.strip):
        pattern = list(map(tidy, wanted))
        for position in range(start, len(lines) - len(wanted) + 1):
            if all(tidy(lines[position + offset]) == line for offset, line in enumerate(pattern)):
                return position
    return None
