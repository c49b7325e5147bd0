"""The way into `index`: refresh, list, search, resolve and read sessions.

Every run imports this module, so whatever is slow to import is imported where it is used.
"""

import os
from collections import Counter
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import TYPE_CHECKING, Literal, TypeAlias, TypeVar

from msgspec import Struct, field

from index.exclusions import Exclusions
from index.notices import Notice
from index.projects import Move, comparable
from index.query.filters import BadQuery, add_filter, agent_name, check_length, is_period
from index.ranking.request import Match, Mode, Request
from index.refresh.cache import Cache, CacheState
from index.refresh.homes import Home, Origin
from index.sessions.catalog import Catalog
from index.sessions.filters import Filters
from index.sessions.remembered import remembering
from index.sessions.resolve import SHORTEST_FRAGMENT, resolve
from index.sessions.session import Made, Session
from index.store.session_index import CacheDamaged
from index.transcripts.events import Unreadable

if TYPE_CHECKING:
    from index.ranking.excerpts import Excerpt
    from index.ranking.matcher import Cluster, Matcher
    from index.ranking.results import Hit, Results
    from index.ranking.search import Searcher
    from index.ranking.turns import Turn
    from index.refresh.background import BackgroundUpdate
    from index.semantic.state import Semantic
    from index.sessions.related import Relation
    from index.sessions.usage import UsageRow

__all__ = [
    "SHORTEST_FRAGMENT",
    "BadQuery",
    "CacheDamaged",
    "Cluster",
    "Excerpt",
    "Filters",
    "Hit",
    "Home",
    "Library",
    "Made",
    "Match",
    "Matcher",
    "Mode",
    "Notice",
    "Origin",
    "Pin",
    "Relation",
    "Request",
    "Results",
    "Session",
    "Turn",
    "UsageRow",
    "add_filter",
    "agent_name",
    "check_length",
    "is_period",
    "resolve",
]

ProgressMaker: TypeAlias = Callable[[str], AbstractContextManager[Callable[[int, int], None] | None]]
"""Given a label, makes the callback that is told how much of how much is done."""

T = TypeVar("T")

Unused: TypeAlias = Literal["stub", "unreadable", "excluded", "duplicate", "orphan"]


class IndexStatus(Struct, frozen=True):
    state: CacheState
    notice: str | None
    """What to tell the person, unless it is current."""
    write_error: str | None


class Pin(Struct, frozen=True, forbid_unknown_fields=True):
    agent: str
    session_id: str
    annotation: str | None = field(default=None, name="note")

    @property
    def key(self) -> tuple[str, str]:
        return self.agent, self.session_id


