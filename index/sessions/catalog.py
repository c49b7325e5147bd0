"""Groups threads into sessions: one for each id, with its subagents, its parent and a title."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import takewhile

from index.exclusions import Exclusions
from index.hashes import stable_hash
from index.refresh.homes import Home
from index.sessions.chains import link_work
from index.sessions.directories import Directories
from index.sessions.session import Session
from index.sessions.titles import title_patterns
from index.store.session_index import Entry, SessionIndex

# A prompt is logged a moment before or after it reaches the transcript.
_LOG_SLACK_SECONDS = 60


class Catalog:
    """The sessions of the chosen homes, newest first."""

    def __init__(
        self,
        stored: SessionIndex,
        homes: Iterable[Home],
        exclusions: Exclusions,
        excluded_before: Iterable[int] | None = (),
    ) -> None:
        """`excluded_before` has hashes of the ids that were excluded while they had a transcript. None: any may be."""
        self.stored = stored
        entries = [(home, entry) for home in homes for entry in stored.home(home.key).entries]
        directories = Directories([entry.thread for _, entry in entries], exclusions.recorded_aliases())
        self.threads = [Session(home, entry, directories) for home, entry in entries]
        """Everything that was read, stubs, subagents and duplicates included."""
        left_out = _superseded(self.threads)
        self.excluded = _excluded(self.threads, stored, exclusions, excluded_before)
        """Those that could not be told while they were read, or that an outdated index still holds."""
        left_out |= self.excluded
        chosen: dict[tuple[str, str], Session] = {}
        copies: dict[tuple[str, str], list[Session]] = {}
        for thread in self.threads:
            if thread.id and thread.is_conversation and thread not in left_out:
                parent = thread.subagent_of
                key = thread.agent, f"{parent}/{thread.id}" if parent else thread.id
                if (first := chosen.setdefault(key, thread)) is not thread:
                    copies.setdefault(key, [first]).append(thread)
        chosen |= {key: _joined(_best_copy(same), same) for key, same in copies.items()}
        _find_team_leads(list(chosen.values()))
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
        _hide_moved(self.sessions, chosen)
        _hide_imported_copies(self.sessions)
        _group_look_alikes(self.sessions)
        _assign_links(self.sessions, self.threads)
        link_work(self.sessions)


def _excluded(
    threads: list[Session], stored: SessionIndex, exclusions: Exclusions, before: Iterable[int] | None
) -> set[Session]:
    if not exclusions.patterns:
        return set()
    # Matching looks at the disk, and many threads share a place.
    places = {thread: thread.places for thread in threads}
    excluded = {place for place in set().union(*places.values()) if exclusions.matching([place])}
    found = {thread for thread in threads if excluded.intersection(places[thread])}
    # Another copy of an excluded session, a fork of it and a hand-over from it all hold its text.
    holders = defaultdict(list)
    for thread in threads:
        facts = thread.entry.thread
        handed_from = facts.continues.session_id if facts.continues and facts.continues.way == "hand-over" else None
        for source in filter(None, (thread.id, facts.forked_from, facts.imported_from, handed_from)):
            holders[stable_hash(source)].append(thread)
    pending = [
        session for home in stored.homes.values() for each in home.excluded.values() for session in each.sessions
    ]
    # A session that still has a transcript is judged by that.
    with_transcript = {stable_hash(t.id) for t in threads if t.is_conversation and not t.prompts_only}
    pending += set(holders if before is None else before) - with_transcript
    while pending:
        new = holders.pop(pending.pop(), [])
        found.update(new)
        pending += [stable_hash(thread.id) for thread in new]
    return found


def _joined(best: Session, copies: list[Session]) -> Session:
    """A session that went on in two places is searched in both."""
    known = set(best.entry.prompt_hashes())
    for copy in sorted(copies, key=_preference, reverse=True):
        best.has_twin |= copy is not best and copy.home == best.home and copy.path != best.path
        if not (best.subagent_of or copy.prompts_only or known.issuperset(copy.entry.prompt_hashes())):
            known.update(copy.entry.prompt_hashes())
            best.other_copies = [*best.other_copies, copy]
    return best


def _find_team_leads(threads: list[Session]) -> None:
    """A teammate that nobody typed to is a subagent of the last session to have led a team of that name."""
    leads: dict[tuple[str, str | None], Session] = {}
    members = (thread for thread in threads if thread.entry.thread.team and not thread.subagent_of)
    for thread in sorted(members, key=lambda thread: thread.started):
        team = thread.agent, thread.entry.thread.team
        if thread.entry.thread.scripted and not thread.turns:
            thread.subagent_of = leads[team].id if team in leads else None
        elif team not in leads or leads[team].last_active < thread.started:
            leads[team] = thread


def _hide_moved(sessions: list[Session], by_id: dict[tuple[str, str], Session]) -> None:
    """Resuming a session that was moved would lose the later turns, so its copy takes its place once it has all."""
    for old in reversed(sessions):
        new = by_id.get((old.agent, moved_to)) if (moved_to := old.entry.thread.continued_in) else None
        if not new or new is old or not new.is_listed or new.is_hidden:
            continue
        if set(new.entry.prompt_hashes()) >= set(old.entry.prompt_hashes()):
            old.is_hidden, new.moved_here = True, old
            new.parent = None if old.parent is new else old.parent
            new.inherited_passages = old.inherited_passages if new.parent else 0
            new.other_copies, old.other_copies = [*old.other_copies, *new.other_copies], ()
            new.subagent_threads, old.subagent_threads = [*old.subagent_threads, *new.subagent_threads], ()


def _best_copy(copies: list[Session]) -> Session:
    """This machine's, unless another has gone further."""
    local = [copy for copy in copies if not copy.machine]
    # A kept copy counts only if it is newer than every transcript on disk.
    on_disk = max((copy.last_active for copy in local if os.path.exists(copy.path)), default=0)
    current = [copy for copy in local if copy.home.origin.is_live or copy.last_active > on_disk]
    best = max(current or local, key=_preference, default=None)
    further = [copy for copy in copies if copy.machine and (not best or copy.last_active > best.last_active)]
    if best and not further:
        return best
    furthest = max(further, key=lambda copy: (copy.last_active, _preference(copy)))
    furthest.outdated_copy = best
    return furthest


