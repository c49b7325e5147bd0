"""The session that a command is to work on: the one that its REF means, or the last."""

from msgspec.structs import replace

from claude_find.app import App, FilterOptions
from claude_find.cli.parsing import search_hint
from claude_find.errors import UserError
from claude_find.refs import Ambiguous, find_session
from claude_find.resume.plan import Launch, ResumeOptions, plan_resume
from claude_find.status import SessionStatus
from claude_find.term.terminal import is_interactive
from index.library import Session


def named_or_last(app: App, ref: str | None, filters: FilterOptions, command: str, may_ask: bool) -> Session:
    """Without a REF, the most recent session that passes the filters, was typed in and can be resumed."""
    if ref is not None:
        if filters != FilterOptions(agent=filters.agent):
            raise UserError("bad_argument", "With a REF, the only filter is --agent. The others need --last.")
        return session_for(app, ref, filters.agent[-1] if filters.agent else None, command, may_ask)
    if "all" in filters.agent:
        filters = replace(filters, agent=())
    if sessions := (wanted := app.filters(filters)).apply(app.library.sessions):
        status = SessionStatus(app)
        # A hand-over can be resumed before anything is typed in it, but has no turn to show.
        typed = (s for s in sessions if not s.is_automated and (s.turns or command == "resume"))
        if last := next((s for s in typed if isinstance(plan_resume(s, status, ResumeOptions()), Launch)), None):
            return last
        raise UserError("not_found", "No session here was typed in and can be resumed. See claude-find timeline.")
    raise UserError("not_found", app.none_passes(wanted))


def session_for(app: App, ref: str, agent: str | None, command: str, may_ask: bool = True) -> Session:
    """The session that a command's REF means. With `may_ask`, a person at a terminal chooses among several."""
    if not ref.strip():
        raise UserError("bad_argument", "REF is empty. Give a name, an id or a transcript's path.")
    try:
        return find_session(app, ref, agent, search_hint(command, [ref]), by_path=True)[0]
    except Ambiguous as error:
        if not may_ask or not is_interactive():
            raise
        from claude_find.picker.fallback import choose_by_number

        return choose_by_number(error.sessions, SessionStatus(app), f"'{ref}' matches {len(error.sessions)} sessions:")
