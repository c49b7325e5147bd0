"""Looks in the transcripts themselves for a literal, since the index holds only the ends of a long output."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile

from msgspec.structs import replace

from index.agents import AGENTS
from index.notices import Notice
from index.ranking.excerpts import Excerpt, excerpt_at
from index.ranking.matcher import Matcher
from index.ranking.results import Hit, Results
from index.sessions.session import Session
from index.store.documents import Piece
from index.text.plain import strip_escapes
from index.text.secrets import mask
from index.transcripts.events import READ_ERRORS
from index.transcripts.machine_text import OwnSearches
from index.transcripts.sqlite import reusing_connections

SECONDS = 2
_CHUNK_BYTES = 1 << 20


@reusing_connections()
def with_scanned_first(results: Results, literals: Sequence[str], sessions: Sequence[Session]) -> Results:
    """Reads the sessions in the order given, until enough are found or the time is up."""
    deadline, matcher = time.monotonic() + SECONDS, Matcher(results.query.typed, (), literals)
    # JSON may spell other characters in several ways.
    probes = [max(re.findall(r"[a-z0-9_.:-]*", literal.lower()), key=len).encode() for literal in literals]
    hits, unread = [], 0
    for done, session in enumerate(sessions):
        if excerpt := _in_session(session, probes, matcher, deadline):
            hits.append(Hit(session, 100, results.query, matcher, scanned=excerpt))
        elif time.monotonic() > deadline:
            unread = len(sessions) - done
        if unread or len(hits) == results.request.limit:
            break
    results = results.led_by(hits) if hits else results
    if unread:
        cut = f"Long outputs were searched for {SECONDS} seconds, which left out the oldest sessions ({unread:,})."
        results.notices.append(Notice(cut))
    elif not hits:
        results.notices.append(Notice("The exact text is in no long output either. Masked secrets are not searched."))
    return results


def _in_session(session: Session, probes: list[bytes], matcher: Matcher, deadline: float) -> Excerpt | None:
    output_folder = AGENTS[session.agent].tools.output_folder.encode()
    if re.fullmatch(rb"[\w-]+", output_folder):  # A plain name is found far quicker as a probe than as a pattern.
        probes, output_folder = [*probes, output_folder], b""
    for thread in session.threads:
        with suppress(*READ_ERRORS):  # The refresh reports these.
            if _may_hold(thread, probes, output_folder, deadline) and (found := _in_thread(thread, matcher, deadline)):
                return found if thread is session else replace(found, turn=None)  # Its turns are not the session's.
    return None


def _may_hold(thread: Session, probes: list[bytes], output_folder: bytes, deadline: float) -> bool:
    """Searching the bytes of a plain transcript takes a twentieth of the time that parsing them does."""
    if not thread.source_path.endswith(".jsonl"):
        return True
    with open(thread.source_path, "rb") as file:
        while time.monotonic() < deadline and (
            chunk := (file.read(_CHUNK_BYTES) + file.readline(_CHUNK_BYTES)).lower()
        ):
            if any(probe in chunk for probe in probes) or (output_folder and re.search(output_folder, chunk)):
                return True
    return False


def _in_thread(thread: Session, matcher: Matcher, deadline: float) -> Excerpt | None:
    own_searches = OwnSearches()
    for message in takewhile(lambda _: time.monotonic() < deadline, thread.messages()):
        if not own_searches.includes(message) and matcher.spans(text := strip_escapes(message.text)):
            # A secret is not found, or an agent could test its guesses.
            for start, _ in matcher.spans(masked := mask(text)):
                return excerpt_at(Piece(message.role, masked, message.time, message.turn or None), start)
    return None
