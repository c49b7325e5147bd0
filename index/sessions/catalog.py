"""Folds threads into sessions: one for each id, with its subagents, its parent and a title."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import takewhile

from index.hashes import path_sha256
from index.store.entries import Entry, SessionIndex
from index.store.homes import Home, is_excluded

# A title that this many unrelated sessions have, numbers aside, is a template's.
_TEMPLATE_FROM = 3


class Session:
    def __init__(self, home: Home, entry: Entry) -> None:
        self.home = home
        self.entry = entry
        self.agent = home.agent
        self.id = entry.thread.session_id
        self.directory = entry.thread.directory
        self.last_active = entry.last_active or entry.thread.created or self.modified
        self.started = entry.started or entry.thread.created or self.last_active
        self.chosen_title = entry.thread.generated_title or entry.thread.name or ""
        self.look_alikes: Sequence[Session] = ()
        """The sessions that open with the same template."""
        self.subagents: list[Entry] = []
        self.parent: Session | None = None
        self.inherited_rows = 0
        """How many of its first passages are copies of the parent's."""
        self.place = -1
        """Its position in the catalog."""

    @property
    def name(self) -> str | None:
        return self.entry.thread.name

    @property
    def title(self) -> str:
        if not self.chosen_title:
            self.chosen_title = self._differing_line() or next(iter(self.entry.titles), f"Session {self.id[:8]}")
        return self.chosen_title

    @property
    def branches(self) -> tuple[str | None, ...]:
        return *self.entry.thread.earlier_branches, self.entry.thread.branch

    @property
    def path(self) -> str:
        """Where the agent has the transcript, or had it."""
        return self.home.original_of(self.entry.source.path)

    @property
    def home_path(self) -> str:
        return self.home.mirrors or self.home.path

    @property
    def modified(self) -> float:
        files = self.entry.source.files
        return files[0].mtime_ns / 1e9 if files else self.entry.last_active or 0.0

    def wrote(self) -> list[str]:
        """The files that this session, not its parent, wrote or edited."""
        own = [path for path, row in self.entry.wrote().items() if row > self.inherited_rows]
        return list(dict.fromkeys(own + [path for subagent in self.subagents for path in subagent.wrote()]))

    def _differing_line(self) -> str:
        from index.text.titles import differing_line

        compared = [self, *(other for other in self.look_alikes[:_TEMPLATE_FROM] if other is not self)]
        own, *others = ["".join(session.entry.gist().sample[:1]) for session in compared]
        return differing_line(own, others) if any(other != own for other in others) else ""


class Catalog:
    """The sessions of the chosen homes, newest first."""

    def __init__(self, stored: SessionIndex, homes: Iterable[Home], excluded: Sequence[str] = ()) -> None:
        self.stored = stored
        self.threads = [
            Session(home, entry)
            for home in homes
            if home.key in stored.homes
            for entry in stored.homes[home.key].entries
        ]
        """Everything that was read, stubs, subagents and duplicates included."""
        _find_hashed_directories(self.threads)
        copies: dict[tuple[str, str], list[Session]] = defaultdict(list)
        for thread in self.threads:
            if thread.id and thread.entry.is_conversation and not is_excluded(thread.directory, excluded):
                copies[thread.agent, _identity(thread)].append(thread)
        chosen = {key: same[0] if len(same) == 1 else _best_copy(same) for key, same in copies.items()}
        self.sessions = [thread for thread in chosen.values() if not thread.entry.thread.subagent_of]
        self.sessions.sort(key=lambda session: (-session.last_active, session.id, session.agent))
        for place, session in enumerate(self.sessions):
            session.place = place
        _attach_subagents(chosen.values())
        _link_forks(self.sessions)
        _choose_titles(self.sessions)


def _identity(thread: Session) -> str:
    parent = thread.entry.thread.subagent_of
    return f"{parent}/{thread.id}" if parent else thread.id


