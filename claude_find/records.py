"""The record: one session as scripts see it. What can change between runs is checked here, when it is shown."""

import os
from typing import TYPE_CHECKING, Any

from claude_find.resume.command import ResumeOptions, agent_command, how_to_resume, own_command
from claude_find.term.formats import iso
from index.agents import AGENTS
from index.agents.base import OpenApp, Unavailable
from index.sessions.catalog import Session

if TYPE_CHECKING:
    from claude_find.app import History


class Records:
    """Remembers what it has looked up, so make a new one for each answer."""

    def __init__(self, history: "History") -> None:
        self._history = history
        self._any_kept = os.path.isdir(history.archive.root)
        self._live: dict[tuple[str, str], set[str]] = {}
        self._directories: dict[str | None, bool] = {None: False}

    def of(self, session: Session, options: ResumeOptions | None = None) -> dict[str, Any]:
        thread = session.entry.thread
        return {
            "agent": session.agent,
            "session_id": session.id,
            "name": session.name,
            "title": session.title,
            "directory": session.directory,
            "directory_exists": self.directory_exists(session),
            "home": session.home_path,
            "session_file": session.entry.source.path,
            "modified": iso(session.modified),
            "started": iso(session.started),
            "last_active": iso(session.last_active),
            "branch": thread.branch,
            "turns": session.entry.turns,
            "archived": thread.archived,
            "live": self.is_live(session),
            "kept": self.is_kept(session),
            "resumable": self.why_not_resumable(session) is None,
            "resume_command": self.resume_command(session, options),
            "forked_from": session.parent.id if session.parent else thread.forked_from,
        }

    def directory_exists(self, session: Session) -> bool:
        if session.directory not in self._directories:
            self._directories[session.directory] = self._history.is_demo or os.path.isdir(session.directory or "")
        return self._directories[session.directory]

    def directory_is_gone(self, session: Session) -> bool:
        return bool(session.directory) and not self.directory_exists(session)

    def file_exists(self, path: str) -> bool:
        return self._history.is_demo or os.path.lexists(path)

    def is_live(self, session: Session) -> bool:
        key = session.agent, session.home_path
        if key not in self._live:
            self._live[key] = AGENTS[session.agent].live_sessions(session.home_path)
        return session.id in self._live[key]

    def is_kept(self, session: Session) -> bool:
        return self._any_kept and self._history.archive.has_copy(session)

    def why_not_resumable(self, session: Session) -> str | None:
        match how_to_resume(session, ResumeOptions(), {}, ignore_home=True):
            case Unavailable(reason):
                return reason
            case OpenApp(_, instruction):
                return f"it opens only in {AGENTS[session.agent].label}. {instruction.removesuffix('.')}"
        if session.home.mirrors and os.path.exists(session.path):
            return f"its transcript has been emptied, and is in the way of the kept copy; move {session.path} away"
        if not os.path.exists(session.path) and not self.is_kept(session):
            return "its transcript is gone and was not kept"
        return None

    def resume_command(self, session: Session, options: ResumeOptions | None = None) -> str | None:
        """A line to paste into a shell. None if there is no way to do what `options` ask."""
        options = options or ResumeOptions()
        command = agent_command(session, options, self._history.config.agent_args, self._history.is_demo)
        if command is None or self.why_not_resumable(session):
            return None
        is_gone = self.directory_is_gone(session)
        line = command.as_shell_line()
        if is_gone or not os.path.exists(session.path) or line is None:
            return own_command(session, options, recreate_dir=is_gone)
        return line

    def explain_no_command(self, session: Session) -> str:
        reason = self.why_not_resumable(session) or f"{AGENTS[session.agent].label} cannot fork from the command line"
        return f"Cannot be resumed: {reason}."

    def marks(self, session: Session) -> list[str]:
        """What a row says about a session besides its title."""
        marks = {
            "live": self.is_live(session),
            "fork": session.parent or session.entry.thread.forked_from,
            "kept": self.is_kept(session),
            "archived": session.entry.thread.archived,
            "dir gone": self.directory_is_gone(session),
        }
        return [mark for mark, applies in marks.items() if applies]
