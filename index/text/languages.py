"""Word forms in the languages other than English that use the Latin script.

A word alone does not show its language, so the index holds English stems. Each thread records its languages instead,
and a search adds the forms that their stemmers give, for those threads only.
"""

import re
from collections.abc import Iterable
from functools import cache
from os.path import commonprefix

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from index.text.terms import STOP_WORDS, fold, stem_in_order

# tantivy has a list of stop words for these. The other two are told by their letters.
_BY_STOP_WORDS = (
    "danish",
    "dutch",
    "finnish",
    "french",
    "german",
    "hungarian",
    "italian",
    "norwegian",
    "portuguese",
    "spanish",
    "swedish",
)
_BY_LETTERS = {"turkish": "ğı", "romanian": "ășț"}
_SAMPLE_CHARS = 1500
_MIN_STOP_WORDS = 2
_MIN_SHARE = 0.05
# Related languages share many stop words, so one that comes this close to the best is kept too.
_NEAR_BEST = 0.7
_SHORTEST_PREFIX = 3
# Most words with the prefix are long identifiers. Turkish and Finnish add the longest runs of suffixes.
_LONGEST_ENDING = 12
# Endings as a stemmer needs to see them. The index has no accents.
_ACCENTED_ENDINGS = {
    "spanish": {"cion": "ción", "ia": "ía", "ian": "ían"},
    "portuguese": {"cao": "ção", "coes": "ção", "encia": "ência", "encias": "ências"},
    "french": {"ee": "ée", "ees": "ées", "ite": "ité", "ites": "ités"},
    "turkish": {"i": "ı", "in": "ın", "ini": "ını", "inda": "ında"},
    "romanian": {"tie": "ţie", "tii": "ţii"},
}


def languages_of(prompts: str, replies: Iterable[str]) -> tuple[str, ...]:
    """The likely languages of any of the texts, besides English. Each one found costs every search some time."""
    found = {language for reply in replies for language in _languages(reply, _MIN_STOP_WORDS)}
    # A prompt of a few words has room for only one stop word.
    return tuple(sorted(found.union(_languages(prompts, fewest_if_short=1))))


def _languages(text: str, fewest_if_short: int) -> list[str]:
    text = text[:_SAMPLE_CHARS].lower()
    words = set(re.findall(r"(?<![\w./-])[^\W\d_]{2,}(?![\w/-]|\.\w)", text))
    english = sum(len(word) > 2 for word in words & STOP_WORDS)
    if english > len(words) * 2 * _MIN_SHARE:
        return []
    if by_letters := [language for language, letters in _BY_LETTERS.items() if any(map(text.__contains__, letters))]:
        return by_letters
    others = words - STOP_WORDS
    counts = {name: len(others) - len(_without_stop_words(name).analyze(" ".join(others))) for name in _BY_STOP_WORDS}
    fewest = fewest_if_short if not english and len(words) < 1 / _MIN_SHARE else _MIN_STOP_WORDS
    needed = max(fewest, english, len(words) * _MIN_SHARE, max(counts.values()) * _NEAR_BEST)
    return [language for language, count in counts.items() if count >= needed]


def shared_prefix(word: str, language: str) -> str:
    """What the word's forms begin with. Empty for a word that is too short to tell."""
    if not (word.isascii() and word.isalpha()):
        return ""
    prefix = commonprefix([word, *_stems(word, language)])  # noqa: RUF071
    return prefix[: max(len(prefix) - 1, _SHORTEST_PREFIX)] if len(prefix) >= _SHORTEST_PREFIX else ""


def forms_among(candidates: Iterable[str], word: str, language: str) -> list[str]:
    """A stemmer may shorten a dictionary form further than its inflections, so the word counts as a stem too."""
    stems = {word, *_stems(word, language)}
    longest = len(word) + _LONGEST_ENDING
    forms = [form for form in candidates if len(form) <= longest and form.isalpha()]
    # There can be thousands, so the stemmer gets them all at once.
    spellings = [*zip(forms, forms, strict=True), *_with_accents(forms, language)]
    found = stem_in_order(" ".join([spelling for _, spelling in spellings]), language)
    same = stems | {
        form
        for (form, _), stem in zip(spellings, found, strict=True)
        if (stem if stem.isascii() else fold(stem)) in stems
    }
    return [form for form in forms if form in same]


def _stems(word: str, language: str) -> list[str]:
    accented = [spelling for _, spelling in _with_accents([word], language)]
    return [fold(stem) for stem in stem_in_order(" ".join([word, *accented]), language)]


def _with_accents(words: list[str], language: str) -> list[tuple[str, str]]:
    """Each word whose ending may have lost an accent, and its spelling with it."""
    endings = _ACCENTED_ENDINGS.get(language, {}).items()
    return [(w, w.removesuffix(plain) + ending) for plain, ending in endings for w in words if w.endswith(plain)]


@cache
def _without_stop_words(language: str) -> TextAnalyzer:
    return TextAnalyzerBuilder(Tokenizer.whitespace()).filter(Filter.stopword(language)).build()
