"""Finding text exactly as written: keys, quoted phrases, pasted messages and excluded words."""

import re

import numpy as np

from index.query.parse import Query
from index.ranking.evidence import Evidence
from index.ranking.rows import Flags, Floats, Rows
from index.store.fulltext import FullText
from index.text.terms import fold, is_unspaced, prepare, words_of

_QUOTED_BUDGET = 400
_VERBATIM_BUDGET = 12
_VERBATIM_FROM_TERMS = 4
# Among more words than this, a token with punctuation is one clue of several.
_LOOKUP_TOKENS = 3


def find_literals(query: Query, evidence: Evidence, promise: Floats) -> tuple[dict[str, Flags], Flags, Floats]:
    """The sessions that hold each literal, the rows where any is, and each session's tier.

    A whole tier ranks above the one below whatever the scores; a fraction of one is a strong favour.
    """
    text, rows = evidence.text, evidence.rows
    found: dict[str, tuple[Flags, float]] = {}
    for key in query.keys:
        found[key] = rows_with_literal(text, rows, key, promise=promise), 1
    for token in query.tokens:
        # "long-term" in a sentence is spelling; "dl-316" and ".env" are names.
        is_name = not token.replace("-", "").isalpha()
        if query.token_count <= _LOOKUP_TOKENS or is_name:
            is_decisive = query.token_count <= (_LOOKUP_TOKENS if is_name else 2)
            found[token] = evidence.with_token(token), 1 if is_decisive else 1 / query.token_count
    phrases = dict.fromkeys(query.phrases, _QUOTED_BUDGET)
    if not query.keys and (not query.terms or is_unspaced(query.text)):
        phrases[query.text] = _QUOTED_BUDGET
    elif not query.keys and len(query.terms) >= _VERBATIM_FROM_TERMS:
        phrases.setdefault(query.text, _VERBATIM_BUDGET)
    for phrase, budget in phrases.items():
        holders = rows_with_literal(text, rows, phrase, as_phrase=True, promise=promise, budget=budget)
        # An unquoted query may be a pasted message, but may as well be what a template or a quotation says.
        found[phrase] = holders, 1 if budget == _QUOTED_BUDGET else 0.25
    literal_rows, tiers = np.zeros(rows.count, np.bool_), np.zeros(rows.session_count, np.float32)
    for holders, tier in found.values():
        literal_rows |= holders
        tiers += tier * rows.sessions_with(holders)
    return {literal: rows.sessions_with(holders) for literal, (holders, _) in found.items()}, literal_rows, tiers


def rows_with_literal(
    text: FullText,
    rows: Rows,
    literal: str,
    *,
    as_phrase: bool = False,
    promise: Floats | None = None,
    budget: int | None = None,
) -> Flags:
    """Rows that hold `literal` as whole words, in any case. In a phrase, any punctuation may lie between the words.

    The index knows which rows have all the words; their text settles the rest. Reading is the slow part, so it stops
    at a session's first hit, goes by `promise`, and reads at most `budget` rows.
    """
    words = [word.decode().lower() for word in words_of(prepare(literal, query=True))]
    found = np.zeros(rows.count, np.bool_)
    if not words:
        return found
    candidates = rows.locate(text.with_all_forms(set(words)))[0]
    if words == [fold(literal).strip()]:
        found[candidates] = True
        return found
    candidates.sort()
    if promise is not None:
        candidates = candidates[np.argsort(-promise[candidates], kind="stable")]
    pattern = _pattern(literal, as_phrase) if len(candidates) else None
    settled = set()
    for row in candidates.tolist():
        if budget == 0 or not pattern:
            break
        if rows.session[row] in settled:
            continue
        budget = budget and budget - 1
        address = rows.address(row)
        in_talk = any(pattern.search(fold(said)) for _, said in text.talk(*address))
        if in_talk or pattern.search(fold(text.tool_text(*address))):
            found[row] = True
            settled.add(rows.session[row])
    return found


def _pattern(literal: str, as_phrase: bool) -> re.Pattern[str]:
    folded = fold(literal).strip()
    pieces = re.findall(r"[^\x00-/:-@\[-`{-\x7f]+", folded) if as_phrase else folded.split()
    body = (r"[\W_]+" if as_phrase else r"\s+").join(map(re.escape, pieces))
    # Unspaced scripts have no word boundaries.
    return re.compile(body if is_unspaced(folded) else rf"(?<![^\W_]){body}(?![^\W_])")
