"""Finds the word that was probably meant, among the words that the history holds."""

from index.ranking.term_counts import Evidence

_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_SHORTEST_WORD = 4
_TWO_SLIPS_FROM = 8
_MOST_CONSIDERED = 30


def correction(word: str, evidence: Evidence) -> str | None:
    """The nearest word, and of equally near ones the most widespread. A slip is one letter added, lost or swapped."""
    if len(word) < _SHORTEST_WORD or not word.isalpha():
        return None
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    # Listing every word would take longer than the search. A slip in the first letter has few enough forms to try.
    forms = evidence.text.forms_starting(word[0])
    first_letter_slips = [word[1:], word[1] + word[0] + word[2:]]
    first_letter_slips += [letter + rest for letter in _LETTERS for rest in (word, word[1:])]
    forms += [form for form in first_letter_slips if evidence.text.has_form(form)]
    most_slips = 2 if len(word) >= _TWO_SLIPS_FROM else 1
    near = process.extract(word, forms, scorer=OSA.distance, score_cutoff=most_slips, limit=None)
    ranked = [
        (slips, -spread, form)
        for form, slips, _ in near
        if slips and form.isalpha() and (spread := evidence.sessions_with_form(form))
    ]
    return min(ranked)[2] if ranked else None


def completion(prefix: str, evidence: Evidence) -> str | None:
    """The most widespread of the shortest words that begin so, for a word still being typed."""
    forms = sorted((form for form in evidence.text.forms_starting(prefix) if form.isalnum()), key=len)
    spreads = {form: evidence.sessions_with_form(form) for form in forms[:_MOST_CONSIDERED]}
    best = max(spreads, key=spreads.__getitem__, default=None)
    return best if best and spreads[best] else None
