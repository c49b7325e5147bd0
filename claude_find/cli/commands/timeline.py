"""`timeline`"""

import sys
import time
from collections import defaultdict

from msgspec import Struct

from claude_find.app import App, FilterOptions
from claude_find.errors import FAILED
from claude_find.records import record
from claude_find.status import SessionStatus
from claude_find.term.formats import counted, local_time, short_path
from claude_find.term.terminal import Paint, print_json, tell
from claude_find.views.rows import IdTable
from index.library import Session
from index.projects import project_root


class Args(Struct):
    filters: FilterOptions
    group_by: str
    json: bool
    limit: int | None = None


def run(args: Args, app: App) -> int:
    app.refresh()
    sessions, status = app.filters(args.filters).apply(app.library.sessions)[: args.limit], SessionStatus(app)
    sessions.sort(key=lambda session: session.position)  # Background runs come last only for the limit.
    app.tell_notes()
    if args.json:
        print_json({"results": [record(session, status) for session in sessions]})
    elif sessions:
        print("\n\n".join(_sections(sessions, args.group_by, status)))
    if not sessions:
        tell("No session passes those filters; try fewer." if app.library.sessions else app.no_history_note())
    return 0 if sessions else FAILED


def _sections(sessions: list[Session], group_by: str, status: SessionStatus) -> list[str]:
    paint, table = Paint.for_stream(sys.stdout), IdTable(sessions, status)
    groups = defaultdict(list)
    for session in sessions:
        when = local_time(session.last_active)
        groups[_heading(session, group_by)].append(table.row(session, when[-5:] if group_by == "day" else when))
    sections = []
    for heading, rows in groups.items():
        title = [f"{paint(heading, 'bold')}  {paint(counted(len(rows), 'session'), 'dim')}"] if heading else []
        sections.append("\n".join(title + rows))
    return sections


def _heading(session: Session, group_by: str) -> str:
    if group_by == "day":
        return time.strftime("%Y-%m-%d %A", time.localtime(session.last_active))
    if group_by == "project":
        return short_path(project_root(session.directory)) if session.directory else "(no directory recorded)"
    return session.agent if group_by == "agent" else ""
