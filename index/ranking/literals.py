"""Finding text exactly as written: keys, quoted phrases, pasted messages and excluded words."""

import re
from itertools import islice

import numpy as np
from msgspec import Struct

from index.query.parse import Query
from index.query.references import find_references
from index.ranking.matches import Lookup
from index.ranking.passages import Flags, Floats
from index.ranking.pastes import find_paste, pasted_messages
from index.sessions.session import Session
from index.text.terms import fold, is_unspaced, words_in

_PHRASE_PASSAGES_READ = 400
_PASTE_PASSAGES_READ = 6
_PASTE_FROM_TERMS = 3
_TEMPLATE_FROM_SESSIONS = 3
# An unquoted query may be a pasted message, but may as well be what a template or a quotation says.
_PASTE_TIER = 0.25
# In a query of up to this many tokens, one with punctuation makes a tier. In a longer one it is a boost.
_LOOKUP_TOKENS = 3
# How a pull request is mentioned, before its number.
_BEFORE_PULL_REQUEST = (
    *(
        f"{name}{mark}"
        for name in ("pr", "mr", "pull request", "merge request")
        for mark in (" ", " #", "#", "-", " !")
    ),
    *(f"pr {verb} " for verb in ("view", "checkout", "checks", "diff", "edit", "merge", "review", "comment")),
    *("pull/", "pulls/", "merge_requests/"),
)


class Literals(Struct, frozen=True):
    sessions: dict[str, Flags]
    """For each key, phrase or exact token, the sessions that contain it."""
    passages: Flags
    """The passages that contain any."""
    paste: bool
    """The query is a pasted message, and some session has it."""
    sought: list[str]
    """The tokens and pasted lines that would decide the order."""
    tiers: Floats
    """By session. A whole tier ranks above the one below whatever the scores; a fraction of one is a strong boost."""


def find_literals(
    query: Query, lookup: Lookup, passage_scores: Floats, sessions: list[Session], pasted: str = ""
) -> Literals:
    """Passages are read in the order of `passage_scores`. `pasted` is the query with its line breaks."""
    passages = lookup.passages
    may_be_paste = pasted and not pasted.replace(" ", "").isalpha()
    among = passages.session_flags(sessions)[passages.session]
    if may_be_paste and (paste := find_paste(pasted, lookup, among, passage_scores)):
        # Its quotes, file names and hashes are then part of the message, and ask for nothing.
        line, coverage = paste
        is_best = coverage == coverage.max()
        alike, best = passages.sessions_with(coverage > 0), passages.sessions_with(is_best)
        shown = np.where(best[passages.session], is_best, coverage > 0)
        return Literals({line: alike}, shown, True, [], alike.astype(np.float32) + best)
    found: dict[str, tuple[Flags, float]] = {}
    # For the key `v1.2`, a session with just that beats one with `v1.2.3`, but not one that has a further key.
    dotted = [key for key in query.keys if "." in key and words_in(key)]
    for key in query.keys:
        with_key = passages_with_literal(lookup, key, passage_scores)
        if not words_in(key):
            with_key[[passages.bounds[session.position] for session in sessions if has_symbols(session, key)]] = True
        found[key] = with_key, 1 + len(dotted)
    is_lookup = query.token_count <= _LOOKUP_TOKENS
    for token in query.tokens:
        # "long-term" in a sentence is spelling; "dl-316" and ".env" are names.
        is_name = not token.replace("-", "").isalpha()
        if is_lookup or is_name:
            is_decisive = is_lookup if is_name else query.token_count <= 2
            found[token] = lookup.with_token(token), 1 if is_decisive else 1 / query.token_count
    sought = [token for token in query.tokens if found.get(token, (None, 0))[1] == 1]
    for name in query.names_with_symbols:
        with_name = _passages_with(lookup, name, _pattern(name), passage_scores, _PHRASE_PASSAGES_READ)
        found[name] = with_name, 1 if is_lookup else 1 / query.token_count
    phrases = list(query.phrases)
    if not query.keys and len(query.terms) >= _PASTE_FROM_TERMS:
        found[query.text] = _passages_with_paste(lookup, query.text, passage_scores)
    if not query.keys and (not query.terms or is_unspaced(query.text)):
        phrases.append(query.text)
    patterns = {phrase: _pattern(phrase, as_phrase=True) for phrase in phrases}
    references = None if query.keys else find_references(query.text)
    for number in references.numbers if references else ():
        if number.is_sure:
            # A pattern that starts with plain text is many times faster.
            before = "|".join(rf"(?<=\b{words}{number.number})" for words in _BEFORE_PULL_REQUEST)
            patterns[number.number] = re.compile(rf"{number.number}\b(?:{before})")
    for literal, pattern in patterns.items():
        found[literal] = _passages_with(lookup, literal, pattern, passage_scores, _PHRASE_PASSAGES_READ), 1
    if may_be_paste and (lines := pasted_messages(pasted)):
        sought.append(lines[0])
        found.setdefault(lines[0], (np.zeros(passages.count, np.bool_), 0))

    by_literal, with_any = {}, np.zeros(passages.count, np.bool_)
    tiers = np.zeros(passages.session_count, np.float32)
    for literal, (with_it, tier) in found.items():
        with_it[[at for at, text in passages.annotations.items() if _pattern(literal).search(fold(text))]] = True
        by_literal[literal] = passages.sessions_with(with_it)
        with_any |= with_it
        tiers += tier * by_literal[literal]
    for key in dotted:
        tiers += passages.sessions_with(lookup.with_token(key)) & by_literal[key]
    return Literals(by_literal, with_any, False, sought, tiers)


