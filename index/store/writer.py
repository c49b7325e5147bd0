"""Writing the tantivy index."""

import contextlib

import tantivy

from index.store.documents import Document
from index.store.schema import document_key, translating_errors

_HEAP_BYTES = 80_000_000


class TextWriter:
    """One commit. Any failure is an OSError."""

    def __init__(self, index: tantivy.Index) -> None:
        with translating_errors(OSError):
            self._writer = index.writer(_HEAP_BYTES, 1)
            # A kill during a commit leaves files that would jam this one.
            self._writer.garbage_collect_files()

    def add(self, number: int, documents: list[Document]) -> None:
        with translating_errors(OSError):
            for document in documents:
                fields = tantivy.Document()
                fields.add_integer("key", document_key(number, document.row))
                fields.add_integer("thread", number)
                fields.add_json("stems", document.stems)
                fields.add_text("exact", document.exact)
                for name, data in document.stored.items():
                    fields.add_bytes(name, data)
                self._writer.add_document(fields)

    def drop_thread(self, number: int) -> None:
        with translating_errors(OSError):
            self._writer.delete_documents_by_term("thread", number)

    def drop_row(self, number: int, row: int) -> None:
        with translating_errors(OSError):
            self._writer.delete_documents_by_term("key", document_key(number, row))

    def commit(self) -> int:
        with translating_errors(OSError):
            return self._writer.commit()

    def close(self) -> None:
        """Waits for merges, without which segments pile up. Now and then this takes a second."""
        with contextlib.suppress(OSError, RuntimeError), translating_errors(OSError):
            self._writer.wait_merging_threads()
