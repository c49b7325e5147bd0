"""Reads a transcript that is not in the index: in no home, in one that is not read, or of an excluded project."""

import contextlib
import os

import msgspec

from index.agents import AGENTS
from index.exclusions import Exclusions
from index.refresh.homes import Home
from index.refresh.jobs import Job, run
from index.sessions.catalog import Catalog
from index.sessions.session import Session
from index.store.session_index import Entry
from index.transcripts.events import READ_ERRORS, Source, Thread
from index.transcripts.files import Scan, open_bytes

# Every agent puts at least this much of an id in the path of its transcript.
ID_CHARS_IN_PATH = 8


def read_thread(home: Home, source: Source) -> Session:
    """Nothing is stored."""
    # No indexed thread has the number 0, so nothing in the full text is taken for this one's.
    (entry,) = (step.entry for step in run(Job(home.agent, source, 0, Exclusions())) if step.entry)
    return Session(home, msgspec.json.decode(entry, type=Entry))


def thread_in_file(path: str) -> Session | None:
    """None if the file is no agent's transcript."""
    for agent in AGENTS.values():
        with contextlib.suppress(*READ_ERRORS):
            if found := agent.source_at(path):
                return read_thread(Home(agent.name, found[0]), found[1])
    return None


def threads_named_like(home: Home, ref: str) -> list[Session]:
    """Only files whose path holds the start of `ref` are opened, so a chosen name is not found this way."""
    agent, start = AGENTS[home.agent], ref[:ID_CHARS_IN_PATH].lower()
    sources = agent.discover(home.path, agent.read_shared(home.path), Scan())
    return [read_thread(home, s) for s in sources if start in (s.path[len(home.path) :] + s.key).lower()]


def placeholder(home: Home, session_id: str, directory: str | None = None, path: str = "") -> Session:
    """A session whose transcript is gone. `path` is the file that still mentions it."""
    return Session(home, Entry(0, Source(path, ()), 0, Thread(session_id, directory)))


def sessions_at(path: str, catalog: Catalog, homes: list[Home]) -> list[Session]:
    """Nothing if the file is no session; several for a database. A subagent's file stands for its parent."""
    with open_bytes(path):  # An unreadable file is an error of its own, not "no session".
        pass
    real = os.path.realpath(path)

    def is_read_from_it(thread: Session) -> bool:
        paths = {thread.source.path, *(stamp.path for stamp in thread.source.files)}
        return any(other.endswith(os.path.basename(real)) and os.path.realpath(other) == real for other in paths)

    if indexed := [session for session in catalog.sessions if any(map(is_read_from_it, session.threads))]:
        return indexed
    thread = thread_in_file(path)
    if not thread or not thread.id or not thread.is_conversation or thread.subagent_of:
        return []
    for home in homes:
        # Resuming it where it lies would write to the other machine's copy.
        if home.origin.machine and real.startswith(os.path.realpath(home.path) + os.sep):
            listed = [session for session in catalog.sessions if session.key == thread.key]
            return listed or [Session(home, thread.entry)]
    return [thread]
