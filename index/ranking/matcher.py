"""Finds a query's words in text as it was written, and the clusters in which they stand together."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from math import fsum, inf, log1p
from os.path import commonprefix

from msgspec import Struct

from index.query.parse import Term
from index.text.terms import fold, irregular_forms, is_unspaced, stems_of

# Words that are this close are taken to be about the same thing.
_REACH_CHARS = 190
# In place of a stem, for a word that is still being typed.
_ANY_ENDING = "*"
_WORD_REST = re.compile(r"[a-z0-9]*")
_ASCII = bytes(range(128))


class Word(Struct):
    """One of the query's words."""

    weight: float
    forms: Sequence[Term]
    related: Sequence[tuple[str, float]] = ()
    """Stems that can stand in for it, each with the share of its weight that it earns."""


class Cluster(Struct, gc=False):
    """A stretch of a message where some of the query's words stand together."""

    message: int
    start: int
    end: int
    words: dict[int, float]
    """By their numbers in the matcher, each with the share of its weight that it earns here."""
    is_exact: bool
    """False if it has only related words."""

    def strength(self, weights: Sequence[float]) -> float:
        return fsum([weights[word] * share for word, share in self.words.items()])


def strongest(clusters: Iterable[Cluster], weights: Sequence[float]) -> Cluster:
    return max(clusters, key=lambda cluster: cluster.strength(weights))


class _Form(Struct, frozen=True):
    prefix: str
    stem: str | None
    """None for a literal."""
    word: int
    share: float = 1.0
    is_exact: bool = True


class Matcher:
    """A word is found by its first letters, and confirmed by its stem. A literal must be there exactly."""

    def __init__(
        self, text: str, words: Iterable[Word] = (), literals: Iterable[str] = (), first_turn: int | None = None
    ) -> None:
        self.text = text
        """The query, for messages."""
        self.first_turn = first_turn
        """If the query names something that the session made: the best match is the first from this turn on."""
        self.weights: list[float] = []
        self._forms: list[_Form] = []
        literals = [folded for literal in literals if (folded := " ".join(fold(literal).split()))]
        tokens = " ".join(literal for literal in literals if " " not in literal)
        for word in words:
            # The 5 of "1.5.4" means nothing by itself.
            if not (word.forms[0].word.isdigit() and word.forms[0].word in tokens):
                self._forms += dict.fromkeys(_forms_of(word, len(self.weights)))
                self.weights.append(word.weight)
        for literal in literals:
            self._forms.append(_Form(literal, None, len(self.weights)))
            self.weights.append(max(self.weights, default=1.0) * 1.01)

    def spans(self, text: str) -> list[tuple[int, int]]:
        """What to highlight: in order, without overlaps."""
        spans: list[tuple[int, int]] = []
        for start, end, form in self._mentions(text):
            if form.is_exact and spans and start <= spans[-1][1]:
                spans[-1] = spans[-1][0], max(spans[-1][1], end)
            elif form.is_exact:
                spans.append((start, end))
        return spans

    def has_literal(self, text: str) -> bool:
        lowered = text.lower()
        return any(form.prefix in lowered for form in self._forms if form.stem is None)

    def promise(self, text: str) -> float:
        """A quick guess at the weight of the words in the text, for choosing what to read."""
        lowered = text.lower()
        return sum([self.weights[word] for word in {form.word for form in self._forms if form.prefix in lowered}])

    def best_start(self, text: str, weights: Sequence[float] = ()) -> int:
        """Where the strongest cluster starts, or 0 if there is none."""
        clusters = self.clusters(text)
        return strongest(clusters, weights or self.weights).start if clusters else 0

    def clusters(self, text: str, message: int = 0, weight: float = 1.0, tries: float = inf) -> list[Cluster]:
        """The first cluster of each combination of words. `weight` is that of the message, as for its role.

        To save time, each word is looked for only `tries` times.
        """
        firsts: dict[frozenset[tuple[int, float]], Cluster] = {}
        for cluster in self.all_clusters(text, message, weight, tries):
            firsts.setdefault(frozenset(cluster.words.items()), cluster)
        return list(firsts.values())

    def all_clusters(self, text: str, message: int = 0, weight: float = 1, tries: float = inf) -> Iterator[Cluster]:
        mentions, after = self._mentions(text, tries), 0
        for first, (start, _, _) in enumerate(mentions):
            if after == len(mentions) or (after > first and mentions[after][0] > start + _REACH_CHARS):
                continue  # The cluster before holds all of this one.
            while after < len(mentions) and mentions[after][0] <= start + _REACH_CHARS:
                after += 1
            forms = sorted([form for _, _, form in mentions[first:after]], key=lambda form: form.share)
            words = {form.word: form.share * weight for form in forms}
            yield Cluster(message, start, mentions[after - 1][1], words, any(form.is_exact for form in forms))

    def score_turns(self, turns: Sequence[Sequence[Cluster]]) -> tuple[list[float], list[float]]:
        """Each turn's score, and each word's weight, which is greater the fewer of these turns have it.

        A turn scores for the words anywhere in it, and once more for the most that stand together. Related words only
        reorder: a turn needs one of the words themselves.
        """
        shares: list[dict[int, float]] = [{} for _ in turns]
        for best, clusters in zip(shares, turns, strict=True):
            for cluster in clusters if any(cluster.is_exact for cluster in clusters) else ():
                best |= {word: max(share, best.get(word, 0)) for word, share in cluster.words.items()}
        counts = Counter(word for best in shares for word in best)
        weights = [weight * log1p(len(turns) / (counts[word] or 1)) for word, weight in enumerate(self.weights)]
        scores = [fsum(weights[word] * best[word] for word in best) for best in shares]
        for number, clusters in enumerate(turns):
            if shares[number]:
                scores[number] += strongest(clusters, weights).strength(weights)
        return scores, weights

    def _mentions(self, text: str, tries: float = inf) -> list[tuple[int, int, _Form]]:
        cased, resized = _without_accents(text)
        lowered = cased.lower().replace("\n", " ")
        mentions = []
        for form in [form for form in self._forms if form.prefix in lowered]:
            end = tried = 0
            while (tried := tried + 1) <= tries and (start := lowered.find(form.prefix, end)) >= 0:
                end = start + len(form.prefix)
                if word_end := _confirm(cased, lowered, start, end, form.stem):
                    mentions.append((start, word_end, form))
        if mentions and resized:
            original = _original_offsets(text, resized)
            mentions = [(original(at), max(original(end), original(at) + 1), form) for at, end, form in mentions]
        return sorted(mentions, key=lambda mention: mention[0])


