"""Groups threads into sessions: one for each id, with its subagents, its parent and a title."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import Literal

from msgspec import Struct

from index.agents import AGENTS
from index.hashes import path_sha256, path_slug
from index.projects import Exclusions, Move, current_directory, former_paths, relocated, usual_spellings
from index.refresh.homes import Home
from index.sessions.titles import choose_title, title_patterns
from index.store.session_index import Entry, SessionIndex
from index.transcripts.events import READ_ERRORS, Message, ReadContext, Source, Unreadable
from index.transcripts.files import describe

# A prompt is logged a moment before or after it reaches the transcript.
_LOG_SLACK_SECONDS = 60


class Made(Struct, frozen=True):
    """A commit or a pull request."""

    name: str
    """Its hash or URL."""
    address: tuple[int, int] | None
    """The thread's number and the row that has it."""


class Session:
    def __init__(self, home: Home, entry: Entry) -> None:
        self.home = home
        self.entry = entry
        self.agent = home.agent
        self.id = entry.thread.session_id
        self.directory = entry.thread.directory
        if entry.thread.earlier_directories:
            latest_first = [self.directory, *reversed(entry.thread.earlier_directories)]
            self.directory = next((path for path in latest_first if path and os.path.isdir(path)), self.directory)
        self.directory_aliases: tuple[str, ...] = ()
        """Where the directory led when it was a symlink or a worktree."""
        self.moves: Sequence[Move] = ()
        """Those that its folder has been through."""
        self.moved_from: str | None = None
        """The directory as the agent knows it, if that is no longer `directory`."""
        self.former_directories: Sequence[str] = ()
        self.is_pinned = False
        self.annotation: str | None = None
        """The person's note, unmasked."""
        self.last_active = entry.last_active or entry.thread.created or self.modified
        self.started = entry.started or entry.thread.created or self.last_active
        self.chosen_title = entry.thread.generated_title or entry.thread.name or ""
        self.look_alikes: Sequence[Entry] = ()
        """The sessions, including this one, with the same first candidate title."""
        self.subagents: list[Entry] = []
        self.subagent_threads: list[Session] = []
        self.parent: Session | None = None
        self.linked_pull_requests: list[str] = []
        """Those of the client's links that no other session has a better claim to."""
        self.inherited_rows = 0
        """How many of its first passages are copies of the parent's."""
        self.is_hidden = entry.thread.internal
        """Left out of lists and searches, but found by its id."""
        self.outdated_copy: Session | None = None
        """For another machine's session: the transcript on this one, which has not gone as far."""
        self.position = -1
        """Its index in `Catalog.sessions`."""

    @property
    def name(self) -> str | None:
        return self.entry.thread.name

    @property
    def title(self) -> str:
        if not self.chosen_title:
            self.chosen_title = choose_title(self.entry, self.look_alikes) or f"Session {self.id[:8]}"
        return self.chosen_title

    @property
    def headline(self) -> str:
        """The title, led by the name that the person gave it."""
        name, title = self.name, self.title
        if name == title and " " not in title:  # A one-word name says too little by itself.
            title = "".join(self.entry.titles[:1]) or title
        return f"{name}: {title}" if name and name != title else title

    @property
    def key(self) -> tuple[str, str]:
        return self.agent, self.id

    @property
    def is_listed(self) -> bool:
        """False for a subagent of another session, a duplicate, or a transcript that is not in the index."""
        return self.position >= 0

    @property
    def is_background(self) -> bool:
        """A subagent whose parent is gone, or a run that a program started and that did nothing but answer."""
        thread = self.entry.thread
        return bool(thread.subagent_of) or thread.internal or (thread.scripted and not self.entry.used_tools)

    @property
    def directories(self) -> tuple[str | None, ...]:
        """All that it has worked in."""
        thread = self.entry.thread
        if thread.earlier_directories:
            return self.directory, thread.directory, *thread.earlier_directories, *self.former_directories
        return self.directory, *self.former_directories

    @property
    def other_folders(self) -> tuple[str, ...]:
        return self.entry.thread.other_folders

    @property
    def is_conversation(self) -> bool:
        return self.entry.is_conversation

    @property
    def subagent_of(self) -> str | None:
        return self.entry.thread.subagent_of

    @property
    def source(self) -> Source:
        return self.entry.source

    @property
    def version(self) -> int:
        """Changes whenever its files do."""
        return self.entry.version

    @property
    def read_error(self) -> str | None:
        """Why it could not be read to its end."""
        return self.entry.error

    @property
    def skipped_lines(self) -> dict[str, int]:
        """How many, for each reason."""
        return self.entry.skipped

    @property
    def is_archived(self) -> bool:
        return self.entry.thread.archived

    @property
    def in_desktop_app(self) -> bool:
        return self.entry.thread.in_desktop_app

    @property
    def machine(self) -> str | None:
        """None for this one."""
        return self.home.machine

    @property
    def prompts_only(self) -> bool:
        """Its transcript is gone, and what was typed comes from the agent's log of prompts."""
        return self.home.prompts_only

    @property
    def is_resumable(self) -> bool:
        return self.entry.thread.resumable and not self.subagent_of

    @property
    def is_forkable(self) -> bool:
        return self.entry.thread.forkable

    @property
    def turns(self) -> int:
        return self.entry.turns

    @property
    def forked_from(self) -> str | None:
        return self.parent.id if self.parent else self.entry.thread.forked_from

    @property
    def first_prompt(self) -> str:
        """For a fork, the first of its own."""
        return self.entry.summary().first_own_turn(self.inherited_rows)

    @property
    def last_prompt(self) -> str:
        """Empty if there is only one."""
        return "".join(self.entry.summary().sample[1:][-1:])

    @property
    def last_reply(self) -> str:
        """Its start."""
        return self.entry.summary().ending

    @property
    def source_path(self) -> str:
        """Where the transcript was read, which may be a kept copy."""
        return self.entry.source.path

    @property
    def branch(self) -> str | None:
        return self.entry.thread.branch

    @property
    def workspace(self) -> str | None:
        return self.entry.thread.workspace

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

    def messages(self) -> Iterator[Message]:
        """Streams them from the transcript, unmasked. Raises `Unreadable`."""
        from index.transcripts.machine_text import attributed

        try:
            for event in AGENTS[self.agent].read_whole(self.source, ReadContext()):
                if isinstance(event, Message):
                    yield attributed(event)
        except READ_ERRORS as error:
            raise Unreadable(describe(error)) from error
        except Exception as error:  # Another program's file may hold anything.
            raise Unreadable(f"unexpected content, {type(error).__name__}") from error

    def was_active(self, start: float, end: float) -> bool:
        """Whether it or a subagent has a message in that period."""
        return self.last_active_in(start, end) is not None

    def last_active_in(self, start: float, end: float) -> float | None:
        if start <= self.last_active < end:
            return self.last_active
        times = (entry.last_message_in(start, end) for entry in (self.entry, *self.subagents))
        return max(filter(None, times), default=None)

    def commits(self) -> list[str]:
        """The hashes that it made, as they were printed. Oldest first, then its subagents'."""
        return [made.name for made in self.made("commits")]

    def pull_requests(self) -> list[str]:
        """The URLs that it opened, in the same order."""
        return [made.name for made in self.made("pull_requests")]

    def made(self, kind: Literal["commits", "pull_requests"]) -> list[Made]:
        """With its subagents' work, and without what it inherited."""
        found: dict[str, Made] = {}
        for entry in (self.entry, *self.subagents):
            for name, row in (entry.commits if kind == "commits" else entry.pull_requests).items():
                found.setdefault(name, Made(name, (entry.number, row)))
        if kind == "pull_requests":
            for url in self.linked_pull_requests:
                found.setdefault(url, Made(url, None))
        ancestor = self.parent
        while found and ancestor:
            for name in (*ancestor.entry.commits, *ancestor.entry.pull_requests):
                found.pop(name, None)
            ancestor = ancestor.parent
        return list(found.values())

    def wrote(self) -> list[str]:
        """The files that this session, not its parent, wrote or edited."""
        own = [path for path, row in self.entry.wrote().items() if row > self.inherited_rows]
        paths = own + [path for subagent in self.subagents for path in subagent.wrote()]
        if self.moved_from and self.directory:
            paths = [relocated(path, self.moved_from, self.directory) or path for path in paths]
        return list(dict.fromkeys(paths))

    def follow(self, moves: Sequence[Move]) -> None:
        """Sets `directory` to where its folder is now: the latest of its places that exists."""
        recorded = self.moved_from or self.directory
        if not recorded:
            return
        places, followed = [recorded], []
        for move in moves:
            new = relocated(places[-1], move.old, move.new)
            if new and (self.started < move.time or not os.path.isdir(move.old)):
                places.append(new)
                followed.append(move)
        self.moves = followed
        self.directory = next(filter(os.path.isdir, reversed(places)), places[-1]) if followed else recorded
        self.moved_from = None if self.directory == recorded else recorded
        # A folder that is now at one of those paths is another project.
        others = (*places, *former_paths(recorded, moves))
        self.former_directories = [path for path in others if path != self.directory and not os.path.isdir(path)]


