"""The cache folder as a whole: loading it, deciding whether it needs an update, and surviving faults."""

import contextlib
import errno
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, TypeAlias

import msgspec

from index.exclusions import Exclusions
from index.fs import acquire_lock, make_private_folder, replace_file
from index.hashes import checksum
from index.refresh.homes import Home, Listing, list_homes
from index.store import session_index
from index.store.folder import may_replace_index, remove_leftovers, text_folders, text_is_intact
from index.store.session_index import CacheDamaged, SessionIndex
from index.transcripts.events import Stamp
from index.transcripts.files import describe, stamp_of

if TYPE_CHECKING:
    import threading

    import tantivy
    from fasteners import InterProcessLock

    from index.refresh.update import Progress, Snapshots
    from index.store.fulltext import FullText, TextWriter

CacheState: TypeAlias = Literal["current", "busy", "unwritable"]

# Long enough for another process's ordinary refresh to end, short enough not to be noticed.
_LOCK_TIMEOUT_SECONDS = 0.4
# When a write fails or the full text cannot be opened, a history up to this size is indexed in memory.
_IN_MEMORY_UP_TO_BYTES = 300_000_000
# A smaller history is indexed in less time than it takes to show a part of it.
_BACKGROUND_FROM_BYTES = 12_000_000
_NEARLY_FULL_BYTES = 1_000_000
_STUCK = "Another claude-find has locked the index, and is stopped or stuck: bring it back with fg, or end it."


