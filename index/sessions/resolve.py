"""From a name, an id or a fragment to the sessions it means. The first tier with a match wins."""

from collections.abc import Callable, Sequence

from index.agents import AGENTS
from index.sessions.session import Session
from index.transcripts.files import plain_name

SHORTEST_FRAGMENT = 4
_NEVER_IN_A_REF = frozenset("/\\*?[]")


def resolve(sessions: Sequence[Session], ref: str) -> tuple[list[Session], str]:
    """The matches in the given order, and what they were matched by."""
    address = ref.partition("?")[0].partition("#")[0].removesuffix("/")
    web_id = address.replace("_", "/").rpartition("/")[2]
    if linked := [session for session in sessions if web_id in session.entry.thread.web_ids and not session.is_hidden]:
        return linked, "link"
    if not ref or not _NEVER_IN_A_REF.isdisjoint(ref):
        return [], ""
    long_enough = len(ref) >= SHORTEST_FRAGMENT
    as_id = {name: text for name, agent in AGENTS.items() if long_enough and (text := agent.as_id(ref))}
    tiers: list[tuple[str, Callable[[Session], bool]]] = [
        ("id", lambda session: session.id in (ref, as_id.get(session.agent))),
        ("name", lambda session: session.name == ref),
        ("partial-id", lambda session: session.agent in as_id and session.id.startswith(as_id[session.agent])),
        ("id-substring", lambda session: session.agent in as_id and as_id[session.agent] in session.id),
        ("filename", lambda session: long_enough and any(ref in name for name in _file_names(session))),
        ("name", lambda session: ref.casefold() in (session.name or "").casefold()),
    ]
    for matched_by, matches in tiers:
        if found := list(filter(matches, sessions)):
            moved = {session.moved_here for session in found}  # It has its successor's name.
            return [session for session in found if session not in moved], matched_by
    return [], ""


def _file_names(session: Session) -> list[str]:
    """Of the session's own transcripts. A database's name is every session's."""
    source = session.entry.source
    names = [plain_name(stamp.path) for stamp in source.files if stamp.path == source.path or session.id in stamp.path]
    return [name for name in names if name == plain_name(source.path) or session.id in name]
