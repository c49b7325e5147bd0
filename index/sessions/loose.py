"""A session named by its transcript's path, which need not be in any home."""

import os

import msgspec

from index.agents import AGENTS
from index.projects import Exclusions
from index.refresh.homes import Home
from index.sessions.catalog import Catalog, Session
from index.store.session_index import Entry, HomeIndex, SessionIndex
from index.transcripts.events import Unreadable
from index.transcripts.files import open_bytes


def sessions_at(path: str, catalog: Catalog) -> list[Session]:
    """Nothing if the file is no session; several for a database. A subagent's file stands for its parent."""
    with open_bytes(path):  # An unreadable file is an error of its own, not "no session".
        pass
    real, name = os.path.realpath(path), os.path.basename(os.path.realpath(path))

    def is_fed_by(entry: Entry) -> bool:
        paths = {entry.source.path, *(stamp.path for stamp in entry.source.files)}
        return any(other.endswith(name) and os.path.realpath(other) == real for other in paths)

    return [s for s in catalog.sessions if any(map(is_fed_by, (s.entry, *s.subagents)))] or _read_alone(path)


def _read_alone(path: str) -> list[Session]:
    from index.refresh.jobs import Job, run

    for agent in AGENTS.values():
        try:
            found = agent.source_at(path)
        except Unreadable:
            continue
        if found:
            home = Home(agent.name, found[0])
            # Number 0 is no thread's, so nothing in the full text is taken for this one's.
            entries = [step.entry for step in run(Job(agent.name, found[1], 0, Exclusions())) if step.entry]
            indexed = HomeIndex(entries=[msgspec.json.decode(entry, type=Entry) for entry in entries])
            sessions = Catalog(SessionIndex(homes={home.key: indexed}), [home], Exclusions()).sessions
            for session in sessions:
                session.place = -1
            return sessions
    return []