def _best_copy(copies: list[Session]) -> Session:
    """A kept copy of a transcript that has since moved stands back for the transcript itself."""
    present = [copy.last_active for copy in copies if os.path.exists(copy.path)]
    current = [copy for copy in copies if not copy.home.mirrors or copy.last_active > max(present, default=0)]
    return max(current or copies, key=_preference)


def _preference(copy: Session) -> tuple[object, ...]:
    on_disk = os.path.exists(copy.entry.source.path)
    directory_exists = bool(copy.directory and os.path.isdir(copy.directory))
    thread = copy.entry.thread
    return (
        on_disk,
        directory_exists,
        copy.last_active,
        f"{copy.id}." in copy.path,  # not a renamed copy
        thread.resumable,
        bool(thread.directory),
        copy.modified,
        copy.path,
    )


def _find_hashed_directories(threads: list[Session]) -> None:
    hashed = [thread for thread in threads if not thread.directory and thread.entry.thread.directory_sha256]
    if not hashed:
        return
    known = {thread.directory for thread in threads if thread.directory} | {current_directory()}
    by_hash = {path_sha256(directory): directory for directory in known}
    for thread in hashed:
        thread.directory = by_hash.get(thread.entry.thread.directory_sha256 or "")


def current_directory() -> str:
    try:
        return os.getcwd()
    except OSError:  # It has been deleted.
        return os.environ.get("PWD", os.sep)


def _attach_subagents(threads: Iterable[Session]) -> None:
    by_id = {(thread.agent, thread.id): thread for thread in threads}
    for thread in sorted((t for t in threads if t.entry.thread.subagent_of), key=lambda thread: thread.path):
        owner: Session | None = thread
        visited = set()
        while owner and (parent_id := owner.entry.thread.subagent_of) and parent_id not in visited:
            visited.add(parent_id)
            owner = by_id.get((thread.agent, parent_id))
        if owner and not owner.entry.thread.subagent_of:
            owner.subagents.append(thread.entry)


def _link_forks(sessions: list[Session]) -> None:
    """By the parent that a file names, or else by an opening equal in place, time and text to an older session's."""
    by_id = {(session.agent, session.id): session for session in sessions}
    by_start: dict[tuple[str, str | None, float], list[Session]] = defaultdict(list)
    for session in sessions:
        if session.entry.started:
            by_start[session.agent, session.directory, session.entry.started].append(session)
        if (named := session.entry.thread.forked_from) and (parent := by_id.get((session.agent, named))):
            _link(session, parent)
    for family in (family for family in by_start.values() if len(family) > 1):
        family.sort(key=lambda s: (bool(s.entry.thread.forked_from), s.entry.thread.created or 0, s.last_active, s.id))
        originals: dict[tuple[int, ...], Session] = {}
        for session in family:
            original = originals.setdefault(session.entry.opening(), session)
            if not session.parent:
                _link(session, original)


def _link(fork: Session, parent: Session) -> None:
    ancestor: Session | None = parent
    while ancestor and ancestor is not fork:
        ancestor = ancestor.parent
    if ancestor is None:
        fork.parent = parent
        pairs = zip(fork.entry.prompt_hashes(), parent.entry.prompt_hashes(), strict=False)
        fork.inherited_rows = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _choose_titles(sessions: list[Session]) -> None:
    """Each takes its first candidate that is no template's. If all are, it is told from its look-alikes when shown."""
    undecided = [session for session in sessions if not session.chosen_title]
    choice = 0
    while undecided := [session for session in undecided if len(session.entry.titles) > choice]:
        titles = "\0".join([session.entry.titles[choice] for session in undecided])
        patterns = titles.encode().translate(None, b"0123456789").split(b"\0")
        uses: dict[bytes, list[Session]] = defaultdict(list)
        for session, pattern in zip(undecided, patterns, strict=False):
            if not session.parent:
                uses[pattern].append(session)
        for session, pattern in zip(undecided, patterns, strict=False):
            if len(uses[pattern]) < _TEMPLATE_FROM:
                session.chosen_title = session.entry.titles[choice]
            elif not choice:
                session.look_alikes = uses[pattern]
        undecided, choice = [session for session in undecided if not session.chosen_title], choice + 1
