"""A session on one line, as the picker and the lists show it."""

import os
import sys
import time
from collections import defaultdict
from collections.abc import Container, Sequence
from itertools import pairwise

from claude_find.status import SessionStatus
from claude_find.term.formats import age, cells, fit, local_time
from claude_find.term.terminal import Look, Paint, output_columns
from index.library import Session
from index.projects import project_label
from index.text.plain import one_line

_AGE_COLUMNS = 4
_NARROWEST_TITLE = 16
_SHORTEST_ID = 8
_SHORT_MARKS = {"dir gone": "gone", "archived": "arch", "prompts only": "prompts"}
_COMPARED_CHARS = 600


class RowLayout:
    """The rows of one list to choose from, with the width spent on what differs between them."""

    def __init__(
        self, sessions: Sequence[Session], status: SessionStatus, width: int, withheld: Container[Session] = ()
    ) -> None:
        self._sessions = sessions
        marks = [status.marks(session) + ["withheld"] * (session in withheld) for session in sessions]
        agents = [session.agent for session in sessions]
        projects = [_project(session) for session in sessions]
        self.shared: list[str] = []
        """What every row would say, and so none does."""
        self._columns: list[tuple[list[str], Look]] = []
        self._add_column(agents, "agent", width, can_be_shared=True)
        self._add_column(_times(sessions), "dim", width)
        self._add_column([f"{session.turns}t" for session in sessions], "dim", width)
        self._add_column(projects, "project", _project_columns(width), can_be_shared=True)
        common = [mark for mark in marks[0] if all(mark in own for own in marks)] if len(marks) > 1 else []
        self.shared += common
        self._marks = [[_SHORT_MARKS.get(mark, mark) for mark in own if mark not in common] for own in marks]
        self._room = width - sum(cells(texts[0]) + 1 for texts, _ in self._columns if texts) - 1
        self._titles = _distinct_titles(sessions, self._room - max(map(len, map(_bracketed, self._marks)), default=0))

    def row(self, position: int, paint: Paint) -> str:
        marks = self._marks[position]
        ending = _bracketed(marks)
        title = _cut(self._titles[position], max(self._room - cells(ending), _NARROWEST_TITLE))
        columns = " ".join(paint(texts[position], look) for texts, look in self._columns)
        return f"{columns}  {title}{paint(ending, 'good' if 'live' in marks else 'dim')}"

    def _add_column(self, texts: list[str], look: Look, widest: int, can_be_shared: bool = False) -> None:
        if can_be_shared and len(texts) > 1 and len(set(texts)) == 1:
            self.shared.append(texts[0])
            return
        columns = min(max(map(cells, texts), default=0), widest)
        self._columns.append(([fit(text, columns) if can_be_shared else text.rjust(columns) for text in texts], look))


def _times(sessions: Sequence[Session]) -> list[str]:
    """Ages, unless they are all the same: then days, or else times of day."""
    times = [age(session.last_active) for session in sessions]
    for form in ("%b %d", "%H:%M"):
        if len(times) > 1 and len(set(times)) == 1:
            times = [time.strftime(form, time.localtime(session.last_active)) for session in sessions]
    return times


def _distinct_titles(sessions: Sequence[Session], room: int) -> list[str]:
    """Titles that would look the same in `room` columns give up their middle for the part that differs."""
    room = max(room, _NARROWEST_TITLE)
    titles = [session.headline for session in sessions]
    groups = defaultdict(list)
    for position, title in enumerate(titles):
        groups[_cut(title, room)].append(position)
    for group in (group for group in groups.values() if len(group) > 1):
        if len({titles[position] for position in group}) > 1:
            for position, start in zip(group, _first_differences([titles[p] for p in group]), strict=True):
                title, kept = titles[position], room // 3
                start = max(min(start, len(title) - (room - kept - 1)), kept)
                titles[position] = f"{title[:kept]}…{title[start:]}"
        else:
            for position, detail in zip(group, _telling_details([sessions[p] for p in group]), strict=True):
                titles[position] = f"{_cut(titles[position], max(room // 2, room - len(detail) - 3))} · {detail}"
    return titles


