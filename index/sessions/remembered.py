"""What must be known of a session after its transcript has gone, when only the agent's log of its prompts is left.

None of it can be worked out again later, so it is stored in the data folder and not in the cache.
"""

import contextlib
import os
import time
from collections.abc import Iterator
from functools import cache

import msgspec
from msgspec import Struct

from index.agents import AGENTS
from index.fs import make_private_folder, read_versioned, replace_file
from index.sessions.session import Session
from index.store.session_index import SessionIndex

VERSION = 1
FILE_NAME = "claude-find-sessions.json"
_LEFT_OUT = "Sessions whose transcript is gone, and with any exclusion their forks and hand-overs, are left out"
_DAY_SECONDS = 86_400


class Remembered(Struct):
    version: int = VERSION
    was_deleted: dict[str, bool] = {}
    """By `agent/id`, for each session without a transcript: whether the person removed it, or else it expired."""
    services: dict[str, list[str]] = {}
    """Likewise, for each session that a service other than Anthropic answered."""
    excluded: dict[int, list[str]] = {}
    """By a hash of its id, the patterns that have excluded a session. The log does not show which files it used."""

    def add_excluded(self, stored: SessionIndex, patterns: list[str]) -> None:
        """`stored` must have been built with these patterns."""
        for home in stored.homes.values():
            for each in home.excluded.values():
                for session in each.sessions:
                    self.excluded[session] = [patterns[position] for position in each.patterns]

    def still_excluded(self, patterns: list[str]) -> set[int]:
        return {session for session, matched in self.excluded.items() if not set(matched).isdisjoint(patterns)}

    def apply(self, sessions: list[Session], earlier: SessionIndex) -> None:
        """Hides those that the person deleted. `earlier` is the index before this refresh, with their files' times."""
        logged = {_key(session): session for session in sessions if session.prompts_only}
        self.was_deleted |= _judge({key: logged[key] for key in logged.keys() - self.was_deleted.keys()}, earlier)
        for key, session in logged.items():
            session.is_deleted, session.former_services = self.was_deleted[key], self.services.get(key, ())
            session.is_hidden |= session.is_deleted
        for session in sessions:
            # A transcript may be out of reach for a while, and a first prompt is logged before it exists.
            if self.was_deleted and not session.prompts_only:
                self.was_deleted.pop(_key(session), None)
            if session.entry.thread.services not in ((), ("anthropic",)):
                self.services[_key(session)] = sorted(session.services)


@contextlib.contextmanager
def remembering(data_folder: str) -> Iterator[Remembered]:
    """Saves it if the block changes it. Raises `Unreadable`, and leaves the file as it is, if that cannot be used."""
    path = os.path.realpath(os.path.join(data_folder, FILE_NAME))
    remembered = _read(path) if os.path.lexists(path) else Remembered()
    before = msgspec.json.encode(remembered)
    yield remembered
    if (after := msgspec.json.encode(remembered)) != before:
        with contextlib.suppress(OSError):  # A search must work with a read-only data folder.
            make_private_folder(data_folder)
            replace_file(path, after, durable=True)


def _read(path: str) -> Remembered:
    subject = f"{_LEFT_OUT}: {path}, which says which of them to hide,"
    advice = "Repair it, or move it away, which may bring back the prompts of deleted and excluded sessions."
    return read_versioned(path, Remembered, VERSION, subject, advice)


def _judge(sessions: dict[str, Session], earlier: SessionIndex) -> dict[str, bool]:
    """A transcript that goes before its agent's clean-up is due was deleted. That shows only now: the time passes."""
    if not sessions:
        return {}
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
