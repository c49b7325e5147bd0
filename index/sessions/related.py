"""The sessions that belong with a given one: its family, and those on the same files or topic.

Files and words are weighted by inverse document frequency. Two sessions that wrote `refunds.py` are related and two
that wrote `uv.lock` are not; the same goes for "idempotency" and "test".
"""

import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import zip_longest
from typing import Literal, TypeAlias

from msgspec import Struct

from index.projects import project_name, project_root
from index.sessions.catalog import Catalog
from index.sessions.session import Session
from index.text.plain import one_line
from index.text.terms import stems_in, stems_of, words_in
from index.transcripts.events import Way

RelationKind: TypeAlias = Literal[
    "continues",
    "continued-in",
    "handed-from",
    "handed-to",
    "same-work",
    "parent",
    "fork",
    "sibling",
    "cross-project",
    "files",
    "topic",
]
_Link: TypeAlias = tuple[float, RelationKind, str]
"""Its score, its kind, and what the two sessions share."""

# Scores are cosines, from 0 to 1, to which files and mentions add. Family scores far more.
_SAME_TOPIC = 0.2
_SAME_TOPIC_ELSEWHERE = 0.3
_FAINT_TOPIC = 0.06
_NAMES_PROJECT, _NAMES_FILE = 0.18, 0.25
_SAME_FILES = 0.17
_FILES_WEIGHT = 0.6
_WAYS: dict[Way, tuple[str, str]] = {
    "plan": ("This session carries out its plan", "It carries out this session's plan"),
    "background": ("It was moved to the background as this session", "This session was moved to it"),
    "hand-over": ("This session began with a brief of it", "It began with a brief of this session"),
    "delegation": ("It delegated this session", "This session delegated it"),
    "pull request": ("This session takes up its pull request", "It takes up this session's pull request"),
}
_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60))
_FILES_NAMED = 3
_ROUTINE_FILE = re.compile(
    r"(?i)(readme|changelog|license|claude|agents|gemini|memory|todo)(\.md|\.txt|\.rst)?|.*[.-]lock(\.json|\.yaml|b)?"
    r"|package\.json|pyproject\.toml|cargo\.toml|go\.(mod|sum)|requirements\.txt|\.gitignore|settings(\.local)?\.json"
)
_ROUTINE_WEIGHT = 0.05
_BOILERPLATE_FROM = 4
"""A prompt, title or ending that this many sessions have says nothing about their topics."""
_TITLE_WEIGHT, _ENDING_WEIGHT = 2.0, 0.5
_MIN_SHARED_WORDS = 2
_ORDINARY_WORD_FROM = 3
"""A project's name, such as `cli`, says nothing once this many other projects use the word."""
_WORDS_NAMED, _REPEATED_FROM = 4, 3
# In a small history, idf alone would take these for a topic.
_SMALL_TALK = """add agent ahead already anything back branch change check code com commit continue create current
    done else error everything file find first fix get github go good help http https implement instead issue keep know
    last let like line look make many may merge more need new next no not now off ok okay one only other out over please
    pr push read review run same see session set show start still sure take tell test thank thing think three time try
    two up update use want way without work write www yes actually also cool hmm just maybe nice really right
    should something yeah yep"""


class Relation(Struct, frozen=True):
    session: Session
    relation: RelationKind
    """What `session` is to the one asked about."""
    reason: str
    came_first: bool

    @property
    def is_same_work(self) -> bool:
        return self.relation in ("continues", "continued-in", "handed-from", "handed-to", "same-work")


def related(session: Session, catalog: Catalog, limit: int, hidden: Collection[str] = ()) -> list[Relation]:
    """The same piece of work in order, then family, then the closest. `session` need not be in the catalog."""
    chain = [relation for relation in _chain(session) if relation.session.id not in hidden][:limit]
    chain.sort(key=lambda relation: relation.session.place_in_work())
    hidden = {*hidden, *(relation.session.id for relation in chain)}
    others = [other for other in catalog.sessions if other.key != session.key and not other.is_hidden]
    topics, files = _Topics(session, others), _Files(session, others)
    links = {o: _kinship(session, o) or _similarity(session, o, topics, files) for o in others if o.id not in hidden}
    best = sorted([(link, other) for other, link in links.items() if link], key=lambda pair: -pair[0][0])
    return chain + [_relation(session, other, kind, shared) for (_, kind, shared), other in best[: limit - len(chain)]]


def _chain(session: Session) -> list[Relation]:
    """Nearest first, with earlier and later sessions in turn."""
    earlier, later = list(session.predecessors()), session.successors()
    relations = []
    for before, after in zip_longest(earlier, later):
        relations += [_step(other, session, other is before) for other in (before, after) if other]
    known = {session, *earlier, *later}
    branches = [other for other in earlier[-1].successors() if other not in known] if earlier else []
    reason = "It is another branch of the same work."
    return relations + [Relation(other, "same-work", reason, other.started < session.started) for other in branches]


