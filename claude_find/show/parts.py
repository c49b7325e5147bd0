"""What `show` gives of a session, for the command and for MCP alike: one part of it, as JSON fields and as text."""

import contextlib
from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec import Struct, field

from claude_find.app import App
from claude_find.errors import FAILED, UserError
from claude_find.resume.plan import file_command
from claude_find.show import commands, replay
from claude_find.show.diffs import painted, unified_diff
from claude_find.show.markdown import to_markdown
from claude_find.show.messages import Masker, Selection, read_messages
from claude_find.show.selection import json_fields, select_around, select_at, select_ends
from claude_find.show.turns import outline_entry, outline_text, read_turns, turn_range
from claude_find.term.formats import counted, local_time
from claude_find.term.terminal import Paint, output_columns
from index.library import Session
from index.text.plain import one_line, plain

_OUTLINE_CHARS, _SHORTEST_OUTLINE_CHARS = 200, 40
_SESSIONS_TRIED = 12
# What each option that chooses a part cannot be combined with.
_EXCLUDED = {
    "outline": ("around", "at", "commands", "diff", "file", "tools"),
    "diff": ("around", "at", "commands", "tools"),
    "file": ("around", "at", "commands", "tools"),
    "at": ("around", "commands", "max_chars"),
}


class Wanted(Struct, frozen=True):
    turn: str | None = None
    around: str | None = None
    at: str | None = None
    outline: bool = False
    commands: bool = False
    diff: bool = False
    file: str | None = field(default=None, name="edited_file")
    """Its option has another name than the filter's."""
    tools: bool = False
    max_chars: int | None = None

    def check(self) -> None:
        given = {name for name in self.__struct_fields__ if getattr(self, name) not in (None, False)}
        for name, excluded in _EXCLUDED.items():
            if name in given and (other := next(filter(given.__contains__, excluded), None)):
                raise UserError("bad_argument", f"Give --{name} or --{other.replace('_', '-')}, not both.")

    @property
    def is_file(self) -> bool:
        return self.file is not None and not self.diff


class ShownPart(Struct):
    amount: str
    """Such as "3 messages". Empty if there is nothing to show, and then a notice says why."""
    fields: dict[str, Any]
    text: Callable[[Paint], str]
    notices: list[str]
    masked: int
    selection: Selection | None = None
    """None unless the part is made of messages."""

    def document(self, record: dict[str, Any]) -> dict[str, Any]:
        masked = [masked_notice(self.masked)] if self.masked else []
        return record | self.fields | {"masked": self.masked, "notes": self.notices + masked}


def masked_notice(count: int) -> str:
    return f"Masked {counted(count, 'possible secret')}."


def select_part(session: Session, app: App, wanted: Wanted, redact: bool) -> ShownPart:
    wanted.check()
    turns = None if wanted.turn is None else turn_range(wanted.turn, session)
    if wanted.outline:
        return _outline(session, turns, wanted.max_chars, Masker(redact))
    if wanted.diff:
        return _diff(session, turns, wanted, Masker(redact))
    if wanted.file is not None:
        return _file(session, app, turns, wanted, Masker(redact))
    around = None if wanted.around is None else app.library.matcher(wanted.around, session)
    if wanted.commands:
        found = commands.select_commands(session, around, turns)
        return commands_part(found.within(wanted.max_chars) if wanted.max_chars else found, redact)
    read = partial(read_messages, session, redact=redact, turns=turns)
    if wanted.at and one_line(wanted.at):
        selection = select_at(read, app.library.matcher(wanted.at, session), wanted.tools)
    elif around is not None:
        selection = select_around(read, around, wanted.tools, wanted.max_chars)
    else:
        selection = select_ends(read, wanted.tools, wanted.max_chars)
    selection.is_masked, selection.is_part = redact, bool(turns or around or wanted.max_chars)
    return ShownPart(
        "" if selection.notice else counted(len(selection.messages), "message"),
        json_fields(selection),
        lambda _: to_markdown(session, selection),
        [selection.notice] if selection.notice else [],
        sum(shown.masked for shown in selection.messages),
        selection,
    )


def commands_part(found: commands.CommandList, redact: bool) -> ShownPart:
    mask = Masker(redact)
    listed = [command._replace(text=mask(command.text)) for command in found.commands]
    notices = [f"Left out: {counted(found.omitted, 'command')}."] if found.omitted else []
    return ShownPart(
        counted(len(listed), "command") if listed else "",
        {"commands": [commands.json_command(command) for command in listed], "omitted_commands": found.omitted},
        lambda paint: commands.to_text(listed, paint),
        [found.notice] if found.notice else notices,
        mask.count,
    )


