"""`resume REF|--last`"""

from msgspec import Struct
from msgspec.structs import replace

from claude_find.app import App, FilterOptions
from claude_find.cli.chosen_session import named_or_last
from claude_find.errors import UserError
from claude_find.records import record
from claude_find.resume.handover import brief_for, hand_over, receiving_agent
from claude_find.resume.launch import gone_advice, require_launch, resume
from claude_find.resume.moves import excluded_after_move, forget_move, use_directory
from claude_find.resume.plan import ResumeOptions
from claude_find.status import SessionStatus
from claude_find.term.terminal import print_json, tell
from index.agents.base import Agent
from index.library import Session


class ResumeArgs(Struct):
    filters: FilterOptions
    resuming: ResumeOptions
    print: bool
    json: bool
    forget_move: bool
    ref: str | None = None
    in_agent: str | None = None


def run(app: App, args: ResumeArgs) -> int:
    if args.in_agent is not None and args.resuming.fork:
        raise UserError("bad_argument", "--in starts a new session already. Leave out --fork.")
    if args.forget_move and (args.in_agent is not None or args.resuming.dir is not None):
        raise UserError("bad_argument", "--forget-move starts nothing. Run it by itself.")
    receiver = None if args.in_agent is None else receiving_agent(args.in_agent)
    app.refresh()
    session = _session(args, app)
    app.tell(app.notices)
    options = args.resuming
    if args.forget_move:
        forget_move(session, app)
        if args.json:
            print_json(record(session, SessionStatus(app)))
        return 0
    session = _unless_moved(session)
    if options.dir is not None:
        options = replace(options, dir=use_directory(session, app, options.dir))
    if not args.print and not args.json:
        return hand_over(session, app, options, receiver) if receiver else resume(session, app, options)
    if receiver:
        _print_brief(session, app, receiver, args.json)
    else:
        _print_command(session, app, options, args.json)
    return 0


def _unless_moved(session: Session) -> Session:
    """The original of a session that went to the background lacks the later turns."""
    for step in session.went_on:
        if step.session.moved_here is session:
            tell(f"{session.id} went on in the background as {step.session.id}, so that one is used.")
            return _unless_moved(step.session)
    return session


def _print_brief(session: Session, app: App, receiver: Agent, as_json: bool) -> None:
    brief = brief_for(session, receiver)
    if as_json:
        print_json(record(session, SessionStatus(app)) | {"handover_agent": receiver.name, "brief": brief})
    else:
        tell(f"{receiver.label} would get this brief:")
        print(brief)


def _print_command(session: Session, app: App, options: ResumeOptions, as_json: bool) -> None:
    status = SessionStatus(app)
    launch = require_launch(session, status, options)
    if launch.needs_directory and status.directory_is_gone(session) and not options.dir and not options.recreate_dir:
        tell(gone_advice(session, app))
    if as_json:
        print_json(record(session, status, options))
    else:
        print(launch.line)


def _session(args: ResumeArgs, app: App) -> Session:
    try:
        return named_or_last(app, args.ref, args.filters, "resume", may_ask=not args.json)
    except UserError as error:
        if args.forget_move and error.code == "not_found" and (session := excluded_after_move(args.ref or "", app)):
            return session
        raise
