"""Where a session may be when the index has nothing of it."""

import contextlib
import glob
import os
from collections.abc import Iterator

from claude_find import folders
from claude_find.app import App
from claude_find.keep.status import all_mirrors
from claude_find.term import shell
from index.agents import AGENTS
from index.library import Home, Session
from index.sessions.unindexed import read_thread, threads_named_like
from index.store.session_index import Entry
from index.transcripts.events import READ_ERRORS, Source, Thread
from index.transcripts.files import names_in


def excluded_threads(app: App) -> Iterator[Session]:
    """The index holds nothing of them, not even an id, so their files are read now."""
    indexed = {(thread.source_path, thread.entry.source.key) for thread in app.library.catalog.threads}
    for listing in app.library.cache.listings:
        index = app.library.catalog.stored.homes.get(listing.home.key)
        for source in listing.sources() if index and index.excluded else ():
            if (source.path, source.key) not in indexed:
                yield read_thread(listing.home, source)


def threads_elsewhere(app: App, ref: str) -> Iterator[Session]:
    """In homes that this run does not read, and in their mirrors."""
    read = {(home.agent, os.path.realpath(home.path)) for home in app.library.cache.homes}
    for home in [*_other_homes(app), *all_mirrors(app.archive)]:
        if (place := (home.agent, os.path.realpath(home.path))) not in read:
            read.add(place)
            yield from threads_named_like(home, ref)


def logged_threads(app: App) -> Iterator[Session]:
    """The sessions that the prompt logs name. Each one's path is that of the log."""
    for home in app.settings.homes:
        agent, directories = AGENTS[home.agent], {}
        if not agent.prompt_log:
            continue
        log = os.path.join(home.path, agent.prompt_log)
        with contextlib.suppress(*READ_ERRORS):
            directories = agent.logged_sessions(log)
        for session_id, directory in directories.items():
            if session_id:
                yield Session(home, Entry(0, Source(log, ()), 0, Thread(session_id, directory)))


def forgotten_threads(app: App) -> Iterator[Session]:
    for home in app.settings.homes:
        for session_id in names_in(app.archive.tombstones_of(home.agent), "", ""):
            yield Session(home, Entry(0, Source("", ()), 0, Thread(session_id)))


def how_to_read(home: Home) -> str:
    path = shell.quote(home.mirrors or home.path)
    return f"Add --{home.agent}-home {path}, or list it under homes.{home.agent} in {folders.config_file()}."


def _other_homes(app: App) -> Iterator[Home]:
    """Those that are the default or configured but were replaced, look-alikes such as ~/.claude-work, and past ones."""
    if app.settings.is_demo:
        return
    for name, agent in AGENTS.items():
        look_alikes = sorted(glob.glob(glob.escape(agent.default_home({})) + "*"))
        for path in (*agent.default_homes(os.environ), *app.settings.config.homes.get(name, ()), *look_alikes):
            yield Home(name, path)
    for key in app.library.catalog.stored.homes:
        name, _, path = key.partition(":")
        if name in AGENTS and not path.startswith(app.archive.folder + os.sep):
            yield Home(name, path)
