"""`related REF`"""

import sys
import textwrap
from typing import TYPE_CHECKING

from claude_find.app import App
from claude_find.cli.chosen_session import session_for
from claude_find.errors import FAILED
from claude_find.outcome import how_it_came
from claude_find.records import relation_record
from claude_find.status import SessionStatus
from claude_find.term.formats import local_time
from claude_find.term.terminal import Paint, for_stdout, output_columns, print_json, tell
from claude_find.views.rows import IdTable
from index.library import Session

if TYPE_CHECKING:
    from index.library import Relation


def run(app: App, ref: str, agent: str | None, limit: int, json: bool) -> int:
    app.refresh()
    session = session_for(app, ref, agent, "related")
    app.tell(app.notices)
    relations, status = app.library.related(session, limit, hidden=app.callers()), SessionStatus(app)
    if json:
        print_json({"results": [relation_record(relation, status) for relation in relations]})
    elif relations:
        print(_listing(session, relations, status))
    if not relations:
        tell(f"No other session shares history, files or a topic with '{session.headline}'.")
    return 0 if relations else FAILED


def _listing(session: Session, relations: list["Relation"], status: SessionStatus) -> str:
    paint, table = Paint.for_stream(sys.stdout), IdTable([session, *(each.session for each in relations)], status)
    indent = " " * table.indent
    lines = [f"Related to {paint(session.headline, 'bold')}"]
    chain = [relation.session for relation in relations if relation.is_same_work]
    if chain:
        lines += ["", paint("The same work, in order", "bold")]
    for each in sorted([session, *chain], key=Session.place_in_work) if chain else ():
        lines.append(table.row(each, local_time(each.started), ["this one"] if each is session else None))
        if each.came_from:
            lines.append(indent + paint(how_it_came(each), "dim"))
    for relation in relations[len(chain) :]:
        label = f"{relation.relation}:"
        reason = textwrap.wrap(
            f"{label} {for_stdout(relation.reason)}", max(output_columns() - table.indent, 20), break_on_hyphens=False
        )
        lines += ["", table.row(relation.session)]
        lines.append(indent + f"\n{indent}".join(reason).replace(label, paint(label, "bold"), 1))
    return "\n".join(lines)
