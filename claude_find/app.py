"""The person's sessions as one run sees them: its config, its homes, the cache and the kept copies."""

import argparse
import os
import time
from datetime import datetime
from typing import TYPE_CHECKING

import msgspec

from claude_find import folders
from claude_find.config import Config, load_config
from claude_find.errors import BAD_USAGE, UserError, not_a_directory
from claude_find.homes import choose_homes
from claude_find.keep.layout import Archive
from claude_find.term.formats import counted, short_path
from claude_find.term.progress import ProgressBar
from claude_find.term.terminal import tell
from index.agents import AGENTS
from index.projects import Exclusions, project_root
from index.query.filters import add_filter
from index.refresh.cache import Cache
from index.refresh.homes import Home
from index.sessions.catalog import Catalog, current_directory
from index.sessions.filters import Filters

if TYPE_CHECKING:
    from index.ranking.search import Searcher
    from index.semantic.state import Semantic


class History:
    def __init__(self, args: argparse.Namespace) -> None:
        self._args = args
        self.is_demo: bool = args.demo
        self.config = Config() if self.is_demo else load_config(folders.config_file())
        self.quiet: bool = args.quiet or self.config.defaults.quiet
        self.callers = [caller for agent in AGENTS.values() if (caller := agent.caller(os.environ))]
        """The agents that this command is running inside."""
        self.cache_folder, self.data_folder = folders.cache_folder(), folders.data_folder()
        self.homes = self._enter_demo(args.command) if self.is_demo else choose_homes(args, self.config)
        self.archive = Archive(self.data_folder)
        self.cache = Cache(self.cache_folder, [], Exclusions(self.config.exclude_projects, self.data_folder))
        self.notes: list[str] = []
        """What the person should know about the last refresh."""
        self._catalog: Catalog | None = None
        self._searcher: Searcher | None = None
        self._meaning: Semantic | None = None

    @property
    def catalog(self) -> Catalog:
        """Refreshed on first use."""
        return self._catalog or self.refresh()

    def refresh(self, rebuild: bool = False, wait: bool = False) -> Catalog:
        homes = list(self.homes)
        self.cache.homes = homes + self.archive.mirrors(homes)
        with ProgressBar("Indexing", self.quiet) as progress:
            self.cache.refresh(rebuild, progress, wait)
        return self._take_in_refresh()

    def reload_config(self) -> None:
        """For a process that outlives an edit: it must not go on indexing a project that has just been excluded."""
        if not self.is_demo and (config := load_config(folders.config_file())) != self.config:
            self.config, self.homes = config, choose_homes(self._args, config)
            self.cache.exclusions, self._catalog = Exclusions(config.exclude_projects, self.data_folder), None

    def repair(self) -> None:
        """After `CacheDamaged`."""
        with ProgressBar("Rebuilding the damaged index", self.quiet) as progress:
            self.cache.repair(progress)
        self._take_in_refresh()

    def close(self) -> None:
        self.cache.settle()

    @property
    def searcher(self) -> "Searcher":
        from index.ranking.search import Searcher

        if not self._searcher or self._searcher.catalog is not self.catalog:
            self._searcher = Searcher(self.catalog, self.cache, self.meaning)
        return self._searcher

    @property
    def meaning(self) -> "Semantic":
        from index.semantic.state import Semantic

        self._meaning = self._meaning or Semantic(self.cache_folder, self.data_folder, self.config.model_folder)
        return self._meaning

    def filters(self, args: argparse.Namespace) -> Filters:
        """From the filter options."""
        now = datetime.now()
        filters = Filters(hidden=frozenset() if args.include_current else self.calling_sessions())
        given = {
            "agent": args.agent,
            "project": [*(args.project or ()), *([self.current_project()] if args.here else [])],
            "branch": args.branch,
            "file": args.file,
            "since": [] if args.since is None else [args.since],
            "until": [] if args.until is None else [args.until],
        }
        for name, values in given.items():
            for value in values or ():
                filters = add_filter(filters, name, value, now)
        if args.days:
            filters = msgspec.structs.replace(filters, since=max(filters.since or 0, time.time() - args.days * 86_400))
        return filters

    def current_project(self) -> str:
        return project_root(current_directory()) or os.sep

    def calling_sessions(self) -> frozenset[str]:
        """Asked anew each time: an agent can move to another session while its MCP server runs on."""
        ids = set()
        for caller in filter(None, (AGENTS[known.agent].caller(os.environ) for known in self.callers)):
            here = (
                s.id for s in self.catalog.sessions if (s.agent, s.directory) == (caller.agent, current_directory())
            )
            ids.add(caller.session_id or next(here, ""))
        return frozenset(ids - {""})

    def tell_notes(self) -> None:
        for note in self.notes:
            tell(note)

    def no_history_note(self) -> str:
        places = ", ".join(home.path for home in self.homes if os.path.isdir(home.path)) or "any agent's usual home"
        return f"No sessions found in {places}: name another home with --claude-home DIR, or try claude-find --demo."

    def _enter_demo(self, command: str) -> dict[Home, str | None]:
        if command in ("keep", "setup"):
            raise UserError("bad_argument", f"The demo changes nothing: run {command} without --demo.", BAD_USAGE)
        from claude_find.demo import write_history
        from index.fs import make_own_folder, own_folder

        self.cache_folder = self.data_folder = own_folder(self.cache_folder, "demo", "homes/written-for")
        make_own_folder(self.cache_folder)
        homes = write_history(os.path.join(self.cache_folder, "homes"), time.time())
        return {Home(agent, path): None for agent, path in homes.items()}

    def _take_in_refresh(self) -> Catalog:
        catalog = self._catalog
        if not catalog or catalog.stored is not self.cache.stored:
            catalog = self._catalog = Catalog(self.cache.stored, self.cache.homes, self.cache.exclusions)
        self.notes = [*filter(None, [self.cache.notice]), *self._missing_home_notes(), *self._unreadable_notes(catalog)]
        if self.cache.was_rebuilt:
            self.meaning.drop_unused(catalog, self.cache)
        if self.archive.is_automatic:
            from claude_find.keep.copying import keep_automatically

            self.notes += keep_automatically(catalog, self.archive)
        return catalog

    def _missing_home_notes(self) -> list[str]:
        notes = []
        for home, named_by in self.homes.items():
            if os.path.isdir(home.path):
                continue
            cached = self.cache.stored.homes.get(home.key)
            if cached and cached.entries:
                notes.append(f"The home {home.path} is missing; its sessions come from the index until a rebuild.")
            elif named_by and not self.archive.mirrors([home]):
                problem = not_a_directory(named_by, home.path)
                advice = f"It should be a folder like {short_path(AGENTS[home.agent].default_home({}))}."
                if named_by.startswith("--"):
                    raise UserError("bad_home", f"{problem} {advice}")
                notes.append(f"{problem} {advice}")
        return notes

    def _unreadable_notes(self, catalog: Catalog) -> list[str]:
        problems = list(self.unreadable(catalog).items())
        if not problems:
            return []
        others = f" and {counted(len(problems) - 1, 'other file')}" if problems[1:] else ""
        return [f"Could not read {problems[0][0]} ({problems[0][1]}){others}; see claude-find doctor."]

    def unreadable(self, catalog: Catalog) -> dict[str, str]:
        """The files and folders that could not be read, or not to their end, and why."""
        problems = {thread.entry.source.path: thread.entry.error for thread in catalog.threads if thread.entry.error}
        for listing in self.cache.listings:
            indexed = catalog.stored.homes.get(listing.home.key)
            problems |= listing.problems | (indexed.problems if indexed else {})
        return problems
