"""Where in a message a query's words are."""

import re
from collections.abc import Iterator
from typing import TypeAlias

from index.text.terms import prepare, stem_text

Terms: TypeAlias = frozenset[str]

# The query as typed counts as one more term, which also finds stop words and punctuation. No stem holds a space.
_LITERAL = " literal"
# Words within one stretch are taken to be about the same thing.
_STRETCH = re.compile(r"(?s).{1,300}\w{0,64}")


class Matcher:
    def __init__(self, query: str) -> None:
        self._stems = frozenset(stem_text(prepare(query, query=True)).split())
        literal = r"\s+".join(map(re.escape, query.strip('" ').split() or query.split()))
        self._literal = re.compile(rf"(?<![a-z0-9]){literal}(?![a-z0-9])", re.IGNORECASE)
        # Where the query is one word, its other forms are as good as the one typed.
        self._favours_literal = len(self._stems) != 1

    def places(self, text: str) -> dict[Terms, int]:
        """Each combination of terms that occurs close together, with the middle of its first occurrence."""
        present = self._stems_in(text)
        places: dict[Terms, int] = {}
        if self._favours_literal and present == self._stems and (found := self._literal.search(text)):
            places[present | {_LITERAL}] = (found.start() + found.end()) // 2
        for stretch in _STRETCH.finditer(text) if present else ():
            if (terms := self._stems_in(stretch[0])) and terms not in places:
                places[terms] = stretch.start() + next(self._word_places(stretch[0], terms), 0)
            if present in places:
                break
        return places

    def _stems_in(self, text: str) -> Terms:
        return self._stems.intersection(stem_text(prepare(text)).split())

    def _word_places(self, text: str, terms: Terms) -> Iterator[int]:
        for word in re.finditer(r"\w+", text):
            for stem in sorted(terms & self._stems_in(word[0])):
                # In a script without spaces, the "word" is a whole clause.
                yield word.start() + max(word[0].lower().find(stem), 0) + len(stem) // 2
