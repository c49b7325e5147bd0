"""`doctor REF`: finds what REF names, looking further afield than the other commands do."""

import os
from collections.abc import Callable, Iterable

from claude_find.app import App
from claude_find.doctor import whereabouts
from claude_find.doctor.diagnosis import Examiner
from claude_find.doctor.report import Diagnosis
from claude_find.errors import UserError
from claude_find.folders import absolute
from claude_find.refs import chosen_agent
from index.library import Session
from index.sessions.resolve import SHORTEST_FRAGMENT, resolve
from index.sessions.unindexed import ID_CHARS_IN_PATH, thread_in_file
from index.transcripts.files import plain_name

_MOST_REPORTED = 20


def diagnose(app: App, ref: str, agent: str | None, find: Callable[[], Session]) -> list[Diagnosis]:
    """Raises what any command would for this REF, unless there is more to say than that."""
    lookup = _Lookup(app, chosen_agent(agent))
    if "\0" not in ref and ("/" in ref or os.path.isfile(ref)) and (found := lookup.by_path(absolute(ref))):
        return found
    try:
        return [Examiner(app).of_session(find())]
    except UserError as error:
        # Of a transcript that is gone, the file's name is all there is to go by.
        name = plain_name(ref).partition(".")[0] if "/" in ref else ref
        if error.code == "not_found" and (found := lookup.beyond_sessions(name)):
            return found[:_MOST_REPORTED]
        raise


class _Lookup:
    def __init__(self, app: App, agent: str | None) -> None:
        self._app = app
        self._agent = agent
        self._examiner = Examiner(app)

    def by_path(self, path: str) -> list[Diagnosis]:
        real, app = os.path.realpath(path), self._app
        threads = [
            thread
            for thread in self._of_agent(app.library.catalog.threads)
            if thread.entry.source.files and real in map(os.path.realpath, {thread.path, thread.source_path})
        ]
        if threads:
            return list(map(self._examiner.of_thread, threads))
        if unlisted := self._unlistable(lambda other: f"{real}{os.sep}".startswith(os.path.realpath(other) + os.sep)):
            return unlisted
        loose = thread_in_file(path)
        if not loose or not self._of_agent([loose]) or not loose.entry.source.files:
            return []
        return [self._examiner.of_loose(loose)]

    def beyond_sessions(self, ref: str) -> list[Diagnosis]:
        app, examiner = self._app, self._examiner
        if threads := self._matching(app.library.catalog.threads, ref) or self._without_id(ref):
            return list(map(examiner.of_thread, threads))
        if unlisted := self._unlistable(lambda path: _is_named_after(path, ref)):
            return unlisted
        if threads := self._matching(whereabouts.excluded_threads(app), ref):
            return list(map(examiner.of_excluded, threads))
        if len(ref) < SHORTEST_FRAGMENT:
            return []
        if threads := self._matching(whereabouts.threads_elsewhere(app, ref), ref):
            return list(map(examiner.of_elsewhere, threads))
        if threads := self._matching(whereabouts.logged_threads(app), ref):
            return list(map(examiner.of_deleted, threads))
        forgotten = self._matching(whereabouts.forgotten_threads(app), ref)
        # A folder that cannot be listed may hold anything.
        return [examiner.of_forgotten(t.agent, t.id) for t in forgotten] or self._unlistable(os.path.isdir)

    def _of_agent(self, threads: Iterable[Session]) -> list[Session]:
        return [thread for thread in threads if self._agent in (None, thread.agent)]

    def _matching(self, threads: Iterable[Session], ref: str) -> list[Session]:
        return resolve(self._of_agent(threads), ref)[0]

    def _without_id(self, ref: str) -> list[Session]:
        """Files too damaged to say whose they are."""
        threads = self._of_agent(self._app.library.catalog.threads)
        return [thread for thread in threads if not thread.id and _is_named_after(thread.path, ref)]

    def _unlistable(self, is_meant: Callable[[str], bool]) -> list[Diagnosis]:
        """What never got as far as a reader: a FIFO, a broken link, a folder that cannot be listed."""
        return [
            self._examiner.of_unreadable(listing.home.agent, path, reason)
            for listing in self._app.library.cache.listings
            for path, reason in listing.problems.items()
            if self._agent in (None, listing.home.agent) and is_meant(path)
        ]


def _is_named_after(path: str, ref: str) -> bool:
    return len(ref) >= SHORTEST_FRAGMENT and ref[:ID_CHARS_IN_PATH] in plain_name(path)
