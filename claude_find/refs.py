"""From a REF, which is a name, a title, an id, a fragment or a path, to one session."""

import os
from collections.abc import Sequence

from claude_find.app import App
from claude_find.errors import UserError
from claude_find.folders import absolute
from claude_find.records import record
from claude_find.status import SessionStatus
from claude_find.term.formats import age
from index.agents import AGENTS
from index.library import SHORTEST_FRAGMENT, Session, agent_name, check_length
from index.projects import project_label
from index.text.plain import one_line

_CANDIDATES_LISTED = 20


class Ambiguous(UserError):
    """Several sessions match. A person at a terminal can be asked which they mean."""

    def __init__(self, app: App, ref: str, agent: str | None, sessions: Sequence[Session]) -> None:
        status = SessionStatus(app)
        self.sessions = sessions
        self.candidates = [record(session, status) for session in sessions]
        rows = [
            one_line(f"{s.id} {s.agent} {age(s.last_active)} {project_label(s.directory)}: {s.headline}", 118)
            for s in sessions[:_CANDIDATES_LISTED]
        ]
        super().__init__(
            "ambiguous",
            "\n  ".join([f"'{ref}' matches {len(sessions)} sessions. Use one's id:", *rows]),
            query=ref,
            agent=agent or "all",
            match_count=len(sessions),
            candidates=self.candidates,
        )


def find_session(app: App, ref: str, agent: str | None, advice: str, *, by_path: bool) -> tuple[Session, str]:
    """The session, and what it was matched by.

    `agent` is as typed. `by_path` also allows a whole title. `advice` ends the message when nothing matches.
    """
    check_length(ref)
    agent = chosen_agent(agent)
    sessions, matched_by = app.library.resolve(ref.strip(), agent)
    if not sessions and by_path:
        title = one_line(ref).casefold()
        titled = (s for s in app.library.sessions if title in (s.title.casefold(), s.headline.casefold()))
        sessions, matched_by = [session for session in titled if agent in (None, session.agent)], "title"
    if not sessions and by_path and ("/" in ref or os.sep in ref or os.path.isfile(ref)):
        sessions, matched_by = _sessions_at(app, absolute(ref), agent, advice), "path"
    if not sessions:
        raise _not_found(app, ref, agent, advice)
    if len(sessions) > 1:
        raise Ambiguous(app, ref, agent, sessions)
    return sessions[0], matched_by


def chosen_agent(typed: str | None) -> str | None:
    """None for every agent."""
    return None if typed is None or typed == "all" else agent_name(typed)


def _not_found(app: App, ref: str, agent: str | None, advice: str) -> UserError:
    if not app.library.sessions:
        return UserError("not_found", f"No session matches '{ref}'. {app.no_history_notice()}")
    if others := list(dict.fromkeys(session.agent for session in app.library.resolve(ref.strip())[0])):
        advice = f"There is a match in {' and '.join(others)}: add --agent {others[0]}."
    elif len(ref) < SHORTEST_FRAGMENT:
        advice = f"A part of an id needs {SHORTEST_FRAGMENT} characters. {advice}"
    whose = f"{AGENTS[agent].label} " if agent else ""
    return UserError("not_found", f"No {whose}session matches '{ref}'. {advice}")


def _sessions_at(app: App, path: str, agent: str | None, advice: str) -> list[Session]:
    if not os.path.isfile(path):
        raise UserError("not_found", f"There is no file {path}. {advice}")
    sessions = app.library.sessions_at(path)
    if not sessions:
        raise UserError("not_a_session", f"{path} is not a session of {', '.join(AGENTS)}.")
    if agent and sessions[0].agent != agent:
        found, wanted = AGENTS[sessions[0].agent].label, AGENTS[agent].label
        raise UserError("not_a_session", f"{path} is a {found} session, not one of {wanted}. Leave out --agent.")
    return sessions
