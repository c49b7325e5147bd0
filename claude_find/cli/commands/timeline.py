"""`timeline [PERIOD]`"""

import sys
import textwrap
import time
from collections import defaultdict

from msgspec import Struct
from msgspec.structs import replace

from claude_find.app import App, FilterOptions
from claude_find.errors import BAD_USAGE, FAILED, UserError
from claude_find.records import timeline_record
from claude_find.show.period import work_in
from claude_find.status import SessionStatus
from claude_find.term.formats import counted, local_time, short_path
from claude_find.term.terminal import Paint, output_columns, print_json, tell
from claude_find.views.rows import IdTable
from index.library import Session
from index.projects import project_root
from index.text.plain import one_line

_INDENT = " " * 6
_NARROWEST = 20
_HASH_CHARS = 7
_ENDING_LINES = 2


class Args(Struct):
    filters: FilterOptions
    period: list[str]
    group_by: str
    long: bool
    json: bool
    limit: int | None = None


class _Row(Struct):
    session: Session
    time: float
    """Of its last message in the period asked for."""
    period: tuple[float, float] | None


def run(args: Args, app: App) -> int:
    options = args.filters
    if args.period:
        if options.during is not None:
            raise UserError("bad_argument", "Give the period once: as words, or with --during.", BAD_USAGE)
        options = replace(options, during=" ".join(args.period))
    app.refresh()
    filters, status = app.filters(options), SessionStatus(app)
    period = filters.during[0] if filters.during else None
    rows = [_Row(session, _last_active(session, period), period) for session in filters.apply(app.library.sessions)]
    rows = sorted(rows, key=lambda row: (row.session.is_background, -row.time))[: args.limit]
    rows.sort(key=lambda row: (-row.time, row.session.position))  # Background runs come last only for the limit.
    sessions = [row.session for row in rows]
    app.tell_notes()
    if args.json:
        print_json({"results": [timeline_record(session, status) for session in sessions]})
    elif sessions:
        print("\n\n".join(_sections(rows, args.group_by, args.long, status)))
    if not sessions:
        tell("No session passes those filters; try fewer." if app.library.sessions else app.no_history_note())
    return 0 if sessions else FAILED


def _last_active(session: Session, period: tuple[float, float] | None) -> float:
    return (session.last_active_in(*period) if period else None) or session.last_active


def _sections(rows: list[_Row], group_by: str, long: bool, status: SessionStatus) -> list[str]:
    paint, table = Paint.for_stream(sys.stdout), IdTable([row.session for row in rows], status)
    groups, width = defaultdict(list), max(output_columns() - len(_INDENT), _NARROWEST)
    for row in rows:
        when = local_time(row.time)
        first = table.row(row.session, when[-5:] if group_by == "day" else when)
        details = [_INDENT + paint(line, "dim") for line in _details(row, status, long, width)]
        groups[_heading(row, group_by)].append("\n".join([first, *details]))
    sections = []
    for heading, texts in groups.items():
        title = [f"{paint(heading, 'bold')}  {paint(counted(len(texts), 'session'), 'dim')}"] if heading else []
        sections.append("\n".join(title + texts))
    return sections


def _details(row: _Row, status: SessionStatus, long: bool, width: int) -> list[str]:
    """Its note, what it committed and opened in the period and, if `long`, its last reply there."""
    session, work, lines = row.session, work_in(row.session, row.period, with_reply=long), []
    if note := status.masked_note(session):
        lines += textwrap.wrap(f"note: {one_line(note)}", width)
    if row.time < session.last_active:
        lines.append(f"went on until {local_time(session.last_active)}")
    if commits := work.commits:
        hashes = " ".join(commit[:_HASH_CHARS] for commit in commits)
        lines.append(one_line(f"{counted(len(commits), 'commit')}: {hashes}", width))
    lines += [f"opened {one_line(url)}" for url in work.pull_requests]
    if reply := one_line(work.last_reply, _ENDING_LINES * width):
        lines += textwrap.wrap(f"ended: {reply}", width, max_lines=_ENDING_LINES, placeholder="…")
    return lines


def _heading(row: _Row, group_by: str) -> str:
    session = row.session
    if group_by == "day":
        return time.strftime("%Y-%m-%d %A", time.localtime(row.time))
    if group_by == "project":
        return short_path(project_root(session.directory)) if session.directory else "(no directory recorded)"
    return session.agent if group_by == "agent" else ""
