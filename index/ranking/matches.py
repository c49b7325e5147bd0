"""Where a query's terms are: how often each is in each field of each passage."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

import numpy as np

from index.query.parse import MAX_TERMS, Query, Term
from index.query.word_table import synonyms_of
from index.ranking.passages import Flags, Floats, Passages
from index.store import documents
from index.store.fulltext import FullText
from index.store.session_index import is_same_commit
from index.text.languages import forms_among, shared_prefix
from index.text.terms import STOP_WORDS, is_unspaced, likely_forms, stems_in, stems_of

# The order of fields in an array of counts. `Passages.lengths` has the first three.
_FIELD_COUNT = 5
USER, ASSISTANT, TOOL, TITLE, PLACE = range(_FIELD_COUNT)

_NEIGHBOUR_SLOP = 2
_MAX_PAIRS = 16
# Counting a word is the slow part of a keystroke, so rarer completions only count as present.
_COUNTED_COMPLETIONS = 4
_MAX_COMPLETIONS = 200
_COMPLETION_WEIGHT = 0.5
# An annotation is written in order to find the session again, so its words count for more than a title's.
_ANNOTATION_MENTIONS = 3


def idf(document_frequency: Floats, total: int) -> Floats:
    """Inverse document frequency, in the form that stays positive however small the history."""
    return np.log1p((total - document_frequency + 0.5) / (document_frequency + 0.5)).astype(np.float32)


class Lookup:
    """The full text's answers as arrays by passage. Make one for each query, since it keeps the counts."""

    def __init__(self, text: FullText, passages: Passages) -> None:
        self.text = text
        self.passages = passages
        self._counts: dict[Term, Floats] = {}
        self._annotation_stems = {passage: stems_in(annotation) for passage, annotation in passages.annotations.items()}
        self.inflections: dict[Term, list[Term]] = {}
        """For each term counted so far, its other forms that were found, such as those of another language."""

    def counts(self, term: Term) -> Floats:
        """By field and passage. Outside the talk a term counts once, and in tool text only where the talk lacks it."""
        if term not in self._counts:
            counts = self._counts[term] = self._stem_counts(term)
            self.inflections[term] = []
            for form, in_language in self._other_forms(term).items():
                if (found := self._stem_counts(form) * in_language[self.passages.session]).any():
                    counts += found
                    self.inflections[term].append(form)
            if term.is_unfinished and not is_unspaced(term.word):
                self._add_completions(term, counts)
            counts[TOOL] = np.minimum(counts[TOOL], 1)
        return self._counts[term]

    def _add_completions(self, term: Term, counts: Floats) -> None:
        """They count for less if what has been typed is a word already."""
        weight = _COMPLETION_WEIGHT if counts.any() else 1
        forms = self.text.commonest_words_starting(term.word, _MAX_COMPLETIONS)
        counted = {term.stem, *(form.stem for form in self.inflections[term])}
        completions: list[Term] = []
        for form in forms:
            if len(completions) < _COUNTED_COMPLETIONS and (stems := stems_of(form)) and stems[0] not in counted:
                counted.add(stems[0])
                completions.append(Term(stems[0], form))
                counts += weight * self._stem_counts(completions[-1])
        self.inflections[term] += completions
        has_any = self.passages.flags(self.text.with_any_form([form for form in forms if form not in STOP_WORDS]))
        counts[TOOL] += weight * (has_any & ~counts.any(axis=0))

    def _other_forms(self, term: Term) -> dict[Term, Flags]:
        """One for each further English stem, with the sessions in whose language it is a form of the term."""
        forms: dict[str, Term] = {}
        sessions = dict.fromkeys(self._other_lengths(term), np.ones(self.passages.session_count, np.bool_))
        forms_starting = cache(self.text.forms_starting)  # The languages often agree on the prefix.
        for language, in_language in self.passages.in_language.items():
            if term.is_part or not (prefix := shared_prefix(term.word, language)):
                continue
            for word in forms_among(forms_starting(prefix), term.word, language):
                if (stems := stems_of(word)) and stems[0] != term.stem:
                    form = forms.setdefault(stems[0], Term(stems[0], word))
                    sessions[form] = in_language | sessions.get(form, False)
        return sessions

    def _other_lengths(self, term: Term) -> list[Term]:
        """A commit's hash is printed at any length from seven."""
        if term.is_part or not re.fullmatch(r"(?=.*\d)(?=.*[a-f])[0-9a-f]{7,64}", term.word):
            return []
        forms = [form for form in self.text.forms_starting(term.word[:7]) if re.fullmatch("[0-9a-f]+", form)]
        same = [form for form in forms if form != term.word and is_same_commit(form, term.word)]
        return [Term(stems[0], form) for form in same if (stems := stems_of(form))]

    def _stem_counts(self, term: Term) -> Floats:
        counts = np.zeros((_FIELD_COUNT, self.passages.count), np.float32)
        for index, field in ((USER, documents.USER), (ASSISTANT, documents.ASSISTANT)):
            keys, found = self.text.term_counts(field, term.stem)
            passages, known = self.passages.locate(keys)
            counts[index, passages] = found[known]
        for index, field in ((TITLE, documents.TITLE), (PLACE, documents.PLACE)):
            counts[index] = self.passages.flags(self.text.with_any_stem([field], [term.stem]))
        for passage, stems in self._annotation_stems.items():
            counts[TITLE, passage] += _ANNOTATION_MENTIONS * stems.count(term.stem)
        forms = likely_forms(term.stem, term.stem if term.is_part else term.word)
        if not term.stem.isascii() and not is_unspaced(term.stem):
            forms += [form for form in self.text.forms_starting(term.stem) if stems_of(form)[:1] == [term.stem]]
        counts[TOOL] = self.passages.flags(self.text.with_any_form(forms)) & (counts.sum(0) == 0)
        return counts

    def typed_in_order(self, text: str) -> Flags:
        """The passages where the person wrote these words, one after the other."""
        stems = stems_in(text, query=True)
        if len(stems) > 1:
            return self.passages.flags(self.text.with_nearby([documents.USER], stems, 0))
        return self.passages.flags(self.text.with_any_stem([documents.USER], stems))

    def with_token(self, token: str) -> Flags:
        """The passages with exactly this token. `dl-316` is in `dl-316-fix` and `1.5` in `v1.5`, but not in `1.5.4`."""
        forms = [token, f"v{token}"] if token[0].isdigit() else [token]
        for form in self.text.forms_starting(token):
            rest = form[len(token) :]
            if rest.startswith(("-", "_")) or (rest[:1] == "." and rest[1:].isalpha() and token[0] != "."):
                forms.append(form)
        return self.passages.flags(self.text.with_any_form(forms))

    def session_frequency(self, form: str) -> int:
        passages, _ = self.passages.locate(self.text.with_all_forms([form]))
        return len(set(self.passages.session[passages].tolist()))

    def texts(self, passage: int) -> Iterator[str]:
        """Its talk, then its tool text, each read only when it is needed."""
        yield "\0".join([piece.text for piece in self.text.talk(*self.passages.address(passage))])
        yield "\n".join([piece.text for piece in self.text.tool_text(*self.passages.address(passage))])


