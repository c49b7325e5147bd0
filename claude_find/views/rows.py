"""A session on one line, as the picker and the lists show it."""

import sys
from collections.abc import Sequence

from claude_find.status import SessionStatus
from claude_find.term.formats import age, cells, fit
from claude_find.term.terminal import Paint, output_columns
from index.agents import AGENTS
from index.library import Session
from index.projects import project_label
from index.text.plain import one_line

_AGENT_COLUMNS = max(map(len, AGENTS))
_AGE_COLUMNS = 4
_NARROWEST_TITLE = 16
_SHORTEST_ID = 8


def session_row(session: Session, marks: Sequence[str], paint: Paint, width: int, when: str | None = None) -> str:
    """Agent, age, project, title and marks in at most `width` columns. A long project loses its end."""
    project_columns = min(max(width // 5, 12), 30)
    when = when or age(session.last_active).rjust(_AGE_COLUMNS)
    ending = "".join(f" [{mark}]" for mark in marks)
    room = max(width - _AGENT_COLUMNS - len(when) - project_columns - 5 - len(ending), _NARROWEST_TITLE)
    title = session.headline
    columns = [
        paint(session.agent.ljust(_AGENT_COLUMNS), "agent") + " " + paint(when, "dim"),
        paint(fit(one_line(project_label(session.directory)) or "?", project_columns), "project"),
        title if cells(title) <= room else fit(title, room),
    ]
    return "  ".join(columns) + paint(ending, "good" if "live" in marks else "dim")


class IdTable:
    """Rows for stdout, each led by a prefix of its id that no other session's id has."""

    def __init__(self, sessions: Sequence[Session], status: SessionStatus) -> None:
        self._status, self._paint = status, Paint.for_stream(sys.stdout)
        self._ids = _unique_prefixes({session.id for session in status.app.library.sessions})
        self._id_columns = max(len(self._ids[session.id]) for session in sessions)
        self.indent = self._id_columns + 4
        self._width = output_columns() - self.indent

    def row(self, session: Session, when: str | None = None, marks: Sequence[str] | None = None) -> str:
        marks = self._status.marks(session) if marks is None else marks
        short_id = self._paint(self._ids[session.id].ljust(self._id_columns), "dim")
        return f"  {short_id}  {session_row(session, marks, self._paint, self._width, when)}"


def _unique_prefixes(ids: set[str]) -> dict[str, str]:
    in_order, prefixes = sorted(ids), {}
    for position, own in enumerate(in_order):
        neighbours = in_order[max(position - 1, 0) : position] + in_order[position + 1 : position + 2]
        # Some agents begin every id with the same word, as in `session_`.
        length = max(_SHORTEST_ID, own.find("_") + 1 + _SHORTEST_ID // 2)
        while length < len(own) and any(other.startswith(own[:length]) for other in neighbours):
            length += 1
        prefixes[own] = one_line(own[:length])
    return prefixes
