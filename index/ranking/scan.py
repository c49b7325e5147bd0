"""Looks in the transcripts themselves for a literal, since the index holds only the ends of a long output."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from index.agents import AGENTS
from index.ranking.excerpts import Excerpt, excerpt_at
from index.ranking.matcher import Matcher
from index.sessions.session import Session
from index.store.documents import Piece
from index.text.plain import strip_escapes
from index.text.secrets import mask
from index.transcripts.events import READ_ERRORS
from index.transcripts.machine_text import OwnSearches
from index.transcripts.sqlite import reusing_connections

SECONDS = 2
_CHUNK_BYTES = 1 << 20


class Scan(NamedTuple):
    found: dict[Session, Excerpt]
    unread: int
    """How many sessions the time did not reach."""


@reusing_connections()
def scan(literals: Sequence[str], sessions: Sequence[Session], limit: int) -> Scan:
    """In the order given, until there are `limit` sessions or the time is up."""
    deadline, matcher = time.monotonic() + SECONDS, Matcher("", (), literals)
    # JSON may spell other characters in several ways.
    probes = [max(re.findall(r"[a-z0-9_.:-]*", literal.lower()), key=len).encode() for literal in literals]
    found: dict[Session, Excerpt] = {}
    for done, session in enumerate(sessions):
        saved_output = [folder.encode()] if (folder := AGENTS[session.agent].tools.output_folder) else []
        try:
            for thread in session.threads:
                with suppress(*READ_ERRORS):  # The refresh reports these.
                    if _may_hold(thread.source_path, probes + saved_output, deadline) and (
                        excerpt := _find(thread, matcher, deadline)
                    ):
                        # Another thread's turns are not the session's.
                        found[session] = excerpt if thread is session else replace(excerpt, turn=None)
                        break
        except _OutOfTime:
            return Scan(found, len(sessions) - done)
        if len(found) == limit:
            break
    return Scan(found, 0)


class _OutOfTime(Exception):
    pass


def _may_hold(path: str, probes: list[bytes], deadline: float) -> bool:
    """Searching the bytes of a plain transcript takes a twentieth of the time that parsing them does."""
    if not path.endswith(".jsonl"):
        return True
    with open(path, "rb") as file:
        while chunk := (file.read(_CHUNK_BYTES) + file.readline(_CHUNK_BYTES)).lower():
            if time.monotonic() > deadline:
                raise _OutOfTime
            if any(probe in chunk for probe in probes):
                return True
    return False


def _find(thread: Session, matcher: Matcher, deadline: float) -> Excerpt | None:
    own_searches = OwnSearches()
    for message in thread.messages():
        if time.monotonic() > deadline:
            raise _OutOfTime
        if not own_searches.includes(message) and matcher.spans(text := strip_escapes(message.text)):
            # A secret is not found, or an agent could test its guesses.
            for start, _ in matcher.spans(masked := mask(text)):
                return excerpt_at(Piece(message.role, masked, message.time, message.turn or None), start)
    return None