class Matches:
    def __init__(self, query: Query, lookup: Lookup) -> None:
        passages, text = lookup.passages, lookup.text
        self.query, self.terms, self.lookup = query, query.terms, lookup
        self.counts: Floats = np.zeros((_FIELD_COUNT, len(self.terms), passages.count), np.float32)
        """By field, term and passage."""
        for index, term in enumerate(self.terms):
            self.counts[:, index] = lookup.counts(term)
        self.present: Flags = passages.sessions_with(self.counts.sum(axis=0) > 0)
        """By term and session."""
        self.synonyms: Floats = np.zeros((len(self.terms), passages.count), np.float32)
        """By term and passage: 1 where the person or the title has a synonym that is not in the query too."""
        self.proximity: Floats = np.zeros(passages.count, np.float32)
        """By passage: the idf of each pair of neighbours in the query that is close together there."""
        if query.keys:
            return
        stems = {term.stem for term in self.terms}
        for index, term in enumerate(self.terms):
            others = [other for other in synonyms_of(term.stem) if other not in stems]
            self.synonyms[index] = passages.flags(text.with_any_stem((documents.USER, documents.TITLE), others))
        pairs = [pair for pair in pairwise(query.sequence[: MAX_TERMS * 2]) if len(stems.intersection(pair)) == 2]
        fields = documents.USER, documents.ASSISTANT, documents.TITLE
        completions = {term.stem: lookup.inflections[term] for term in self.terms if term.is_unfinished}
        for pair in list(dict.fromkeys(pairs))[:_MAX_PAIRS]:
            variants = [pair, *((pair[0], form.stem) for form in completions.get(pair[1], ()))]
            near = passages.flags([key for each in variants for key in text.with_nearby(fields, each, _NEIGHBOUR_SLOP)])
            self.proximity += near * idf(near.sum(), passages.count)