def _preference(copy: Session) -> tuple[object, ...]:
    on_disk = os.path.exists(copy.source.path)
    directory_exists = bool(copy.directory and os.path.isdir(copy.directory))
    thread = copy.entry.thread
    return (
        on_disk,
        copy.last_active,
        copy.turns,
        directory_exists,
        f"{copy.id}." in copy.path,  # not a renamed copy
        thread.resumable,
        bool(thread.directory),
        copy.modified,
        copy.path,
    )


def _superseded(threads: list[Session]) -> set[Session]:
    """The partial copies and the logged prompts of threads that were also read in full.

    A home's listing leaves most such prompts out, but not if the transcript was renamed or its home is missing.
    """
    stand_ins = {thread for thread in threads if thread.prompts_only or thread.entry.thread.partial_copy}
    if not stand_ins:
        return set()
    originals, by_directory = {}, defaultdict(list)
    for thread in threads:
        if thread.is_conversation and thread not in stand_ins:
            originals[thread.key] = thread
            by_directory[thread.agent, thread.entry.thread.first_directory].append(thread)
    for copy in threads:
        if copy.entry.thread.partial_copy and (original := originals.get(copy.key)):
            original.directory = original.directory or copy.directory  # Only the copy may know it.

    def is_covered(prompts: Session) -> bool:
        """Prompts without an id belong to the transcripts that were being written there at the time."""
        nearby = by_directory[prompts.agent, prompts.entry.thread.first_directory]
        return all(
            any(t.started - _LOG_SLACK_SECONDS <= time <= t.last_active + _LOG_SLACK_SECONDS for t in nearby)
            for time in (prompts.started, prompts.last_active)
        )

    return {t for t in stand_ins if t.key in originals or (t.entry.thread.has_derived_id and is_covered(t))}


def _orphans(threads: dict[tuple[str, str], Session]) -> dict[tuple[str, str], Session]:
    """The subagents whose parent is gone. Each stands as a session, so that its text can still be found."""
    subagents = [thread for thread in threads.values() if thread.subagent_of]
    known = threads.keys() | {thread.key for thread in subagents}
    orphans = (thread for thread in subagents if (thread.agent, thread.subagent_of) not in known)
    return {thread.key: thread for thread in orphans if thread.key not in threads}


def _hide_imported_copies(sessions: list[Session]) -> None:
    """While the original is there. It is known by its id, or else by its directory and first prompt."""
    if not (copies := [session for session in sessions if session.entry.thread.imported]):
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
    by_id, owned = {thread.key: thread for thread in subagents} | sessions, defaultdict(list)
    for thread in sorted(subagents, key=lambda thread: thread.path):
        owner: Session | None = thread
        visited = set()
        while owner and not owner.is_listed and (parent_id := owner.subagent_of) and parent_id not in visited:
            visited.add(parent_id)
            owner = by_id.get((thread.agent, parent_id))
        if owner and owner.is_listed:
            owned[owner].append(thread)
            owner.subagent_threads = owned[owner]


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
    if fork not in (parent, *parent.ancestors()):
        fork.parent = parent
        pairs = zip(fork.entry.prompt_hashes(), parent.entry.prompt_hashes(), strict=False)
        fork.inherited_passages = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _assign_links(sessions: list[Session], threads: list[Session]) -> None:
    """A client links a pull request to any session that works on it. Unless one is seen to open it, the first did."""
    linked = [session for session in sessions if session.entry.thread.linked_pull_requests]
    taken = {url for thread in threads for url in thread.entry.pull_requests}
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
