"""The cache folder as a whole: loading it, deciding whether it needs an update, and surviving faults."""

import os
from typing import TYPE_CHECKING

import msgspec

from index.fs import TEMPORARY_SUFFIX, make_private_folder, replace_file
from index.hashes import stable_hash
from index.projects import Exclusions
from index.refresh.homes import Home, Listing
from index.store import session_index
from index.store.session_index import CacheDamaged, SessionIndex
from index.store.soundness import text_is_sound
from index.transcripts.events import Stamp
from index.transcripts.files import describe, stamp_of

if TYPE_CHECKING:
    import threading

    import tantivy

    from index.refresh.update import Progress
    from index.store.fulltext import FullText
    from index.store.writer import TextWriter

# Long enough for another process's ordinary refresh to end, short enough not to be felt.
_PATIENCE_SECONDS = 0.4
# With an unwritable cache, a history up to this size is indexed in memory rather than searched out of date.
_IN_MEMORY_UP_TO_BYTES = 300_000_000
_NEARLY_FULL_BYTES = 1_000_000


class Cache:
    def __init__(self, folder: str, homes: list[Home], exclusions: Exclusions) -> None:
        self.folder = folder
        self.homes = homes
        self.exclusions = exclusions
        self.stored = SessionIndex()
        self.listings: list[Listing] = []
        self.notes: list[str] = []
        """What the person should know about the last refresh."""
        self.write_error: str | None = None
        self.was_rebuilt = False
        self._stamp: Stamp | None = None
        self._in_memory: tantivy.Index | None = None
        self._text: FullText | None = None
        self._merging: threading.Thread | None = None

    def refresh(self, rebuild: bool = False, progress: "Progress | None" = None, wait: bool = False) -> None:
        """Makes `stored` true to the homes. Unless told to `wait`, it leaves the work to a process already at it."""
        self.notes, self.write_error, self.was_rebuilt = [], None, False
        self._reload()
        self.listings = [Listing(home) for home in self.homes if os.path.isdir(home.path)]
        if not rebuild and self._is_current():
            return
        self.settle()
        try:
            self._update_on_disk(rebuild, progress, wait or rebuild)
        except OSError as error:
            self._do_without_disk("the disk is full" if _is_full(self.folder) else describe(error), progress)

    def full_text(self) -> "FullText":
        from index.store.fulltext import FullText
        from index.store.schema import open_index

        if self._text is None:
            self._text = FullText(self._in_memory or open_index(os.path.join(self.folder, self.stored.text_folder)))
        return self._text

    def repair(self, progress: "Progress | None" = None) -> None:
        """After `CacheDamaged`: takes up another process's rebuild if there was one, and otherwise rebuilds."""
        before = self.stored.text_folder
        self._reload()
        self._text = None
        self.refresh(rebuild=self.stored.text_folder == before, progress=progress)

    def settle(self) -> None:
        """Waits for the housekeeping that follows an update. Call it once the output is out."""
        if self._merging:
            self._merging.join()
            self._merging = None

    def _reload(self) -> None:
        stamp = stamp_of(os.path.join(self.folder, session_index.FILE_NAME))
        if stamp != self._stamp:
            self._adopt(session_index.load(self.folder) or SessionIndex())
            self._stamp = stamp

    def _adopt(self, stored: SessionIndex, in_memory: "tantivy.Index | None" = None) -> None:
        self.stored, self._in_memory, self._text = stored, in_memory, None

    def _is_current(self) -> bool:
        homes = self.stored.homes
        unchanged = all((known := homes.get(at.home.key)) and known.signature == at.signature for at in self.listings)
        return unchanged and (self._in_memory is not None or self._can_be_continued())

    def _can_be_continued(self) -> bool:
        return self.stored.exclusions == self._exclusions_hash() and text_is_sound(self.folder, self.stored)

    def _exclusions_hash(self) -> int:
        return stable_hash(self.exclusions.patterns)

    def _covers_homes(self) -> bool:
        return bool(self.stored.text_folder) and all(at.home.key in self.stored.homes for at in self.listings)

    def _update_on_disk(self, rebuild: bool, progress: "Progress | None", wait: bool) -> None:
        import threading

        from fasteners import InterProcessLock

        make_private_folder(self.folder)
        lock = InterProcessLock(os.path.join(self.folder, "refresh.lock"))
        try:
            locked = lock.acquire(timeout=None if wait or not self._covers_homes() else _PATIENCE_SECONDS)
        except threading.ThreadError as error:
            raise OSError(str(error)) from error
        self._reload()
        if not locked:
            self.notes.append("Another claude-find is updating the index, so this is from the last good one.")
            return
        writers: list[TextWriter] = []

        def release() -> None:
            for writer in writers:
                writer.close()
            self._remove_leftovers()
            lock.release()

        try:
            if rebuild or not self._is_current():
                try:
                    self._write(rebuild or not self._can_be_continued(), progress, writers)
                except CacheDamaged:
                    self._write(True, progress, writers)
        except Exception:
            release()
            raise
        self._merging = threading.Thread(target=release, daemon=True)
        self._merging.start()

    def _write(self, afresh: bool, progress: "Progress | None", writers: "list[TextWriter]") -> None:
        """A rebuild goes to a new folder, so that other processes can search the old one until the JSON is replaced."""
        from index.refresh.update import Update
        from index.store.schema import create_index, open_index, translating_errors
        from index.store.writer import TextWriter

        old = self.stored
        if afresh:
            old = SessionIndex(text_folder=f"text-{os.urandom(6).hex()}", exclusions=self._exclusions_hash())
            make_private_folder(os.path.join(self.folder, old.text_folder))
        folder = os.path.join(self.folder, old.text_folder)
        with translating_errors(OSError):
            text_index = create_index(folder) if afresh else open_index(folder)
        writers.append(TextWriter(text_index))
        new = Update(old, text_index, writers[-1], self.exclusions).apply(self.listings, progress)
        path = os.path.join(self.folder, session_index.FILE_NAME)
        replace_file(path, msgspec.json.encode(new))
        self._adopt(new)
        self._stamp, self.was_rebuilt = stamp_of(path), afresh

    def _remove_leftovers(self) -> None:
        """Older full texts, and whatever a killed refresh left."""
        try:
            for entry in os.scandir(self.folder):
                if entry.name.startswith("text-") and entry.name != self.stored.text_folder:
                    import shutil

                    shutil.rmtree(entry.path, ignore_errors=True)
                elif entry.name.startswith(session_index.FILE_NAME) and entry.name.endswith(TEMPORARY_SUFFIX):
                    os.unlink(entry.path)
        except OSError:
            pass

    def _do_without_disk(self, cause: str, progress: "Progress | None") -> None:
        from index.refresh.update import Update
        from index.store.schema import create_index
        from index.store.writer import TextWriter

        self.write_error = (
            f"Cannot write the index in {self.folder} ({cause}): free some space, or set CLAUDE_FIND_CACHE_DIR."
        )
        size = sum(stamp.size for at in self.listings for source in at.sources_in_files() for stamp in source.files)
        if size > _IN_MEMORY_UP_TO_BYTES and self._covers_homes():
            self.notes.append(f"{self.write_error} This is from the last good index.")
            return
        self.notes.append(f"{self.write_error} This run indexed in memory instead.")
        text_index = create_index(None)
        writer = TextWriter(text_index)
        self._adopt(
            Update(SessionIndex(), text_index, writer, self.exclusions).apply(self.listings, progress), text_index
        )
        writer.close()


def _is_full(folder: str) -> bool:
    """Tantivy's own account of a full disk is often just that a thread has failed."""
    import shutil

    return os.path.isdir(folder) and shutil.disk_usage(folder).free < _NEARLY_FULL_BYTES
