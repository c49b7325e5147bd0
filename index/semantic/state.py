"""Whether search by meaning is on, and its model and vectors, loaded when first needed."""

import contextlib
import os
from typing import TYPE_CHECKING

from index.fs import make_private_folder, replace_file
from index.semantic.model import Model, ModelUnavailable, download

if TYPE_CHECKING:
    from index.refresh.cache import Cache
    from index.semantic.vectors import Vectors
    from index.sessions.catalog import Catalog


class Meaning:
    def __init__(self, cache_folder: str, data_folder: str, model_folder: str | None = None) -> None:
        self.model_folder = model_folder or os.path.join(data_folder, "model")
        self.vector_folder = os.path.join(cache_folder, "vectors")
        self._may_download = model_folder is None
        # The choice and the model are in the data folder, so that clearing the cache undoes neither.
        self._switch = os.path.join(data_folder, "semantic-on")
        self._model: Model | None = None
        self._vectors: Vectors | None = None

    @property
    def is_on(self) -> bool:
        return os.path.exists(self._switch)

    def turn_on(self, threads: int) -> None:
        """Raises `ModelUnavailable`, and then stays as it was."""
        make_private_folder(os.path.dirname(self._switch))
        try:
            self.model(threads)
        except ModelUnavailable:
            if not self._may_download:
                raise
            download(self.model_folder)
            self.model(threads)
        replace_file(self._switch, b"")

    def turn_off(self) -> None:
        """The model and the vectors stay, so that turning it on again is quick."""
        with contextlib.suppress(FileNotFoundError):
            os.unlink(self._switch)

    def model(self, threads: int = 1) -> Model:
        self._model = self._model or Model(self.model_folder, threads)
        return self._model

    @property
    def vectors(self) -> "Vectors":
        from index.semantic.vectors import Vectors

        self._vectors = self._vectors or Vectors(self.vector_folder)
        return self._vectors

    def pending(self, catalog: "Catalog") -> int:
        """How many sessions have turns without vectors."""
        self.vectors.reload()
        return len(self.vectors.pending(catalog.sessions))

    def drop_unused(self, catalog: "Catalog", cache: "Cache") -> None:
        """After a rebuild: no vector of a deleted session or an excluded project may stay."""
        if os.path.isdir(self.vector_folder):
            from index.semantic.build import drop_unused

            drop_unused(self.vectors, catalog, cache.full_text())
