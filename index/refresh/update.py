"""One update of the index: works out what changed, has it read, and commits the full text."""

import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing
from typing import TypeAlias

import msgspec
import tantivy

from index.exclusions import Exclusions
from index.hashes import stable_hash
from index.refresh.homes import Home, Listing
from index.refresh.jobs import Job, Step, has_only_grown, run
from index.store.fulltext import FullText, TextWriter
from index.store.session_index import Entry, Excluded, HomeIndex, SessionIndex
from index.transcripts.events import Source
from index.transcripts.sqlite import reusing_connections

Progress: TypeAlias = Callable[[int, int], None]
"""Called with the work done and the total."""

# Below this, starting the children takes longer than the reading.
_PARALLEL_FROM_BYTES = 24_000_000
_SHORTEST_SNAPSHOT_SECONDS, _LONGEST_SNAPSHOT_SECONDS = 0.15, 4.0
_DATABASE_ROW_BYTES = 200_000
_LOGGED_SESSION_BYTES = 10_000


class Snapshots:
    """When a long update saves what it has so far: at once, then less often, and when it is stopped."""

    def __init__(self, on_saved: Callable[[], None]) -> None:
        self.on_saved = on_saved
        self.stopped = threading.Event()
        self._interval = _SHORTEST_SNAPSHOT_SECONDS
        self._due = 0.0

    def is_due(self) -> bool:
        now = time.monotonic()
        if now < self._due:
            return False
        self._due = now + self._interval
        self._interval = min(self._interval * 3, _LONGEST_SNAPSHOT_SECONDS)
        return True


