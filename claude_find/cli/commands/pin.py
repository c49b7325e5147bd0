"""`pin REF`"""

from msgspec import Struct

from claude_find.app import App
from claude_find.cli.chosen_session import session_for
from claude_find.errors import UserError
from claude_find.pins import pin, unpin
from claude_find.records import record
from claude_find.status import SessionStatus
from claude_find.term.terminal import print_json, tell


class Args(Struct):
    ref: str
    remove: bool
    json: bool
    note: str | None = None
    agent: str | None = None


def run(args: Args, app: App) -> int:
    if args.remove and args.note is not None:
        raise UserError("bad_argument", "Give --note or --remove, not both. An empty --note removes a note.")
    app.user_data.read()
    app.refresh()
    session = session_for(app, args.ref, args.agent, "pin", may_ask=not args.json)
    app.tell(app.notices)
    if args.remove:
        outcome = "Unpinned" if session.is_pinned else "Was not pinned"
        unpin(session, app)
    else:
        outcome = "Pinned"
        for problem in pin(session, app, args.note):
            tell(problem)
    if args.json:
        print_json(record(session, SessionStatus(app)))
    else:
        print(f"{outcome}: {session.headline}")
    return 0
