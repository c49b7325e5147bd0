"""Tells the transcripts that the person deleted from those that their agent's clean-up took.

Both leave their prompts in the agent's log. The difference shows only while the session is younger than the agent's
retention, and that setting may change. So it is decided once, and stored in the data folder.
"""

import contextlib
import os
import time
from functools import cache

import msgspec
from msgspec import Struct

from index.agents import AGENTS
from index.fs import make_private_folder, replace_file
from index.sessions.session import Session
from index.store.session_index import SessionIndex

FILE_NAME = "claude-find-deleted.json"
_DAY_SECONDS = 86_400


class _Record(Struct):
    version: int
    was_deleted: dict[str, bool]
    """By `agent/id`, for each session without a transcript. False if it expired."""


def mark_deleted(sessions: list[Session], earlier: SessionIndex, data_folder: str) -> None:
    """Hides those that the person deleted. `earlier` is the index before this refresh, with their files' times."""
    path = os.path.join(data_folder, FILE_NAME)
    known = _load(path)
    logged = {_key(session): session for session in sessions if session.prompts_only}
    if not known and not logged:
        return
    # A transcript may be out of reach for a while, and a new session's first prompt is logged before it exists.
    present = {_key(session) for session in sessions} - logged.keys()
    verdicts = {key: verdict for key, verdict in known.items() if key not in present}
    if new := {key: session for key, session in logged.items() if key not in known}:
        verdicts |= _judge(new, earlier)
    for key, session in logged.items():
        session.is_deleted = verdicts[key]
        session.is_hidden |= session.is_deleted
    if verdicts != known:
        with contextlib.suppress(OSError):  # A search must work with a read-only data folder.
            make_private_folder(data_folder)
            replace_file(path, msgspec.json.encode(_Record(1, verdicts)), durable=True)


def _judge(sessions: dict[str, Session], earlier: SessionIndex) -> dict[str, bool]:
    modified = {
        f"{home.agent}/{entry.thread.session_id}": entry.source.files[0].mtime_ns / 1e9
        for home in earlier.homes.values()
        for entry in home.entries
        if entry.source.files
    }

    @cache
    def expired_until(agent: str, home: str) -> float:
        days = AGENTS[agent].retention_days(home)
        return 0 if days is None else time.time() - days * _DAY_SECONDS

    # The agents go by a file's time, which is never before its last prompt.
    return {
        key: max(session.last_active, modified.get(key, 0)) > expired_until(session.agent, session.home_path)
        for key, session in sessions.items()
    }


def _key(session: Session) -> str:
    return f"{session.agent}/{session.id}"


def _load(path: str) -> dict[str, bool]:
    try:
        with open(path, "rb") as file:
            return msgspec.json.decode(file.read(), type=_Record).was_deleted
    except (OSError, msgspec.DecodeError):
        return {}
