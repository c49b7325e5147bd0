"""What the person is told about how the query was understood."""

from index.ranking.lexical import WordMatch
from index.ranking.request import NO_WORD_OCCURS
from index.ranking.results import Results
from index.ranking.rows import Flags

# A result is weak when the best session has less than this share of what the query's words are worth.
_WEAK_BELOW_SHARE = 0.6
_MOST_WORDS_NAMED = 12


def add_notes(results: Results, words: WordMatch, literals: dict[str, Flags], any_word_occurs: bool) -> None:
    query, notes = results.query, results.notes
    if words.corrections:
        pairs = ", ".join(f'"{word}" for "{typed}"' for typed, word in words.corrections.items())
        notes.append(f"Corrected the spelling: searched {pairs}.")
    if query.keys:
        nowhere = [key for key, holders in literals.items() if not holders.any()]
    else:
        nowhere = [word for word in words.unmatched_words() if word not in words.corrections]
    if not any_word_occurs:
        notes.append(f"{NO_WORD_OCCURS} These are guesses by meaning." if results.ranked else NO_WORD_OCCURS)
    elif nowhere:
        notes.append(f"Matched nothing: {', '.join(nowhere[:_MOST_WORDS_NAMED])}.")
    if query.period and results.ranked:
        notes.append(f'Favouring sessions from {query.period.dates} ("{query.period.phrase}").')
    if not query.keys and words.terms:
        found = words.held[:, results.ranked[0].session.place] if results.ranked else 0
        results.is_weak = bool((words.rarities * found).sum() < _WEAK_BELOW_SHARE * words.rarities.sum())
