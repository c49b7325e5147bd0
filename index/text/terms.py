"""Turns text into search terms, the same way for transcripts and for queries.

A *token* is a run of letters, digits and `._-`, such as `step-auto.md`. Its *words* lie between the punctuation.
A word's *stems* are what ranking counts: its own and, for camelCase, those of its parts.
The work is done on bytes, where translating and splitting run at memory speed.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import filterfalse

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

PART_MARK = "+"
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
# These have no Unicode decomposition, but people type them as plain letters.
_PLAIN_LETTERS = str.maketrans({"ł": "l", "ø": "o", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe"})
# The scripts that tantivy has just one stemmer for. languages.py deals with the Latin script.
_SCRIPTS = {
    "greek": ("\u0370", "\u03ff"),
    "russian": ("\u0400", "\u04ff"),
    "arabic": ("\u0600", "\u06ff"),
    "tamil": ("\u0b80", "\u0bff"),
}
_HEBREW_PREFIXES = "והבלמשכ"
# People recall in the past tense what they asked for in the present, and the stemmer only knows regular verbs.
_IRREGULAR = dict(
    pair.split(":")
    for pair in """began:begin broke:break broken:break brought:bring built:build caught:catch chose:choose
    chosen:choose drew:draw found:find froze:freeze frozen:freeze gave:give grew:grow hid:hide hidden:hide hung:hang
    kept:keep lost:lose made:make paid:pay ran:run rebuilt:rebuild rewrote:rewrite rewritten:rewrite said:say sent:send
    shown:show shrank:shrink spent:spend threw:throw thrown:throw took:take written:write wrote:write
    ate:eat became:become bought:buy came:come children:child drank:drink driven:drive drove:drive eaten:eat fell:fall
    felt:feel flew:fly flown:fly forgot:forget forgotten:forget gone:go heard:hear held:hold knew:know met:meet
    rode:ride sang:sing saw:see seen:see slept:sleep sold:sell spoke:speak swam:swim taught:teach thought:think
    told:tell understood:understand went:go wore:wear
    """.split()  # noqa: SIM905
)
_ENDINGS = ["", *"s e es ed ing er ers y ies ied ion ions ate ated ation ations or ment al ity ly".split()]  # noqa: SIM905
_CAMEL_PART = re.compile(r"[A-Z]{2,}s?(?![a-z])|[A-Z]?[a-z]+\d*")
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


def rough(text: str) -> bytes:
    """Like `prepare`, but faster: `stem_text` and `exact_forms` normalise non-ASCII tokens later."""
    return text.encode().translate(_TOKENS_ONLY)


def words_of(prepared: bytes) -> list[bytes]:
    return prepared.translate(_WORDS_ONLY).split()


def stem_text(text: bytes) -> str:
    """The stems in order, each followed by a space, without stop words."""
    return "".join(map(_STEMS.__getitem__, words_of(text)))


def stems_in(text: str, query: bool = False) -> list[str]:
    return stem_text(prepare(text, query)).split()


def words_in(text: str) -> list[str]:
    """In lower case, as a query's are taken."""
    return [word.decode().lower() for word in words_of(prepare(text, query=True))]


def stems_of(word: str) -> list[str]:
    """The word's own stem first, then those of its parts. Nothing for a stop word."""
    return (_STEMS[word.encode()] if word.isascii() else _normalised_stems(word)).split()


def stem_in_order(words: str, language: str = "english") -> list[str]:
    """Just the stemmer, for lower-case words with spaces between them."""
    return _stemmer(language).analyze(words)


def exact_forms(text: bytes) -> str:
    """The tokens, words and camelCase parts, in lower case and unstemmed. Parts begin with `PART_MARK`.

    Some come more than once: tantivy drops those repeats more cheaply than another set would.
    """
    words = set(text.split())
    others = list(filterfalse(bytes.isalnum, words))
    words.difference_update(others)
    non_ascii = prepare(b" ".join([token for token in others if not token.isascii()]).decode())
    punctuated = b" ".join([b"", *filter(bytes.isascii, others), non_ascii, b""])
    words.update(words_of(punctuated))
    for edge in (b"... ", b". ", b"- ", b" --", b" -", b" ..."):
        punctuated = punctuated.replace(edge, b" ")
    parts = "".join(map(_PARTS.__getitem__, filterfalse(bytes.islower, words)))
    return (b" ".join(words) + punctuated).lower().decode() + parts


