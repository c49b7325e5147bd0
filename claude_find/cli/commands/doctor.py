"""`doctor [REF]`"""

import sys

from msgspec import Struct

from claude_find.app import App
from claude_find.cli.chosen_session import session_for
from claude_find.doctor.checkup import check_setup
from claude_find.doctor.diagnosis import diagnose
from claude_find.doctor.report import diagnosis_lines, report_lines
from claude_find.errors import UserError
from claude_find.records import record
from claude_find.refs import chosen_agent
from claude_find.status import SessionStatus
from claude_find.term.terminal import Paint, print_json
from claude_find.views.rows import IdTable


class Args(Struct, kw_only=True):
    ref: str | None = None
    agent: str | None = None
    deleted: bool
    json: bool


def run(args: Args, app: App) -> int:
    paint = Paint.for_stream(sys.stdout)
    if (ref := args.ref) is not None:
        app.refresh()
        results = diagnose(app, ref, args.agent, lambda: session_for(app, ref, args.agent, "doctor", not args.json))
        app.tell(app.notices)
        answer: object = {"query": args.ref, "results": results}
        text = "\n\n".join("\n".join(diagnosis_lines(result, paint)) for result in results)
    elif args.deleted:
        app.refresh()
        agent, status = chosen_agent(args.agent), SessionStatus(app)
        sessions = [s for s in app.library.sessions if s.is_deleted and agent in (None, s.agent)]
        answer = {"results": [record(session, status) for session in sessions]}
        text = "\n".join(map(IdTable(sessions, status).row, sessions)) if sessions else "You have deleted no session."
    elif args.agent is not None:
        raise UserError("bad_argument", "--agent narrows down a REF. Give one, or leave --agent out.")
    else:
        app.refresh()
        sections, findings = check_setup(app)
        answer = {name: section.facts for name, section in sections.items()} | {"findings": findings}
        text = "\n".join(report_lines(sections.values(), findings, paint))
    if args.json:
        print_json(answer)
    else:
        print(text)
    return 0