def _step(other: Session, session: Session, came_first: bool) -> Relation:
    earlier, later = (other, session) if came_first else (session, other)
    kind: RelationKind = "continues" if came_first else "continued-in"
    assert later.came_from
    if later.came_from.session is not earlier:
        which = "an earlier" if came_first else "a later"
        return Relation(other, kind, f"It is {which} step of the same work.", came_first)
    if later.came_from.way == "hand-over":
        kind = "handed-from" if came_first else "handed-to"
    return Relation(other, kind, f"{_WAYS[later.came_from.way][not came_first]}.", came_first)


def _kinship(session: Session, other: Session) -> _Link | None:
    if other.agent != session.agent:
        return None
    if other.id == (parent := _parent_id(session)):
        return 30, "parent", "This session was forked from it"
    if _parent_id(other) == session.id:
        return 20, "fork", "It was forked from this session"
    return (10, "sibling", "Both were forked from the same session") if parent and parent == _parent_id(other) else None


def _similarity(session: Session, other: Session, topics: "_Topics", files: "_Files") -> _Link | None:
    topic, overlap = topics.similarity(other), files.overlap(other)
    if overlap >= _SAME_FILES:
        also = f", and are about {_listed(topics.shared(other))}" if topic >= _SAME_TOPIC else ""
        return topic + overlap * _FILES_WEIGHT, "files", f"Both wrote {_listed(files.shared(other))}{also}"
    if topic < _FAINT_TOPIC:
        return None
    about = f"Both are about {_listed(topics.shared(other))}"
    # By name, so that clones and worktrees that are gone still count as one project.
    if not (session.directory and other.directory) or project_name(session.directory) == project_name(other.directory):
        return (topic, "topic", about) if topic >= _SAME_TOPIC else None
    ways = ((other, session, "it"), (session, other, "this session"))
    bonus, mention = max(_mention(*way, topics, files) for way in ways)
    where = f"; {mention}" if mention else f", but it is in {project_name(other.directory)}"
    return (topic + bonus, "cross-project", about + where) if topic + bonus >= _SAME_TOPIC_ELSEWHERE else None


def _mention(speaker: Session, subject: Session, who: str, topics: "_Topics", files: "_Files") -> tuple[float, str]:
    """The bonus if one session names the other's file or project, and the reason to show."""
    summary = speaker.entry.summary()
    names = {name.rstrip(".-") for name in re.findall(r"[\w.-]+", " ".join([*summary.sample, summary.ending]).lower())}
    project = project_name(subject.directory)
    if file := next((name for name in files.unique_names(subject) if name.lower() in names), None):
        return _NAMES_FILE, f"{who} names {file}, written in {project}"
    own_folders = re.split(r"[/\\]", (speaker.directory or "").lower())
    if project.lower() in names.difference(own_folders) and not topics.is_ordinary_word(project):
        return _NAMES_PROJECT, f"{who} names the project {project}"
    return 0, ""


def _relation(session: Session, other: Session, kind: RelationKind, shared: str) -> Relation:
    lead = _began(session) - _began(other)
    # A fork's first messages are its parent's, so between those two only the order is certain.
    came_first, by = (kind == "parent", "") if kind in ("parent", "fork") else (lead > 0, _duration(abs(lead)))
    order = f"{'It' if came_first else 'This session'} came first{by}"
    return Relation(other, kind, one_line(f"{shared}. {order}."), came_first)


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
            return f", by 1 {unit}" if count == 1 else f", by {count} {unit}s"
    return ""


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


class _Files:
    """The files that sessions wrote, each weighing less the more sessions wrote it."""

    def __init__(self, session: Session, others: Sequence[Session]) -> None:
        self._paths = {each: _in_main_checkout(each) for each in (session, *others)}
        self._writers = Counter(path for paths in self._paths.values() for path in paths)
        self._name_frequency = Counter(map(_file_name, self._writers))
        self._own = self._paths[session]

    def overlap(self, other: Session) -> float:
        """Up to 1, for a file that only these two wrote or for several commoner ones; less if they wrote much else."""
        shared = self._own & self._paths[other]
        if not shared:
            return 0
        share = len(shared) / math.sqrt(len(self._own) * len(self._paths[other]))
        return min(self._weight(shared), 1) * math.sqrt(share)

    def shared(self, other: Session) -> list[str]:
        paths = sorted(self._own & self._paths[other], key=lambda path: (-self._weight([path]), path))
        names = list(dict.fromkeys(map(_file_name, paths[:_FILES_NAMED])))
        return [*names, f"{len(paths) - len(names)} more"] if len(paths) > len(names) else names

    def unique_names(self, session: Session) -> list[str]:
        """File names that can only mean its file: `refund-request.md`, but not `index.ts`."""
        names = sorted(map(_file_name, self._paths[session]))
        compound = (name for name in names if re.search(r"[a-z](?:[-_][a-z]|[A-Z])", name))
        return [name for name in compound if self._name_frequency[name] == 1 and not _ROUTINE_FILE.fullmatch(name)]

    def _weight(self, paths: Iterable[str]) -> float:
        return math.fsum(
            (_ROUTINE_WEIGHT if _ROUTINE_FILE.fullmatch(_file_name(path)) else 1) / (self._writers[path] - 1) ** 0.75
            for path in paths
        )


