"""Looks for a session where the index does not: in homes that are not read, in mirrors, in excluded projects."""

from index.agents import AGENTS
from index.refresh.homes import Home
from index.sessions.catalog import Session
from index.store.session_index import Entry
from index.transcripts.events import ReadContext, Source
from index.transcripts.files import Scan, describe

# Every agent puts at least this much of an id in the path of its transcript.
ID_CHARS_IN_PATH = 8


def threads_named_like(home: Home, ref: str) -> list[Session]:
    """Only files whose path holds the start of `ref` are opened, so a chosen name is not found this way."""
    agent, start = AGENTS[home.agent], ref[:ID_CHARS_IN_PATH].lower()
    sources = agent.discover(home.path, agent.read_shared(home.path), Scan())
    return [read_thread(home, s) for s in sources if start in (s.path[len(home.path) :] + s.key).lower()]


def read_thread(home: Home, source: Source) -> Session:
    """What a transcript says about itself. None of its text is held, and nothing is stored."""
    reading, error = ReadContext(), None
    try:
        for _ in AGENTS[home.agent].read(source, reading):
            pass
    except Exception as caught:  # As in the index, even a reader's own bug costs only this file.
        error = describe(caught)
    return Session(home, Entry(0, source, 0, reading.thread, skipped=reading.skipped, error=error))
