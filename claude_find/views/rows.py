"""A session on one line, as the picker, the timeline and the choices show it."""

from claude_find.records import Records
from claude_find.term.formats import age, cells, fit
from claude_find.term.terminal import Paint
from index.agents import AGENTS
from index.projects import project_label
from index.sessions.catalog import Session
from index.text.plain import one_line

_AGENT_COLUMNS = max(map(len, AGENTS))
_AGE_COLUMNS = 4
_NARROWEST_TITLE = 16


def headline(session: Session) -> str:
    """The title, led by the name that the person gave it."""
    name, title = session.name, session.title
    if name == title and " " not in title:  # A one-word name says too little by itself.
        title = "".join(session.entry.titles[:1]) or title
    return f"{name}: {title}" if name and name != title else title


def session_row(session: Session, records: Records, paint: Paint, width: int, when: str | None = None) -> str:
    """Agent, age, project, title and marks in at most `width` columns. A long project loses its end."""
    project_columns = min(max(width // 5, 12), 30)
    when = when or age(session.last_active).rjust(_AGE_COLUMNS)
    marks = " ".join(f"[{mark}]" for mark in records.marks(session))
    room = max(width - _AGENT_COLUMNS - len(when) - project_columns - 5 - len(marks) - bool(marks), _NARROWEST_TITLE)
    title = headline(session)
    columns = [
        paint(session.agent.ljust(_AGENT_COLUMNS), "agent") + " " + paint(when, "dim"),
        paint(fit(one_line(project_label(session.directory)) or "?", project_columns), "project"),
        title if cells(title) <= room else fit(title, room),
    ]
    return "  ".join(columns) + (" " + paint(marks, "good" if marks.startswith("[live") else "dim") if marks else "")
