"""Which sessions Claude may see, and what the person is told and asked before a call."""

import glob
import os
import sys
from collections.abc import Iterable
from functools import cached_property

from claude_find import folders
from claude_find.app import App
from claude_find.config import save_rerank_also
from claude_find.hints import was_shown
from claude_find.term.formats import counted, short_path
from claude_find.term.terminal import ask, is_interactive, tell, to_json
from index.agents import AGENTS
from index.library import Notice, Session
from index.projects import ProjectPattern
from index.text.secrets import is_like_password
from rerank import is_reachable

_CLAUDE_CODE = "claude"
_FIRST_CALL_NOTICES = {
    "first-call": "A search sends Claude your query and up to two shortlists (dates, projects, titles and short "
    "excerpts, secrets masked), on your subscription or else billed to your API key. --no-llm, or llm = false under "
    "[defaults] in {config}, sends nothing.",
    "first-ask": "ask sends Claude your question and up to 60,000 characters of the turns that match it (secrets "
    "masked), in one or two calls, on your subscription or else billed to your API key. --no-llm sends nothing.",
}


class Consent:
    """A session goes only to the service that it was made with, from the home whose login makes the call.

    Whatever else is true of it (another agent, service, home or machine) is a source that `rerank_also` must list.
    """

    def __init__(self, app: App, service: str) -> None:
        self._app, self._service = app, service
        self._listed = {os.path.realpath(source) if os.path.isabs(source) else source for source in _listed(app)}
        self._home_sources: dict[tuple[str, str], set[str]] = {}

    def allows(self, session: Session) -> bool:
        if self._app.settings.is_demo:
            return True
        return not _is_gone(session) and ("*" in self._listed or not self._unlisted_sources(session))

    def notices(self, withheld: Iterable[Session]) -> list[Notice]:
        """Why these were not shown, with the line that would change it."""
        present = [session for session in withheld if not _is_gone(session)]
        notices = []
        if sources := {source for session in present for source in self._unlisted_sources(session)}:
            line = to_json([short_path(source) for source in (*_listed(self._app), *sorted(sources))])
            text = f"Claude was not shown {counted(len(present), 'session')}."
            if self._app.settings.config.rerank_also != [] or not sources.issubset(AGENTS):  # They have not said no.
                text += f" To let it, begin {short_path(folders.config_file())} with rerank_also = {line}."
            notices.append(Notice(text, "withheld"))
        if any(map(_is_gone, withheld)):
            notices.append(Notice("Claude is not shown what you deleted, or sessions whose home is gone.", "withheld"))
        return notices

    def _unlisted_sources(self, session: Session) -> set[str]:
        sources = set(self._sources_of_home(session))
        if session.agent == _CLAUDE_CODE:
            sources |= (session.services or self._likely_services(session)) - {self._service}
        else:
            sources |= session.services
        return sources.union(*map(self._unlisted_sources, session.other_copies)) - self._listed

    def _sources_of_home(self, session: Session) -> set[str]:
        key = session.agent, session.home_path
        if key not in self._home_sources:
            agent = set() if session.agent == _CLAUDE_CODE else {session.agent}
            usual_homes = map(os.path.realpath, AGENTS[session.agent].default_homes(os.environ))
            if session.machine:
                self._home_sources[key] = agent | {session.machine}
            else:
                home = os.path.realpath(session.home_path)
                self._home_sources[key] = agent if home in usual_homes else {home}
        return self._home_sources[key]

    def _likely_services(self, session: Session) -> set[str]:
        """For a session with no reply left: those of its folder's other sessions, or else of its home's."""
        seen = self._services_by_place
        return seen.get((session.home_path, session.directory)) or seen.get((session.home_path,), set())

    @cached_property
    def _services_by_place(self) -> dict[tuple[str | None, ...], set[str]]:
        seen: dict[tuple[str | None, ...], set[str]] = {}
        for session in self._app.library.sessions:
            for place in ((session.home_path, session.directory), (session.home_path,)):
                seen.setdefault(place, set()).update(session.services)
        return seen


def _is_gone(session: Session) -> bool:
    return session.is_deleted or not all(os.path.isdir(each.home_path) for each in (session, *session.other_copies))


def _listed(app: App) -> list[str]:
    return app.settings.config.rerank_also or []


def doubtful_exclusions(app: App) -> list[str]:
    """The paths in `exclude_projects` that name no folder. It needs no index."""
    paths = [text for text in app.settings.config.exclude_projects if "/" in text or os.sep in text]
    return [text for text in paths if not any(map(_names_folder, ProjectPattern(text).paths))]


def _names_folder(path: str) -> bool:
    return any(map(os.path.isdir, (path, *glob.glob(path))))


def reasons_not_to_call(app: App, query: str) -> list[Notice]:
    """A password, or a project that was meant to be excluded, could be sent."""
    if is_like_password(query.strip()):
        return [Notice("Claude was not asked, since the query looks like a password. Add a word to ask it.")]
    if app.settings.config.exclude_projects and not app.library.is_built_by_exclusions:
        return [Notice("Claude was not asked: the index is older than the last change to exclude_projects.")]
    doubtful = doubtful_exclusions(app)
    unused = app.library.unused_exclusions() if doubtful else []
    advice = f"Correct or remove it in {short_path(folders.config_file())}."
    return [
        Notice(f"Claude was not asked: {path} in exclude_projects matches no folder and no session. {advice}")
        for path in map(short_path, (path for path in doubtful if path in unused))
    ]


def first_call_notice(app: App, name: str = "first-call") -> list[Notice]:
    """It is given until a person has seen it, so that no script uses it up."""
    if not is_reachable():
        return []
    is_due = app.shows_hint(name, times=1) if _has_audience(app) else not was_shown(app.settings.data_folder, name)
    text = _FIRST_CALL_NOTICES[name].format(config=short_path(folders.config_file()))
    return [Notice(text, "first_call")] if is_due else []


def ask_about_other_agents(app: App) -> None:
    """Once, and only of a person. The answer is saved as `rerank_also`."""
    config, library = app.settings.config, app.library
    if config.rerank_also is not None or app.settings.is_demo or not _has_audience(app) or not is_reachable():
        return
    found = {session.agent for session in library.sessions}
    if library.background:  # Their sessions may not have been read yet.
        found |= {home.agent for home in app.settings.homes if os.path.isdir(home.path)}
    agents = [name for name in AGENTS if name in found and name != _CLAUDE_CODE]
    if not agents:
        return
    labels = ", ".join(AGENTS[name].label for name in agents)
    answer = ask(f"May Claude also see masked excerpts of your sessions with {labels}? [y]es, [n]o, or Enter: not now")
    if answer not in ("y", "yes", "n", "no"):
        return
    config.rerank_also = agents if answer.startswith("y") else []
    line, path = f"rerank_also = {to_json(config.rerank_also)}", folders.config_file()
    try:
        save_rerank_also(path, line)
        tell(f"Saved {line} in {short_path(path)}")
    except OSError as error:
        tell(f"That holds for this run only ({error.strerror}). To keep it, put {line} at the top of {path}")


def _has_audience(app: App) -> bool:
    return is_interactive() and sys.stderr.isatty() and not app.settings.is_inside_agent
