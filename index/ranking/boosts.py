"""What moves a session up apart from its words: its meaning, its time, and being named outright."""

import numpy as np

from index.query.times import Period
from index.ranking.rows import Flags, Floats
from index.sessions.catalog import Session
from index.sessions.resolve import resolve

# Below this similarity, sessions have nothing to do with the query.
_UNRELATED = 0.1
# In a small history the spread of similarities is noise, and dividing by it would magnify that.
_LEAST_SPREAD = 0.06
_SURE_FRAGMENT_CHARS = 8
_SURE_MIXED_CHARS = 6
_BY_ID = ("id", "partial-id", "id-substring")


def with_meaning(lexical: Floats, similarity: Floats, weight: float) -> tuple[Floats, Flags]:
    """The sum of both in standard deviations, and which sessions are close enough in meaning to be listed for that."""
    missing = np.isnan(similarity)
    if missing.all():
        return lexical, ~missing
    known = similarity[~missing]
    above = (np.maximum(similarity - known.mean(), 0) + 0.01 * np.maximum(similarity, 0)) / max(
        known.std(), _LEAST_SPREAD
    )
    if missing.any():
        # A session without vectors yet gets the meaning that its lexical place suggests, and so keeps that place.
        place = np.searchsorted(np.sort(-lexical[~missing]), -lexical[missing])
        suggested = np.sort(above[~missing])[::-1][np.minimum(place, len(known) - 1)]
        above[missing] = np.where(lexical[missing] > 0, suggested, 0)
    fused = lexical / max(lexical.std(), 0.1 * lexical.max(), 1e-9) + weight * above
    return fused.astype(np.float32), np.nan_to_num(similarity) >= max(_UNRELATED, known.mean() - 1e-6)


def closeness(sessions: list[Session], period: Period) -> Floats:
    """1 for a session active in the period. Memory blurs its edges, so a near miss still gets up to half."""
    gap = np.array([max(period.start - s.last_active, s.started - period.end, 0) for s in sessions])
    blur = max(period.end - period.start, 1) / 2
    return np.where(gap > 0, 0.5 * np.exp(-gap / blur), 1).astype(np.float32)


def named_outright(sessions: list[Session], text: str, is_known_word: bool) -> list[Session]:
    """The sessions whose exact name is the query, or whose id the query is or holds a part of."""
    name = text.strip('"').casefold()
    named = [session for session in sessions if (own := session.entry.thread.name) and own.casefold() == name]
    words = text.split()
    for word in words[:12]:
        word = word.strip("\"'`()[]<>,:;.").removesuffix(".jsonl")
        is_mixed = any(map(str.isdigit, word)) and not word.isdigit()
        is_sure = len(word) >= _SURE_MIXED_CHARS if is_mixed else len(word) >= _SURE_FRAGMENT_CHARS and _is_hex(word)
        # "face" and "2026" are in some id by chance; they only mean that id when they are no word of the history.
        if is_sure or (len(words) == 1 and (is_mixed or not is_known_word)):
            matches, matched_by = resolve(sessions, word)
            named += matches if matched_by in _BY_ID else []
    return named


def _is_hex(word: str) -> bool:
    return not word.strip("0123456789abcdefABCDEF-")
