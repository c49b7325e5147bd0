"""A session's replies as the full text holds them, for when the transcript need not be read."""

from index.sessions.session import Session
from index.store.fulltext import FullText
from index.text.plain import one_line

_REPLY_CHARS = 600


def last_reply(session: Session, text: FullText, periods: list[tuple[float, float]]) -> str:
    earliest = min(start for start, _ in periods)
    for passage in reversed(range(1, session.entry.passage_count)):
        for piece in reversed(text.talk(session.entry.number, passage)):
            time = piece.time or session.last_active
            if time < earliest:
                return ""
            if piece.role == "assistant" and any(start <= time < end for start, end in periods):
                return one_line(piece.text, _REPLY_CHARS)
    return ""
