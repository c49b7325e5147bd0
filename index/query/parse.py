"""Any string becomes a `Query`."""

import re
from collections.abc import Callable
from datetime import datetime

from msgspec import Struct, field
from msgspec.structs import replace

from index.query.files import WantedFiles, wanted_files
from index.query.filters import check_length, take_inline_filters
from index.query.times import Period, find_period
from index.sessions.filters import Filters
from index.text.plain import plain
from index.text.terms import STOP_WORDS, prepare, stems_of, words_in, words_of

MAX_TERMS = 64
_MAX_LITERALS = 16

# What is left of "what did I work on yesterday" once the time and the stop words are gone.
_ASKING_FOR_ACTIVITY = frozenset(
    "work worked working done session sessions conversation conversations chat chats show list everything anything "  # noqa: SIM905
    "stuff things thing happened talk talked discuss discussed up find accomplish accomplished".split()
)
# These are topics too, as in "the build yesterday", unless the sentence asks what someone did.
_DOING = frozenset(
    "build built building make made ship shipped change changed fix fixed get got ask asked say said tell told "  # noqa: SIM905
    "mention mentioned".split()
)
# Words of recalling are seldom the topic, but are rare enough in a history to decide the order, so they weigh less.
_RECALLING = frozenset(
    "ago chatted discussed discussing earlier many mentioned much previous previously recall remember remind "  # noqa: SIM905
    "talked talking".split()
)
_RECALLED = r"\b(?:our|previous) (chat|conversation)\b|\b(chat|conversation|session)(?= (?:where|about|in which)\b)"
_RECALLING_WEIGHT = 0.3
# "for" may be the start of "format", but is more often just itself.
_STOP_WORD_PREFIX_WEIGHT = 0.3
_NAMING_AN_ID = frozenset(("commit", "hash", "id", "session", "sha"))
_ID = r"(?=.*\d)[0-9a-f][0-9a-f-]{6,}"


class Term(Struct, frozen=True):
    stem: str
    word: str
    """As typed, in lower case and without accents."""
    weight: float = 1.0
    is_part: bool = False
    """One part of a camelCase word, or a Hebrew word without its prefix."""
    is_unfinished: bool = False
    """It also stands for the words that it begins: it is still being typed, or occurs nowhere."""


class Query(Struct):
    typed: str
    """The query without its filters."""
    text: str
    """The query without its filters and its time phrase."""
    filters: Filters
    excluded_words: list[str] = []
    terms: list[Term] = []
    sequence: list[str] = []
    """The stems in the order typed, for finding neighbours."""
    keys: list[str] = []
    phrases: list[str] = []
    tokens: list[str] = []
    """Those with punctuation, such as `.env` and `dl-316`; or stop words, if there is nothing else."""
    names_with_symbols: list[str] = []
    """Such as `c++` and `c#`, which the index holds as just `c`."""
    token_count: int = 0
    """How many tokens there are besides stop words."""
    period: Period | None = None
    files: WantedFiles = field(default_factory=WantedFiles)
    corrections: dict[str, str] = {}
    """Each misspelt word, and the word that replaces it in `terms`."""

    @property
    def is_prose(self) -> bool:
        """Whether it describes something, unlike keys, a bare time, or ids and commit hashes."""
        words = _tokens(self.text)
        described = [word for word in words if word not in _NAMING_AN_ID and not re.fullmatch(_ID, word)]
        return not self.keys and bool(described)


def parse(
    typed: str,
    filters: Filters,
    now: datetime,
    inline_filters: bool = True,
    was_typed: Callable[[str], bool] = lambda words: False,
    is_typing: bool = False,
) -> Query:
    """`was_typed` says whether the history has some words in this order, which settles if a time word is a topic."""
    text = _cleaned(typed)
    excluded: list[str] = []
    if inline_filters:
        inline, excluded, text = take_inline_filters(text, now, is_typing)
        if inline.is_narrowing:
            filters = replace(filters, inline=inline)
    query = _keys_or_sentence(" ".join(text.split()), filters, now, was_typed)
    if is_typing and not text[-1:].isspace():
        _mark_unfinished(query)
    return replace(query, excluded_words=excluded)


def _mark_unfinished(query: Query) -> None:
    words = words_in(query.text)
    if query.keys or not words or not query.typed[-1].isalnum() or query.typed.split()[-1] != query.text.split()[-1]:
        return
    last = words[-1]
    if last in STOP_WORDS:
        query.terms.append(Term(last, last, _STOP_WORD_PREFIX_WEIGHT))
    query.terms = [replace(term, is_unfinished=term.word == last and not term.is_part) for term in query.terms]


