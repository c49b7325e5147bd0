"""The sessions that belong with a given one: its family, and those on the same files or topic.

Everything is weighed by rarity. Two sessions that wrote `refunds.py` are related and two that wrote `uv.lock` are not;
the same goes for "idempotency" and "test", and for a sentence of one's own and a line of a template.
"""

import re
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple, TypeAlias

from index.projects import project_name
from index.sessions.catalog import Catalog, Session
from index.sessions.related.files import Files
from index.sessions.related.topics import Topics
from index.text.plain import one_line

Kind: TypeAlias = Literal["parent", "fork", "sibling", "cross-project", "files", "topic"]

# Scores are cosines, from 0 to 1, to which files and mentions add.
_SAME_TOPIC = 0.2
_SAME_TOPIC_ELSEWHERE = 0.3
_FAINT_TOPIC = 0.06
_NAMES_PROJECT, _NAMES_FILE = 0.18, 0.25
_SAME_FILES = 0.17
_FILES_WEIGHT = 0.6
_FAMILY: dict[Kind, float] = {"parent": 30, "fork": 20, "sibling": 10}
_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60))


class Relation(NamedTuple):
    session: Session
    relation: Kind
    """What `session` is to the one asked about."""
    reason: str
    came_first: bool


class _Link(NamedTuple):
    score: float
    other: Session
    kind: Kind
    shared: str


def related(session: Session, catalog: Catalog, limit: int, hidden: Collection[str] = ()) -> list[Relation]:
    """Family first, then the closest. `session` need not be in the catalog."""
    others = [other for other in catalog.sessions if (other.agent, other.id) != (session.agent, session.id)]
    topics, files = Topics(session, others), Files(session, others)
    links = (_kinship(session, o) or _likeness(session, o, topics, files) for o in others if o.id not in hidden)
    best = sorted(filter(None, links), key=lambda link: -link.score)[:limit]
    return [_relation(session, link) for link in best]


def _kinship(session: Session, other: Session) -> _Link | None:
    own_parent, other_parent = _parent_id(session), _parent_id(other)
    kind: Kind
    if other.agent != session.agent:
        return None
    if other.id == own_parent:
        kind, shared = "parent", "This session was forked from it"
    elif other_parent == session.id:
        kind, shared = "fork", "It was forked from this session"
    elif own_parent and own_parent == other_parent:
        kind, shared = "sibling", "Both were forked from the same session"
    else:
        return None
    return _Link(_FAMILY[kind], other, kind, shared)


def _likeness(session: Session, other: Session, topics: Topics, files: Files) -> _Link | None:
    topic, overlap = topics.similarity(other), files.overlap(other)
    if overlap >= _SAME_FILES:
        also = f", and are about {_listed(topics.shared(other))}" if topic >= _SAME_TOPIC else ""
        return _Link(
            topic + overlap * _FILES_WEIGHT, other, "files", f"Both wrote {_listed(files.shared(other))}{also}"
        )
    if topic < _FAINT_TOPIC:
        return None
    about = f"Both are about {_listed(topics.shared(other))}"
    # By name, so that clones and worktrees that are gone still count as one project.
    if not (session.directory and other.directory) or project_name(session.directory) == project_name(other.directory):
        return _Link(topic, other, "topic", about) if topic >= _SAME_TOPIC else None
    ways = ((other, session, "it"), (session, other, "this session"))
    bonus, mention = max(_mention(*way, topics, files) for way in ways)
    if topic + bonus < _SAME_TOPIC_ELSEWHERE:
        return None
    where = f"; {mention}" if mention else f", but it is in {project_name(other.directory)}"
    return _Link(topic + bonus, other, "cross-project", about + where)


def _mention(speaker: Session, subject: Session, who: str, topics: Topics, files: Files) -> tuple[float, str]:
    """What it adds that one session names the other's file or project, and how to say so."""
    gist = speaker.entry.gist()
    names = {name.rstrip(".-") for name in re.findall(r"[\w.-]+", " ".join([*gist.sample, gist.ending]).lower())}
    project = project_name(subject.directory)
    if file := next((name for name in files.names_peculiar_to(subject) if name.lower() in names), None):
        return _NAMES_FILE, f"{who} names {file}, written in {project}"
    own_folders = re.split(r"[/\\]", (speaker.directory or "").lower())
    if project.lower() in names.difference(own_folders) and not topics.is_ordinary_word(project):
        return _NAMES_PROJECT, f"{who} names the project {project}"
    return 0, ""


def _relation(session: Session, link: _Link) -> Relation:
    lead = _began(session) - _began(link.other)
    # A fork's first messages are its parent's, so between those two only the order is certain.
    is_lineal = link.kind in ("parent", "fork")
    came_first = link.kind == "parent" if is_lineal else lead > 0
    by = "" if is_lineal else _duration(abs(lead))
    order = f"{'It' if came_first else 'This session'} came first{by}"
    return Relation(link.other, link.kind, one_line(f"{link.shared}. {order}."), came_first)


def _parent_id(session: Session) -> str | None:
    return session.parent.id if session.parent else session.entry.thread.forked_from


def _began(session: Session) -> float:
    """Where a fork does not record when it was made, its last message is the only time known to be its own."""
    if not _parent_id(session):
        return session.started
    return max(session.entry.thread.created or session.last_active, session.started)


def _duration(seconds: float) -> str:
    for unit, length in _UNITS:
        if (count := int(seconds // length)) > 0:
            return f", by {count} {unit}{'s' * (count > 1)}"
    return ""


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