def _telling_details(sessions: list[Session]) -> list[str]:
    """For sessions with one title: the first of these that tells most of them apart, from where it differs."""
    choices = [
        [one_line(session.first_prompt, _COMPARED_CHARS) for session in sessions],
        [one_line(session.last_prompt or session.last_reply, _COMPARED_CHARS) for session in sessions],
    ]
    texts = max(choices, key=lambda texts: len(set(texts)))
    if len(set(texts)) == 1:
        return [local_time(session.last_active) for session in sessions]
    starts = _first_differences(texts)
    return [f"…{text[start:]}" if start else text for text, start in zip(texts, starts, strict=True)]


def _first_differences(texts: list[str]) -> list[int]:
    """For each text, where the word starts that sets it apart from the text most like it."""
    shared = dict.fromkeys(texts, 0)
    for one, other in pairwise(sorted(shared)):
        length = len(os.path.commonprefix([one, other]))  # noqa: RUF071 (these are not paths)
        shared[one], shared[other] = max(shared[one], length), length
    return [max(text.rfind(" ", 0, shared[text]) + 1, shared[text] - _NARROWEST_TITLE // 2) for text in texts]


def _bracketed(marks: Sequence[str]) -> str:
    return f" [{' '.join(marks)}]" if marks else ""


def _cut(text: str, columns: int) -> str:
    return text if cells(text) <= columns else fit(text, columns)


def _project(session: Session) -> str:
    return one_line(project_label(session.directory)) or "?"


def _project_columns(width: int) -> int:
    return min(max(width // 5, 12), 30)


class IdTable:
    """Rows for stdout, each led by a prefix of its id that no other session's id has."""

    def __init__(self, sessions: Sequence[Session], status: SessionStatus) -> None:
        self._status, self._paint = status, Paint.for_stream(sys.stdout)
        self._ids = _unique_prefixes({session.id for session in status.app.library.sessions})
        self._id_columns = max(len(self._ids[session.id]) for session in sessions)
        self._agent_columns = max(len(session.agent) for session in sessions)
        self.indent = self._id_columns + 4
        self._width = output_columns() - self.indent
        # Many sessions share a directory, so each label is made once.
        projects = {directory: _project(s) for directory, s in {s.directory: s for s in sessions}.items()}
        self._project_columns = min(max(map(cells, projects.values())), _project_columns(self._width))
        self._projects = {directory: fit(label, self._project_columns) for directory, label in projects.items()}

    def short_id(self, session: Session) -> str:
        return self._ids[session.id]

    def row(self, session: Session, when: str | None = None, marks: Sequence[str] | None = None) -> str:
        paint, marks = self._paint, self._status.marks(session) if marks is None else marks
        when = when or age(session.last_active).rjust(_AGE_COLUMNS)
        ending = "".join(f" [{mark}]" for mark in marks)
        room = self._width - self._agent_columns - len(when) - self._project_columns - 5 - len(ending)
        columns = [
            paint(self._ids[session.id].ljust(self._id_columns), "dim"),
            f"{paint(session.agent.ljust(self._agent_columns), 'agent')} {paint(when, 'dim')}",
            paint(self._projects[session.directory], "project"),
            _cut(session.headline, max(room, _NARROWEST_TITLE)),
        ]
        return "  " + "  ".join(columns) + paint(ending, "good" if "live" in marks else "dim")


def _unique_prefixes(ids: set[str]) -> dict[str, str]:
    in_order, prefixes = ["", *sorted(ids), ""], {}
    for before, own, after in zip(in_order, in_order[1:], in_order[2:], strict=False):
        # Some agents begin every id with the same word, as in `session_`.
        length = max(_SHORTEST_ID, own.find("_") + 1 + _SHORTEST_ID // 2)
        while length < len(own) and own[:length] in (before[:length], after[:length]):
            length += 1
        prefixes[own] = one_line(own[:length])
    return prefixes
