"""Turns flags, and `name:value` words in a query, into `Filters`."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

from msgspec.structs import replace

from index.agents import AGENTS, ALIASES
from index.sessions.filters import Filters

MAX_QUERY_CHARS = 10_000
INLINE_NAMES = ("agent", "project", "since", "until", "during", "branch", "file")
# The field of `Filters` for each one that collects its values.
_LISTS = {"agent": "agents", "project": "projects", "branch": "branches", "file": "files"}
_FILTER = rf'(?<!\S)({"|".join(INLINE_NAMES)}|not):(?:"([^"]+)"|([^\s"]+))'
_TIME_FILTER = r'(?<!\S)(since|until|during):([^\s"]+(?: [^\s":]+(?!\S)){1,3})'


class BadQuery(Exception):
    """A query or filter that cannot be used. The text names it and the accepted forms."""


def add_filter(filters: Filters, name: str, value: str, now: datetime) -> Filters:
    """`name` is one of `INLINE_NAMES`."""
    if not value.strip():
        raise BadQuery(f"The {name} filter needs a value.")
    if field := _LISTS.get(name):
        return replace(filters, **{field: (*getattr(filters, field), agent_name(value) if name == "agent" else value)})
    from index.query.times import ACCEPTED_FORMS, ACCEPTED_PERIODS, parse_bound, parse_period

    if name == "during":
        if period := parse_period(value, now):
            return replace(filters, during=(*filters.during, (period.start, period.end)))
        raise BadQuery(f"'{value}' is not a day or period that during understands. Use {ACCEPTED_PERIODS}.")
    period = parse_bound(value, now)
    if period is None:
        raise BadQuery(f"'{value}' is not a time that {name} understands. Use {ACCEPTED_FORMS}.")
    return replace(filters, since=period.start) if name == "since" else replace(filters, until=period.end)


def is_period(words: str) -> bool:
    """Whether the `during` filter takes them."""
    from index.query.times import parse_period

    return parse_period(words, datetime.now()) is not None


def check_length(typed: str) -> None:
    if len(typed) > MAX_QUERY_CHARS:
        raise BadQuery(
            f"The query has {len(typed):,} characters and the limit is {MAX_QUERY_CHARS:,}. Use a part of it."
        )


def agent_name(typed: str) -> str:
    name = ALIASES.get(typed.lower(), typed.lower())
    if name not in AGENTS:
        raise BadQuery(f"There is no agent '{typed}'. Use {', '.join(AGENTS)}.")
    return name


def _add_unfinished(filters: Filters, name: str, start: str, now: datetime) -> Filters:
    """For a value that is still being typed."""
    if name == "agent":
        agents = [ALIASES.get(agent, agent) for agent in (*AGENTS, *ALIASES) if agent.startswith(start.lower())]
        return replace(filters, agents=(*filters.agents, *(agents or [agent_name(start)])))
    if name in _LISTS:
        return add_filter(add_filter(filters, name, start, now), name, f"{start}*", now)
    return add_filter(filters, name, start, now)


def _quote_times(text: str, now: datetime) -> str:
    """A shell drops the quotes of `during:"last week"`, so a time takes as many words as are part of it."""

    def quote(match: re.Match[str]) -> str:
        name, words = match[1], match[2].split()
        if text.count('"', 0, match.start()) % 2 == 0:
            for count in range(len(words), 1, -1):
                with suppress(BadQuery):
                    add_filter(Filters(), name, value := " ".join(words[:count]), now)
                    return " ".join([f'{name}:"{value}"', *words[count:]])
        return match[0]

    return re.sub(_TIME_FILTER, quote, text)


def take_inline_filters(text: str, now: datetime, is_typing: bool = False) -> tuple[Filters, list[str], str]:
    """The query's filters, its `not:` words, and the query without either."""
    filters = Filters()
    excluded: list[str] = []
    if ":" not in text:
        return filters, excluded, text
    if is_typing:  # A filter's name with no value yet is no word to search for.
        text = re.sub(rf"(?<!\S)(?:{'|'.join(INLINE_NAMES)}|not):\Z", " ", text)
    text = _quote_times(text, now)
    words = re.sub(_FILTER, lambda match: " " * len(match[0]), text)
    first_word, last_word = len(words) - len(words.lstrip()), len(words.rstrip())

    def take(match: re.Match[str]) -> str:
        nonlocal filters
        name, value = match[1], match[2] or match[3]
        # A URL, a C++ name, a line number or a quotation is plainly something else.
        if (
            value.startswith(("//", ":"))
            or (name == "file" and value.isdigit())
            or text.count('"', 0, match.start()) % 2
        ):
            return match[0]
        # So is a URI or an impossible value inside a sentence, where pasted messages have them and people do not.
        is_inside = first_word < match.start() < last_word
        if is_inside and match[0].startswith("file:/"):
            return match[0]
        if name == "not":
            excluded.append(value)
            return " "
        add = _add_unfinished if is_typing and match[3] and match.end() == len(text) else add_filter
        try:
            filters = add(filters, name, value, now)
        except BadQuery:
            # Nobody mistypes an agent's name as "curl/8.1".
            if is_inside or (name == "agent" and not value.replace("-", "").isalpha()):
                return match[0]
            raise
        return " "

    rest = re.sub(_FILTER, take, text)
    return filters, excluded, rest


def from_fzf_syntax(text: str, was_said: Callable[[str], bool]) -> str:
    """Among plain words, `'idle` is `"idle"`, and `!sqlite` is `not:sqlite` unless it was said, like `!important`."""
    if {"'", "!"}.isdisjoint(text) or not all(re.fullmatch(r"['!^]?[\w./:-]*\$?", word) for word in text.split()):
        return text
    text = re.sub(r"(?<!\S)'(\w\S*)", r'"\1"', text)
    return re.sub(r"(?<!\S)!([^\W\d]\S+)", lambda word: word[0] if was_said(word[0]) else f"not:{word[1]}", text)


def filter_words(text: str, rest: str, now: datetime) -> list[str]:
    """The query's filters, as they were understood. `rest` is the query without them."""
    return [match[0] for match in re.finditer(_FILTER, _quote_times(text, now)) if match[0] not in rest]
