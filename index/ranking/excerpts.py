"""The passages that show why a session matched, and where the query's words are in them."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, islice
from os.path import commonprefix
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from index.query.parse import Term
from index.store.documents import Piece
from index.text.plain import one_line
from index.text.terms import fold, irregular_forms, is_unspaced, stems_of

EXCERPT_CHARS = 240
MAX_EXCERPTS = 3

_LEAD_CHARS = 50
_REACH_CHARS = 95
# Excerpts are sought around the first few mentions of the few rarest words.
_ANCHOR_TERMS = 2
_ANCHORS_PER_TERM = 4
_TRIES_PER_TERM = 40
_ROLE_WEIGHTS = {"user": 1.5, "tool": 0.6}
_COMMAND_WEIGHT = 0.8
# In place of a stem, for a word that is still being typed.
_ANY_ENDING = "*"

Excerpt: TypeAlias = Piece
"""With its text cut to one short line."""


class _Window(Struct, gc=False):
    message: int
    start: int
    terms: list[int]


class Matcher:
    """Finds terms in text as it was written: by their first letters, then checking the whole word's stem."""

    def __init__(self, terms: Iterable[tuple[Term, float]], literals: Iterable[str] = ()) -> None:
        """Each term comes with its weight. A literal must be there exactly, and outweighs any term."""
        literals = [folded for literal in literals if (folded := fold(literal).strip())]
        # The 5 of "1.5.4" means nothing by itself.
        pairs = [pair for pair in terms if not (pair[0].word.isdigit() and pair[0].word in " ".join(literals))]
        self._prefixes: list[tuple[str, str | None]] = [(_prefix(term), term.stem) for term, _ in pairs]
        self._weights = [weight for _, weight in pairs]
        for (term, weight), (prefix, _) in zip(pairs, list(self._prefixes), strict=True):
            for form in irregular_forms(term.stem):
                if not form.startswith(prefix):
                    self._prefixes.append((form, term.stem))
                    self._weights.append(weight)
        for term, weight in pairs:
            if term.is_unfinished:
                self._prefixes.append((term.word, _ANY_ENDING))
                self._weights.append(weight / 2)
        for literal in literals:
            self._prefixes.append((literal, None))
            self._weights.append(max(self._weights, default=1.0) * 1.01)
        self._by_weight = sorted(range(len(self._weights)), key=lambda term: -self._weights[term])
        self._is_ascii = all(prefix.isascii() for prefix, _ in self._prefixes)

    def spans(self, text: str) -> list[tuple[int, int]]:
        """In order, without overlaps."""
        lowered, offsets = _folded(text)
        mentions = (span for term in self._by_weight for span in self._mentions(text, lowered, term, offsets))
        spans: list[tuple[int, int]] = []
        for start, end in sorted(mentions):
            if spans and start <= spans[-1][1]:
                spans[-1] = spans[-1][0], max(spans[-1][1], end)
            else:
                spans.append((start, end))
        return spans

    def has_literal(self, messages: Iterable[Piece]) -> bool:
        said = "\n".join(message.text for message in messages).lower()
        return any(prefix in said for prefix, stem in self._prefixes if stem is None)

    def excerpts(self, messages: Sequence[Piece]) -> list[Excerpt]:
        """The best window of each of the best messages. After the first, words not shown yet count double."""
        text = "\n".join([message.text for message in messages])
        starts = list(accumulate([len(message.text) + 1 for message in messages], initial=0))
        # Folding accents away is slow, and seldom what stands between a word and its match.
        quickly_lowered = text.encode("ascii", "replace").lower().decode() if self._is_ascii else ""
        windows = self._windows(text, quickly_lowered, None, starts) or self._windows(text, *_folded(text), starts)
        excerpts: list[Excerpt] = []
        weights = list(self._weights)

        def value(window: _Window) -> float:
            message = messages[window.message]
            weight = _COMMAND_WEIGHT if message.is_command else _ROLE_WEIGHTS.get(message.role, 1)
            return weight * sum([weights[term] for term in window.terms])

        while windows and len(excerpts) < MAX_EXCERPTS:
            best = max(windows, key=value)
            windows = [window for window in windows if window.message != best.message]
            for term in best.terms:
                weights[term] = self._weights[term] / 2
            message = messages[best.message]
            cut = _command_around if message.is_command else _around
            shown = cut(message.text, best.start - starts[best.message])
            if not any((excerpt.role, excerpt.text) == (message.role, shown) for excerpt in excerpts):
                excerpts.append(replace(message, text=shown))
        return excerpts

    def _windows(self, text: str, lowered: str, offsets: list[int] | None, starts: list[int]) -> list[_Window]:
        present = [(term, self._prefixes[term][0]) for term in self._by_weight if self._prefixes[term][0] in lowered]
        windows: list[_Window] = []
        for done, (anchor_term, _) in enumerate(present):
            if done >= _ANCHOR_TERMS and len({window.message for window in windows}) >= MAX_EXCERPTS:
                break
            for anchor, _ in islice(self._mentions(text, lowered, anchor_term, offsets), _ANCHORS_PER_TERM):
                message = bisect_right(starts, anchor) - 1
                start = max(starts[message], anchor - _REACH_CHARS)
                end = min(starts[message + 1], anchor + _REACH_CHARS)
                near = lowered[start:end] if offsets is None else fold(text[start:end])
                # The anchor is set first because a literal can be longer than the window.
                found = {anchor_term: anchor - start}
                found |= {term: at for term, prefix in present if (at := near.find(prefix)) >= 0}
                windows.append(_Window(message, start + min(found.values()), list(found)))
        return windows

    def _mentions(self, text: str, lowered: str, term: int, offsets: list[int] | None) -> Iterator[tuple[int, int]]:
        """As spans of `text`. `offsets` maps positions of `lowered` to those, where they differ."""
        prefix, stem = self._prefixes[term]
        end = 0
        for _ in range(_TRIES_PER_TERM):
            if (start := lowered.find(prefix, end)) < 0:
                return
            end = start + len(prefix)
            if word_end := _confirm(lowered if offsets else text, lowered, start, end, stem):
                yield (offsets[start], max(offsets[word_end], offsets[start] + 1)) if offsets else (start, word_end)


