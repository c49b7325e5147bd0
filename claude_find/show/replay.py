"""Replays a session's edits, to give a file as it was left and each change with the lines around it."""

import contextlib
import heapq
import os
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple, TypeAlias

from msgspec import Struct

from claude_find.errors import UserError
from claude_find.folders import absolute
from claude_find.show.messages import reading
from claude_find.term.formats import short_path
from index.library import Session
from index.projects import forward_slashes
from index.text.plain import one_line
from index.transcripts.edits import Edit
from index.transcripts.events import Message

_PATHS_LISTED = 20
_QUOTED_COMMAND_CHARS = 60
# A shell command leaves no record of what it wrote. One that names a file may have changed it if it has one of these:
_EDITS_IN_PLACE = r"\b(?:sed|perl)(?: -\w+)* -\w*i|[wW]rite(?:_text|File\w*|lines)?\("
# or if one of these stands just before the name:
_WRITES_TO = r"(?:>\s*|\b(?:cp|mv)(?: -\S+)* \S+ |(?:\b(?:tee|patch|checkout|restore)| -w) [^\n;&|]{0,200})\S{0,300}"
# These may reach a file without giving its name: by a pattern, by its folder, or by their nature.
_IN_PLACE_OR_REMOVES = r"""\b(rm|mv|(?:sed|perl)(?: -\w+)* -\w*i)\S* ((?:'[^']*'|"[^"]*"|[^\n;&|'"])*)"""
_FORMATS_CODE = (
    r"(?:\b(?:go|gofu|rust)?fmt|(?<![-\w])format|(?:^|[\n;&|] *|\brun |-m )(?:black|isort))\b"
    r"(?![.:]| -[ld]\b| --check)"
    r"|(?:--|:)fix\b|--write\b|--in-place\b|\b(?:prettier|goimports|rubocop|yapf|clang-format) -[waAi]\b"
)
_CHANGES_TREE = (
    r"\bgit (?:-C \S+ )?(?:checkout(?! -b)|switch(?! -c)|restore(?! --staged)|reset(?: -q)? --hard"
    r"|stash(?! list| show)|clean|merge(?!-)|rebase|pull|apply|revert|cherry-pick)\b"
    r"|(?:\bxargs(?: -\S+)*|-exec) (?:sed|perl)(?: -\w+)* -\w*i"
)
_PROSE_SUFFIXES = (".md", ".txt", ".rst")


class CommandRun(NamedTuple):
    text: str
    turn: int
    time: float | None


class Read(NamedTuple):
    """A file as the client saw it, whole."""

    path: str
    content: str
    turn: int
    time: float | None


FileEvent: TypeAlias = Edit | CommandRun | Read


class FileState(Struct):
    content: str | None = None
    """None if no version of it is known."""
    doubts: list[str] = []
    """Why `content` may differ from the real file."""
    is_gone: bool = False
    """Deleted or moved away. `content` is from just before."""


def read_steps(session: Session) -> list[FileEvent]:
    """The edits, shell commands and reads of the session and its subagents, in order, each with the session's turn."""
    with reading(session):
        calls = [(call.time or 0, call.turn, _other_step(call, result)) for call, result in session.calls()]
        threads: list[Sequence[FileEvent]] = [list(session.edits()), [each for _, _, each in calls if each]]
    times = [time for time, _, _ in calls]

    def turn_at(time: float | None) -> int:
        """That of the last call before, which started the subagent or came while it ran."""
        return calls[max(bisect_right(times, time) - 1, 0)][1] if calls and time else session.turns

    for subagent in session.subagent_threads:
        with contextlib.suppress(UserError), reading(subagent):
            edits = [edit for edit in subagent.edits() if not edit.inherited]
            for edit in edits:
                edit.turn = turn_at(edit.time)
            others = (_other_step(call, result) for call, result in subagent.calls() if not call.inherited)
            threads += [edits, [each._replace(turn=turn_at(each.time)) for each in others if each]]
    steps = list(heapq.merge(*threads, key=lambda step: (step.turn, step.time or 0)))
    # A read after the last edit, as on another branch, must not take the place of the session's work.
    last_edits = {step.path: at for at, step in enumerate(steps) if isinstance(step, Edit)}
    return [step for at, step in enumerate(steps) if not isinstance(step, Read) or at < last_edits.get(step.path, 0)]


def _other_step(call: Message, result: Message | None) -> CommandRun | Read | None:
    if result and result.whole_file:
        return Read(*result.whole_file, call.turn, result.time)
    return CommandRun(call.command, call.turn, call.time) if call.command and not call.edits else None


