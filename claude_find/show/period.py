"""What a session did within a period."""

import contextlib
import re

from msgspec import Struct

from claude_find.errors import UserError
from claude_find.show.messages import read_messages
from index.library import Session
from index.text.secrets import mask


class Work(Struct):
    commits: list[str]
    pull_requests: list[str]
    last_reply: str


def work_in(session: Session, period: tuple[float, float] | None, with_reply: bool) -> Work:
    """The index has no times for these, so a session that reaches beyond the period is read again."""
    work = Work(session.commits(), session.pull_requests(), session.last_reply if with_reply else "")
    if period:
        start, end = period
        is_cut = session.started < start or session.last_active >= end
        if is_cut and (work.commits or work.pull_requests or work.last_reply):
            with contextlib.suppress(UserError):  # Without its transcript, the whole is all that is known.
                return _narrowed(work, session, start, end)
    return work


def _narrowed(work: Work, session: Session, start: float, end: float) -> Work:
    """A hash or an address dates from its first mention. One that has none is kept."""
    names, reply = [*work.commits, *work.pull_requests], ""
    first_seen: dict[str, float] = {}
    for shown in read_messages(session, tools=bool(names), subagents=bool(names), redact=False):
        time, text = shown.message.time, shown.message.text
        if not time:
            continue
        if work.last_reply and shown.message.role == "assistant" and start <= time < end:
            reply = text
        for name in names:
            # The address of pull request 6 is also the start of that of 64.
            if time < first_seen.get(name, time + 1) and name in text and re.search(rf"{re.escape(name)}(?!\d)", text):
                first_seen[name] = time
    commits, pull_requests = (
        [name for name in made if start <= first_seen.get(name, start) < end]
        for made in (work.commits, work.pull_requests)
    )
    return Work(commits, pull_requests, mask(reply))