_WORD_REST = re.compile(r"[a-z0-9]*")


def _confirm(text: str, lowered: str, start: int, end: int, stem: str | None) -> int:
    """Where the word ends if it is the one wanted, and otherwise 0."""
    prefix = lowered[start:end]
    if not prefix.isascii():
        word = re.compile(r"\w*").match(lowered, start)
        return word.end() if word and stem and stems_of(word[0]) == [stem] else end
    before = lowered[start - 1] if start else " "
    starts_part = text[start].isupper() and (before.isdigit() or text[start - 1].islower() or text[end - 1].islower())
    if before.isalnum() and prefix[0].isalnum() and not starts_part and not is_unspaced(before):
        return 0
    rest = _WORD_REST.match(lowered, end)
    word_end = rest.end() if rest else end
    if stem == _ANY_ENDING:
        return word_end
    if stem is None:
        return end if word_end == end or not prefix[-1].isalnum() else 0
    # In camelCase the part ends at the next capital.
    part = _WORD_REST.match(text, end)
    for stop in (word_end, part.end() if part else end):
        if stems_of(lowered[start:stop])[:1] == [stem]:
            return stop
    return 0


def _prefix(term: Term) -> str:
    """What every form of the word begins with: stemming turns a final y into i, and may add an e."""
    shared = commonprefix([term.stem, term.word])  # noqa: RUF071
    shared = term.stem if term.is_part or len(shared) < len(term.stem) - 1 else shared
    return shared[:-1] if len(shared) > 3 and shared[-1] in "ie" else shared


_fold_character = lru_cache(maxsize=4096)(fold)


def _folded(text: str) -> tuple[str, list[int] | None]:
    """The text folded and, if that changes lengths as for ß or vowel points, where each position came from."""
    if text.isascii():
        return text.lower(), None
    pieces = list(map(_fold_character, text))
    if set(map(len, pieces)) == {1}:
        return "".join(pieces), None
    return "".join(pieces), [*(offset for offset, piece in enumerate(pieces) for _ in piece), len(text)]


def _command_around(command: str, position: int) -> str:
    """From its start, if the match then fits. Line breaks are marked, since a space would make it another command."""
    before, rest = (part.replace("\\\n", " ").replace("\n", " ↵ ") for part in (command[:position], command[position:]))
    if len(before + rest) <= EXCERPT_CHARS or len(before) <= EXCERPT_CHARS // 2:
        return one_line(before + rest, EXCERPT_CHARS)
    return _around(before + rest, len(before))


def _around(text: str, position: int) -> str:
    start = 0 if position <= _LEAD_CHARS else position - _LEAD_CHARS
    if start:
        line_start = text.rfind("\n", start, position)
        start = (line_start if line_start >= 0 else text.find(" ", start, position)) + 1 or start
    lead = "…" if start and text[start - 1] != "\n" else ""
    return lead + one_line(text[start : start + EXCERPT_CHARS * 2], EXCERPT_CHARS)
