"""Finds a query in the text of one message, by the terms that a search would use."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from index.query.parse import Query
from index.query.synonyms import synonyms_of
from index.text.terms import prepare, stem_text

# The query as typed counts as one more term, which also finds stop words and punctuation. No stem contains a space.
_LITERAL = " literal"
# Words within one stretch are taken to be about the same thing.
_STRETCH = re.compile(r"(?s).{1,300}\w{0,64}")


class Occurrence(NamedTuple):
    start: int
    end: int
    term: str


class Locator:
    def __init__(self, query: Query, repaired: Query, synonym_weight: float) -> None:
        self.text = query.typed
        self.synonym_weight = synonym_weight
        self.weights = {term.stem: term.weight for term in repaired.terms} | {_LITERAL: 1.0}
        # A word as typed still counts, since a session that is not indexed may have it.
        pairs = zip(query.terms, repaired.terms, strict=True)
        self._terms = {term.stem: meant.stem for typed, meant in pairs for term in (typed, meant)}
        self._synonyms = {other: term.stem for term in repaired.terms for other in synonyms_of(term.stem)} | self._terms
        literal = r"\s+".join(map(re.escape, self.text.strip('" ').split() or self.text.split()))
        self._literal = re.compile(rf"(?<![a-z0-9]){literal}(?![a-z0-9])", re.IGNORECASE)

    def offsets(self, text: str, synonyms: bool = False) -> dict[frozenset[str], int]:
        """Each combination of terms that occurs close together, with the middle of its first occurrence."""
        terms = self._synonyms if synonyms else self._terms
        present, wanted = _terms_in(text, terms), set(terms.values())
        offsets: dict[frozenset[str], int] = {}
        # Where the query is one word, its other forms are as good as the one typed.
        if len(wanted) != 1 and present == wanted and (found := self._literal.search(text)):
            offsets[present | {_LITERAL}] = (found.start() + found.end()) // 2
        if present:
            for stretch in _STRETCH.finditer(text):
                if (together := _terms_in(stretch[0], terms)) and together not in offsets:
                    offsets[together] = stretch.start() + next(_word_offsets(stretch[0], terms), 0)
                if present in offsets:
                    break
        return offsets

    def occurrences(self, text: str) -> list[Occurrence]:
        """The query's words in the text, in order. A query without any is looked for as typed."""
        if not self._terms:
            return [Occurrence(*found.span(), _LITERAL) for found in self._literal.finditer(text)]
        return sorted(_occurrences(text, self._terms)) if _terms_in(text, self._terms) else []


def _terms_in(text: str, terms: dict[str, str]) -> frozenset[str]:
    return frozenset(terms[stem] for stem in terms.keys() & stem_text(prepare(text)).split())


def _word_offsets(text: str, terms: dict[str, str]) -> Iterator[int]:
    for word in re.finditer(r"\w+", text):
        for stem in sorted(terms.keys() & stem_text(prepare(word[0])).split()):
            # In a script without spaces, the "word" is a whole clause.
            yield word.start() + max(word[0].lower().find(stem), 0) + len(stem) // 2


def _occurrences(text: str, terms: dict[str, str]) -> Iterator[Occurrence]:
    for word in re.finditer(r"[^\W_]+", text):
        for stem in terms.keys() & stem_text(prepare(word[0])).split():
            if not stem.isascii() and (at := word[0].find(stem)) >= 0:
                yield Occurrence(word.start() + at, word.start() + at + len(stem), terms[stem])
            else:
                yield Occurrence(*word.span(), terms[stem])
