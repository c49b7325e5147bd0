"""Finds a pasted message, also where its paths, numbers and surrounding lines differ from those in the session.

Texts are compared by runs of three words, without case, white space or punctuation.
"""

import re
from collections import Counter
from itertools import accumulate

import numpy as np

from index.ranking.matches import Lookup, idf
from index.ranking.passages import Flags, Floats
from index.text.terms import STOP_WORDS, words_in

_LOOKS_PASTED = r"\S\n+\s*\S|[\w\])]: |\w\(|\w!\s|\w/\w.*\s|\s['`\[]\S"
# A message starts at a word such as `error:`, `TypeError:`, `error[E0308]`, `error TS2345` or `ERR!`.
_MESSAGE = r"(?i)(?<!\w)\w{0,60}(?:error|exception|fatal|panic|fail|failed|err)(?:[:\[!]| [A-Z]+\d+).{0,240}"
_NOT_IN_WORDS = bytes(byte for byte in range(128) if not chr(byte).isalnum())
# In UTF-8: the blocks of punctuation, arrows, box drawing and emoji.
_SYMBOLS = rb"(?s)\xc2.|\xe2..|\xe3\x80.|\xef[\xb8\xbc].|\xf0\x9f.."
_CHANGING = r"[/\\\d]"
_LINE_CHARS = 240
_RUN, _FADING_WORDS = 3, 6
# What differs from one run of a program to the next counts for less, and so do the lines around a message.
_CHANGING_WEIGHT, _CONTEXT_WEIGHT = 0.2, 0.1
# A passage has a line if it has this share of it, or, for a message, this many of its first runs.
_ENOUGH_SHARE, _ENOUGH_RUNS = 0.6, 3
_MAX_LINES, _MAX_WORDS, _MAX_RUNS, _MAX_PASSAGES = 8, 24, 200, 120


def pasted_messages(text: str) -> list[str]:
    """The last first, since a traceback ends with it."""
    return [line.strip() for line in dict.fromkeys(re.findall(_MESSAGE, text)[::-1]) if _runs(line)]


def find_paste(text: str, lookup: Lookup, among: Flags, scores: Floats) -> tuple[str, Floats] | None:
    """The line that the best passage has, and how much of the paste each has: none, unless it has most of a line.

    `among` and `scores` are by passage.
    """
    sought = pasted_messages(text)
    if not sought and re.search(_LOOKS_PASTED, text):
        sought = sorted([line[:_LINE_CHARS] for line in text.split("\n")], key=len, reverse=True)
    if not (lines := {line: runs for line in sought[:_MAX_LINES] if (runs := _runs(line))}):
        return None
    weights = Counter({run: _CONTEXT_WEIGHT * weight for run, weight in list(_runs(text).items())[:_MAX_RUNS]})
    for line, runs in lines.items():
        # Where the line breaks are lost, nothing shows where a message ends, so its start counts most.
        weights.update({run: _faded(weight, at) for at, (run, weight) in enumerate(runs.items())})
        weights.update(accumulate(map(_letters, line.split())))
    coverage, found = np.zeros(lookup.passages.count), {}
    for passage in _candidates(list(lines), lookup, among, scores):
        letters = _letters(" ".join(lookup.texts(passage)))
        if line := next((line for line, runs in lines.items() if _has_line(letters, line, runs)), ""):
            coverage[passage], found[passage] = sum([weight for run, weight in weights.items() if run in letters]), line
    return (found[int(coverage.argmax())], coverage) if found else None


def _has_line(letters: bytes, line: str, runs: dict[bytes, float]) -> bool:
    if re.match(_MESSAGE, line) and sum([run in letters for run in list(runs)[:_FADING_WORDS]]) >= _ENOUGH_RUNS:
        return True
    return sum([weight for run, weight in runs.items() if run in letters]) >= _ENOUGH_SHARE * sum(runs.values())


def _candidates(lines: list[str], lookup: Lookup, among: Flags, scores: Floats) -> list[int]:
    """The passages with most of the words, of which the first of a line are the surest."""
    totals = np.zeros(lookup.passages.count)
    weighted = ((w, _faded(weight, at)) for line in lines for at, (w, weight) in enumerate(_weighted_words(line)))
    words = dict(sorted([pair for pair in weighted if pair[0] not in STOP_WORDS], key=lambda pair: pair[1]))
    for word in sorted(words, key=lambda word: -words[word])[:_MAX_WORDS]:
        has_word = lookup.passages.flags(lookup.text.with_any_form([word]))
        totals += has_word * (words[word] * idf(has_word.sum(), len(totals)))
    found = np.flatnonzero(among & (totals > totals.max() / 3))
    return list(map(int, found[np.lexsort((-scores[found], -totals[found]))[:_MAX_PASSAGES]]))


def _faded(weight: float, position: int) -> float:
    return weight / (1 + (position / _FADING_WORDS) ** 2)


def _weighted_words(text: str) -> list[tuple[str, float]]:
    weights = [(token, _CHANGING_WEIGHT if re.search(_CHANGING, token) else 1) for token in text.split()]
    return [(word, weight) for token, weight in weights for word in words_in(token)]


def _runs(text: str) -> dict[bytes, float]:
    """An address or a path counts once, however many words it has. A message may be as short as `KeyError: 'id'`."""
    words: list[tuple[bytes, float]] = []
    for token in text.split():
        parts = list(filter(None, map(_letters, re.findall(r"[^\W_]+", token))))
        words += [(part, _CHANGING_WEIGHT / len(parts) if re.search(_CHANGING, token) else 1) for part in parts]
    size = 2 if len(words) == 2 and re.match(_MESSAGE, text) else _RUN
    runs = [words[start : start + size] for start in range(len(words) - size + 1)]
    return {b"".join([word for word, _ in run]): min([weight for _, weight in run]) for run in runs}


def _letters(text: str) -> bytes:
    letters = text.lower().encode(errors="ignore").translate(None, _NOT_IN_WORDS)
    return letters if letters.isascii() else re.sub(_SYMBOLS, b"", letters)
