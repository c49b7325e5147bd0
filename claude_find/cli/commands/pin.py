"""`pin REF`"""

from claude_find.app import App
from claude_find.cli.chosen_session import session_for
from claude_find.errors import UserError
from claude_find.pins import pin, unpin
from claude_find.records import record
from claude_find.status import SessionStatus
from claude_find.term.terminal import print_json, tell


def run(app: App, ref: str, agent: str | None, note: str | None, remove: bool, json: bool) -> int:
    if remove and note is not None:
        raise UserError("bad_argument", "Give --note or --remove, not both. An empty --note removes a note.")
    app.user_data.read()
    app.refresh()
    session = session_for(app, ref, agent, "pin", may_ask=not json)
    app.tell(app.notices)
    if remove:
        outcome = "Unpinned" if session.is_pinned else "Was not pinned"
        unpin(session, app)
    else:
        outcome = "Pinned"
        for problem in pin(session, app, note):
            tell(problem)
    if json:
        print_json(record(session, SessionStatus(app)))
    else:
        print(f"{outcome}: {session.headline}")
    return 0
