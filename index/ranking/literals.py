"""Finding text exactly as written: keys, quoted phrases, pasted messages and excluded words."""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np

from index.query.parse import Query
from index.ranking.rows import Flags, Floats, Rows
from index.ranking.sample_rescore import TEMPLATE_FROM_SESSIONS
from index.ranking.term_counts import Evidence
from index.sessions.catalog import Session
from index.store.fulltext import FullText
from index.text.terms import fold, is_unspaced, prepare, words_of

_PHRASE_ROWS_READ = 400
_PASTE_ROWS_READ = 6
_PASTE_FROM_TERMS = 3
# An unquoted query may be a pasted message, but may as well be what a template or a quotation says.
_PASTE_TIER = 0.25
# Among more words than this, a token with punctuation is one clue of several.
_LOOKUP_TOKENS = 3


def find_literals(
    query: Query, evidence: Evidence, promise: Floats, sessions: list[Session]
) -> tuple[dict[str, Flags], Flags, Floats]:
    """The sessions that hold each literal, the rows where any is, and each session's tier.

    A whole tier ranks above the one below whatever the scores; a fraction of one is a strong favour.
    """
    text, rows = evidence.text, evidence.rows
    found: dict[str, tuple[Flags, float]] = {}
    # `v1.2` as such beats `v1.2.3`, but not one key more.
    dotted = [key for key in query.keys if "." in key and _words(key)]
    for key in query.keys:
        holders = rows_with_literal(text, rows, key, promise)
        if not _words(key):
            holders[[rows.bounds[session.place] for session in sessions if holds_symbols(session, key)]] = True
        found[key] = holders, 1 + len(dotted)
    for token in query.tokens:
        # "long-term" in a sentence is spelling; "dl-316" and ".env" are names.
        is_name = not token.replace("-", "").isalpha()
        if query.token_count <= _LOOKUP_TOKENS or is_name:
            is_decisive = query.token_count <= (_LOOKUP_TOKENS if is_name else 2)
            found[token] = evidence.with_token(token), 1 if is_decisive else 1 / query.token_count
    for name in query.names_with_symbols:
        holders = _rows_with(text, rows, name, _pattern(name, False), promise, _PHRASE_ROWS_READ)
        found[name] = holders, 1 if query.token_count <= _LOOKUP_TOKENS else 1 / query.token_count
    is_one_phrase = not query.keys and (not query.terms or is_unspaced(query.text))
    if not query.keys and len(query.terms) >= _PASTE_FROM_TERMS:
        found[query.text] = _rows_with_paste(text, rows, query.text, promise), _PASTE_TIER
    for phrase in [*query.phrases, *[query.text] * is_one_phrase]:
        found[phrase] = _rows_with(text, rows, phrase, _pattern(phrase, True), promise, _PHRASE_ROWS_READ), 1
    literal_rows, tiers = np.zeros(rows.count, np.bool_), np.zeros(rows.session_count, np.float32)
    for holders, tier in found.values():
        literal_rows |= holders
        tiers += tier * rows.sessions_with(holders)
    for key in dotted:
        tiers += rows.sessions_with(evidence.with_token(key)) & rows.sessions_with(found[key][0])
    return {literal: rows.sessions_with(holders) for literal, (holders, _) in found.items()}, literal_rows, tiers


def holds_symbols(session: Session, symbols: str) -> bool:
    """The full text has only words, so symbols and emoji are sought in the title and the sampled turns."""
    return any(symbols in text for text in (session.title, session.name or "", *session.entry.gist().sample))


def rows_with_literal(text: FullText, rows: Rows, literal: str, promise: Floats | None = None) -> Flags:
    """Rows that hold `literal` as whole words, in any case."""
    if _words(literal) == [fold(literal).strip()]:
        return rows.flags(text.with_all_forms(_words(literal)))
    return _rows_with(text, rows, literal, _pattern(literal, False), promise, rows.count)


def _rows_with(
    text: FullText, rows: Rows, literal: str, pattern: re.Pattern[str], promise: Floats | None, most_read: int
) -> Flags:
    """The index knows which rows have all the words, and their text settles the rest. A session's first hit will do."""
    found = np.zeros(rows.count, np.bool_)
    settled: set[int] = set()
    unsettled = (row for row in _candidates(text, rows, literal, promise) if rows.session[row] not in settled)
    for row in islice(unsettled, most_read):
        if any(pattern.search(fold(piece)) for piece in _texts(text, rows, row)):
            found[row] = True
            settled.add(rows.session[row])
    return found


def _rows_with_paste(text: FullText, rows: Rows, pasted: str, promise: Floats) -> Flags:
    """Tried for most queries, so only on the likeliest rows, and letter for letter. What many hold is a template."""
    found = np.zeros(rows.count, np.bool_)
    wanted = pasted.encode().lower()
    for row in _candidates(text, rows, pasted, promise)[:_PASTE_ROWS_READ]:
        found[row] = any(wanted in piece.encode().lower().replace(b"\n", b" ") for piece in _texts(text, rows, row))
    return found if rows.sessions_with(found).sum() < TEMPLATE_FROM_SESSIONS else np.zeros_like(found)


def _candidates(text: FullText, rows: Rows, literal: str, promise: Floats | None) -> list[int]:
    places = np.sort(rows.locate(text.with_all_forms(set(_words(literal))))[0])
    ordered: list[int] = (places if promise is None else places[np.argsort(-promise[places], kind="stable")]).tolist()
    return ordered


def _texts(text: FullText, rows: Rows, row: int) -> Iterator[str]:
    yield "\0".join([said for _, said in text.talk(*rows.address(row))])
    yield text.tool_text(*rows.address(row))


def _words(literal: str) -> list[str]:
    return [word.decode().lower() for word in words_of(prepare(literal, query=True))]


def _pattern(literal: str, as_phrase: bool) -> re.Pattern[str]:
    """In a phrase, any punctuation may lie between the words."""
    folded = fold(literal).strip()
    pieces = re.findall(r"[^\x00-/:-@\[-`{-\x7f]+", folded) if as_phrase else folded.split()
    body = (r"(?:[^\w\0]|_)+" if as_phrase else r"\s+").join(map(re.escape, pieces))
    # Unspaced scripts have no word boundaries.
    return re.compile(body if is_unspaced(folded) else rf"(?<![^\W_]){body}(?![^\W_])")
