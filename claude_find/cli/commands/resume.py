"""`resume REF`"""

from msgspec import Struct

from claude_find.app import App
from claude_find.cli.commands import session_for
from claude_find.records import record
from claude_find.resume.launch import require_launch, resume
from claude_find.resume.plan import ResumeOptions
from claude_find.status import SessionStatus
from claude_find.term.terminal import print_json


class Args(Struct):
    ref: str
    resuming: ResumeOptions
    print: bool
    json: bool
    agent: str | None = None


def run(args: Args, app: App) -> int:
    app.refresh()
    session = session_for(app, args.ref, args.agent, "resume", may_ask=not args.json)
    app.tell_notes()
    if not args.print and not args.json:
        return resume(session, app, args.resuming)
    status = SessionStatus(app)
    launch = require_launch(session, status, args.resuming)
    if args.json:
        print_json(record(session, status, args.resuming))
    else:
        print(launch.line)
    return 0
