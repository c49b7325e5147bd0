"""`doctor [REF]`"""

import sys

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


def run(app: App, ref: str | None, agent: str | None, deleted: bool, json: bool) -> int:
    paint = Paint.for_stream(sys.stdout)
    if ref is not None:
        app.refresh()
        results = diagnose(app, ref, agent, lambda: session_for(app, ref, agent, "doctor", not json))
        app.tell(app.notices)
        answer: object = {"query": ref, "results": results}
        text = "\n\n".join("\n".join(diagnosis_lines(result, paint)) for result in results)
    elif deleted:
        app.refresh()
        agent, status = chosen_agent(agent), SessionStatus(app)
        sessions = [s for s in app.library.sessions if s.is_deleted and agent in (None, s.agent)]
        answer = {"results": [record(session, status) for session in sessions]}
        text = "\n".join(map(IdTable(sessions, status).row, sessions)) if sessions else "You have deleted no session."
    elif agent is not None:
        raise UserError("bad_argument", "--agent narrows down a REF. Give one, or leave --agent out.")
    else:
        app.refresh()
        sections, findings = check_setup(app)
        answer = {name: section.facts for name, section in sections.items()} | {"findings": findings}
        text = "\n".join(report_lines(sections.values(), findings, paint))
    if json:
        print_json(answer)
    else:
        print(text)
    return 0
