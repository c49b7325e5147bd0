"""Which sessions a command looks at."""

import math
import os
from collections.abc import Callable, Iterable

from msgspec import Struct

from index.projects import is_in_project
from index.sessions.session import Session

ALL_TIME = (-math.inf, math.inf)


class Filters(Struct, frozen=True):
    """A session must pass every kind of filter; within a kind, one value is enough."""

    agents: tuple[str, ...] = ()
    projects: tuple[str, ...] = ()
    branches: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    """A branch or a file that ends in `*` stands for all that begin so."""
    since: float | None = None
    until: float | None = None
    during: tuple[tuple[float, float], ...] = ()
    """The start and end of each period."""
    pinned: bool = False
    unfinished: bool = False
    hidden: frozenset[str] = frozenset()
    """Ids to leave out."""
    inline: "Filters | None" = None
    """Those typed in the query. A session must pass them too, so they never widen a flag's filter."""

    @property
    def is_narrowing(self) -> bool:
        return self != Filters(hidden=self.hidden)

    @property
    def all_files(self) -> tuple[str, ...]:
        return self.files + self.inline.files if self.inline else self.files

    @property
    def periods(self) -> list[tuple[float, float]]:
        """The start and end of each stretch of time that passes. A session needs a message in one of them."""
        since, until = -math.inf if self.since is None else self.since, math.inf if self.until is None else self.until
        return [(max(start, since), min(end, until)) for start, end in self.during or [ALL_TIME]]

    @property
    def has_period(self) -> bool:
        return self.periods != [ALL_TIME] or bool(self.inline and self.inline.has_period)

    def apply(self, sessions: Iterable[Session], with_hidden: bool = False) -> list[Session]:
        """Those that pass, as a `listing` unless `with_hidden`."""
        hidden, periods = self.hidden, self.periods
        tests: list[tuple[object, Callable[[Session], bool]]] = [
            (hidden, lambda session: session.id not in hidden),
            (self.pinned, lambda session: session.is_pinned),
            (self.unfinished, lambda session: session.is_unfinished),
            (self.agents, lambda session: session.agent in self.agents),
            (periods != [ALL_TIME], lambda session: any(session.was_active(*period) for period in periods)),
            (self.branches, self._is_on_branches),
            (self.projects, self._is_in_projects),
            (self.files, lambda session: any(ends_with_path(p, file) for p in session.wrote() for file in self.files)),
        ]
        for wanted, test in tests:
            if wanted:
                sessions = filter(test, sessions)
        if self.inline:
            sessions = self.inline.apply(sessions, with_hidden=True)
        return list(sessions) if with_hidden else listing(sessions)

    def includes_time(self, moment: float) -> bool:
        is_inside = any(start <= moment < end for start, end in self.periods)
        return is_inside and (not self.inline or self.inline.includes_time(moment))

    def _is_in_projects(self, session: Session) -> bool:
        directories, aliases = session.directories, session.directory_aliases
        return any(is_in_project(directory, project, aliases) for directory in directories for project in self.projects)

    def files_among(self, paths: Iterable[str]) -> list[str]:
        return [path for path in paths if any(ends_with_path(path, file) for file in self.all_files)]

    def _is_on_branches(self, session: Session) -> bool:
        starts = tuple(wanted[:-1] for wanted in self.branches if wanted.endswith("*"))
        own = filter(None, (*session.entry.thread.earlier_branches, session.branch))
        return any(branch in self.branches or branch.startswith(starts) for branch in own)


def listing(sessions: Iterable[Session]) -> list[Session]:
    """Without the hidden sessions, and with background runs after the person's own."""
    return sorted((session for session in sessions if not session.is_hidden), key=lambda session: session.is_background)


def ends_with_path(path: str, suffix: str) -> bool:
    """By whole names: `cart.py` ends `src/cart.py` but not `src/minicart.py`."""
    if suffix.startswith(("~", "../")):
        suffix = os.path.abspath(os.path.expanduser(suffix))
    path, suffix = "/" + path.replace("\\", "/"), "/" + suffix.replace("\\", "/").removeprefix("./").lstrip("/")
    return suffix[:-1] in path if suffix.endswith("*") else path.endswith(suffix)
