"""What was done in a period, session by session, for the command and for MCP. It reads no transcript."""

from typing import Any

from msgspec import Struct

from claude_find.records import made_fields, masked, record
from claude_find.status import SessionStatus
from index.library import Filters, Library, Made, Session


class Work(Struct):
    """A session's part in the period."""

    session: Session
    time: float
    """When its last message in the period was."""
    made: list[Made]


def work_in(library: Library, filters: Filters, limit: int | None = None) -> list[Work]:
    """Newest first. A limit leaves out background runs before any of the person's own sessions."""
    periods, found = filters.periods, []
    for session in filters.apply(library.sessions):
        time = max(session.last_active_in(*period) or 0 for period in periods) or session.last_active
        found.append((time, session))
    found = sorted(found, key=lambda pair: (pair[1].is_background, -pair[0]))[:limit]
    found.sort(key=lambda pair: (-pair[0], pair[1].position))
    return [
        Work(session, time, [made for made in session.made() if filters.includes_time(made.time or session.started)])
        for time, session in found
    ]


def last_reply(work: Work, library: Library, filters: Filters) -> str:
    """The start of the last one in the period."""
    session = work.session
    if all(map(filters.includes_time, (session.started, session.last_active))):
        return session.last_reply
    return library.last_reply(session, filters.periods)


def work_record(work: Work, status: SessionStatus, filters: Filters) -> dict[str, Any]:
    reply = last_reply(work, status.app.library, filters)
    return record(work.session, status) | made_fields(work.made) | {"last_reply": masked(reply)}
