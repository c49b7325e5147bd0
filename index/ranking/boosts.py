"""What moves a session up apart from its words: semantic similarity, time, files written, and being named."""

import numpy as np

from index.query.files import WantedFiles
from index.query.times import Period
from index.ranking.passages import Flags, Floats, best_indexes
from index.sessions.resolve import resolve
from index.sessions.session import Session

# Below this similarity, sessions have nothing to do with the query.
_UNRELATED = 0.1
# In a small history the spread of similarities is noise, and dividing by it would magnify that.
_MIN_DEVIATION = 0.06
_WEAK_FILE_SHARE, _FILES_POOL = 0.25, 100
_SURE_FRAGMENT_CHARS = 8
_SURE_MIXED_CHARS = 6
_BY_ID = ("link", "id", "partial-id", "id-substring")


def is_similar(similarity: Floats) -> Flags:
    """The sessions to list even if they have none of the query's words. Those without vectors have NaN."""
    known = similarity[~np.isnan(similarity)]
    return np.nan_to_num(similarity) >= max(_UNRELATED, known.mean() - 1e-6 if len(known) else 0)


def fuse(lexical: Floats, similarity: Floats, weight: float) -> Floats:
    """The weighted sum of both scores, each in standard deviations."""
    missing = np.isnan(similarity)
    if missing.all():
        return lexical
    known = similarity[~missing]
    # The small second term orders the sessions that are below the mean.
    semantic = np.maximum(similarity - known.mean(), 0) + 0.01 * np.maximum(similarity, 0)
    semantic /= max(known.std(), _MIN_DEVIATION)
    if missing.any():
        # A session without vectors gets the semantic score at its lexical rank, and so keeps that rank.
        rank = np.searchsorted(np.sort(-lexical[~missing]), -lexical[missing])
        at_rank = np.sort(semantic[~missing])[::-1][np.minimum(rank, len(known) - 1)]
        semantic[missing] = np.where(lexical[missing] > 0, at_rank, 0)
    fused: Floats = lexical / max(lexical.std(), 0.1 * lexical.max(), 1e-9) + weight * semantic
    return fused.astype(np.float32)


def file_factors(sessions: list[Session], files: WantedFiles, scores: Floats, boost: float) -> Floats:
    """By session. The boost is smaller for a file named in passing, and for one that is merely of the right kind."""
    factors, weak_boost = np.ones_like(scores), boost * _WEAK_FILE_SHARE
    if files.is_the_subject or files.names_a_file:
        for position in best_indexes(scores, scores > 0, _FILES_POOL).tolist():
            wrote = sessions[position].wrote()
            if files.among(wrote):
                factors[position] = 1 + (boost if files.is_the_subject else weak_boost)
            elif files.is_the_subject and files.guesses_among(wrote):
                factors[position] = 1 + weak_boost
    return factors


def closeness(sessions: list[Session], period: Period) -> Floats:
    """1 for a session active in the period. Memory blurs its edges, so a near miss still gets up to half."""
    gap = np.array([max(period.start - s.last_active, s.started - period.end, 0) for s in sessions])
    blur = max(period.end - period.start, 1) / 2
    return np.where(gap > 0, 0.5 * np.exp(-gap / blur), 1).astype(np.float32)


def named_outright(sessions: list[Session], text: str, is_known_word: bool) -> list[Session]:
    """The sessions whose exact name is the query, or whose id the query is or contains a part of."""
    name = text.strip('"').casefold()
    named = [session for session in sessions if (own := session.entry.thread.name) and own.casefold() == name]
    words = text.split()
    for word in words[:12]:
        word = word.strip("\"'`()[]<>,:;.").removesuffix(".jsonl")
        is_mixed = any(map(str.isdigit, word)) and not word.isdigit()
        is_sure = len(word) >= _SURE_MIXED_CHARS if is_mixed else len(word) >= _SURE_FRAGMENT_CHARS and _is_hex(word)
        # "face" and "2026" are in some id by chance; they only mean that id when they are no word of the history.
        if is_sure or (len(words) == 1 and (is_mixed or "://" in word or not is_known_word)):
            matches, matched_by = resolve(sessions, word)
            if matched_by in _BY_ID:
                named += matches
    return list(dict.fromkeys(named))


def _is_hex(word: str) -> bool:
    return not word.strip("0123456789abcdefABCDEF-")