class Catalog:
    """The sessions of the chosen homes, newest first."""

    def __init__(self, stored: SessionIndex, homes: Iterable[Home], exclusions: Exclusions) -> None:
        self.stored = stored
        self.threads = [
            Session(home, entry)
            for home in homes
            if home.key in stored.homes
            for entry in stored.homes[home.key].entries
        ]
        """Everything that was read, stubs, subagents and duplicates included."""
        _find_hashed_directories(self.threads)
        left_out = _superseded_copies(self.threads) | _superseded_prompts(self.threads)
        aliases = exclusions.recorded_aliases()
        directories = {directory for thread in self.threads for directory in thread.directories if directory}
        excluded, spellings = set(filter(exclusions.matches, directories)), usual_spellings(directories)
        left_out |= _excluded_elsewhere(self.threads, exclusions)
        chosen: dict[tuple[str, str], Session] = {}
        copies: dict[tuple[str, str], list[Session]] = {}
        for thread in self.threads:
            thread.directory_aliases = aliases.get(thread.directory or "", ())
            thread.directory = spellings.get(thread.directory or "", thread.directory)
            is_excluded = excluded and excluded.intersection(thread.directories)
            if thread.id and thread.is_conversation and not is_excluded and thread not in left_out:
                parent = thread.subagent_of
                key = thread.agent, f"{parent}/{thread.id}" if parent else thread.id
                if (first := chosen.setdefault(key, thread)) is not thread:
                    copies.setdefault(key, [first]).append(thread)
        chosen |= {key: _best_copy(same) for key, same in copies.items()}
        self.sessions = [thread for thread in chosen.values() if not thread.subagent_of]
        if not exclusions.patterns:  # Otherwise the missing parent may be of an excluded project.
            orphans = _orphans(chosen)
            chosen |= orphans
            self.sessions += orphans.values()
        self.sessions.sort(key=lambda session: (-session.last_active, session.id, session.agent))
        for position, session in enumerate(self.sessions):
            session.position = position
        _attach_subagents([thread for thread in chosen.values() if not thread.is_listed], chosen)
        _link_forks(self.sessions, chosen)
        _hide_imported_copies(self.sessions)
        _group_look_alikes(self.sessions)
        _assign_links(self.sessions)


