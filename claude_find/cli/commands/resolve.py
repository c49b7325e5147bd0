"""`resolve REF`"""

import os

from claude_find.app import App
from claude_find.cli.parsing import search_hint
from claude_find.errors import UserError, not_a_directory
from claude_find.records import record
from claude_find.refs import find_session
from claude_find.resume.plan import ResumeOptions, plan_resume
from claude_find.status import SessionStatus
from claude_find.term.formats import ago, local_time
from claude_find.term.terminal import console, print_json
from index.agents import AGENTS
from index.library import Session
from index.text.plain import one_line


def run(app: App, ref: str, agent: str, json: bool) -> int:
    if not ref.strip():
        raise UserError("bad_argument", "REF is empty. Give a name, an id or a fragment of either.")
    # Unlike a search, this does not answer from the index for a home that is gone.
    for home, origin in app.settings.homes.items():
        if origin and origin.is_flag and not os.path.isdir(home.path):
            raise UserError("bad_home", not_a_directory(origin.name, home.path))
    app.refresh()
    app.tell(app.notices)
    session, matched_by = find_session(app, ref, agent, search_hint("resolve", [ref]), by_path=False)
    status = SessionStatus(app)
    if json:
        print_json(record(session, status) | {"matched_by": matched_by})
    else:
        _print_panel(session, matched_by, status)
    return 0


def _print_panel(session: Session, matched_by: str, status: SessionStatus) -> None:
    from rich.panel import Panel
    from rich.table import Table
    from rich.text import Text

    facts = {
        "Agent": AGENTS[session.agent].label,
        "Id": session.id,
        "Name": session.name,
        "Directory": session.directory,
        "Branch": session.branch,
        "Last active": f"{local_time(session.last_active)} ({ago(session.last_active)})",
        "Turns": str(session.turns),
        "State": ", ".join(status.marks(session)),
        "File": session.source_path,
        "Matched by": matched_by,
    }
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", no_wrap=True)
    table.add_column(overflow="fold")
    for label, value in facts.items():
        if value:
            table.add_row(label, Text(one_line(value)))
    console().print(Panel(table, title=Text(session.title, "bold"), title_align="left", expand=False))
    # Outside the frame, so that it can be copied whole.
    print(plan_resume(session, status, ResumeOptions()).text)
