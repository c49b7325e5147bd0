"""Makes missing vectors while a long-lived process, the picker or the MCP server, is idle."""

import contextlib
import threading
from collections.abc import Callable, Generator

from claude_find.app import App
from index.library import CacheDamaged, ModelUnavailable, Session


class IdleWork:
    def __init__(self, app: App) -> None:
        self._app = app
        self._loaded = threading.Event()
        self._started_for: list[Session] | None = None
        self._steps: Generator[tuple[int, int], None, None] | None = None

    @property
    def is_ready(self) -> bool:
        """Whether a semantic search can start without first loading the model."""
        return self._loaded.is_set()

    def load_model(self, then: Callable[[], None]) -> None:
        """In a thread. If it fails, the search that needs the model says so."""

        def load() -> None:
            with contextlib.suppress(ModelUnavailable):
                self._app.library.semantic.model()
            self._loaded.set()
            then()

        threading.Thread(target=load, daemon=True).start()

    @property
    def has_work(self) -> bool:
        return self.is_ready and (self._steps is not None or self._started_for is not self._app.library.sessions)

    def step(self) -> None:
        """Makes one missing vector, which takes some hundredths of a second."""
        library = self._app.library
        try:
            if self._started_for is not library.sessions:
                self.stop()
                self._started_for = library.sessions
                self._steps = library.build_vectors(wait=False)
            if self._steps and next(self._steps, None) is None:
                self._steps = None
        except (OSError, CacheDamaged, ModelUnavailable):  # `index` is where these get reported.
            self._steps = None

    def stop(self) -> None:
        steps, self._steps = self._steps, None
        if steps:
            with contextlib.suppress(OSError):
                steps.close()
