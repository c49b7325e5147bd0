"""The passages that show why a session matched, and where the query's words are in them."""

import re
from collections.abc import Iterable
from os.path import commonprefix

from msgspec import Struct

from index.query.parse import Term
from index.text.plain import one_line
from index.text.terms import fold, is_unspaced, stems_of

EXCERPT_CHARS = 240
MOST_EXCERPTS = 3

_LEAD_CHARS = 50
_HITS_PER_TERM = 6
_TRIES_PER_TERM = 30
_ROLE_WORTH = {"user": 1.2, "tool": 0.6}


class Excerpt(Struct):
    role: str
    text: str


class Hit(Struct, array_like=True, order=True, gc=False):
    start: int
    end: int
    term: int


class Matcher:
    """Finds terms in text as it was written: by their first letters, then checking the whole word's stem."""

    def __init__(self, terms: Iterable[tuple[Term, float]], literals: Iterable[str] = ()) -> None:
        """Each term comes with its worth. A literal must be there exactly, and is worth more than any term."""
        literals = [folded for literal in literals if (folded := fold(literal).strip())]
        # The 5 of "1.5.4" means nothing by itself.
        pairs = [pair for pair in terms if not (pair[0].word.isdigit() and pair[0].word in " ".join(literals))]
        self._probes: list[tuple[str, str | None]] = [(_probe(term), term.stem) for term, _ in pairs]
        self._worth = [worth for _, worth in pairs]
        # An irregular verb as typed, such as "wrote", does not begin like its stem.
        for (term, worth), (probe, _) in zip(pairs, list(self._probes), strict=True):
            if not term.is_part and not term.word.startswith(probe):
                self._probes.append((term.word, term.stem))
                self._worth.append(worth)
        for literal in literals:
            self._probes.append((literal, None))
            self._worth.append(max(self._worth, default=1.0))

    def spans(self, text: str) -> list[tuple[int, int]]:
        """In order, without overlaps."""
        spans: list[tuple[int, int]] = []
        for hit in self._hits(text):
            if spans and hit.start <= spans[-1][1]:
                spans[-1] = spans[-1][0], max(spans[-1][1], hit.end)
            else:
                spans.append((hit.start, hit.end))
        return spans

    def has_literal(self, messages: Iterable[tuple[str, str]]) -> bool:
        said = "\n".join(text for _, text in messages).lower()
        return any(probe in said for probe, stem in self._probes if stem is None)

    def excerpts(self, messages: Iterable[tuple[str, str]]) -> list[Excerpt]:
        """The best window of each of the best messages. After the first, words not shown yet count double."""
        windows = [(role, text, *self._best_window(hits)) for role, text in messages if (hits := self._hits(text))]
        excerpts: list[Excerpt] = []
        shown: set[int] = set()

        def worth(window: tuple[str, str, int, set[int]]) -> float:
            return _ROLE_WORTH.get(window[0], 1) * sum(self._worth[t] / (1 + (t in shown)) for t in sorted(window[3]))

        while windows and len(excerpts) < MOST_EXCERPTS:
            windows.remove(best := max(windows, key=worth))
            shown |= best[3]
            excerpt = Excerpt(best[0], _around(best[1], best[2]))
            if excerpt not in excerpts:
                excerpts.append(excerpt)
        return excerpts

    def _hits(self, text: str) -> list[Hit]:
        lowered = text.lower() if text.isascii() else _fold_in_place(text)
        hits = []
        for term, (probe, stem) in enumerate(self._probes):
            end = found = tries = 0
            while found < _HITS_PER_TERM and tries < _TRIES_PER_TERM and (start := lowered.find(probe, end)) >= 0:
                tries += 1
                end = start + len(probe)
                if word_end := _confirm(text, lowered, start, end, stem):
                    hits.append(Hit(start, word_end, term))
                    found += 1
        return sorted(hits)

    def _best_window(self, hits: list[Hit]) -> tuple[int, set[int]]:
        """Where it starts, and the terms in it."""
        best: tuple[float, int, set[int]] = (-1.0, 0, set())
        last = 0
        for first, hit in enumerate(hits):
            while last < len(hits) and (last <= first or hits[last].end <= hit.start + EXCERPT_CHARS - _LEAD_CHARS):
                last += 1
            terms = {other.term for other in hits[first:last]}
            if (worth := sum([self._worth[term] for term in terms])) > best[0] + 1e-6:
                best = worth, hit.start, terms
        return best[1], best[2]


_WORD_REST = re.compile(r"[a-z0-9]*")


def _confirm(text: str, lowered: str, start: int, end: int, stem: str | None) -> int:
    """Where the word ends if it is the one wanted, and otherwise 0."""
    probe = lowered[start:end]
    if not probe.isascii():
        return end
    before = lowered[start - 1] if start else " "
    starts_part = text[start].isupper() and (before.isdigit() or text[start - 1].islower() or text[end - 1].islower())
    if before.isalnum() and probe[0].isalnum() and not starts_part and not is_unspaced(before):
        return 0
    rest = _WORD_REST.match(lowered, end)
    word_end = rest.end() if rest else end
    if stem is None:
        return end if word_end == end or not probe[-1].isalnum() else 0
    # In camelCase the part ends at the next capital.
    part = _WORD_REST.match(text, end)
    for stop in (word_end, part.end() if part else end):
        if stems_of(lowered[start:stop])[:1] == [stem]:
            return stop
    return 0


def _probe(term: Term) -> str:
    """What every form of the word begins with: stemming turns a final y into i, and may add an e."""
    shared = commonprefix([term.stem, term.word])  # noqa: RUF071
    shared = term.stem if term.is_part or len(shared) < len(term.stem) - 1 else shared
    return shared[:-1] if len(shared) > 3 and shared[-1] in "ie" else shared


class _SameLengthFolds(dict[str, str]):
    def __missing__(self, character: str) -> str:
        self[character] = folded = (fold(character) or " ")[0]
        return folded


_FOLDS = _SameLengthFolds()


def _fold_in_place(text: str) -> str:
    """Folded a character at a time, so that positions stay those of the text."""
    return re.sub(r"[^\x00-\x7f]", lambda found: _FOLDS[found[0]], text).lower()


def _around(text: str, position: int) -> str:
    start = 0 if position <= _LEAD_CHARS else position - _LEAD_CHARS
    if start:
        line_start = text.rfind("\n", start, position)
        start = (line_start if line_start >= 0 else text.find(" ", start, position)) + 1 or start
    lead = "…" if start and text[start - 1] != "\n" else ""
    return lead + one_line(text[start : start + EXCERPT_CHARS * 3], EXCERPT_CHARS)
