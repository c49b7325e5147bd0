"""`timeline`"""

import argparse
import shutil
import sys
import time
from collections import defaultdict

from claude_find.app import History
from claude_find.errors import FAILED
from claude_find.records import Records
from claude_find.term.formats import counted, local_time, short_path
from claude_find.term.terminal import Paint, print_json, tell
from claude_find.views.rows import session_row
from index.projects import project_root
from index.sessions.catalog import Session
from index.text.plain import one_line

_SHORTEST_ID = 8
_PIPED_COLUMNS = 200


def run(args: argparse.Namespace, history: History) -> int:
    sessions = history.filters(args).apply(history.catalog.sessions)[: args.limit]
    history.tell_notes()
    records = Records(history)
    if args.json:
        print_json({"results": [records.of(session) for session in sessions]})
    elif sessions:
        print("\n\n".join(_sections(sessions, args.group_by, records, short_ids(history.catalog.sessions))))
    if not sessions:
        tell("No session passes those filters; try fewer." if history.catalog.sessions else history.no_history_note())
    return 0 if sessions else FAILED


def short_ids(sessions: list[Session]) -> dict[str, str]:
    """For each id, a prefix that no other id has."""
    ids = sorted({session.id for session in sessions})
    short = {}
    for place, own in enumerate(ids):
        neighbours = ids[max(place - 1, 0) : place] + ids[place + 1 : place + 2]
        length = _SHORTEST_ID
        while length < len(own) and any(other.startswith(own[:length]) for other in neighbours):
            length += 1
        short[own] = one_line(own[:length])
    return short


def _sections(sessions: list[Session], group_by: str, records: Records, ids: dict[str, str]) -> list[str]:
    paint = Paint.for_stream(sys.stdout)
    id_columns = max(len(ids[session.id]) for session in sessions)
    width = (shutil.get_terminal_size().columns if sys.stdout.isatty() else _PIPED_COLUMNS) - id_columns - 4
    groups = defaultdict(list)
    for session in sessions:
        when = local_time(session.last_active)
        row = session_row(session, records, paint, width, when[-5:] if group_by == "day" else when)
        groups[_heading(session, group_by)].append(f"  {paint(ids[session.id].ljust(id_columns), 'dim')}  {row}")
    return [
        "\n".join(
            [f"{paint(heading, 'bold')}  {paint(counted(len(rows), 'session'), 'dim')}", *rows] if heading else rows
        )
        for heading, rows in groups.items()
    ]


def _heading(session: Session, group_by: str) -> str:
    if group_by == "day":
        return time.strftime("%Y-%m-%d %A", time.localtime(session.last_active))
    if group_by == "project":
        return short_path(project_root(session.directory)) if session.directory else "(no directory recorded)"
    return session.agent if group_by == "agent" else ""
