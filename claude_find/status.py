"""What can change about a session between two refreshes, and so is checked when the session is shown."""

import os

from claude_find.app import App
from index.agents import AGENTS
from index.library import Session


class SessionStatus:
    """Caches what it has looked up, so make a new one for each answer."""

    def __init__(self, app: App) -> None:
        self.app = app
        self._any_kept = os.path.isdir(app.archive.root)
        self._live: dict[tuple[str, str], set[str]] = {}
        self._directories: dict[str | None, bool] = {None: False}

    def directory_exists(self, session: Session) -> bool:
        if session.directory not in self._directories:
            self._directories[session.directory] = self.app.settings.is_demo or os.path.isdir(session.directory or "")
        return self._directories[session.directory]

    def directory_is_gone(self, session: Session) -> bool:
        return bool(session.directory) and not self.directory_exists(session)

    def file_exists(self, path: str) -> bool:
        return self.app.settings.is_demo or os.path.lexists(path)

    def is_live(self, session: Session) -> bool:
        if session.machine:  # Its process ids and locks mean nothing here.
            return False
        key = session.agent, session.home_path
        if key not in self._live:
            self._live[key] = AGENTS[session.agent].live_sessions(session.home_path)
        return session.id in self._live[key]

    def is_kept(self, session: Session) -> bool:
        return self._any_kept and self.app.archive.has_copy(session)

    def marks(self, session: Session) -> list[str]:
        """What a row says about a session besides its title."""
        marks = {
            "pinned": session.is_pinned,
            "live": self.is_live(session),
            "unfinished": session.is_unfinished and not self.is_live(session),
            "fork": session.forked_from,
            "subagent": session.subagent_of,
            "automated": session.is_background and not session.subagent_of,
            "newer than here": session.outdated_copy,
            "prompts only": session.prompts_only,
            "kept": self.is_kept(session),
            "archived": session.is_archived,
            "dir gone": not session.machine and self.directory_is_gone(session),
        }
        machine = [session.machine] if session.machine else []
        return machine + [mark for mark, applies in marks.items() if applies]
