"""`resolve REF`"""

import argparse
import os
from typing import Any

from claude_find.app import History
from claude_find.errors import UserError, not_a_directory
from claude_find.folders import absolute
from claude_find.records import Records
from claude_find.refs import ambiguous, not_found
from claude_find.term.formats import ago, local_time
from claude_find.term.terminal import console, print_json
from index.agents import AGENTS
from index.query.filters import agent_name, check_length
from index.refresh.homes import Home
from index.sessions.catalog import Session
from index.sessions.resolve import resolve
from index.text.plain import one_line


def run(args: argparse.Namespace, history: History) -> int:
    check_length(args.ref)
    if not args.ref.strip():
        raise UserError("bad_argument", "REF is empty. Give a name, an id or a fragment of either.")
    agent = None if args.agent == "all" else agent_name("claude" if args.agent is None else args.agent)
    if args.home:
        _use_homes(history, args.home, agent)
    for home, named_by in history.homes.items():
        if named_by and named_by.startswith("--") and not os.path.isdir(home.path):
            raise UserError("bad_home", not_a_directory(named_by, home.path))
    matches, matched_by = resolve([s for s in history.catalog.sessions if agent in (None, s.agent)], args.ref)
    history.tell_notes()
    if not matches:
        raise not_found(history, args.ref, agent, "resolve")
    if len(matches) > 1:
        raise ambiguous(history, args.ref, agent, matches)
    records = Records(history)
    record = records.of(matches[0]) | {"matched_by": matched_by}
    if args.json:
        print_json(record)
    else:
        _print_panel(matches[0], record, records)
    return 0


def _use_homes(history: History, paths: list[str], agent: str | None) -> None:
    """With `--agent all`, every agent is asked for its sessions in the folder."""
    agents = [agent] if agent else list(AGENTS)
    others = {home: named_by for home, named_by in history.homes.items() if home.agent not in agents}
    history.homes = others | {Home(name, absolute(path) if path else ""): "--home" for name in agents for path in paths}


def _print_panel(session: Session, record: dict[str, Any], records: Records) -> None:
    from rich.panel import Panel
    from rich.table import Table
    from rich.text import Text

    facts = {
        "Agent": AGENTS[session.agent].label,
        "Id": session.id,
        "Name": session.name,
        "Directory": session.directory,
        "Branch": record["branch"],
        "Last active": f"{local_time(session.last_active)} ({ago(session.last_active)})",
        "Turns": str(record["turns"]),
        "State": ", ".join(records.marks(session)),
        "File": record["session_file"],
        "Matched by": record["matched_by"],
    }
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", no_wrap=True)
    table.add_column(overflow="fold")
    for label, value in facts.items():
        if value:
            table.add_row(label, Text(one_line(value)))
    console().print(Panel(table, title=Text(session.title, "bold"), title_align="left", expand=False))
    # Outside the frame, so that it can be copied whole.
    print(record["resume_command"] or records.explain_no_command(session))