def has_symbols(session: Session, symbols: str) -> bool:
    """The full text has only words, so symbols and emoji are sought in the title and the sampled turns."""
    return any(symbols in text for text in (session.title, session.name or "", *session.entry.summary().sample))


def passages_with_literal(lookup: Lookup, literal: str, passage_scores: Floats | None = None) -> Flags:
    """Passages that contain `literal` as whole words, in any case."""
    if words_in(literal) == [fold(literal).strip()]:
        return lookup.passages.flags(lookup.text.with_all_forms(words_in(literal)))
    return _passages_with(lookup, literal, _pattern(literal), passage_scores, lookup.passages.count)


def was_said(lookup: Lookup, literal: str) -> bool:
    """In the talk, where tool text has every kind of code."""
    pattern, addresses = _pattern(literal), map(lookup.passages.address, _candidates(lookup, literal, None))
    talks = (lookup.text.talk(*address) for address in islice(addresses, _PHRASE_PASSAGES_READ))
    return any(literal in piece.text and pattern.search(fold(piece.text)) for talk in talks for piece in talk)


def _passages_with(
    lookup: Lookup, literal: str, pattern: re.Pattern[str], passage_scores: Floats | None, max_read: int
) -> Flags:
    """Reads the passages that have all the words, until each session has one match."""
    found = np.zeros(lookup.passages.count, np.bool_)
    settled: set[int] = set()
    candidates = _candidates(lookup, literal, passage_scores)
    unsettled = (passage for passage in candidates if lookup.passages.session[passage] not in settled)
    for passage in islice(unsettled, max_read):
        if any(pattern.search(fold(piece)) for piece in lookup.texts(passage)):
            found[passage] = True
            settled.add(lookup.passages.session[passage])
    return found


def _passages_with_paste(lookup: Lookup, pasted: str, passage_scores: Floats) -> tuple[Flags, float]:
    """With their tier. It runs for most queries, so it reads only the likeliest passages.

    What a tool printed is a message. What many sessions said is a template.
    """
    said, printed = np.zeros((2, lookup.passages.count), np.bool_)
    wanted = pasted.encode().lower()
    for passage in _candidates(lookup, pasted, passage_scores)[:_PASTE_PASSAGES_READ]:
        texts = (piece.encode().lower().replace(b"\n", b" ") for piece in lookup.texts(passage))
        said[passage], printed[passage] = (wanted in text for text in texts)
    if (printed & ~said).any():
        return said | printed, 1
    is_template = lookup.passages.sessions_with(said).sum() >= _TEMPLATE_FROM_SESSIONS
    return said & (not is_template), _PASTE_TIER


def _candidates(lookup: Lookup, literal: str, passage_scores: Floats | None) -> list[int]:
    found = np.sort(lookup.passages.locate(lookup.text.with_all_forms(set(words_in(literal))))[0])
    if passage_scores is not None:
        found = found[np.argsort(-passage_scores[found], kind="stable")]
    return list(map(int, found))


def _pattern(literal: str, as_phrase: bool = False) -> re.Pattern[str]:
    """In a phrase, any punctuation may lie between the words."""
    folded = fold(literal).strip()
    pieces = re.findall(r"[^\x00-/:-@\[-`{-\x7f]+", folded) if as_phrase else folded.split()
    body = (r"(?:[^\w\0]|_)+" if as_phrase else r"\s+").join(map(re.escape, pieces))
    # Unspaced scripts have no word boundaries.
    return re.compile(body if is_unspaced(folded) else rf"(?<![^\W_]){body}(?![^\W_])")
