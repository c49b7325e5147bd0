"""A long update of the index in a thread, so that what it has read so far can be searched meanwhile."""

import threading
from collections.abc import Callable

from index.refresh.cache import Cache
from index.refresh.update import Snapshots

# A stopped update gets this long to save. After that it is abandoned, which the index survives as it does a kill.
_STOP_SECONDS = 2.0


class BackgroundUpdate:
    """Writes through a cache of its own. Readers load its snapshots from disk, as they would another process's."""

    def __init__(self, reader: Cache) -> None:
        self.cache = Cache(reader.folder, reader.homes, reader.exclusions)
        self.share_done = 0.0
        self.is_waiting = False
        """Another process is doing the work."""
        self.is_done = False
        self.wake: Callable[[], None] = lambda: None
        """Called from the thread after each snapshot, and at the end."""
        self._snapshots = self.cache.snapshots = Snapshots(lambda: self.wake())
        self.cache.listings, self.cache.on_wait = reader.listings, self._on_waiting
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._snapshots.stopped.set()
        self._thread.join(0 if self.is_waiting else _STOP_SECONDS)

    def join(self) -> None:
        self._thread.join()

    def _run(self) -> None:
        try:
            self.cache.reload()
            self.cache.update(progress=self._on_progress)
        finally:
            self.cache.snapshots, self.is_done = None, True
            self.wake()

    def _on_waiting(self) -> None:
        self.is_waiting = True

    def _on_progress(self, done: int, total: int) -> None:
        self.share_done, self.is_waiting = done / max(total, 1), False