def _patterns_reached(command: str) -> Iterator[str]:
    """For the paths that it removes, moves or edits in place."""
    for program, arguments in re.findall(_IN_PLACE_OR_REMOVES, command):
        words = [word.strip("'\"") for word in re.findall(r"""'[^']*'|"[^"]*"|\S+""", arguments)]
        takes_folders = program == "mv" or any(re.match(r"-\w*[rR]", word) for word in words)
        for word in words[:-1] if program == "mv" else words:
            if program not in ("rm", "mv") and re.fullmatch(r"\$\{?\w+\}?", word):  # As in a loop over files.
                yield "*"
            elif ending := re.sub(r"^(?:[.~]*/)+", "", word).rstrip("/"):
                yield from (f"*/{ending}", f"*/{ending}/*")[: 1 + takes_folders]


def _as_recorded(replayed: str | None, recorded: str) -> str:
    """The client's record has what was changed by other means too, but has lost any Windows line ends."""
    return replayed if replayed and replayed.replace("\r\n", "\n") == recorded else recorded


class Replay:
    def __init__(self) -> None:
        self.files: dict[str, FileState] = {}

    def run(self, step: CommandRun | Read) -> None:
        if isinstance(step, CommandRun):
            self._doubt(step)
        else:
            known = self.files.get(step.path, FileState()).content
            self.files[step.path] = FileState(_as_recorded(known, step.content))

    def _doubt(self, command: CommandRun) -> None:
        text = command.text
        formats, changes_tree = re.search(_FORMATS_CODE, text), re.search(_CHANGES_TREE, text)
        doubt = f"a command in turn {command.turn} may have changed it ({one_line(text, _QUOTED_COMMAND_CHARS)})"
        patterns = list(_patterns_reached(text))
        for path, state in self.files.items():
            name, whole = os.path.basename(path), f"/{forward_slashes(path)}"
            is_written = name in text and re.search(f"{_EDITS_IN_PLACE}|{_WRITES_TO}{re.escape(name)}", text)
            is_formatted = formats and (name in text or not name.endswith(_PROSE_SUFFIXES))
            if changes_tree or is_written or is_formatted or any(fnmatchcase(whole, each) for each in patterns):
                state.doubts = state.doubts or [doubt]

    def apply(self, edit: Edit) -> tuple[str | None, str | None]:
        """The whole file before and after, where known."""
        state = self.files.get(edit.path) or FileState()
        before = None if state.is_gone else state.content
        if edit.before:
            before = _as_recorded(before, edit.before)
        doubts = [] if edit.before or edit.action == "write" else [*state.doubts]
        after = edit.apply(before)
        if edit.action == "delete":
            doubts.append(f"it was deleted in turn {edit.turn}, and this is from just before")
        elif after is None and before is not None:
            failure = "was not recorded whole" if edit.action == "unknown" else "does not apply"
            doubts.append(f"an edit in turn {edit.turn} {failure}, and is left out")
        if edit.moved_to:
            moved = f"it was moved to {edit.moved_to} in turn {edit.turn}, and this is from just before"
            self.files[edit.path] = FileState(before, [moved], is_gone=True)
        content = before if after is None else after
        self.files[edit.moved_to or edit.path] = FileState(content, doubts, is_gone=edit.action == "delete")
        return before, after


def changes(steps: Sequence[FileEvent]) -> Iterator[tuple[Edit, str | None, str | None]]:
    """Each edit, with the whole file before and after it where known."""
    replay = Replay()
    for step in steps:
        if isinstance(step, Edit):
            yield step, *replay.apply(step)
        elif isinstance(step, Read):
            replay.run(step)


def file_after(steps: Sequence[FileEvent], path: str, turn: int | None) -> FileState | None:
    """None if it had been neither read nor edited by the end of that turn."""
    replay = Replay()
    for step in steps:
        if turn is not None and step.turn > turn:
            break
        if isinstance(step, Edit):
            replay.apply(step)
        else:
            replay.run(step)
    return replay.files.get(path)


def edited_path(typed: str, steps: Sequence[FileEvent], session: Session) -> str:
    """The one path among those edited that ends as typed."""
    edits = (step for step in steps if isinstance(step, Edit))
    paths = list(dict.fromkeys(path for edit in edits for path in (edit.path, edit.moved_to) if path))
    directory, ending = session.recorded_directory, "/" + typed.replace("\\", "/").removeprefix("./")
    whole = absolute(typed) if typed else ""
    if session.moved_from and session.directory and whole.startswith(session.directory + os.sep):
        whole = session.moved_from + whole.removeprefix(session.directory)
    for candidates in (
        [path for path in paths if path == f"{directory}{ending}"],
        [path for path in paths if path == whole],
        [path for path in paths if f"/{path}".replace("\\", "/").endswith(ending)],
    ):
        if len(candidates) == 1:
            return candidates[0]
    listed = "".join(f"\n  {short_path(path, directory)}" for path in (candidates or paths)[:_PATHS_LISTED])
    listed += "\n  …" if len(candidates or paths) > _PATHS_LISTED else ""
    if candidates:
        raise UserError("bad_argument", f"'{typed}' fits several files. Give more of its path:{listed}")
    others = f" It edited:{listed}" if paths else ""
    raise UserError("not_found", f"This session did not write or edit '{typed}' with a file tool.{others}")
