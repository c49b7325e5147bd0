"""Makes missing vectors while a long-lived process, the picker or the MCP server, is idle."""

import contextlib
import threading
from collections.abc import Callable, Generator

from claude_find.app import App
from index.library import CacheDamaged, Session
from index.semantic.model import ModelUnavailable


class IdleWork:
    def __init__(self, app: App) -> None:
        self._app = app
        self.activity = ""
        """What there is to tell a person who has just turned semantic search on."""
        self.has_turned_on = False
        self._loader: threading.Thread | None = None
        self._loaded = threading.Event()
        self._started_for: list[Session] | None = None
        self._steps: Generator[tuple[int, int], None, None] | None = None

    @property
    def is_ready(self) -> bool:
        """Whether a semantic search can start without first loading the model."""
        return self._loaded.is_set()

    def load_model(self, then: Callable[[], None], turn_on: bool = False) -> None:
        """In a thread. With `turn_on` it downloads the model if need be, and turns semantic search on."""
        if self._loader and self._loader.is_alive():
            return
        semantic = self._app.library.semantic
        if turn_on:
            self.activity = "Getting the model for search by meaning…"

        def load() -> None:
            try:
                if turn_on:
                    semantic.turn_on()
                    self.has_turned_on = True
                semantic.model()
            except (ModelUnavailable, OSError) as error:  # Once it is on, the search that needs the model says so.
                self.activity = f"Search by meaning stays off: {error}." if turn_on else ""
            self._started_for = None
            self._loaded.set()
            then()

        self._loader = threading.Thread(target=load, daemon=True)
        self._loader.start()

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
                self._steps = library.build_vectors(wait=False) if library.semantic.is_on else None
            progress = next(self._steps, None) if self._steps else None
            if not progress:
                self._steps = None
            if self.has_turned_on:
                made = (
                    f": vectors are {progress[0] / progress[1]:.0%} made, while you are not typing" if progress else ""
                )
                self.activity = f"Search by meaning is on{made}."
        except (OSError, CacheDamaged, ModelUnavailable):  # `index` is where these get reported.
            self._steps = None

    def stop(self) -> None:
        steps, self._steps = self._steps, None
        if steps:
            with contextlib.suppress(OSError):
                steps.close()
