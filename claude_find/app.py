"""The application object: one run's settings, its library of sessions and its kept copies, wired together."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from claude_find.errors import UserError, not_a_directory
from claude_find.hints import should_show
from claude_find.keep.layout import Archive
from claude_find.settings import MACHINE_SECONDS, Settings, load_settings
from claude_find.term.formats import short_path
from claude_find.term.progress import ProgressBar
from claude_find.term.terminal import tell
from claude_find.user_data import UserData, UserDataFile
from index.agents import AGENTS
from index.library import Filters, Library, Notice, add_filter
from index.projects import current_directory, current_project, project_name
from index.text.plain import one_line

_HINT_TIMES = 3


class FilterOptions(Struct, frozen=True):
    """The filters as flags and MCP parameters give them."""

    agent: tuple[str, ...] = ()
    project: tuple[str, ...] = ()
    branch: tuple[str, ...] = ()
    file: tuple[str, ...] = ()
    since: str | None = None
    until: str | None = None
    during: str | None = None
    days: float | None = None
    here: bool = False
    pinned: bool = False
    unfinished: bool = False
    include_current: bool = False


class App:
    def __init__(self, settings: Settings) -> None:
        self.archive = Archive(settings.data_folder)
        self.user_data = UserDataFile(settings.data_folder)
        self.notices: list[Notice] = []
        """What the person should know about the last refresh."""
        self._hints: dict[str, bool] = {}
        self._told: set[Notice] = set()
        self._open(settings)

    def refresh(
        self, rebuild: bool = False, wait: bool = False, keep: bool = True, in_background: bool = False
    ) -> None:
        """Brings the library up to date and then the kept copies."""
        homes, self._hints = [*self.settings.homes, *self.settings.machine_homes], {}
        logs = self.archive.prompt_logs(homes) if self.settings.config.prompt_history else []
        self.notices = self._load_user_data()
        self.notices += self.library.refresh(homes + self.archive.mirrors(homes) + logs, rebuild, wait, in_background)
        if self.library.sessions:  # Nothing can be done about it, so it is not said for ever.
            self.notices = [
                notice for notice in self.notices if notice.code != "encrypted" or self.shows_hint("encrypted")
            ]
        self.notices += self._missing_homes() + self.missing_machines()
        if keep and not self.library.background:
            self.notices += [Notice(text) for text in self.keep_copies()]

    def keep_copies(self) -> list[str]:
        """Of every session if automatic keeping is on, or else of the pinned ones. Returns what went wrong."""
        pinned_only = not self.archive.is_switched_on
        if pinned_only and (self.settings.is_demo or not any(session.is_pinned for session in self.library.sessions)):
            return []
        from claude_find.keep.copying import keep_automatically

        return keep_automatically(self.library, self.archive, pinned_only)

    @contextmanager
    def editing_user_data(self) -> Iterator[UserData]:
        """What the block changes is saved, and then shows in the library's sessions."""
        with self.user_data.editing() as data:
            yield data
        self.library.set_user_data(data.pins, data.moves)

    def reload_settings(self) -> None:
        """For a process that outlives an edit: it must not go on indexing a project that has just been excluded."""
        if (settings := load_settings(self.settings.options)) != self.settings:
            self.library.close()
            self._open(settings)

    def shows_hint(self, name: str, times: int = _HINT_TIMES) -> bool:
        """True in the first few runs that ask. A run counts once, however often the picker redraws."""
        if name not in self._hints:
            self._hints[name] = should_show(self.settings.data_folder, name, times)
        return self._hints[name]

    @property
    def can_offer_semantic(self) -> bool:
        from index.semantic.model import has_runtime

        return not self.settings.is_demo and not self.library.semantic.is_on and has_runtime()

    @property
    def shows_waiting(self) -> bool:
        return not self.settings.quiet and sys.stderr.isatty()

    def tell(self, notices: list[Notice]) -> None:
        """Says each once in a run, on stderr."""
        for notice in notices:
            if notice not in self._told:
                self._told.add(notice)
                tell(notice.text)

    def filters(self, options: FilterOptions, named_callers: frozenset[str] = frozenset()) -> Filters:
        hidden = frozenset() if options.include_current else self.callers() | named_callers
        filters, now = Filters(hidden=hidden, pinned=options.pinned, unfinished=options.unfinished), datetime.now()
        if options.here:
            options = replace(options, project=(*options.project, current_project()))
        for name in ("agent", "project", "branch", "file"):
            for value in getattr(options, name):
                filters = add_filter(filters, name, value, now)
        for name in ("since", "until", "during"):
            if (value := getattr(options, name)) is not None:
                filters = add_filter(filters, name, value, now)
        if options.days:
            filters = replace(filters, since=max(filters.since or 0, time.time() - options.days * 86_400))
        return filters

    def callers(self) -> frozenset[str]:
        """The ids of the sessions that this process runs inside. An agent's can change while its MCP server runs."""
        ids = set()
        for caller in filter(None, (agent.caller(os.environ) for agent in AGENTS.values())):
            here = (caller.agent, current_directory())
            newest_here = (s.id for s in self.library.sessions if (s.agent, s.directory) == here)
            ids.add(caller.session_id or next(newest_here, ""))
        return frozenset(ids - {""})

    def no_history_notice(self) -> str:
        paths = [home.path for home in self.settings.homes if os.path.isdir(home.path)]
        places = ", ".join(paths) or "any agent's usual home"
        return f"No sessions found in {places}: name another home with --claude-home DIR, or try claude-find --demo."

    def unknown_project(self, filters: Filters) -> str:
        """Says so if the filters name a project that has no session. Otherwise empty."""
        from difflib import get_close_matches

        sessions = self.library.sessions
        for project in (*filters.projects, *(filters.inline.projects if filters.inline else ())):
            if not Filters(projects=(project,)).apply(sessions, with_hidden=True):
                names = {project_name(directory) for directory in {session.directory for session in sessions}}
                near = "".join(f" Did you mean {name}?" for name in get_close_matches(project, names - {""}, 1))
                return one_line(f"There is no session in a project '{project}'.{near}")
        return ""

    def none_passes(self, filters: Filters) -> str:
        """Why a list of sessions is empty."""
        if not self.library.sessions:
            return self.no_history_notice()
        if filters.during and filters == Filters(during=filters.during, hidden=filters.hidden):
            return "No session has a message in that period."
        return self.unknown_project(filters) or "No session passes those filters; try fewer."

    def missing_machines(self) -> list[Notice]:
        """A disk that is not mounted may leave an empty folder, so what counts is whether an agent's home is there."""
        notices = []
        for machine, folder in self.settings.config.machines.items():
            homes = [home for home in self.settings.machine_homes if home.origin.machine == machine]
            lost = [home.path for home in homes if self.library.has_indexed(home) and not os.path.isdir(home.path)]
            if machine in self.settings.stalled_machines:
                problem = f"{folder} did not answer within {MACHINE_SECONDS} seconds, so its sessions are left out."
            elif lost:
                problem = f"{lost[0]} is missing. Is it mounted? Its sessions come from the index until a rebuild."
            elif not homes or any(os.path.isdir(home.path) for home in homes):
                continue
            elif not os.path.isdir(folder):
                problem = f"{folder} is not a directory. Is it mounted?"
            elif self.settings.options.homes:  # Its homes may be those that a flag replaced.
                continue
            else:
                problem = f"{folder} holds no agent's home, such as .claude. Is it mounted, and a home folder?"
            notices.append(Notice(f"Machine {machine}: {problem}"))
        return notices

    def _open(self, settings: Settings) -> None:
        config = settings.config
        self.settings = settings
        self.library = Library(
            settings.cache_folder, settings.data_folder, config.exclude_projects, config.model_folder
        )
        self.library.progress = lambda label: ProgressBar(label, settings.quiet)
        if not settings.quiet:
            self.library.on_wait = lambda: tell("Waiting for another claude-find to finish indexing…")

    def _load_user_data(self) -> list[Notice]:
        data: UserData | None
        try:
            restored = self.user_data.restore()
            data, notices = self.user_data.read(), [Notice(restored, "bad_user_data")] if restored else []
        except UserError as error:
            data, notices = self.user_data.read_backup(), [Notice(error.detail, "bad_user_data")]
            if not data and self.settings.config.exclude_projects:
                reason = "Until then nothing is listed, since exclude_projects may depend on a moved folder."
                raise UserError(error.code, f"{error.detail} {reason}") from error
        if data:
            self.library.set_user_data(data.pins, data.moves)
        return notices

    def _missing_homes(self) -> list[Notice]:
        notices = []
        for home, named_by in self.settings.homes.items():
            if home.exists:
                continue
            if self.library.has_indexed(home):
                text = f"The home {home.path} is missing; its sessions come from the index until a rebuild."
                notices.append(Notice(text))
            elif named_by and not self.archive.mirrors([home]):
                usual = short_path(AGENTS[home.agent].default_home({}))
                text = f"{not_a_directory(named_by.name, home.path)} It should be a folder like {usual}."
                if named_by.is_flag:
                    raise UserError("bad_home", text)
                notices.append(Notice(text))
        return notices
