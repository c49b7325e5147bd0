"""The sessions that belong with a given one: its family, and those on the same files or topic.

_Files and words are weighted by inverse document frequency. Two sessions that wrote `refunds.py` are related and two
that wrote `uv.lock` are not; the same goes for "idempotency" and "test".
"""

import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Literal, NamedTuple, TypeAlias

from index.projects import project_name, project_root
from index.sessions.catalog import Catalog
from index.sessions.session import Session, Step
from index.text.plain import one_line
from index.text.terms import prepare, stem_text, stems_of, words_of

Kind: TypeAlias = Literal["parent", "fork", "sibling", "handed-from", "handed-to", "cross-project", "files", "topic"]

# Scores are cosines, from 0 to 1, to which files and mentions add.
_SAME_TOPIC = 0.2
_SAME_TOPIC_ELSEWHERE = 0.3
_FAINT_TOPIC = 0.06
_NAMES_PROJECT, _NAMES_FILE = 0.18, 0.25
_SAME_FILES = 0.17
_FILES_WEIGHT = 0.6
_FAMILY: dict[Kind, float] = {"parent": 30, "fork": 20, "sibling": 10, "handed-from": 30, "handed-to": 20}
_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60))
_FILES_NAMED = 3
_ROUTINE_FILE = re.compile(
    r"(?i)(readme|changelog|license|claude|agents|gemini|memory|todo)(\.md|\.txt|\.rst)?|.*[.-]lock(\.json|\.yaml|b)?"
    r"|package\.json|pyproject\.toml|cargo\.toml|go\.(mod|sum)|requirements\.txt|\.gitignore|settings(\.local)?\.json"
)
_ROUTINE_WEIGHT = 0.05
_TEMPLATE_FROM = 4
"""A line in this many families of sessions is a template."""
_TITLE_WEIGHT, _ENDING_WEIGHT = 2.0, 0.5
_MIN_SHARED_WORDS = 2
_ORDINARY_WORD_FROM = 3
"""A project's name, such as `cli`, says nothing once this many other projects use the word."""
_WORDS_NAMED = 4
# In a small history, idf alone would take these for a topic.
_SMALL_TALK = """add agent ahead already anything back branch change check code com commit continue create current
    done else error everything file find first fix get github go good help http https implement instead issue keep know
    last let like line look make many may merge more need new next no not now off ok okay one only other out over please
    pr push read review run same see session set show start still sure take tell test thank thing think three time try
    two up update use want way without work write www yes"""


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
    others = [other for other in catalog.sessions if other.key != session.key and not other.is_hidden]
    topics, files = _Topics(session, others), _Files(session, others)
    links = (
        _family_link(session, o) or _similarity_link(session, o, topics, files) for o in others if o.id not in hidden
    )
    best = sorted(filter(None, links), key=lambda link: -link.score)[:limit]
    return [_relation(session, link) for link in best]


def _family_link(session: Session, other: Session) -> _Link | None:
    own_parent, other_parent = _parent_id(session), _parent_id(other)
    kind: Kind
    if session.came_from == Step(other, "hand-over"):
        kind, shared = "handed-from", "This session began with a brief of it"
    elif other.came_from == Step(session, "hand-over"):
        kind, shared = "handed-to", "It began with a brief of this session"
    elif other.agent != session.agent:
        return None
    elif other.id == own_parent:
        kind, shared = "parent", "This session was forked from it"
    elif other_parent == session.id:
        kind, shared = "fork", "It was forked from this session"
    elif own_parent and own_parent == other_parent:
        kind, shared = "sibling", "Both were forked from the same session"
    else:
        return None
    return _Link(_FAMILY[kind], other, kind, shared)


def _similarity_link(session: Session, other: Session, topics: "_Topics", files: "_Files") -> _Link | None:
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


def _relation(session: Session, link: _Link) -> Relation:
    lead = _began(session) - _began(link.other)
    # A fork's first messages are its parent's, so between those two only the order is certain.
    is_lineal = link.kind in ("parent", "fork", "handed-from", "handed-to")
    came_first = link.kind in ("parent", "handed-from") if is_lineal else lead > 0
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
        families: dict[str, set[str]] = defaultdict(set)
        for each, own in lines.items():
            families[_family_of(each)].update(own)
        uses = Counter(line for own in families.values() for line in own)
        self._counts = {each: _count_stems(own, uses) for each, own in lines.items()}
        document_frequency = Counter(stem for counts in self._counts.values() for stem in counts)
        ignored = set(_stems(_SMALL_TALK).split())
        self._idf = {
            stem: 0 if stem in ignored or _is_too_short(stem) else math.log((len(lines) + 1) / count)
            for stem, count in document_frequency.items()
        }
        self._own = self._vector(session)
        self._words = _words_by_stem(session)

    def similarity(self, other: Session) -> float:
        if sum(stem in self._own for stem in self._counts[other]) < _MIN_SHARED_WORDS:
            return 0
        return sum(self._products(other).values())

    def shared(self, other: Session) -> list[str]:
        products = self._products(other)
        words = [self._words[stem] for stem in sorted(products, key=lambda s: -products[s]) if stem in self._words]
        return [f"'{word}'" for word in words[:_WORDS_NAMED]] or ["the same things"]

    def is_ordinary_word(self, project: str) -> bool:
        stem = _stems(project).strip()
        users = {project_name(each.directory) for each, counts in self._counts.items() if stem in counts}
        return len(users - {project}) >= _ORDINARY_WORD_FROM

    def _products(self, other: Session) -> dict[str, float]:
        return {stem: weight * self._own[stem] for stem, weight in self._vector(other).items() if stem in self._own}

    def _vector(self, session: Session) -> dict[str, float]:
        weights = {
            stem: math.log1p(n) * self._idf[stem] for stem, n in self._counts[session].items() if self._idf[stem]
        }
        length = math.hypot(*weights.values())
        return {stem: weight / length for stem, weight in weights.items()}


def _is_too_short(stem: str) -> bool:
    return len(stem) < (3 if stem.isascii() else 2)


def _stems(text: str) -> str:
    return stem_text(prepare(text))


def _weighted_lines(session: Session) -> dict[str, float]:
    """Lines of stems. Those with digits go: they are what differs between two uses of a template."""
    summary = session.entry.summary()
    texts = {
        _stems(summary.ending): _ENDING_WEIGHT,
        summary.sample_stems: 1.0,
        _stems(f"{session.name or ''} {session.title}"): _TITLE_WEIGHT,
    }
    return {
        line.strip(): weight
        for text, weight in texts.items()
        for line in re.sub(r" [^ \d\n]*+\d\S*", "", f" {text}").splitlines()
    }


def _count_stems(lines: dict[str, float], uses: Counter[str]) -> dict[str, float]:
    counts: dict[str, float] = defaultdict(float)
    for line, weight in lines.items():
        if uses[line] < _TEMPLATE_FROM:
            for stem in line.split():
                counts[stem] += weight
    return counts


def _words_by_stem(session: Session) -> dict[str, str]:
    """The session's commonest word for each stem."""
    summary = session.entry.summary()
    text = " ".join([session.name or "", session.title, *summary.sample, summary.ending])
    words = Counter(word.decode().lower() for word in words_of(prepare(text)))
    return {stems[0]: word for word, _ in reversed(words.most_common()) if (stems := stems_of(word))}


def _family_of(session: Session) -> str:
    while session.parent:
        session = session.parent
    return session.entry.thread.forked_from or session.id