def parse_words(typed: str, filters: Filters) -> Query:
    """Nothing in the text is a filter, a time or a list of keys."""
    text = " ".join(_cleaned(typed).split())
    return _sentence(text, text, filters, None)


def without_colours(typed: str) -> str:
    """Also where a terminal or a log has spelt their codes out."""
    return re.sub(r"(?:\^\[|\\(?:e|033|x1[bB]|u001[bB])|ESC|␛)?\[\d[\d;]*m", "", plain(typed))


def _cleaned(typed: str) -> str:
    check_length(typed)
    return without_colours(typed).replace("“", '"').replace("”", '"')


def _keys_or_sentence(text: str, filters: Filters, now: datetime, was_typed: Callable[[str], bool]) -> Query:
    keys = [part.strip().rstrip(".-") for part in text.split(",")]
    if len(keys) > 1 and any(keys) and not any(" " in key for key in keys):
        keys = list(dict.fromkeys(key.lower() for key in keys if key))[:MAX_TERMS]
        query = Query(text, text, filters, keys=keys, files=wanted_files(keys))
        _add_terms(query, " ".join(keys))
        return query
    typed = text
    period, text = find_period(text, now)
    if period and _asks_only_for(period, text):
        return Query(typed, "", filters, period=period)
    if period and not period.is_doubtful and was_typed(compound := _with_neighbours(period.phrase, typed)):
        period = replace(period, name=compound, is_doubtful=True)
    return _sentence(typed, typed if period and period.is_doubtful else text, filters, period)


def _with_neighbours(phrase: str, typed: str) -> str:
    """A time phrase with the word that it may describe ("today widget"), or else the two before it."""
    before, _, after = (_tokens(part) for part in typed.partition(phrase))
    return " ".join([phrase, after[0]] if after else [*before[-2:], phrase])


def _sentence(typed: str, text: str, filters: Filters, period: Period | None) -> Query:
    text, tokens = " ".join(text.split()), _tokens(text)
    query = Query(typed, text, filters, token_count=len(tokens), period=period, files=wanted_files(tokens))
    query.tokens = list(dict.fromkeys(token for token in tokens if re.search(r"[._-]", token)))[:_MAX_LITERALS]
    query.phrases = [phrase for phrase in text.split('"')[1:-1:2] if phrase.strip()][:_MAX_LITERALS]
    query.names_with_symbols = re.findall(r"(?<!\S)[a-z]+(?:\+\+|#)(?![\w#+])", text.lower())[:_MAX_LITERALS]
    _add_terms(query, text)
    if not tokens and len(stop_words := _split(text)) > 1:
        # They have no stems, so each is looked for as it is.
        query.tokens = list(dict.fromkeys(filter(None, stop_words)))[:_MAX_LITERALS]
    return query


def _asks_only_for(period: Period, rest: str) -> bool:
    words = set(_tokens(rest))
    if rest.lower().lstrip().startswith("what "):
        return words <= _ASKING_FOR_ACTIVITY | _DOING
    return not words or (not period.is_doubtful and words <= _ASKING_FOR_ACTIVITY)


def _tokens(text: str) -> list[str]:
    return [token for token in _split(text) if token and token not in STOP_WORDS]


def _split(text: str) -> list[str]:
    """Its tokens, without the dashes and stops round them. That leaves some empty."""
    tokens = prepare(text, query=True).decode().lower().split()
    return [re.sub(r"^(?:-+|\.{2,})", "", token.rstrip(".-")) for token in tokens]


def _add_terms(query: Query, text: str) -> None:
    terms: dict[str, Term] = {}
    framing = _RECALLING.union(*re.findall(_RECALLED, query.text.lower()))
    for word in map(bytes.decode, words_of(prepare(text, query=True))):
        stems = stems_of(word)
        query.sequence += stems
        word_weight = _RECALLING_WEIGHT if word.lower() in framing else 1
        for position, stem in enumerate(stems):
            # The parts of a word share one word's weight.
            weight = 1 / max(len(stems) - 1, 2) if position else word_weight
            term = Term(stem, word.lower(), weight, is_part=position > 0)
            if stem not in terms or terms[stem].weight < term.weight:
                terms[stem] = term
    query.terms = list(terms.values())[:MAX_TERMS]
