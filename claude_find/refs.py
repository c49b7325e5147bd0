"""From a REF, which is a name, an id, a fragment or a path, to one session."""

import os
from collections.abc import Sequence

from claude_find.app import History
from claude_find.cli.parsing import search_hint
from claude_find.errors import BAD_USAGE, UserError
from claude_find.folders import absolute
from claude_find.records import Records
from claude_find.term.terminal import Paint, is_interactive
from claude_find.views.rows import session_row
from index.agents import AGENTS
from index.query.filters import agent_name, check_length
from index.sessions.catalog import Session
from index.sessions.resolve import SHORTEST_FRAGMENT, resolve

_CANDIDATES_LISTED = 20


def find_session(history: History, ref: str, agent: str | None, command: str, may_ask: bool = True) -> Session:
    """With `may_ask`, a person at a terminal chooses among several matches. Otherwise that is an error."""
    check_length(ref)
    if not ref.strip():
        raise UserError("bad_argument", "REF is empty. Give a name, an id or a transcript's path.", BAD_USAGE)
    agent = None if agent in (None, "all") else agent_name(agent or "")
    sessions = [session for session in history.catalog.sessions if agent in (None, session.agent)]
    matches, _ = resolve(sessions, ref)
    if not matches and ("/" in ref or os.path.isfile(ref)):
        matches = _at_path(history, ref, agent, command)
    if not matches:
        raise not_found(history, ref, agent, command)
    if len(matches) == 1:
        return matches[0]
    if may_ask and is_interactive():
        from claude_find.picker.fallback import choose_by_number

        return choose_by_number(matches, Records(history), f"'{ref}' matches {len(matches)} sessions:")
    raise ambiguous(history, ref, agent, matches)


def not_found(history: History, ref: str, agent: str | None, command: str) -> UserError:
    if not history.catalog.sessions:
        return UserError("not_found", f"No session matches '{ref}'. {history.no_history_note()}")
    elsewhere = dict.fromkeys(session.agent for session in resolve(history.catalog.sessions, ref)[0])
    whose = f"{AGENTS[agent].label} " if agent else ""
    advice = search_hint(command, [ref])
    if len(ref) < SHORTEST_FRAGMENT:
        advice = f"A part of an id needs {SHORTEST_FRAGMENT} characters. {advice}"
    if elsewhere:
        advice = f"There is a match in {' and '.join(elsewhere)}: add --agent {next(iter(elsewhere))}."
    return UserError("not_found", f"No {whose}session matches '{ref}'. {advice}")


def ambiguous(history: History, ref: str, agent: str | None, matches: Sequence[Session]) -> UserError:
    records = Records(history)
    rows = [f"  {s.id}  {session_row(s, records, Paint(False), 80)}" for s in matches[:_CANDIDATES_LISTED]]
    return UserError(
        "ambiguous",
        "\n".join([f"'{ref}' matches {len(matches)} sessions. Use one's id:", *rows]),
        BAD_USAGE,
        query=ref,
        agent=agent or "all",
        match_count=len(matches),
        candidates=[records.of(session) for session in matches],
    )


def _at_path(history: History, ref: str, agent: str | None, command: str) -> list[Session]:
    from index.sessions.loose import sessions_at

    if not os.path.isfile(path := absolute(ref)):
        raise UserError("not_found", f"There is no file {path}. {search_hint(command, [ref])}")
    sessions = sessions_at(path, history.catalog)
    if not sessions:
        raise UserError("not_a_session", f"{path} is not a session of {', '.join(AGENTS)}.")
    if agent and sessions[0].agent != agent:
        found, wanted = AGENTS[sessions[0].agent].label, AGENTS[agent].label
        raise UserError("not_a_session", f"{path} is a {found} session, not one of {wanted}. Leave out --agent.")
    return sessions
