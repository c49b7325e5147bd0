"""Whether semantic search is on, and its model and vectors, loaded when first needed."""

import os
from functools import cached_property
from typing import TYPE_CHECKING

from index.fs import is_flag_set, make_own_folder, own_folder, set_flag
from index.semantic.model import Model, ModelUnavailable, download

if TYPE_CHECKING:
    from index.semantic.vectors import ChunkMatrix, Similarities, Vectors
    from index.sessions.catalog import Catalog


class Semantic:
    def __init__(self, cache_folder: str, data_folder: str, model_folder: str | None = None) -> None:
        downloaded = own_folder(data_folder, "model", "tokenizer.json", "onnx/model_quantized.onnx")
        self.model_folder = model_folder or downloaded
        self.vector_folder = own_folder(cache_folder, "vectors")
        self._data_folder = data_folder
        self._may_download = model_folder is None
        # The choice and the model are in the data folder, so that clearing the cache undoes neither.
        self._switch = os.path.join(data_folder, "semantic-on")
        self._model: Model | None = None
        self._matrix: ChunkMatrix | None = None

    @property
    def is_on(self) -> bool:
        return is_flag_set(self._switch)

    def turn_on(self, on_every_core: bool = False) -> None:
        """Raises `ModelUnavailable`, and then stays as it was."""
        try:
            self.model(on_every_core)
        except ModelUnavailable:
            if not self._may_download:
                raise
            # Without our mark, the files that did not load may be another model of the person's.
            self.model_folder = own_folder(self._data_folder, "model")
            make_own_folder(self.model_folder)
            download(self.model_folder)
            self.model(on_every_core)
        set_flag(self._switch, True)

    def turn_off(self) -> None:
        """The model and the vectors stay, so that turning it on again is quick."""
        set_flag(self._switch, False)

    def model(self, on_every_core: bool = False) -> Model:
        if not self._model and on_every_core:
            from index.refresh.workers import worker_count

            self._model = Model(self.model_folder, worker_count())
        self._model = self._model or Model(self.model_folder)
        return self._model

    @cached_property
    def vectors(self) -> "Vectors":
        from index.semantic.vectors import Vectors

        return Vectors(self.vector_folder)

    def similarities(self, text: str, catalog: "Catalog") -> "Similarities":
        """Raises `ModelUnavailable`."""
        from index.semantic.vectors import ChunkMatrix

        query = self.model().embed(text)
        self.vectors.reload()
        if not self._matrix or self._matrix.catalog is not catalog or self._matrix.stamp != self.vectors.stamp:
            self._matrix = ChunkMatrix(self.vectors, catalog)
        return self._matrix.similarities(query)
