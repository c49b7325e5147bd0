"""What the keys do that act on a row and leave the picker open. Each returns a line on what happened."""

from claude_find.app import App
from claude_find.errors import UserError
from claude_find.resume.plan import Launch, ResumeOptions, plan_resume
from claude_find.search.ranking import Row
from claude_find.status import SessionStatus
from claude_find.term.clipboard import copy
from index.text.plain import one_line

_COMMAND_CHARS = 160


def copy_resume_command(row: Row, status: SessionStatus, options: ResumeOptions) -> str:
    plan = plan_resume(row.session, status, options)
    return f"{_copy(plan.line, 'the resume command')}." if isinstance(plan, Launch) else plan.text


def copy_shell_command(row: Row, query: str, app: App) -> str:
    """The one that best matches the query, or with no query the last."""
    from claude_find.show.commands import best_command

    try:
        command = best_command(row.session, app.library.locator(query, row.session) if query else None)
    except UserError as error:
        return error.detail
    if not command:
        return "No command of this session matches." if query else "This session ran no command."
    return f"{_copy(command, 'its command')}: {one_line(command, _COMMAND_CHARS)}"


def turn_on_keeping(app: App) -> str:
    """Only on offer while sessions are about to expire."""
    app.notes = [note for note in app.notes if note.code != "expiring"]
    failures = [note.text for note in app.turn_on_keeping()]
    return " ".join(failures) or "Your sessions are kept, and later ones will be. To stop: claude-find keep --auto off"


def _copy(text: str, what: str) -> str:
    return f"Copied {what}" if copy(text) else f"Sent {what} to the terminal's clipboard"