def likely_forms(stem: str, word: str) -> list[str]:
    """The word and the other spellings of its stem, whole and as camelCase parts, for looking among exact forms."""
    bases = {stem, stem[:-1], stem + stem[-1]}
    guesses = [base + ending for base in bases for ending in _ENDINGS if base] if stem.isascii() else []
    forms = {word, stem} | {
        guess for guess, stemmed in zip(guesses, stem_in_order(" ".join(guesses)), strict=True) if stemmed == stem
    }
    return [mark + form for form in sorted(forms) for mark in ("", PART_MARK)]


def irregular_forms(stem: str) -> list[str]:
    return [form for form, stemmed in zip(_IRREGULAR, _irregular_stems(), strict=True) if stemmed == stem]


def is_unspaced(text: str) -> bool:
    return not text.isascii() and re.search(_UNSPACED, text) is not None


@lru_cache(maxsize=4096)
def _fold_run(run: str) -> str:
    bare = re.sub(_ACCENTS, "", unicodedata.normalize("NFKD", run).casefold()).translate(_PLAIN_LETTERS)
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
def _stemmer(language: str) -> TextAnalyzer:
    return TextAnalyzerBuilder(Tokenizer.whitespace()).filter(Filter.stemmer(language)).build()


@cache
def _irregular_stems() -> list[str]:
    return stem_in_order(" ".join(_IRREGULAR.values()))


def _parts(word: str) -> list[str]:
    """A camelCase word's parts, or a Hebrew word without the articles and prepositions written as its first letters."""
    if word[0] in _HEBREW_PREFIXES:
        prefix = min(len(word) - len(word.lstrip(_HEBREW_PREFIXES)), len(word) - 3, 3)
        return [word[start:] for start in range(1, prefix + 1)]
    if word[1:].islower() or word.isupper() or word.isdigit() or len(word) > _LONGEST_WORD or not word.isascii():
        return []
    parts = _CAMEL_PART.findall(word)
    return [part for part in map(str.lower, parts) if part not in STOP_WORDS] if len(parts) > 1 else []


def _stems(word: bytes) -> str:
    if not word.isascii():
        return "".join([_normalised_stems(piece.decode()) for piece in words_of(prepare(word.decode()))])
    return _normalised_stems(word.decode())


def _normalised_stems(word: str) -> str:
    lowered = word.lower()
    if lowered in STOP_WORDS or len(word) > _LONGEST_WORD:
        return ""
    words = " ".join([_IRREGULAR.get(lowered, lowered), *_parts(word)])
    if word.isascii():
        return " ".join(stem_in_order(words)) + " "
    return _stem_by_script(words) + " "


def _stem_by_script(word: str) -> str:
    language = next((name for name, (first, last) in _SCRIPTS.items() if first <= word[-1] <= last), None)
    if not language:
        return word
    if language == "russian":  # Folding has turned й into и, and many endings need it.
        word = re.sub(r"(?<=[аеиоуыэюя])и(?=(?:те|ся|тесь)?$)", "й", word)
    return fold("".join(stem_in_order(word, language))) or word


class _Memo(dict[bytes, str]):
    """Quicker than `functools.cache` when mapped over millions of words."""

    def __init__(self, compute: Callable[[bytes], str]) -> None:
        self._compute = compute

    def __missing__(self, word: bytes) -> str:
        if len(self) > _CACHED_WORDS:
            self.clear()
        self[word] = value = self._compute(word)
        return value


_STEMS = _Memo(_stems)
_PARTS = _Memo(lambda word: "".join([f"{PART_MARK}{part} " for part in _parts(word.decode())]))