class Update:
    def __init__(
        self,
        old: SessionIndex,
        text_index: tantivy.Index,
        writer: TextWriter,
        exclusions: Exclusions,
    ) -> None:
        self._new = msgspec.structs.replace(old, homes=dict(old.homes))
        self._text_index = text_index
        self._writer = writer
        self._exclusions = exclusions
        self._jobs: dict[int, tuple[Job, HomeIndex]] = {}
        """Those that have not finished, by thread number."""
        self._awaiting: dict[int, str] = {}
        self._outdated: dict[int, Entry] = {}
        """Entries that stay until their source proves readable."""

    def apply(
        self, listings: list[Listing], progress: Progress | None, snapshots: Snapshots | None = None
    ) -> Generator[SessionIndex, None, None]:
        """Yields the index after each commit of the full text: each snapshot, and the result. The old one stays."""
        for number in self._new.unfinished:
            self._writer.drop_thread(number)
        for listing in listings:
            self._plan(listing)
        jobs = [job for job, _ in self._jobs.values()]
        done, total = 0, sum(job.size for job in jobs)
        while jobs:
            # A waiting person wants the newest first. Otherwise the largest, so that the workers finish together.
            jobs.sort(key=_modified if snapshots else lambda job: job.size, reverse=True)
            with reusing_connections(), closing(_steps(jobs)) as steps:
                for step in steps:
                    self._apply(step)
                    if step.done and not step.awaits_parent:
                        done += self._jobs.pop(step.number)[0].size
                    if progress:
                        progress(done, total)
                    if snapshots and snapshots.stopped.is_set():
                        yield self._commit()
                        return
                    if snapshots and done and snapshots.is_due():
                        yield self._commit()
            jobs = self._subagents_due()
        yield self._commit()

    def _commit(self) -> SessionIndex:
        """A home with unfinished threads gets no signature, so that the next update takes it up again."""
        unfinished, incomplete = list(self._jobs), {id(home) for _, home in self._jobs.values()}
        homes = {
            key: msgspec.structs.replace(home, signature=0) if id(home) in incomplete else home
            for key, home in self._new.homes.items()
        }
        return msgspec.structs.replace(self._new, homes=homes, unfinished=unfinished, text_commit=self._writer.commit())

    def _plan(self, listing: Listing) -> None:
        old = self._new.homes.get(listing.home.key, HomeIndex())
        if old.signature == listing.signature:
            return
        home = listing.home
        new = self._new.homes[home.key] = HomeIndex(home.agent, home.original_path, listing.signature)
        known = {(entry.source.path, entry.source.key): entry for entry in old.entries}
        sources = listing.sources(old)
        new.log_scan, new.problems = listing.log_scan, listing.over_limit
        if listing.shared_problems:
            # No listing has signature 0, so the next refresh tries again.
            new.signature, new.problems = 0, listing.shared_problems
        for source in sources:
            entry = known.pop((source.path, source.key), None)
            version = stable_hash(source) if entry or old.excluded else None
            # While a shared file is unreadable, a changed `detail` may only mean that a name is missing.
            may_lack_detail = listing.shared_problems and source.files
            if entry and (entry.version == version or (may_lack_detail and entry.source.files == source.files)):
                new.entries.append(entry)
            elif version in old.excluded:
                new.excluded[version] = old.excluded[version]
            else:
                job = self._job(home, source, entry)
                self._jobs[job.number] = job, new
        for entry in known.values():
            if listing.is_unreadable(entry.source.path):
                new.entries.append(entry)
                new.signature = 0
            else:
                self._writer.drop_thread(entry.number)

    def _job(self, home: Home, source: Source, entry: Entry | None) -> Job:
        guessed_size = _LOGGED_SESSION_BYTES if home.origin.kind == "prompts" else _DATABASE_ROW_BYTES
        size = sum(stamp.size for stamp in source.files) if source.files else guessed_size
        number = entry.number if entry else self._new.next_number
        job = Job(home.agent, source, number, self._exclusions, is_remote=bool(home.origin.machine), size=size)
        if entry is None:
            self._new.next_number += 1
        elif has_only_grown(entry, source) and (checkpoint := self._checkpoint(number)):
            job.checkpoint, job.size = checkpoint, size - entry.read_to
        else:
            self._outdated[number] = entry
        return job

    def _checkpoint(self, number: int) -> bytes:
        return FullText(self._text_index).stored_bytes(number, 0, "checkpoint")

    def _subagents_due(self) -> list[Job]:
        """Those whose parents turned out not to be excluded. When there are none, the rest count as excluded."""
        if not self._awaiting:
            return []
        indexed = {entry.thread.session_id for home in self._new.homes.values() for entry in home.entries}
        due = [number for number, parent in self._awaiting.items() if parent in indexed]
        if not due:
            for job, home in map(self._jobs.pop, self._awaiting):
                home.excluded[stable_hash(job.source)] = Excluded()
        return [msgspec.structs.replace(self._jobs[number][0], parent=self._awaiting.pop(number)) for number in due]

    def _apply(self, step: Step) -> None:
        job, home = self._jobs[step.number]
        entry = msgspec.json.decode(step.entry, type=Entry) if step.entry else None
        outdated = self._outdated.pop(step.number, None)
        if outdated and outdated.is_conversation and entry and entry.error and not entry.is_conversation:
            home.entries.append(msgspec.structs.replace(outdated, version=0, error=entry.error))
            home.signature = 0
            return
        if outdated or step.drop_thread:
            self._writer.drop_thread(step.number)
        for position in step.drop_passages:
            self._writer.drop_passage(step.number, position)
        self._writer.add(step.number, step.documents)
        if entry:
            home.entries.append(entry)
            if not entry.version:
                home.signature = 0
        elif step.awaits_parent:
            self._awaiting[step.number] = step.awaits_parent
        elif step.excluded:
            home.excluded[stable_hash(job.source)] = step.excluded


def _modified(job: Job) -> int:
    return job.source.files[0].mtime_ns if job.source.files else 0


def _steps(jobs: list[Job]) -> Generator[Step, None, None]:
    if len(jobs) > 1 and sum(job.size for job in jobs) >= _PARALLEL_FROM_BYTES:
        from index.refresh.workers import run_in_parallel

        return run_in_parallel(jobs)
    return (step for job in jobs for step in run(job))
