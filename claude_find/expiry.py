"""Which sessions their agent is about to delete."""

import os
import time

from claude_find.app import App
from claude_find.hints import was_shown
from claude_find.term.formats import counted
from index.agents import AGENTS
from index.library import Notice, Session
from index.transcripts.files import stamp_of

SOON_DAYS = 7
_HINT = "expiring"
_DAY_SECONDS = 86_400
# The data folder's file system may round a copy's mtime down.
_MTIME_SLACK_SECONDS = 2


class Expiry:
    def __init__(self, app: App) -> None:
        self._archive = app.archive
        self._days = {
            (home.agent, home.path, in_desktop_app): AGENTS[home.agent].retention_days(home.path, in_desktop_app)
            for home in (() if app.settings.is_demo else app.settings.homes)
            for in_desktop_app in (False, True)
        }

    def retention_days(self, agent: str, home: str) -> float | None:
        return self._days.get((agent, home, False))

    def is_soon(self, session: Session) -> bool:
        """Or overdue. The agents go by the file's mtime, not by the times in it."""
        days = self._days.get((session.agent, session.home_path, session.in_desktop_app))
        is_old = days is not None and time.time() - session.modified >= (days - SOON_DAYS) * _DAY_SECONDS
        return is_old and not session.prompts_only and os.path.exists(session.path)

    def is_safe(self, session: Session) -> bool:
        copy = stamp_of(self._archive.copy_of(session))
        return copy is not None and copy.mtime_ns / 1e9 >= session.modified - _MTIME_SLACK_SECONDS

    def is_at_risk(self, session: Session) -> bool:
        return self.is_soon(session) and not self.is_safe(session)

    def how_to_stop(self, sessions: list[Session]) -> str:
        from claude_find.keep.status import retention_advice

        settings = "; ".join(map(retention_advice, sorted({session.agent for session in sessions})))
        if all(map(self._archive.is_forgotten, sessions)):
            return f"keep was told to forget this, so only the agent's own setting helps. {settings}."
        return f"Run claude-find keep --auto on, or stop the deleting itself. {settings}."


def expiry_notices(app: App) -> list[Notice]:
    """Once ever, when sessions are about to be deleted and automatic keeping is off. Never in an agent's run."""
    settings = app.settings
    if settings.is_demo or settings.quiet or settings.is_inside_agent or app.archive.is_switched_on:
        return []
    if was_shown(settings.data_folder, _HINT):
        return []
    expiry = Expiry(app)
    at_risk = [s for s in app.library.sessions if expiry.is_at_risk(s) and not app.archive.is_forgotten(s)]
    if not at_risk or not app.shows_hint(_HINT, times=1):
        return []
    agents = " and ".join(sorted({AGENTS[session.agent].label for session in at_risk}))
    warning = f"{agents} may delete {counted(len(at_risk), 'session')} within {SOON_DAYS} days."
    return [Notice(f"{warning} To keep copies: claude-find keep --auto on", "expiring")]