class Library:
    """The sessions of some homes, as of the last `refresh`."""

    def __init__(
        self, cache_folder: str, data_folder: str, exclude_projects: list[str], model_folder: str | None
    ) -> None:
        self.cache = Cache(cache_folder, [], Exclusions(exclude_projects, data_folder))
        self.catalog = Catalog(self.cache.stored, [], self.cache.exclusions)
        self.progress: ProgressMaker = lambda label: nullcontext()
        self.on_wait: Callable[[], None] = lambda: None
        self.background: BackgroundUpdate | None = None
        """While it is set, the sessions are only those that it has read so far."""
        self._folders = cache_folder, data_folder, model_folder
        self._searcher: Searcher | None = None
        self._pins: list[Pin] = []
        self._catalog_notices: list[Notice] = []
        self._before_refresh = self.cache.stored
        self._catalog_rules = self.cache.exclusions.rules

    def refresh(
        self, homes: list[Home], rebuild: bool = False, wait: bool = False, in_background: bool = False
    ) -> list[Notice]:
        """Unless told to `wait`, it leaves the work to a process that is already at it.

        With `in_background`, a long first index is left running: see `follow_background`.
        """
        was_rebuilt = self._join_background()
        has_other_homes, self.cache.homes = homes != self.cache.homes, homes
        self.cache.on_wait = self.on_wait
        self.cache.look()
        self._before_refresh = self.cache.stored
        if in_background and not rebuild and self.cache.needs_long_update():
            from index.refresh.background import BackgroundUpdate

            self.background, self.cache.state = BackgroundUpdate(self.cache), "busy"
            self._load_catalog()
            return []
        with self.progress("Indexing") as progress:
            self.cache.update(rebuild, progress, wait)
        self.cache.was_rebuilt |= was_rebuilt
        has_other_rules = self._catalog_rules != self.cache.exclusions.rules
        if has_other_homes or has_other_rules or self.catalog.stored is not self.cache.stored:
            self._load_catalog()
        return self._notices()

    def accept_partial_index(self) -> None:
        """From now on, `refresh` does not wait for another process to finish the first index."""
        self.cache.accepts_partial = True

    @property
    def moves(self) -> list[Move]:
        return self.cache.exclusions.moves

    def set_user_data(self, pins: list[Pin], moves: list[Move]) -> None:
        """The sessions change in place. What a move excludes goes at the next `refresh`."""
        if (pins, moves) != (self._pins, self.cache.exclusions.moves):
            self._pins, self._searcher = pins, None
            self.cache.exclusions.moves = moves
            self._apply_user_data(self.threads)

    def follow_background(self) -> bool:
        """Takes up the latest snapshot, if there is a new one. Once `background.is_done`, call `refresh` instead."""
        self.cache.reload()
        if is_new := self.catalog.stored is not self.cache.stored:
            self._load_catalog()
        return is_new

    def with_repair(self, work: Callable[[], T]) -> T:
        """Damage to the cache shows only when that part is read. The cache is then rebuilt, and `work` run again."""
        try:
            return work()
        except CacheDamaged:
            self._join_background()
            with self.progress("Rebuilding the damaged index") as progress:
                self.cache.repair(progress)
            self._load_catalog()
            return work()

    def close(self) -> None:
        self.cache.settle()

    @property
    def sessions(self) -> list[Session]:
        """Newest first."""
        return self.catalog.sessions

    @property
    def threads(self) -> list[Session]:
        """Everything that was read, stubs, subagents and duplicates included."""
        return self.catalog.threads

    @property
    def status(self) -> IndexStatus:
        return IndexStatus(self.cache.state, self.cache.notice, self.cache.write_error)

    @property
    def homes(self) -> list[Home]:
        return self.cache.homes

    def search(self, request: Request) -> "Results":
        return self.with_repair(lambda: self.searcher.search(request))

    def best_turns(
        self,
        query: str,
        sessions: Sequence[Session],
        limit: int = 20,
        is_typing: bool = False,
        results: "Results | None" = None,
    ) -> list["Turn"]:
        """Best first, of sessions that are given likeliest first. Their text is the index's, and so is masked.

        With the `results` that gave the sessions: only turns in its period, and with what it found in long outputs.
        """

        def find() -> list["Turn"]:
            # A repair makes new sessions.
            listed = {session.key: session for session in self.sessions}
            current = [listed[session.key] for session in sessions if session.key in listed]
            return self.searcher.best_turns(query, current, limit, is_typing, results)

        return self.with_repair(find)

    def last_reply(self, session: Session, periods: list[tuple[float, float]]) -> str:
        """The start of its last reply in any of the periods, from the index."""
        from index.sessions.replies import last_reply

        return last_reply(session, self.cache.full_text(), periods)

    def matcher(self, query: str, session: Session) -> "Matcher":
        """Finds the query in the session's messages, as a search understands it."""
        return self.with_repair(lambda: self.searcher.matcher(query, session))

    @property
    def searcher(self) -> "Searcher":
        from index.ranking.search import Searcher

        if not self._searcher or self._searcher.catalog is not self.catalog:
            self._searcher = Searcher(self.catalog, self.cache, self.semantic)
        return self._searcher

    def resolve(self, ref: str, agent: str | None = None) -> tuple[list[Session], str]:
        """The sessions that a name, an id or a fragment means, and what they were matched by."""
        return resolve([session for session in self.sessions if agent in (None, session.agent)], ref)

    def sessions_at(self, path: str) -> list[Session]:
        """The sessions in a file, which need not be in any home."""
        from index.sessions.unindexed import sessions_at

        sessions = sessions_at(path, self.catalog, self.homes)
        self._apply_user_data(sessions)
        return sessions

    def related(self, session: Session, limit: int, hidden: Collection[str]) -> list["Relation"]:
        from index.sessions.related import related

        return related(session, self.catalog, limit, hidden)

    def usage(self, measure: str, group_by: str, filters: Filters) -> list["UsageRow"]:
        from index.sessions.usage import totals

        return totals(measure, group_by, self.catalog, self.cache.full_text(), filters) if self.sessions else []

    @cached_property
    def semantic(self) -> "Semantic":
        from index.semantic.state import Semantic

        return Semantic(*self._folders)

    def pending_vectors(self) -> int:
        """How many sessions lack some of theirs."""
        return len(self.semantic.vectors.pending(self.sessions)) if self.semantic.is_on else 0

    def build_vectors(self, wait: bool) -> Generator[tuple[int, int], None, None]:
        """Makes the missing vectors, and yields the progress after each. With `wait`, it uses every core."""
        from index.semantic.build import build

        return build(self.semantic.vectors, self.semantic.model(wait), self.catalog, self.cache.full_text(), wait)

    def has_indexed(self, home: Home) -> bool:
        return bool(self.cache.stored.home(home.key).entries)

    def unreadable(self) -> dict[str, str]:
        """The files and folders that could not be read, or not to their end, and why."""
        problems = {thread.source_path: error for thread in self.catalog.threads if (error := thread.read_error)}
        for listing in self.cache.listings:
            problems |= listing.problems | self.cache.stored.home(listing.home.key).problems
        return problems

    def unlistable(self) -> list[tuple[Home, str, str]]:
        """The home, path and cause of what never reached a parser, such as a FIFO or a broken link."""
        return [(listing.home, *problem) for listing in self.cache.listings for problem in listing.problems.items()]

    def count_unused(self) -> Counter[Unused]:
        """The threads that are part of no session, by cause."""
        used = {thread for session in self.sessions for thread in (session, *session.subagent_threads)}
        keys = {thread.key for thread in used}

        def cause(thread: Session) -> Unused:
            if not thread.id or not thread.is_conversation:
                return "unreadable" if thread.read_error else "stub"
            if self.is_excluded(thread):
                return "excluded"
            return "duplicate" if thread.key in keys else "orphan"

        counts = Counter(cause(thread) for thread in self.threads if thread not in used and not thread.prompts_only)
        counts["excluded"] += sum(len(self.cache.stored.home(home.key).excluded) for home in self.homes)
        return counts

    def is_excluded(self, thread: Session) -> bool:
        return thread in self.catalog.excluded or bool(self.exclusions_of(thread))

    def exclusions_of(self, thread: Session) -> set[str]:
        """The patterns that leave it out. An empty one stands for all, if its folder is not known."""
        exclusions, stored = self.cache.exclusions, self.cache.stored.home(thread.home.key)
        left_out = stored.excluded.get(thread.version)
        recorded = left_out.patterns if left_out and self.is_built_by_exclusions else []
        return {exclusions.patterns[position] for position in recorded} | exclusions.matching(thread.places)

    @property
    def is_built_by_exclusions(self) -> bool:
        """False if they have changed and the index could not be rebuilt."""
        return self.cache.is_built_by_exclusions

    def excluded_threads(self) -> Iterator[Session]:
        """The index holds nothing of them, not even an id, so their files are read now."""
        from index.sessions.unindexed import read_thread

        indexed = {(thread.source.path, thread.source.key) for thread in self.threads}
        for listing in self.cache.listings:
            if (stored := self.cache.stored.home(listing.home.key)).excluded:
                sources = (s for s in listing.sources(stored) if (s.path, s.key) not in indexed)
                yield from (read_thread(listing.home, source) for source in sources)

    def unused_exclusions(self) -> list[str]:
        """The patterns of `exclude_projects` that match no session."""
        exclusions, homes = self.cache.exclusions, self.cache.stored.homes.values()
        positions = {position for home in homes for each in home.excluded.values() for position in each.patterns}
        used = exclusions.matching(place for thread in self.catalog.excluded for place in thread.places)
        return [text for at, text in enumerate(exclusions.patterns) if at not in positions and text not in used]

    def indexed_homes(self) -> list[Home]:
        """Every home that the cache knows, whether or not this run reads it."""
        homes = (Home(home.agent, home.original_path) for home in self.cache.stored.homes.values())
        return [home for home in dict.fromkeys(homes) if home.key in self.cache.stored.homes]

    def _join_background(self) -> bool:
        """Takes over its cache, which may hold the lock or an index in memory. True if it rebuilt the index."""
        if not self.background:
            return False
        self.background.join()
        self.cache, self.background = self.background.cache, None
        return self.cache.was_rebuilt

    def _load_catalog(self) -> None:
        stored, homes, exclusions = self.cache.stored, self.cache.homes, self.cache.exclusions
        try:
            with remembering(self._folders[1]) as remembered:
                if exclusions.patterns and self.is_built_by_exclusions:
                    remembered.add_excluded(stored, exclusions.patterns)
                self.catalog = Catalog(stored, homes, exclusions, remembered.still_excluded(exclusions.patterns))
                remembered.apply(self.sessions, self._before_refresh)
            self._catalog_notices = []
        except Unreadable as error:
            self.catalog = Catalog(stored, [home for home in homes if home.origin.kind != "prompts"], exclusions, None)
            self._catalog_notices = [Notice(str(error), "bad_user_data")]
        self._catalog_rules = self.cache.exclusions.rules
        if self._pins or self.cache.exclusions.moves:
            self._apply_user_data(self.threads)
        if self.cache.was_rebuilt and os.path.isdir(self.semantic.vector_folder):
            from index.semantic.build import drop_unused

            drop_unused(self.semantic.vectors, self.catalog, self.cache.full_text())

    def _apply_user_data(self, threads: list[Session]) -> None:
        annotations, moves = {pin.key: pin.annotation for pin in self._pins}, self.cache.exclusions.moves
        # Most folders have no part in any move, and many sessions share a folder.
        ends = tuple(f"{comparable(end)}/" for move in moves for end in (move.old, move.new))
        directories = {thread.recorded_directory or "" for thread in threads if moves}
        involved = {path for path in directories if f"{comparable(path)}/".startswith(ends)}
        for thread in threads:
            thread.is_pinned, thread.annotation = thread.key in annotations, annotations.get(thread.key)
            if thread.moved_here and not thread.is_pinned and thread.moved_here.key in annotations:
                thread.moved_here.is_hidden = False  # A pin is never out of sight.
            if thread.moves or thread.former_directories or (involved and thread.directory in involved):
                thread.follow(moves)

    def _notices(self) -> list[Notice]:
        notices = [Notice(self.cache.notice)] if self.cache.notice else []
        notices += self._catalog_notices
        if encrypted := {path for listing in self.cache.listings for path in listing.encrypted}:
            text = f"Encrypted conversations cannot be searched ({len(encrypted):,} found); see claude-find doctor."
            notices.append(Notice(text, "encrypted"))
        if problems := [problem for problem in self.unreadable().items() if problem[0] not in encrypted]:
            (path, cause), *rest = problems
            others = f" and {len(rest):,} more" if rest else ""
            notices.append(Notice(f"Could not read {path} ({cause}){others}; see claude-find doctor."))
        return notices
