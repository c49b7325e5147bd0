"""How alike sessions are in what they were about."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from index.projects import project_name
from index.sessions.catalog import Session
from index.text.terms import prepare, stem_text, stems_of, words_of

_TEMPLATE_FROM = 4
"""A line that this many families of sessions hold is a template's."""
_TITLE_WEIGHT, _ENDING_WEIGHT = 2.0, 0.5
_FEWEST_SHARED_WORDS = 2
_ORDINARY_WORD_FROM = 3
"""A project's name, such as `cli`, says nothing once this many other projects use the word."""
_WORDS_NAMED = 4
# In a small history, rarity alone would take these for a topic.
_SMALL_TALK = """add agent ahead already anything back branch change check code com commit continue create current
    done else error everything file find first fix get github go good help http https implement instead issue keep know
    last let like line look make many may merge more need new next no not now off ok okay one only other out over please
    pr push read review run same see session set show start still sure take tell test thank thing think three time try
    two up update use want way without work write www yes"""


class Topics:
    """Tf-idf over each session's title, the sample of its prompts and the start of its last reply."""

    def __init__(self, session: Session, others: Sequence[Session]) -> None:
        lines = {each: _weighted_lines(each) for each in (session, *others)}
        families: dict[str, set[str]] = defaultdict(set)
        for each, own in lines.items():
            families[_family_of(each)].update(own)
        uses = Counter(line for own in families.values() for line in own)
        self._counts = {each: _count_stems(own, uses) for each, own in lines.items()}
        holders = Counter(stem for counts in self._counts.values() for stem in counts)
        ignored = set(_stems(_SMALL_TALK).split())
        self._rarity = {
            stem: 0 if stem in ignored or len(stem) < 2 + stem.isascii() else math.log((len(lines) + 1) / count)
            for stem, count in holders.items()
        }
        self._own = self._vector(session)
        self._words = _words_by_stem(session)

    def similarity(self, other: Session) -> float:
        if sum(stem in self._own for stem in self._counts[other]) < _FEWEST_SHARED_WORDS:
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
        rarity = self._rarity
        weights = {stem: math.log1p(n) * rarity[stem] for stem, n in self._counts[session].items() if rarity[stem]}
        length = math.hypot(*weights.values())
        return {stem: weight / length for stem, weight in weights.items()}


def _stems(text: str) -> str:
    return stem_text(prepare(text))


def _weighted_lines(session: Session) -> dict[str, float]:
    """Lines of stems. Those with digits go: they are what differs between two uses of a template."""
    gist = session.entry.gist()
    texts = {
        _stems(gist.ending): _ENDING_WEIGHT,
        gist.sample_stems: 1.0,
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
    gist = session.entry.gist()
    text = " ".join([session.name or "", session.title, *gist.sample, gist.ending])
    words = Counter(word.decode().lower() for word in words_of(prepare(text)))
    return {stems[0]: word for word, _ in reversed(words.most_common()) if (stems := stems_of(word))}


def _family_of(session: Session) -> str:
    while session.parent:
        session = session.parent
    return session.entry.thread.forked_from or session.id
