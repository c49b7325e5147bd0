"""`related REF`"""

import argparse
import shutil
import sys
import textwrap
from typing import Any

from claude_find.app import History
from claude_find.cli.commands.timeline import short_ids
from claude_find.errors import FAILED
from claude_find.records import Records
from claude_find.refs import find_session
from claude_find.term.terminal import Paint, print_json, tell
from claude_find.views.rows import headline, session_row
from index.sessions.catalog import Session
from index.sessions.related import Relation, related

_PIPED_COLUMNS = 200


def run(args: argparse.Namespace, history: History) -> int:
    session = find_session(history, args.ref, args.agent, "related")
    history.tell_notes()
    relations = related(session, history.catalog, args.limit, hidden=history.calling_sessions())
    records = Records(history)
    if args.json:
        print_json({"results": [relation_record(relation, records) for relation in relations]})
    elif relations:
        print(_listing(session, relations, records, short_ids(history.catalog.sessions)))
    if not relations:
        tell(f"No other session shares history, files or a topic with '{headline(session)}'.")
    return 0 if relations else FAILED


def relation_record(relation: Relation, records: Records) -> dict[str, Any]:
    added = {"relation": relation.relation, "reason": relation.reason, "came_first": relation.came_first}
    return records.of(relation.session) | added


def _listing(session: Session, relations: list[Relation], records: Records, ids: dict[str, str]) -> str:
    paint = Paint.for_stream(sys.stdout)
    id_columns = max(len(ids[relation.session.id]) for relation in relations)
    indent = " " * (id_columns + 4)
    width = max((shutil.get_terminal_size().columns if sys.stdout.isatty() else _PIPED_COLUMNS) - len(indent), 20)
    lines = [f"Related to {paint(headline(session), 'bold')}"]
    for relation in relations:
        other, label = relation.session, f"{relation.relation}:"
        lines.append(
            f"\n  {paint(ids[other.id].ljust(id_columns), 'dim')}  {session_row(other, records, paint, width)}"
        )
        reason = textwrap.wrap(f"{label} {relation.reason}", width, break_on_hyphens=False)
        lines.append(indent + f"\n{indent}".join(reason).replace(label, paint(label, "bold"), 1))
    return "\n".join(lines)
