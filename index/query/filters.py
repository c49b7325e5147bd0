"""Which sessions a command looks at. Flags and `name:value` words in a query both end up here."""

import os
import re
from collections.abc import Callable, Iterable
from datetime import datetime

import msgspec
from msgspec import Struct

from index.agents import AGENTS, ALIASES
from index.projects import is_in_project
from index.sessions.catalog import Session

MAX_QUERY_CHARS = 10_000
INLINE_NAMES = ("agent", "project", "since", "until", "branch", "file")


class BadQuery(Exception):
    """A query or filter that cannot be used. The text names it and the accepted forms."""


class Filters(Struct, frozen=True):
    """A session must pass every kind of filter; within a kind, one value is enough."""

    agents: tuple[str, ...] = ()
    projects: tuple[str, ...] = ()
    branches: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    since: float | None = None
    until: float | None = None
    hidden: frozenset[str] = frozenset()
    """Ids to leave out."""

    @property
    def is_narrowing(self) -> bool:
        return self != Filters(hidden=self.hidden)

    def with_value(self, name: str, value: str, now: datetime) -> "Filters":
        """`name` is one of `INLINE_NAMES`."""
        replace = msgspec.structs.replace
        if not value.strip():
            raise BadQuery(f"The {name} filter needs a value.")
        if name == "agent":
            return replace(self, agents=(*self.agents, agent_name(value)))
        if name == "project":
            return replace(self, projects=(*self.projects, value))
        if name == "branch":
            return replace(self, branches=(*self.branches, value))
        if name == "file":
            return replace(self, files=(*self.files, value))
        from index.query.times import ACCEPTED_FORMS, parse_bound

        period = parse_bound(value, now)
        if period is None:
            raise BadQuery(f"'{value}' is not a time that {name} understands. Use {ACCEPTED_FORMS}.")
        return replace(self, since=period.start) if name == "since" else replace(self, until=period.end)

    def apply(self, sessions: Iterable[Session]) -> list[Session]:
        """Times are judged by a session's last message."""
        since, until, hidden = self.since, self.until, self.hidden
        tests: list[tuple[object, Callable[[Session], bool]]] = [
            (hidden, lambda session: session.id not in hidden),
            (self.agents, lambda session: session.agent in self.agents),
            (since is not None, lambda session: since is None or session.last_active >= since),
            (until is not None, lambda session: until is None or session.last_active < until),
            (self.branches, lambda session: not set(self.branches).isdisjoint(session.branches)),
            (
                self.projects,
                lambda session: any(
                    is_in_project(session.directory, p, session.directory_aliases) for p in self.projects
                ),
            ),
            (self.files, lambda session: bool(self.files_among(session.wrote()))),
        ]
        for wanted, test in tests:
            if wanted:
                sessions = filter(test, sessions)
        return list(sessions)

    def files_among(self, paths: Iterable[str]) -> list[str]:
        return [path for path in paths if any(ends_with_path(path, file) for file in self.files)]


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


def ends_with_path(path: str, suffix: str) -> bool:
    """By whole names: `cart.py` ends `src/cart.py` but not `src/minicart.py`."""
    if suffix.startswith(("~", "../")):
        suffix = os.path.abspath(os.path.expanduser(suffix))
    return ("/" + path.replace("\\", "/")).endswith("/" + suffix.replace("\\", "/").removeprefix("./").lstrip("/"))


def take_inline_filters(text: str, filters: Filters, now: datetime) -> tuple[Filters, str]:
    """The filters with those in the query added, and the query without them."""
    if ":" not in text:
        return filters, text
    pattern = rf'(?<!\S)({"|".join(INLINE_NAMES)}):(?:"([^"]+)"|([^\s"]+))'
    words = re.sub(pattern, lambda match: " " * len(match[0]), text)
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
        try:
            filters = filters.with_value(name, value, now)
        except BadQuery:
            # Nobody mistypes an agent's name as "curl/8.1".
            if is_inside or (name == "agent" and not value.replace("-", "").isalpha()):
                return match[0]
            raise
        return " "

    rest = re.sub(pattern, take, text)
    return filters, rest
