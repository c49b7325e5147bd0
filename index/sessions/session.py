"""One conversation: what the index stores about it, and what the catalog and the person add."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal, TypeAlias, get_args

import msgspec
from msgspec import Struct

from index.agents import AGENTS
from index.exclusions import Place, places_of
from index.projects import Move, former_paths, relocated
from index.refresh.homes import Home
from index.sessions.directories import Directories
from index.sessions.titles import choose_title
from index.store.session_index import Entry, Remark
from index.transcripts.edits import Edit
from index.transcripts.events import READ_ERRORS, Message, ReadContext, Unreadable, Way
from index.transcripts.files import describe

MadeKind: TypeAlias = Literal["commit", "pull_request"]


class Made(Struct, frozen=True):
    """A commit or a pull request."""

    kind: MadeKind
    name: str
    """Its hash or URL."""
    title: str
    """Empty if the transcript does not say."""
    time: float | None
    turn: int | None = None
    address: tuple[int, int] | None = None
    """The thread's number and the passage that has it."""

    @property
    def short_name(self) -> str:
        return self.name[:7] if self.kind == "commit" else f"#{self.name.rpartition('/')[2]}"


class Neighbour(Struct, frozen=True):
    """The session before or after this one in one piece of work, and how the work went from one to the other."""

    session: "Session"
    way: Way