def _forms_of(word: Word, number: int) -> Iterator[_Form]:
    for term in word.forms:
        yield _Form(prefix := _prefix(term), term.stem, number)
        for form in irregular_forms(term.stem):
            if not form.startswith(prefix):
                yield _Form(form, term.stem, number)
        if term.is_unfinished:
            yield _Form(term.word, _ANY_ENDING, number, 0.5)
    for stem, share in word.related:
        yield _Form(_prefix(Term(stem, stem)), stem, number, share, is_exact=False)


def _prefix(term: Term) -> str:
    """What every form of the word begins with: stemming turns a final y into i, and may add an e."""
    shared = commonprefix([term.stem, term.word])  # noqa: RUF071
    shared = term.stem if term.is_part or len(shared) < len(term.stem) - 1 else shared
    return shared[:-1] if len(shared) > 3 and shared[-1] in "ie" else shared


def _confirm(text: str, lowered: str, start: int, end: int, stem: str | None) -> int:
    """Where the word ends if it is the one wanted, and otherwise 0."""
    prefix = lowered[start:end]
    if not prefix.isascii():
        word = re.compile(r"\w+").match(lowered, start)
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


_fold_character = lru_cache(maxsize=4096)(fold)


def _without_accents(text: str) -> tuple[str, str]:
    """And the characters whose length that changed, such as ß and vowel points. ASCII letters keep their case."""
    resized = ""
    # Faster than a pattern.
    for character in set("" if text.isascii() else text.encode(errors="ignore").translate(None, _ASCII).decode()):
        if (folded := _fold_character(character)) != character:
            text = text.replace(character, folded)
            resized += character if len(folded) != 1 else ""
    return text, resized


def _original_offsets(text: str, resized: str) -> Callable[[int], int]:
    """From an offset in the text without accents to the same in `text`."""
    starts, shifts = [0], [0]
    for found in re.finditer(f"[{resized}]", text):
        shifts.append(shifts[-1] + 1 - len(_fold_character(found[0])))
        starts.append(found.end() - shifts[-1])
    return lambda offset: offset + shifts[bisect_right(starts, offset) - 1]
