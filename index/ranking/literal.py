"""Finding text exactly as written: keys, quoted phrases, pasted messages and excluded words."""

import re

import numpy as np

from index.ranking.rows import Flags, Floats, Rows
from index.store.fulltext import FullText
from index.text.terms import fold, is_unspaced, prepare, words_of


def rows_with_literal(
    text: FullText,
    rows: Rows,
    literal: str,
    *,
    as_phrase: bool,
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
