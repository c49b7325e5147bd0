"""What the long-lived processes do for search by meaning when nobody is waiting for them."""

import contextlib
import threading
from collections.abc import Callable, Generator

from claude_find.app import History
from index.semantic.model import ModelUnavailable
from index.sessions.catalog import Catalog
from index.store.session_index import CacheDamaged


class IdleWork:
    def __init__(self, history: History) -> None:
        self._history = history
        self._loaded = threading.Event()
        self._catalog: Catalog | None = None
        self._steps: Generator[tuple[int, int], None, None] | None = None

    @property
    def is_ready(self) -> bool:
        """Whether a search by meaning can start without first loading the model."""
        return self._loaded.is_set()

    def load_model(self, then: Callable[[], None]) -> None:
        """In a thread. If it fails, the search that needs the model says so."""

        def load() -> None:
            try:
                self._history.meaning.model()
            except ModelUnavailable:
                self._catalog = self._history.catalog
            self._loaded.set()
            then()

        threading.Thread(target=load, daemon=True).start()

    @property
    def has_work(self) -> bool:
        return self.is_ready and (self._steps is not None or self._catalog is not self._history.catalog)

    def step(self) -> None:
        """Makes one missing vector, which takes some hundredths of a second."""
        from index.semantic.build import build

        history = self._history
        try:
            if self._catalog is not history.catalog:
                self.stop()
                self._catalog, meaning = history.catalog, history.meaning
                self._steps = build(
                    meaning.vectors, meaning.model(), self._catalog, history.cache.full_text(), wait=False
                )
            if self._steps and next(self._steps, None) is None:
                self._steps = None
        except (OSError, CacheDamaged, ModelUnavailable):  # `index` is where these get reported.
            self._steps = None

    def stop(self) -> None:
        steps, self._steps = self._steps, None
        if steps:
            with contextlib.suppress(OSError):
                steps.close()