class Session:
    # The catalog and the person set these. Every run makes every session, and an object with over 30 attributes of its
    # own is slower to make, so they have their defaults here.
    moves: Sequence[Move] = ()
    """Those that its folder has been through."""
    moved_from: str | None = None
    """The directory as the agent knows it, if that is no longer `directory`."""
    former_directories: Sequence[str] = ()
    is_pinned = False
    annotation: str | None = None
    """The text of its pin, unmasked."""
    has_twin = False
    """Another transcript in its home has its id."""
    moved_here: "Session | None" = None
    """The session that the client copied into this one and then left, as for /background."""
    parent: "Session | None" = None
    came_from: Neighbour | None = None
    went_on: Sequence[Neighbour] = ()
    subagent_threads: Sequence["Session"] = ()
    other_copies: Sequence["Session"] = ()
    """The transcripts with its id that have turns which this one lacks."""
    linked_pull_requests: Sequence[str] = ()
    """Those of the client's links that no other session has a better claim to."""
    inherited_passages = 0
    """How many of its first passages are copies of the parent's."""
    former_services: Sequence[str] = ()
    """Who answered it, if only its prompts are left."""
    is_deleted = False
    """The person removed its transcript, and only the logged prompts are left."""
    outdated_copy: "Session | None" = None
    """For another machine's session: the transcript on this one, which has not gone as far."""

    def __init__(self, home: Home, entry: Entry, directories: Directories | None = None) -> None:
        thread, origin = entry.thread, home.origin
        self.home = home
        self.entry = entry
        self.agent = home.agent
        self.id = thread.session_id
        self.key = self.agent, self.id
        self.name = thread.name
        self.branch = thread.branch
        self.workspace = thread.workspace
        self.turns = entry.turns
        self.is_conversation = entry.is_conversation
        self.is_archived = thread.archived
        self.is_forkable = thread.forkable
        self.in_desktop_app = thread.in_desktop_app
        self.source = entry.source
        self.source_path = entry.source.path
        """Where the transcript was read, which may be a kept copy."""
        self.version = entry.version
        """Changes whenever its files do."""
        self.read_error = entry.error
        """Why it could not be read to its end."""
        self.skipped_lines = entry.skipped
        """How many lines were skipped, for each reason."""
        self.machine = origin.machine
        """None for a session of this machine."""
        self.prompts_only = origin.kind == "prompts"
        """Its transcript is gone, and what was typed comes from the agent's log of prompts."""
        self.is_kept_copy = origin.kind == "kept"
        """It was read from a kept copy, since the agent's own transcript is gone or has been emptied."""
        self._directories = directories or Directories([], {})
        self.last_active = entry.last_active or thread.created or self.modified
        self.started = entry.started or thread.created or self.last_active
        self.chosen_title = thread.generated_title or self.name or ""
        self.subagent_of = thread.subagent_of
        self.is_hidden = thread.internal
        """Left out of lists and searches, but found by its id."""
        self.position = -1
        """Its index in `Catalog.sessions`."""
        self.look_alikes: Sequence[Entry] = ()
        """The sessions, including this one, with the same first candidate title."""

    @property
    def threads(self) -> tuple["Session", ...]:
        """All that is searched as part of it."""
        return self, *self.other_copies, *self.subagent_threads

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
    def is_listed(self) -> bool:
        """False for a subagent of another session, a duplicate, or a transcript that is not in the index."""
        return self.position >= 0

    @property
    def is_automated(self) -> bool:
        """Nobody was at the keyboard."""
        return self.is_background or self.entry.thread.scripted

    @property
    def is_background(self) -> bool:
        """A subagent whose parent is gone, or a run that a program started and that did nothing but answer."""
        thread = self.entry.thread
        return bool(self.subagent_of) or thread.internal or (thread.scripted and not self.entry.used_tools)

    @cached_property
    def directory(self) -> str | None:
        return self._directories.of(self.entry.thread, bool(self.machine))

    @property
    def directory_aliases(self) -> tuple[str, ...]:
        """Where the directory led when it was a symlink or a worktree."""
        return self._directories.aliases.get(self.recorded_directory or "", ())

    @property
    def recorded_directory(self) -> str | None:
        """As the agent knows it, even if the folder has been moved since."""
        return self.moved_from or self.directory

    @property
    def directories(self) -> tuple[str | None, ...]:
        """All that it has worked in."""
        thread = self.entry.thread
        if thread.earlier_directories or thread.worktree:
            return self.directory, thread.directory, *thread.earlier_directories, *self.former_directories
        return self.directory, *self.former_directories

    @property
    def places(self) -> list[Place]:
        """For exclusions. A hash that no known folder has could be of any folder."""
        thread, is_remote = self.entry.thread, bool(self.machine)
        places = places_of(thread, is_remote)
        if self.directory and not thread.directory:
            places.append(Place(self.directory, "path", is_remote))
        elif not self.directory and thread.directory_sha256:
            places.append(Place("", "unknown"))
        return places

    @property
    def services(self) -> set[str]:
        """Who answered it and its subagents. Empty if the transcripts do not say."""
        return set(self.former_services).union(*(thread.entry.thread.services for thread in self.threads))

    @property
    def is_resumable(self) -> bool:
        return self.entry.thread.resumable and not self.subagent_of

    @property
    def forked_from(self) -> str | None:
        if self.parent:
            return self.parent.id
        return None if self.moved_here else self.entry.thread.forked_from

    @property
    def first_prompt(self) -> str:
        """For a fork, roughly the first after those that it inherited."""
        sample = self.entry.summary().sample
        return sample[min(self.inherited_passages, len(sample) - 1)] if sample else ""

    @property
    def last_prompt(self) -> str:
        """Empty if there is only one."""
        return "".join(self.entry.summary().sample[1:][-1:])

    @property
    def last_reply(self) -> str:
        """Only its first few hundred characters."""
        return self.entry.summary().ending

    @property
    def path(self) -> str:
        """Where the agent has the transcript, or had it."""
        return self.home.original_of(self.source_path)

    @property
    def home_path(self) -> str:
        return self.home.original_path

    @property
    def modified(self) -> float:
        files = self.source.files
        return files[0].mtime_ns / 1e9 if files else self.entry.last_active or 0.0

    def messages(self) -> Iterator[Message]:
        """Streams them from the transcript, unmasked. Raises `Unreadable`."""
        from index.transcripts.stage import Stage

        agent, stage, context = AGENTS[self.agent], Stage(self.source_path), ReadContext()
        try:
            for event in stage.run(agent.referred_history(self.source), agent.tools, ReadContext()):
                if isinstance(event, Message):
                    # These are the parent's turns, and the index does not count them for this session.
                    event.inherited, event.turn, stage.turn = True, 0, 0
                    yield event
            events = stage.run(agent.read(self.source, context), agent.tools, context)
            yield from (event for event in events if isinstance(event, Message))
        except READ_ERRORS as error:
            raise Unreadable(describe(error)) from error
        except Exception as error:  # Another program's file may hold anything.
            raise Unreadable(f"unexpected content, {type(error).__name__}") from error

    def calls(self) -> Iterator[tuple[Message, Message | None]]:
        """Each tool call and typed command in `messages`, with its result if it has one."""
        from index.transcripts.stage import with_results

        return with_results(self.messages())

    def edits(self) -> Iterator[Edit]:
        """The changes to files in `messages` that were made, in order."""
        from index.transcripts.stage import edits_made

        return edits_made(self.messages(), self.entry.thread.first_directory)

    def was_active(self, start: float, end: float) -> bool:
        """Whether it or a subagent has a message in that period."""
        return self.last_active_in(start, end) is not None

    def last_active_in(self, start: float, end: float) -> float | None:
        if start <= self.last_active < end:
            return self.last_active
        times = (thread.entry.last_message_in(start, end) for thread in self.threads)
        return max(filter(None, times), default=None)

    def made(self, kind: MadeKind | None = None) -> list[Made]:
        """Oldest first, with its subagents' work, and without what it inherited."""
        found: dict[str, Made] = {}
        for copied in self.moved_here.made(kind) if self.moved_here else ():
            # Its passages are the same in this thread.
            address = (self.entry.number, copied.address[1]) if copied.address and copied.turn else copied.address
            found[copied.name] = msgspec.structs.replace(copied, address=address)
        for entry in (thread.entry for thread in self.threads):
            for each_kind, records in zip(get_args(MadeKind), (entry.commits, entry.pull_requests), strict=True):
                for name, made in records.items() if kind in (None, each_kind) else ():
                    turn = made.turn if entry is self.entry else 0
                    address = entry.number, made.passage
                    found.setdefault(name, Made(each_kind, name, made.title, made.time, turn or None, address))
        for url in self.linked_pull_requests if kind != "commit" else ():
            found.setdefault(url, Made("pull_request", url, "", self.entry.thread.linked_pull_requests[url]))
        for ancestor in self.ancestors():
            for name in (*ancestor.entry.commits, *ancestor.entry.pull_requests):
                found.pop(name, None)
        return sorted(found.values(), key=lambda made: made.time or self.started)

    @property
    def open_tasks(self) -> list[str]:
        """Those on the agent's own list when the session ended."""
        return [task.text for task in self.entry.summary().open_tasks] if self.entry.has_open_tasks else []

    @property
    def recap(self) -> Remark | None:
        """The client's own summary of where the work stood after the last turn."""
        return self.entry.summary().recap

    @property
    def is_cut_off(self) -> bool:
        """It ends in the middle of a turn. A program's run often ends with a call, and a log has no replies."""
        return self.entry.awaits_reply and not (self.is_automated or self.prompts_only)

    @property
    def is_unfinished(self) -> bool:
        has_open_work = self.is_cut_off or (self.entry.has_open_tasks and not self.is_automated)
        return has_open_work and not self.continued_in

    @property
    def continued_in(self) -> "Session | None":
        """The session where its work went on after its own last message. Of several, the one that went furthest."""
        later = (each.session for each in self.went_on if each.session.latest.last_active >= self.last_active)
        return max(later, key=lambda session: session.latest.last_active, default=None)

    @property
    def latest(self) -> "Session":
        """Of this session and all that came from it, the one with the last message."""
        return max(reversed([self, *self.successors()]), key=lambda session: session.last_active)

    def place_in_work(self) -> tuple[float, int]:
        """A sort key. A session that was moved has its predecessor's start."""
        return self.started, len(list(self.predecessors()))

    def ancestors(self) -> list["Session"]:
        """The sessions that it was forked from, nearest first."""
        found = [self]
        while parent := found[-1].parent:
            found.append(parent)
        return found[1:]

    def predecessors(self) -> Iterator["Session"]:
        """Nearest first."""
        session = self
        while session.came_from:
            session = session.came_from.session
            yield session

    def successors(self) -> list["Session"]:
        """Nearest first."""
        found = [self]
        for session in found:
            found += [step.session for step in session.went_on]
        return found[1:]

    def wrote(self) -> list[str]:
        """The files that this session, not its parent, wrote or edited."""
        own = [path for path, passage in self.entry.wrote().items() if passage > self.inherited_passages]
        paths = own + [path for thread in self.threads[1:] for path in thread.entry.wrote()]
        if self.moved_from and self.directory:
            paths = [relocated(path, self.moved_from, self.directory) or path for path in paths]
        return list(dict.fromkeys(paths))

    def follow(self, moves: Sequence[Move]) -> None:
        """Sets `directory` to where its folder is now: the latest of its places that exists."""
        recorded = self.recorded_directory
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
