"""What every rendering shares: the facts at the top, and the messages grouped by who speaks."""

from typing import NamedTuple

from claude_find.outcome import came_from, made_lines, open_lines, went_on
from claude_find.show.messages import Gap, Masker, Selection, Shown
from claude_find.term.formats import counted, local_time, turn_and_time
from index.agents import AGENTS
from index.library import Session
from index.text.plain import one_line

_FOR_A_PART = ("When", "Id", "Note")
# These can look like a secret, and are none.
_NEVER_MASKED = ("Directory", "Id", "Fork of")


class Speech(NamedTuple):
    """Messages in a row under one heading."""

    role: str
    """`user`, `summary`, or `assistant`, which takes in the tools."""
    speaker: str
    turn: int
    """The turn that it is the first to show, or 0."""
    when: str
    messages: list[Shown]


def heading(session: Session, selection: Selection) -> tuple[str, dict[str, list[str]]]:
    """The title, and the lines under each label. A part of a session gets few."""
    started, ended = local_time(session.started), local_time(session.last_active)
    until = "" if ended == started else f" to {ended.removeprefix(started[:11])}"
    known = {
        "Name": session.name if session.name != session.title else None,
        "Agent": AGENTS[session.agent].label,
        "When": f"{started}{until}, {counted(session.turns, 'turn')}",
        "Directory": session.directory,
        "Branch": session.branch,
        "Id": session.id,
        "Fork of": session.forked_from,
        "Began": came_from(session),
        "Went on": went_on(session),
        "Recap": session.recap.text if session.recap else None,
        "Note": "its transcript is gone, and only the prompts are left" if session.prompts_only else None,
    }
    mask = Masker(selection.is_masked)
    lists = {label: [value] for label, value in known.items() if value}
    lists |= {"Made": made_lines(session.made()), "Open": open_lines(session)}
    return mask(session.title), {
        label: [one_line(line if label in _NEVER_MASKED else mask(line)) for line in lines]
        for label, lines in lists.items()
        if lines and (label in _FOR_A_PART or not selection.is_part)
    }


def sections(session: Session, selection: Selection) -> list[Speech | str]:
    """Each string is a remark between speeches: a gap, or where a fork begins."""
    found: list[Speech | str] = []
    inherited, turn, copy = False, 0, ""
    for shown in selection.messages:
        message = shown.message
        found += _gap_remarks(shown.gap_before)
        if inherited and not message.inherited and not shown.subagent:
            found.append("The fork begins here")
        if shown.copy not in (copy, ""):
            found.append(f"Only in its other transcript, {one_line(shown.copy)}")
        inherited, copy = message.inherited, shown.copy
        role, speaker = _speaker(session, shown)
        new_turn, turn = message.turn if message.turn != turn else 0, message.turn
        last = found[-1] if found else None
        if isinstance(last, Speech) and last.speaker == speaker and role != "user" and not new_turn:
            last.messages.append(shown)
        else:
            found.append(Speech(role, speaker, new_turn, turn_and_time(new_turn, message.time, " · "), [shown]))
    return [*found, *_gap_remarks(selection.gap_after)]


def tool_label(shown: Shown) -> str:
    message = shown.message
    if message.kind == "call":
        return message.tool or "Tool call"
    if message.kind == "report":
        return "Message" if shown.subagent else "Report"
    return f"{message.tool} output" if message.tool else "Output"


def _speaker(session: Session, shown: Shown) -> tuple[str, str]:
    role = shown.message.role
    if role in ("user", "summary"):
        return role, "You" if role == "user" else "Summary"
    return "assistant", f"Subagent {shown.subagent}" if shown.subagent else AGENTS[session.agent].label


def _gap_remarks(gap: Gap) -> list[str]:
    chars = counted(gap.chars, "character")
    amount = f"{counted(gap.messages, 'message')}, {chars}" if gap.messages else chars
    return [f"Left out: {amount}"] if any(gap) else []
