"""A word that is nowhere in the history stands for the words that it begins, or else for the one that was meant."""

from msgspec.structs import replace

from index.query.parse import Query, Term
from index.query.word_table import related_stems
from index.ranking.matches import Lookup
from index.text.terms import stems_of

_MAX_CORRECTIONS = 6
_SHORTEST_WORD = 4
_TWO_EDITS_FROM_LETTERS = 8


def repair(query: Query, lookup: Lookup) -> Query:
    if query.keys:
        return query
    known = {term.word for term in query.terms if lookup.counts(term).any()} | query.files.kind_words
    quoted = " ".join(query.phrases).lower()
    corrections: dict[str, str] = {}
    replaced: dict[str, Term] = {}
    for term in [term for term in query.terms if term.word not in known and not term.is_part][:_MAX_CORRECTIONS]:
        if term.word in quoted or not stems_of(term.word) or not term.word.isalpha():
            continue
        if len(term.word) >= _SHORTEST_WORD and lookup.counts(prefix := replace(term, is_unfinished=True)).any():
            replaced[term.stem] = prefix
        # A word of the table is a real one, and no slip.
        elif not related_stems(term.stem) and (word := _correction(term.word, lookup)):
            corrections[term.word] = word
            stems = stems_of(word)
            # A misspelt stop word has no stem, and counts for nothing.
            replaced[term.stem] = Term(stems[0], word) if stems else replace(term, weight=0)
    terms = [replaced.get(term.stem, term) for term in query.terms]
    sequence = [replaced[stem].stem if stem in replaced else stem for stem in query.sequence]
    return replace(query, terms=terms, sequence=sequence, corrections=corrections)


def _correction(word: str, lookup: Lookup) -> str | None:
    """The nearest word by edit distance, and of equally near ones the most frequent."""
    if len(word) < _SHORTEST_WORD:
        return None
    from string import ascii_lowercase

    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    # Listing every word would take longer than the search. Edits of the first letter are few enough to try.
    forms = lookup.text.forms_starting(word[0])
    first_letter_edits = [word[1:], word[1] + word[0] + word[2:]]
    first_letter_edits += [letter + rest for letter in ascii_lowercase for rest in (word, word[1:])]
    forms += [form for form in first_letter_edits if lookup.text.has_form(form)]
    max_distance = 2 if len(word) >= _TWO_EDITS_FROM_LETTERS else 1
    near = process.extract(word, forms, scorer=OSA.distance, score_cutoff=max_distance, limit=None)
    ranked = [
        (distance, -frequency, form)
        for form, distance, _ in near
        if distance and form.isalpha() and (frequency := lookup.session_frequency(form))
    ]
    return min(ranked)[2] if ranked else None