def _file_name(path: str) -> str:
    return path.rpartition("/")[2]


def _in_main_checkout(session: Session) -> set[str]:
    """What it wrote, spelled so that a file is the same in every worktree."""
    paths = {path.replace("\\", "/") for path in session.wrote()}
    if not paths or not session.directory:
        return paths
    directory, root = session.directory.replace("\\", "/").rstrip("/"), project_root(session.directory)
    below = directory.removeprefix(root)
    if directory.startswith(f"{root}/") and "worktrees/" not in below and os.path.exists(f"{root}/.git"):
        return paths  # A subfolder, not a worktree.
    return {root + path[len(directory) :] if path.startswith(f"{directory}/") else path for path in paths}


class _Topics:
    """Tf-idf over each session's title, the sample of its prompts and the start of its last reply."""

    def __init__(self, session: Session, others: Sequence[Session]) -> None:
        lines = {each: _weighted_lines(each) for each in (session, *others)}
        uses = Counter(line for own in lines.values() for line in own)
        self._counts = {each: defaultdict[str, float](float) for each in lines}
        for each, own in lines.items():
            for line, weight in own.items():
                for stem in line.split() if uses[line] < _BOILERPLATE_FROM else ():
                    self._counts[each][stem] += weight
        frequency = Counter(stem for counts in self._counts.values() for stem in counts)
        telling = (
            stem for stem in frequency.keys() - stems_in(_SMALL_TALK) if len(stem) > (2 if stem.isascii() else 1)
        )
        self._idf = {stem: math.log((len(lines) + 1) / frequency[stem]) for stem in telling}
        self._session, self._own = session, self._vector(session)
        summary = session.entry.summary()
        words = Counter(words_in(" ".join([session.headline, *summary.sample, summary.ending])))
        self._words = {stems[0]: word for word, _ in reversed(words.most_common()) if (stems := stems_of(word))}
        """The session's commonest word for each stem."""

    def similarity(self, other: Session) -> float:
        products = self._products(other)
        return sum(products.values()) if len(products) >= _MIN_SHARED_WORDS else 0

    def shared(self, other: Session) -> list[str]:
        products, own, others = self._products(other), self._counts[self._session], self._counts[other]
        # A word in a title names a topic. Any other may be a figure of speech, unless both keep coming back to it.
        titled = set(stems_in(f"{self._session.headline} {other.headline}"))
        stems = {stem for stem in products if stem in titled or min(own[stem], others[stem]) >= _REPEATED_FROM}
        stems = stems.intersection(self._words).difference(stems_in(project_name(other.directory)))
        best = sorted(stems, key=lambda stem: (stem not in titled, -products[stem], stem))[:_WORDS_NAMED]
        return [f"'{self._words[stem]}'" for stem in best] or ["similar things"]

    def is_ordinary_word(self, project: str) -> bool:
        stem = " ".join(stems_in(project))
        users = {project_name(each.directory) for each, counts in self._counts.items() if stem in counts}
        return len(users - {project}) >= _ORDINARY_WORD_FROM

    def _products(self, other: Session) -> dict[str, float]:
        return {stem: weight * self._own[stem] for stem, weight in self._vector(other).items() if stem in self._own}

    def _vector(self, session: Session) -> dict[str, float]:
        counts = self._counts[session]
        weights = {stem: math.log1p(count) * self._idf[stem] for stem, count in counts.items() if stem in self._idf}
        length = math.hypot(*weights.values())
        return {stem: weight / length for stem, weight in weights.items()}


def _weighted_lines(session: Session) -> dict[str, float]:
    """Lines of stems, without what a fork copied. Stems with digits go: they differ between two uses of a template."""
    summary = session.entry.summary()
    title, ending = (" ".join(stems_in(text)) for text in (f"{session.name or ''} {session.title}", summary.ending))
    sample = summary.sample_stems.splitlines()  # Of a long session, only evenly spaced turns.
    prompts = dict.fromkeys(sample[len(sample) * session.inherited_passages // max(session.turns, 1) :], 1.0)
    lines = {ending: _ENDING_WEIGHT} | prompts | {title: _TITLE_WEIGHT}
    return {re.sub(r" [^ \d]*+\d\S*", "", f" {line}").strip(): weight for line, weight in lines.items()}