def _excluded_elsewhere(threads: list[Session], exclusions: Exclusions) -> set[Session]:
    """By more than a directory on this machine. An index that could not be updated may still hold them."""
    if not exclusions.patterns:
        return set()
    return {
        thread
        for thread in threads
        if (thread.machine or thread.other_folders or not thread.entry.thread.directory)
        and exclusions.on(thread.machine).matching_thread(thread.entry.thread)
    }


def _best_copy(copies: list[Session]) -> Session:
    """This machine's, unless another has gone further."""
    local = [copy for copy in copies if not copy.machine]
    remote = [copy for copy in copies if copy.machine]
    if not remote:
        return _best_local_copy(local)
    furthest = max(remote, key=lambda copy: (copy.last_active, _preference(copy)))
    best = _best_local_copy(local) if local else None
    if best and best.last_active >= furthest.last_active:
        return best
    furthest.outdated_copy = best
    return furthest


def _best_local_copy(copies: list[Session]) -> Session:
    """Prefers a transcript on disk to a kept copy, unless the copy is newer."""
    present = [copy.last_active for copy in copies if os.path.exists(copy.path)]
    current = [copy for copy in copies if not copy.home.mirrors or copy.last_active > max(present, default=0)]
    return max(current or copies, key=_preference)


def _preference(copy: Session) -> tuple[object, ...]:
    on_disk = os.path.exists(copy.source.path)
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
    hashed = [
        (thread, key)
        for thread in threads
        if not thread.directory and (key := thread.entry.thread.directory_sha256 or thread.entry.thread.directory_slug)
    ]
    if not hashed:
        return
    known = {thread.directory for thread in threads if thread.directory} | {current_directory()}
    by_key = {encode(directory): directory for directory in sorted(known) for encode in (path_sha256, path_slug)}
    for thread, key in hashed:
        thread.directory = by_key.get(key)


def _superseded_copies(threads: list[Session]) -> set[Session]:
    """The partial copies of threads that were also read in full. A copy may still be alone in knowing the directory."""
    copies = [thread for thread in threads if thread.entry.thread.partial_copy]
    if not copies:
        return set()
    complete = (thread for thread in threads if thread.is_conversation and not thread.entry.thread.partial_copy)
    originals = {(thread.agent, thread.id): thread for thread in complete}
    superseded = set()
    for copy in copies:
        if original := originals.get((copy.agent, copy.id)):
            original.directory = original.directory or copy.directory
            superseded.add(copy)
    return superseded


