"""Links the sessions of one piece of work: a plan and its implementation, a hand-over, the steps of a pull request."""

from collections import defaultdict
from itertools import pairwise
from operator import attrgetter

from index.sessions.session import Neighbour, Session
from index.transcripts.events import Way


def link_work(sessions: list[Session]) -> None:
    """Gives each session at most one that it came from. What a transcript names counts before what is inferred."""
    by_key = {session.key: session for session in sessions}
    by_plan: dict[tuple[str, str | None], Session] = {}  # The last so far.
    by_pull_request: dict[str, list[Session]] = defaultdict(list)
    for session in sorted(sessions, key=attrgetter("started", "last_active")):
        thread = session.entry.thread
        if thread.continued_in:
            _link(session, by_key.get((session.agent, thread.continued_in)), "background")
        if link := thread.continues:
            named = by_key.get((link.agent or session.agent, link.session_id))
            is_unnamed_plan = link.way == "plan" and not link.session_id
            _link(by_plan.get((session.agent, thread.plan_name)) if is_unnamed_plan else named, session, link.way)
        if thread.plan_name:
            by_plan[session.agent, thread.plan_name] = session
        if (thread.linked_pull_requests or session.entry.pull_requests) and not session.is_background:
            for url in {*thread.linked_pull_requests, *session.entry.pull_requests}:
                by_pull_request[url].append(session)
    for _, workers in sorted(by_pull_request.items()):
        for earlier, later in pairwise(workers):
            # A fork has its parent's links, whether or not it worked on them.
            if not later.parent:
                _link(earlier, later, "pull request")


def _link(earlier: Session | None, later: Session | None, way: Way) -> None:
    if earlier and later and not later.came_from and later not in (earlier, *earlier.predecessors()):
        later.came_from = Neighbour(earlier, way)
        earlier.went_on = [*earlier.went_on, Neighbour(later, way)]
