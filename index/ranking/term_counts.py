"""What the full text holds of a query: how often each term is in each field of each row."""

from itertools import pairwise

import numpy as np

from index.query.parse import MAX_TERMS, Term
from index.query.synonyms import synonyms_of
from index.ranking import bm25
from index.ranking.rows import Flags, Floats, Rows
from index.store.documents import ASSISTANT, PLACE, TITLE, USER
from index.store.fulltext import FullText
from index.text.terms import likely_forms, prepare, stem_text

# Single precision tells counts apart up to several hundred, and BM25 has long since stopped caring by then.
_HIGHEST_COUNT = 200
_NEIGHBOUR_SLOP = 2
_MAX_PAIRS = 16
_COUNTED_FIELDS = {bm25.USER: USER, bm25.ASSISTANT: ASSISTANT}
_HEADING_FIELDS = {bm25.TITLE: TITLE, bm25.PLACE: PLACE}


class Evidence:
    def __init__(self, text: FullText, rows: Rows) -> None:
        self.text = text
        self.rows = rows

    def counts(self, term: Term) -> Floats:
        """By field and row. Outside the talk a term counts once, and in tool text only where the talk lacks it."""
        counts = np.zeros((bm25.FIELD_COUNT, self.rows.count), np.float32)
        for place, field in _COUNTED_FIELDS.items():
            postings = self.text.postings(field, term.stem)
            if postings.keys:
                rows, known = self.rows.locate(postings.keys)
                fraction = np.array(postings.scores)[known] / postings.ceiling
                solved = postings.saturation * fraction / np.maximum(1 - fraction, 1e-9)
                counts[place, rows] = np.minimum(np.rint(solved), _HIGHEST_COUNT)
        for place, field in _HEADING_FIELDS.items():
            counts[place] = self.rows.flags(self.text.with_any_stem([field], [term.stem]))
        forms = likely_forms(term.stem, term.stem if term.is_part else term.word)
        counts[bm25.TOOL] = self.rows.flags(self.text.with_any_form(forms)) & (counts.sum(0) == 0)
        return counts

    def neighbours(self, sequence: list[str], terms: list[Term]) -> list[Flags]:
        """For each pair of words that are next to each other in the query, the rows of talk where they are close."""
        present = {term.stem for term in terms}
        pairs = dict.fromkeys(p for p in pairwise(sequence[: MAX_TERMS * 2]) if p[0] != p[1] and present.issuperset(p))
        fields = (USER, ASSISTANT, TITLE)
        return [
            self.rows.flags(self.text.with_nearby(fields, pair, _NEIGHBOUR_SLOP)) for pair in list(pairs)[:_MAX_PAIRS]
        ]

    def with_synonym(self, stem: str, typed: set[str]) -> Flags:
        """The rows where the person, or the title, has another word for this one that is not in the query too."""
        others = [other for other in synonyms_of(stem) if other not in typed]
        return self.rows.flags(self.text.with_any_stem((USER, TITLE), others))

    def typed_in_order(self, text: str) -> Flags:
        """The rows where the person wrote these words, one after the other."""
        stems = stem_text(prepare(text, query=True)).split()
        keys = self.text.with_nearby([USER], stems, 0) if stems[1:] else self.text.with_any_stem([USER], stems)
        return self.rows.flags(keys)

    def with_token(self, token: str) -> Flags:
        """The rows with exactly this token. `dl-316` is in `dl-316-fix` and `1.5` in `v1.5`, but not in `1.5.4`."""
        forms = [token, f"v{token}"] if token[0].isdigit() else [token]
        for form in self.text.forms_starting(token):
            rest = form[len(token) :]
            if rest.startswith(("-", "_")) or (rest[:1] == "." and rest[1:].isalpha() and token[0] != "."):
                forms.append(form)
        return self.rows.flags(self.text.with_any_form(forms))

    def sessions_with_form(self, form: str) -> int:
        rows, _ = self.rows.locate(self.text.with_all_forms([form]))
        return len(set(self.rows.session[rows].tolist()))