def _outline(session: Session, turns: range | None, max_chars: int | None, mask: Masker) -> ShownPart:
    found = [turn for turn in read_turns(session, turns) if turn.number]
    room = 2 * _OUTLINE_CHARS if max_chars is None else max(max_chars // (len(found) or 1), _SHORTEST_OUTLINE_CHARS)
    listed = found[: max(max_chars // room, 1)] if max_chars else found
    entries = []
    for turn in listed:
        prompt = mask.start_of(turn.prompt, min(room, _OUTLINE_CHARS))
        spare = min(room - len(prompt), _OUTLINE_CHARS)
        reply = mask.start_of("".join(turn.replies[-1:]), spare) if spare >= _SHORTEST_OUTLINE_CHARS else ""
        entries.append(outline_entry(turn, prompt, reply))
    notices = [f"Left out: turns {found[len(listed)].number}-{found[-1].number}."] if len(listed) < len(found) else []
    return ShownPart(
        counted(len(entries), "turn") if entries else "",
        {"outline": entries},
        lambda paint: outline_text(entries, paint, output_columns()),
        notices if entries else ["This session has no prompts."],
        mask.count,
    )


def _diff(session: Session, turns: range | None, wanted: Wanted, mask: Masker) -> ShownPart:
    steps, directory = replay.read_steps(session), session.recorded_directory
    path = None if wanted.file is None else replay.edited_path(wanted.file, steps, session)
    diffs: list[dict[str, Any]] = []
    room, omitted = wanted.max_chars or float("inf"), 0
    for edit, before, after in replay.changes(steps):
        if (turns and edit.turn not in turns) or path not in (None, edit.path, edit.moved_to):
            continue
        if room <= 0:
            omitted += 1
            continue
        whole = mask(unified_diff(edit, directory, before, after), is_diff=True)
        text = (
            whole if len(whole) <= room else whole[: whole.rfind("\n", 0, int(room)) + 1] + "… the rest is left out\n"
        )
        diffs.append({"turn": edit.turn, "path": edit.moved_to or edit.path, "diff": text})
        room -= len(whole)

    def as_text(paint: Paint) -> str:
        text = "".join(f"# turn {each['turn']}\n{each['diff']}" for each in diffs)
        return painted(plain(text), paint) if paint.styled else text

    notices = [f"Left out: {counted(omitted, 'later edit')}. Name a file or a turn."] if omitted else []
    nothing = f"No such edit is recorded in {'that part of ' if turns else ''}this session."
    amount = counted(len(diffs), "edit") if diffs else ""
    return ShownPart(amount, {"diffs": diffs}, as_text, notices if diffs else [nothing], mask.count)


def _file(session: Session, app: App, turns: range | None, wanted: Wanted, mask: Masker) -> ShownPart:
    steps = replay.read_steps(session)
    path = replay.edited_path(wanted.file or "", steps, session)
    state = replay.file_after(steps, path, turns[-1] if turns else None)
    if not state:
        raise UserError("not_found", f"The session first changed {path} after that turn.")
    if state.content is None:
        notice = f"The start of {path} is unknown: the transcript has only changes to it. For those, add --diff."
        notice += _whole_elsewhere(session, app, path)
        return ShownPart("", {"path": path, "content": None, "complete": False}, lambda _: "", [notice], 0)
    content, doubts = mask(state.content), [Masker(mask.is_on)(doubt) for doubt in state.doubts]
    if wanted.max_chars and len(content) > wanted.max_chars:
        doubts.append(f"only the first {wanted.max_chars:,} of its {len(content):,} characters are given")
        content = content[: wanted.max_chars]
    return ShownPart(
        counted(len(content.encode(errors="replace")), "byte"),
        {"path": path, "content": content, "complete": not doubts and not mask.count},
        lambda _: content,
        [f"This may not be the whole file as it was left: {'; '.join(doubts[:3])}."] if doubts else [],
        mask.count,
    )


def _whole_elsewhere(session: Session, app: App, path: str) -> str:
    """Advice, if one of the sessions nearest in time has a whole version of the file."""
    others = [other for other in app.library.sessions if other is not session and path in other.wrote()]
    for other in sorted(others, key=lambda other: abs(other.last_active - session.last_active))[:_SESSIONS_TRIED]:
        with contextlib.suppress(UserError):
            if (state := replay.file_after(replay.read_steps(other), path, None)) and state.content is not None:
                return f" For its version of {local_time(other.last_active)}: {file_command(other, path)}"
    return ""


def holds_secrets(session: Session, part: ShownPart) -> UserError:
    """A masked file that passed for the real one would be a loss."""
    line = file_command(session, part.fields["path"])
    detail = (
        f"This file holds {counted(part.masked, 'possible secret')}, so it is not printed. To save it: {line} -o FILE"
    )
    advice = "Or add --no-redact to print it as it is, or --redact to mask it."
    return UserError("bad_argument", f"{detail}\n{advice}", FAILED)