def _superseded_prompts(threads: list[Session]) -> set[Session]:
    """The logged prompts whose transcript a listing could not know by its name: renamed, or in a missing home."""
    logged = [thread for thread in threads if thread.prompts_only]
    if not logged:
        return set()
    transcripts = [thread for thread in threads if thread.is_conversation and not thread.prompts_only]
    keys = {thread.key for thread in transcripts}
    by_directory: dict[tuple[str, str | None], list[Session]] = defaultdict(list)
    for thread in transcripts:
        by_directory[thread.agent, thread.entry.thread.first_directory].append(thread)

    def is_covered(prompts: Session) -> bool:
        """Prompts without an id belong to the transcripts that were being written there at the time."""
        nearby = by_directory[prompts.agent, prompts.entry.thread.first_directory]
        return all(
            any(t.started - _LOG_SLACK_SECONDS <= time <= t.last_active + _LOG_SLACK_SECONDS for t in nearby)
            for time in (prompts.started, prompts.last_active)
        )

    return {each for each in logged if each.key in keys or (each.entry.thread.has_derived_id and is_covered(each))}


def _orphans(threads: dict[tuple[str, str], Session]) -> dict[tuple[str, str], Session]:
    """The subagents whose parent is gone. Each stands as a session, so that its text can still be found."""
    subagents = [thread for thread in threads.values() if thread.subagent_of]
    known = threads.keys() | {thread.key for thread in subagents}
    orphans = (thread for thread in subagents if (thread.agent, thread.subagent_of) not in known)
    return {thread.key: thread for thread in orphans if thread.key not in threads}


def _hide_imported_copies(sessions: list[Session]) -> None:
    """While the original is there. It is known by its id, or else by its directory and first prompt."""
    copies = [session for session in sessions if session.entry.thread.imported]
    if not copies:
        return

    def opening(session: Session) -> tuple[object, ...]:
        return session.directory, *session.entry.prompt_hashes()[:1]

    importers = {copy.agent for copy in copies}
    originals = [session for session in sessions if session.agent not in importers]
    ids, openings = {session.id for session in originals}, set(map(opening, originals))
    for copy in copies:
        original_id = copy.entry.thread.imported_from
        copy.is_hidden = original_id in ids if original_id else opening(copy) in openings


def _attach_subagents(subagents: list[Session], sessions: dict[tuple[str, str], Session]) -> None:
    by_id = {thread.key: thread for thread in subagents} | sessions
    for thread in sorted(subagents, key=lambda thread: thread.path):
        owner: Session | None = thread
        visited = set()
        while owner and not owner.is_listed and (parent_id := owner.subagent_of) and parent_id not in visited:
            visited.add(parent_id)
            owner = by_id.get((thread.agent, parent_id))
        if owner and owner.is_listed:
            owner.subagents.append(thread.entry)
            owner.subagent_threads.append(thread)


def _link_forks(sessions: list[Session], by_id: dict[tuple[str, str], Session]) -> None:
    """A fork names its parent, or has the same directory, start time and first exchange as an older session."""
    starts = Counter([session.entry.started for session in sessions])
    by_start: dict[tuple[str, str | None, float], list[Session]] = defaultdict(list)
    for session in sessions:
        if (started := session.entry.started) and starts[started] > 1:
            by_start[session.agent, session.directory, started].append(session)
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


def _assign_links(sessions: list[Session]) -> None:
    """A client links a pull request to any session that works on it. Unless one is seen to open it, the first did."""
    linked = [session for session in sessions if session.entry.thread.linked_pull_requests]
    if not linked:
        return
    taken = {
        url for session in sessions for entry in (session.entry, *session.subagents) for url in entry.pull_requests
    }
    for session in sorted(linked, key=lambda session: (bool(session.parent), session.started)):
        session.linked_pull_requests = [url for url in session.entry.thread.linked_pull_requests if url not in taken]
        taken.update(session.linked_pull_requests)


def _group_look_alikes(sessions: list[Session]) -> None:
    untitled = [session for session in sessions if not session.chosen_title and session.entry.titles]
    groups: dict[bytes, list[Entry]] = defaultdict(list)
    patterns = title_patterns([session.entry.titles[0] for session in untitled])
    for session, pattern in zip(untitled, patterns, strict=False):
        session.look_alikes = group = groups[pattern]
        if not session.parent:
            group.append(session.entry)
