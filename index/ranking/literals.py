"""Finding text exactly as written: keys, quoted phrases, pasted messages and excluded words."""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np
from msgspec import Struct

from index.query.parse import Query
from index.ranking.matches import Lookup
from index.ranking.passages import Flags, Floats
from index.sessions.session import Session
from index.text.terms import fold, is_unspaced, prepare, words_of

_PHRASE_PASSAGES_READ = 400
_PASTE_PASSAGES_READ = 6
_PASTE_FROM_TERMS = 3
_TEMPLATE_FROM_SESSIONS = 3
# An unquoted query may be a pasted message, but may as well be what a template or a quotation says.
_PASTE_TIER = 0.25
# In a query of up to this many tokens, one with punctuation makes a tier. In a longer one it is a boost.
_LOOKUP_TOKENS = 3


class Literals(Struct, frozen=True):
    sessions: dict[str, Flags]
    """For each key, phrase or exact token, the sessions that contain it."""
    passages: Flags
    """The passages that contain any."""
    tiers: Floats
    """By session. A whole tier ranks above the one below whatever the scores; a fraction of one is a strong boost."""


def find_literals(query: Query, lookup: Lookup, passage_scores: Floats, sessions: list[Session]) -> Literals:
    """Passages are read in the order of `passage_scores`."""
    passages = lookup.passages
    found: dict[str, tuple[Flags, float]] = {}
    # For the key `v1.2`, a session with just that beats one with `v1.2.3`, but not one that has a further key.
    dotted = [key for key in query.keys if "." in key and _words(key)]
    for key in query.keys:
        with_key = passages_with_literal(lookup, key, passage_scores)
        if not _words(key):
            with_key[[passages.bounds[session.position] for session in sessions if has_symbols(session, key)]] = True
        found[key] = with_key, 1 + len(dotted)
    is_lookup = query.token_count <= _LOOKUP_TOKENS
    for token in query.tokens:
        # "long-term" in a sentence is spelling; "dl-316" and ".env" are names.
        is_name = not token.replace("-", "").isalpha()
        if is_lookup or is_name:
            is_decisive = is_lookup if is_name else query.token_count <= 2
            found[token] = lookup.with_token(token), 1 if is_decisive else 1 / query.token_count
    for name in query.names_with_symbols:
        with_name = _passages_with(lookup, name, _pattern(name), passage_scores, _PHRASE_PASSAGES_READ)
        found[name] = with_name, 1 if is_lookup else 1 / query.token_count
    phrases = list(query.phrases)
    if not query.keys and len(query.terms) >= _PASTE_FROM_TERMS:
        found[query.text] = _passages_with_paste(lookup, query.text, passage_scores), _PASTE_TIER
    if not query.keys and (not query.terms or is_unspaced(query.text)):
        phrases.append(query.text)
    for phrase in phrases:
        found[phrase] = (
            _passages_with(lookup, phrase, _pattern(phrase, as_phrase=True), passage_scores, _PHRASE_PASSAGES_READ),
            1,
        )

    by_literal, any_passages, tiers = (
        {},
        np.zeros(passages.count, np.bool_),
        np.zeros(passages.session_count, np.float32),
    )
    for literal, (its_passages, tier) in found.items():
        its_passages[
            [passage for passage, text in passages.annotations.items() if _pattern(literal).search(fold(text))]
        ] = True
        by_literal[literal] = passages.sessions_with(its_passages)
        any_passages |= its_passages
        tiers += tier * by_literal[literal]
    for key in dotted:
        tiers += passages.sessions_with(lookup.with_token(key)) & by_literal[key]
    return Literals(by_literal, any_passages, tiers)


def has_symbols(session: Session, symbols: str) -> bool:
    """The full text has only words, so symbols and emoji are sought in the title and the sampled turns."""
    return any(symbols in text for text in (session.title, session.name or "", *session.entry.summary().sample))


def passages_with_literal(lookup: Lookup, literal: str, passage_scores: Floats | None = None) -> Flags:
    """Passages that contain `literal` as whole words, in any case."""
    if _words(literal) == [fold(literal).strip()]:
        return lookup.passages.flags(lookup.text.with_all_forms(_words(literal)))
    return _passages_with(lookup, literal, _pattern(literal), passage_scores, lookup.passages.count)


def _passages_with(
    lookup: Lookup, literal: str, pattern: re.Pattern[str], passage_scores: Floats | None, max_read: int
) -> Flags:
    """Reads the passages that have all the words, until each session has one match."""
    found = np.zeros(lookup.passages.count, np.bool_)
    settled: set[int] = set()
    unsettled = (
        passage
        for passage in _candidates(lookup, literal, passage_scores)
        if lookup.passages.session[passage] not in settled
    )
    for passage in islice(unsettled, max_read):
        if any(pattern.search(fold(piece)) for piece in _texts(lookup, passage)):
            found[passage] = True
            settled.add(lookup.passages.session[passage])
    return found


def _passages_with_paste(lookup: Lookup, pasted: str, passage_scores: Floats) -> Flags:
    """Runs for most queries, so it reads only the likeliest passages. Text that many sessions have is a template."""
    found = np.zeros(lookup.passages.count, np.bool_)
    wanted = pasted.encode().lower()
    for passage in _candidates(lookup, pasted, passage_scores)[:_PASTE_PASSAGES_READ]:
        found[passage] = any(wanted in piece.encode().lower().replace(b"\n", b" ") for piece in _texts(lookup, passage))
    return found if lookup.passages.sessions_with(found).sum() < _TEMPLATE_FROM_SESSIONS else np.zeros_like(found)


def _candidates(lookup: Lookup, literal: str, passage_scores: Floats | None) -> list[int]:
    places = np.sort(lookup.passages.locate(lookup.text.with_all_forms(set(_words(literal))))[0])
    if passage_scores is not None:
        places = places[np.argsort(-passage_scores[places], kind="stable")]
    return list(map(int, places))


def _texts(lookup: Lookup, passage: int) -> Iterator[str]:
    yield "\0".join([piece.text for piece in lookup.text.talk(*lookup.passages.address(passage))])
    yield "\n".join([piece.text for piece in lookup.text.tool_text(*lookup.passages.address(passage))])


def _words(literal: str) -> list[str]:
    return [word.decode().lower() for word in words_of(prepare(literal, query=True))]


def _pattern(literal: str, as_phrase: bool = False) -> re.Pattern[str]:
    """In a phrase, any punctuation may lie between the words."""
    folded = fold(literal).strip()
    pieces = re.findall(r"[^\x00-/:-@\[-`{-\x7f]+", folded) if as_phrase else folded.split()
    body = (r"(?:[^\w\0]|_)+" if as_phrase else r"\s+").join(map(re.escape, pieces))
    # Unspaced scripts have no word boundaries.
    return re.compile(body if is_unspaced(folded) else rf"(?<![^\W_]){body}(?![^\W_])")
