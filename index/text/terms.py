"""Turns text into search terms, the same way for transcripts and for queries.

A *token* is a run of letters, digits and `._-`, such as `step-auto.md`. Its *words* lie between the punctuation.
A word's *stems* are what ranking counts: its own and, for camelCase, those of its parts.
The work is done on bytes, where translating and splitting run at memory speed.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

STOP_WORDS = frozenset(
    """a about after again all also am an and any are aren as at be because been before being but by can could couldn d
    did didn do does doesn doing don for from had has hasn have haven having he her here him his how i if in into is isn
    it its itself just ll m me my myself of on or our re s she should shouldn so some such t than that the their them
    then there these they this those to too us ve very was wasn we were weren what when where whether which while who
    whom why will with won would wouldn you your""".split()  # noqa: SIM905
)

# Scripts written without spaces: Thai, Lao, Myanmar, Khmer, kana, Han, and Hangul with its attached particles.
_UNSPACED = "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f]+"
_ACCENTS = "[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u064b-\u065f\ufe00-\ufe0f]"
_HEBREW_PREFIXES = "והבלמשכ"
# People recall in the past tense what they asked for in the present, and the stemmer only knows regular verbs.
_IRREGULAR = dict(
    pair.split(":")
    for pair in """began:begin broke:break broken:break brought:bring built:build caught:catch chose:choose
    chosen:choose drew:draw found:find froze:freeze frozen:freeze gave:give grew:grow hid:hide hidden:hide hung:hang
    kept:keep lost:lose made:make paid:pay ran:run rebuilt:rebuild rewrote:rewrite rewritten:rewrite said:say sent:send
    shown:show shrank:shrink spent:spend threw:throw thrown:throw took:take written:write wrote:write
    """.split()  # noqa: SIM905
)
_LONGEST_WORD = 64
_CACHED_WORDS = 200_000


def _keeping(punctuation: bytes) -> bytes:
    return bytes(b if b > 127 or bytes([b]).isalnum() or b in punctuation else ord(" ") for b in range(256))


_TOKENS_ONLY = _keeping(b"._-")
_WORDS_ONLY = _keeping(b"")


def fold(text: str) -> str:
    """Without accents, width or case, and with any non-ASCII punctuation as spaces. For matching literally."""
    return text.lower() if text.isascii() else re.sub(r"[^\x00-\x7f]+", lambda run: _fold_run(run[0]), text).lower()


def prepare(text: str, query: bool = False) -> bytes:
    """The text's tokens with spaces between them. Unspaced scripts become character pairs, and single characters."""
    if not text.isascii():
        text = re.sub(r"[^\x00-\x7f]+", lambda run: _split_run(run[0], query), text)
    return text.encode().translate(_TOKENS_ONLY)


def words_of(prepared: bytes) -> list[bytes]:
    return prepared.translate(_WORDS_ONLY).split()


def stem_text(prepared: bytes) -> str:
    """The stems in order, each followed by a space, without stop words."""
    return "".join(map(_STEMS.__getitem__, words_of(prepared)))


def stems_of(word: str) -> list[str]:
    """The word's own stem first, then those of its parts. Nothing for a stop word."""
    return _STEMS[word.encode()].split()


def stem_in_order(words: str) -> list[str]:
    """Just the stemmer, for lower-case words with spaces between them."""
    return _stemmer().analyze(words)


def distinct(prepared: bytes) -> bytes:
    """Each token once."""
    return b" ".join(set(prepared.split()))


def exact_forms(prepared: Iterable[bytes]) -> str:
    """Each word and each token once, in lower case and unstemmed."""
    text = b" " + b" ".join(prepared).lower() + b" "
    for edge in (b". ", b". ", b". ", b"- ", b" --", b" -", b" ..."):
        text = text.replace(edge, b" ")
    tokens = set(text.split())
    tokens.update(words_of(b" ".join(tokens)))
    return b" ".join(tokens).decode()


def is_unspaced(text: str) -> bool:
    return not text.isascii() and re.search(_UNSPACED, text) is not None


@lru_cache(maxsize=4096)
def _fold_run(run: str) -> str:
    bare = re.sub(_ACCENTS, "", unicodedata.normalize("NFKD", run).casefold())
    return "".join([c if unicodedata.category(c)[0] in "LMN" else " " for c in unicodedata.normalize("NFC", bare)])


@lru_cache(maxsize=4096)
def _split_run(run: str, query: bool) -> str:
    def pairs(match: re.Match[str]) -> str:
        characters = match[0]
        pieces = [characters[i : i + 2] for i in range(len(characters) - 1)]
        return f" {' '.join(pieces if query and pieces else [*pieces, *characters])} "

    folded = _fold_run(run)
    return folded if folded.isascii() else re.sub(_UNSPACED, pairs, folded)


@cache
def _stemmer() -> TextAnalyzer:
    return TextAnalyzerBuilder(Tokenizer.whitespace()).filter(Filter.stemmer("english")).build()


def _stems(word: str) -> list[str]:
    lowered = word.lower()
    if lowered in STOP_WORDS or len(word) > _LONGEST_WORD:
        return []
    if word[0] in _HEBREW_PREFIXES:
        # Articles and prepositions are written as the first letters of the next word.
        prefix = min(len(word) - len(word.lstrip(_HEBREW_PREFIXES)), len(word) - 3, 3)
        return [word[start:] for start in range(max(prefix, 0) + 1)]
    if word.isdigit() or not word.isascii():
        return [lowered]
    if word[1:] != lowered[1:] and not word.isupper():
        parts = re.findall(r"[A-Z]{2,}s?(?![a-z])|[A-Z]?[a-z]+\d*", word)
        if len(parts) > 1:
            lowered = " ".join([lowered, *(part for part in map(str.lower, parts) if part not in STOP_WORDS)])
    return _stemmer().analyze(_IRREGULAR.get(lowered, lowered))


class _StemCache(dict[bytes, str]):
    def __missing__(self, word: bytes) -> str:
        if len(self) > _CACHED_WORDS:
            self.clear()
        stems = _stems(word.decode())
        self[word] = text = " ".join(stems) + " " if stems else ""
        return text


_STEMS = _StemCache()
