"""One module for each command, with its typed `Args` and a `run(args, app)` that returns the exit code."""

from claude_find.app import App
from claude_find.cli.parsing import search_hint
from claude_find.errors import BAD_USAGE, UserError
from claude_find.refs import Ambiguous, find_session
from claude_find.status import SessionStatus
from claude_find.term.terminal import is_interactive
from index.library import Session


def session_for(app: App, ref: str, agent: str | None, command: str, may_ask: bool = True) -> Session:
    """The session that a command's REF means. With `may_ask`, a person at a terminal chooses among several."""
    if not ref.strip():
        raise UserError("bad_argument", "REF is empty. Give a name, an id or a transcript's path.", BAD_USAGE)
    try:
        return find_session(app, ref, agent, search_hint(command, [ref]), by_path=True).session
    except Ambiguous as error:
        if not may_ask or not is_interactive():
            raise
        from claude_find.picker.fallback import choose_by_number

        return choose_by_number(error.sessions, SessionStatus(app), f"'{ref}' matches {len(error.sessions)} sessions:")