class Cache:
    def __init__(self, folder: str, homes: list[Home], exclusions: Exclusions) -> None:
        self.folder = folder
        self.homes = homes
        self.exclusions = exclusions
        self.stored = SessionIndex()
        self.listings: list[Listing] = []
        self.state: CacheState = "current"
        self.write_error: str | None = None
        """Why it is unwritable, and what to do."""
        self.was_rebuilt = False
        self.on_wait: Callable[[], None] = lambda: None
        """Called before waiting for another process's update."""
        self.accepts_partial = False
        """If set, another process's unfinished first index is used and not waited for."""
        self.snapshots: Snapshots | None = None
        """If set, an update reads the newest first and saves as it goes."""
        self._stamp: Stamp | None = None
        self._in_memory: tantivy.Index | None = None
        self._text: FullText | None = None
        self._merging: threading.Thread | None = None

    @property
    def notice(self) -> str | None:
        """What to tell the person, unless the index is current."""
        if self.state == "busy":
            return "Another claude-find is updating the index, so this is from the last good one."
        if self.state == "unwritable":
            fallback = "This run indexed in memory instead." if self._in_memory else "This is from the last good index."
            return f"{self.write_error} {fallback}"
        return None

    def refresh(self, rebuild: bool = False, progress: "Progress | None" = None, wait: bool = False) -> None:
        self.look()
        self.update(rebuild, progress, wait)

    def look(self) -> None:
        """Loads the index and lists the homes."""
        self.state, self.write_error, self.was_rebuilt = "current", None, False
        self.reload()
        self.listings = list_homes(self.homes)

    def needs_long_update(self) -> bool:
        """After `look`: whether a large history has no complete index. One that is of no use is then dropped."""
        is_reusable = self._is_reusable()
        if is_reusable and self._covers_homes():
            return False
        if sum(listing.size() for listing in self.listings) < _BACKGROUND_FROM_BYTES:
            return False
        if not is_reusable:
            self._adopt(SessionIndex())
        return True

    def update(self, rebuild: bool = False, progress: "Progress | None" = None, wait: bool = False) -> None:
        """Brings `stored` up to date. If another process is doing so, only `wait` or `rebuild` waits for it."""
        if not rebuild and self._is_current():
            self._retry_removals()
            return
        self.settle()
        lock = None
        try:
            if not may_replace_index(self.folder):
                raise FileExistsError(errno.EEXIST, f"its {session_index.FILE_NAME} is another program's")
            lock = self._acquire_lock(_LOCK_TIMEOUT_SECONDS)
            self.reload()
            if not lock and (wait or rebuild or not (self.accepts_partial or self._covers_homes())):
                self.on_wait()
                if not (lock := self._acquire_lock(timeout=None)):
                    self._fall_back(_STUCK, progress, is_read_only=not rebuild)
                    return
            self.reload()
            if lock:
                self._update_on_disk(lock, rebuild, progress)
            else:
                self.state = "busy"
        except OSError as error:
            cause = "the disk is full" if _is_full(self.folder) else describe(error)
            problem = (
                f"Cannot write the index in {self.folder} ({cause}): free some space, or set CLAUDE_FIND_CACHE_DIR."
            )
            self._fall_back(problem, progress, is_read_only=lock is None and not rebuild)

    def full_text(self) -> "FullText":
        from index.store.fulltext import FullText, open_index, readable_folder

        if self._text is None and self._in_memory:
            self._text = FullText(self._in_memory)
        elif self._text is None:
            with readable_folder(os.path.join(self.folder, self.stored.text_folder)) as folder:
                self._text = FullText(open_index(folder))
        return self._text

    def repair(self, progress: "Progress | None" = None) -> None:
        """After `CacheDamaged`: loads another process's rebuild if there was one, and otherwise rebuilds."""
        before = self.stored.text_folder
        self.reload()
        self._text = None
        self.refresh(rebuild=self.stored.text_folder == before, progress=progress)

    def settle(self) -> None:
        """Waits for the segment merges that follow an update. Call it after printing the output."""
        if self._merging:
            self._merging.join()
            self._merging = None

    def reload(self) -> None:
        """Loads whatever has been saved since, without looking at the homes."""
        stamp = stamp_of(os.path.join(self.folder, session_index.FILE_NAME))
        if stamp != self._stamp:
            self._adopt(session_index.load(self.folder) or SessionIndex())
            self._stamp = stamp

    def _adopt(self, stored: SessionIndex, in_memory: "tantivy.Index | None" = None) -> None:
        self.stored, self._in_memory, self._text = stored, in_memory, None

    def _is_current(self) -> bool:
        homes = self.stored.homes
        unchanged = all(
            listing.home.key in homes and homes[listing.home.key].signature == listing.signature
            for listing in self.listings
        )
        return unchanged and (self._in_memory is not None or self._is_reusable())

    def _is_reusable(self) -> bool:
        return self.is_built_by_exclusions and text_is_intact(self.folder, self.stored)

    def _text_opens(self) -> bool:
        with contextlib.suppress(CacheDamaged):
            return text_is_intact(self.folder, self.stored) and bool(self.full_text())
        return False

    @property
    def is_built_by_exclusions(self) -> bool:
        return self.stored.exclusions == checksum(self.exclusions.rules)

    def _covers_homes(self) -> bool:
        is_complete = bool(self.stored.text_folder) and not self.stored.unfinished
        return is_complete and all(each.home.key in self.stored.homes for each in self.listings)

    def _update_on_disk(self, lock: "InterProcessLock", rebuild: bool, progress: "Progress | None") -> None:
        import threading

        writers: list[TextWriter] = []

        def release() -> None:
            for writer in writers:
                writer.close()
            remove_leftovers(self.folder, self.stored.text_folder)
            lock.release()

        try:
            if rebuild or not self._is_current():
                try:
                    self._write(rebuild or not self._is_reusable(), progress, writers)
                except CacheDamaged:
                    self._write(True, progress, writers)
        except Exception:
            release()
            raise
        self._merging = threading.Thread(target=release, daemon=True)
        self._merging.start()

    def _write(self, rebuild: bool, progress: "Progress | None", writers: "list[TextWriter]") -> None:
        """A rebuild goes to a new folder, so that other processes can search the old one until the JSON is replaced."""
        from index.refresh.update import Update
        from index.store.fulltext import TextWriter, create_index, open_index, translating_errors

        old = self.stored
        if rebuild:
            old = SessionIndex(text_folder=f"text-{os.urandom(6).hex()}", exclusions=checksum(self.exclusions.rules))
            make_private_folder(os.path.join(self.folder, old.text_folder))
        folder = os.path.join(self.folder, old.text_folder)
        with translating_errors(OSError):
            text_index = create_index(folder) if rebuild else open_index(folder)
        writers.append(TextWriter(text_index))
        path = os.path.join(self.folder, session_index.FILE_NAME)
        for new in Update(old, text_index, writers[-1], self.exclusions).apply(self.listings, progress, self.snapshots):
            replace_file(path, msgspec.json.encode(new))
            self._adopt(new)
            self._stamp = stamp_of(path)
            if self.snapshots:
                self.snapshots.on_saved()
        self.was_rebuilt = rebuild or bool(old.unfinished)

    def _retry_removals(self) -> None:
        """On Windows an old full text cannot be deleted while another process, such as the MCP server, has it open."""
        if self._merging and self._merging.is_alive():
            return
        if set(text_folders(self.folder)) - {self.stored.text_folder}:
            with contextlib.suppress(OSError):
                if lock := self._acquire_lock(timeout=0):
                    if stored := session_index.load(self.folder):
                        remove_leftovers(self.folder, stored.text_folder)
                    lock.release()

    def _acquire_lock(self, timeout: float | None) -> "InterProcessLock | None":
        """None if another process holds it. Raises OSError if the folder is read-only."""
        make_private_folder(self.folder)
        if not os.access(self.folder, os.W_OK):
            raise PermissionError(errno.EACCES, "it is read-only")
        return acquire_lock(os.path.join(self.folder, "refresh.lock"), timeout)

    def _fall_back(self, problem: str, progress: "Progress | None", is_read_only: bool) -> None:
        from index.refresh.update import Update
        from index.store.fulltext import TextWriter, create_index

        self.state, self.write_error = "unwritable", problem
        size = sum(listing.size() for listing in self.listings)
        if self._covers_homes() and (size > _IN_MEMORY_UP_TO_BYTES or (is_read_only and self._text_opens())):
            return
        text_index = create_index(None)
        writer = TextWriter(text_index)
        (stored,) = Update(SessionIndex(), text_index, writer, self.exclusions).apply(self.listings, progress)
        self._adopt(stored, text_index)
        writer.close()


def _is_full(folder: str) -> bool:
    """Tantivy often reports a full disk only as a failed thread."""
    import shutil

    return os.path.isdir(folder) and shutil.disk_usage(folder).free < _NEARLY_FULL_BYTES
