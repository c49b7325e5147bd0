"""The tantivy index: its fields, reading it and writing it."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import msgspec
import tantivy
from tantivy import Occur, Query

from index.store.documents import CallLog, Document, Piece, line_terms, unpack
from index.store.session_index import CacheDamaged

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

PASSAGE_BITS = 24
_READER_LOCK = ".tantivy-meta.lock"
_HEAP_BYTES = 50_000_000

Stored = TypeVar("Stored")
Address: TypeAlias = tuple[int, int]
"""Of a passage: its thread's number, and its own within the thread."""

_K1, _B = 1.2, 0.75  # tantivy's fixed BM25 parameters
# Single-precision scores tell counts apart up to several hundred, and BM25 has saturated long before.
MAX_COUNT = 200


def document_key(number: int, passage: int) -> int:
    """A thread's number followed by a passage."""
    return number << PASSAGE_BITS | passage


def create_index(folder: str | None) -> tantivy.Index:
    """An empty index, in memory if there is no folder. Its text arrives already split into terms."""
    builder = tantivy.SchemaBuilder()
    # Signed, because deleting by an unsigned term silently does nothing.
    builder.add_integer_field("key", indexed=True, fast=True)
    builder.add_integer_field("thread", indexed=True)
    builder.add_json_field("stems", tokenizer_name="whitespace", index_option="position")
    builder.add_text_field("exact", tokenizer_name="whitespace", index_option="basic")
    builder.add_text_field("added_lines", tokenizer_name="whitespace", index_option="basic")
    for name in ("talk", "talk_stems", "tool", "call_log", "checkpoint"):
        builder.add_bytes_field(name, stored=True)
    return tantivy.Index(builder.build(), folder)


def open_index(folder: str) -> tantivy.Index:
    with translating_errors(CacheDamaged):
        return tantivy.Index.open(folder)


@contextmanager
def readable_folder(folder: str) -> Iterator[str]:
    """Tantivy's reader writes a lock file, so a read-only index is opened through a temporary folder of symlinks.

    The reader maps every file as it opens, and does not need the links afterwards.
    """
    with ExitStack() as stack:
        try:
            open(os.path.join(folder, _READER_LOCK), "ab").close()
        except OSError:
            import tempfile

            # Some sandboxes have no writable temporary folder but shared memory.
            for parent in (None, "/dev/shm"):
                with suppress(OSError):
                    links = stack.enter_context(tempfile.TemporaryDirectory(prefix="claude-find-", dir=parent))
                    for name in set(os.listdir(folder)) - {_READER_LOCK}:
                        os.symlink(os.path.join(folder, name), os.path.join(links, name))
                    folder = links
                    break
        yield folder


@contextmanager
def translating_errors(into: type[Exception]) -> Iterator[None]:
    """Tantivy reports trouble as ValueError, or as a Rust panic, which is no Exception and cannot be imported."""
    try:
        yield
    except BaseException as error:
        if isinstance(error, ValueError) or type(error).__name__ == "PanicException":
            raise into(str(error)) from error
        raise


class FullText:
    """A snapshot to search. Any method raises `CacheDamaged` if the files turn out to be damaged."""

    def __init__(self, index: tantivy.Index) -> None:
        with translating_errors(CacheDamaged):
            index.config_reader("manual")
            self._schema = index.schema
            self._searcher = index.searcher()
            self._size = self._searcher.num_docs

    def term_counts(self, field: str, stem: str) -> "tuple[list[int], NDArray[np.float64]]":
        """The keys of the documents with this stem in this field, and how often it is in each.

        Tantivy does not hand out counts, and its scores also reflect documents that are deleted but not yet merged
        away, so by them a refreshed index would rank unlike a rebuilt one. But a JSON field has no length norm, so each
        score is `ceiling * count / (count + saturation)` with the same two constants, and can be solved for the count.
        """
        import numpy as np

        with translating_errors(CacheDamaged):
            query = Query.term_query(self._schema, f"stems.{field}", stem, index_option="freq")
            count = self._searcher.doc_freq(f"stems.{field}", stem)
            if not count or not (hits := self._searcher.search(query, count, count=False).hits):
                return [], np.zeros(0)
            scores, addresses = zip(*hits, strict=True)
            boost, idf, tf = msgspec.json.decode(query.explain(self._searcher, addresses[0]).to_json())["details"]
            keys: list[Any] = self._searcher.fast_field_values("key", list(addresses))
        length, average_length = (detail["value"] for detail in tf["details"][-2:])
        saturation = _K1 * (1 - _B + _B * length / average_length)
        fraction = np.array(scores) / (boost["value"] * idf["value"])
        return keys, np.minimum(np.rint(saturation * fraction / np.maximum(1 - fraction, 1e-9)), MAX_COUNT)

    def with_nearby(self, fields: Iterable[str], stems: Sequence[str], slop: int) -> list[int]:
        """The documents where these stems, at least two, follow each other within `slop` places."""
        phrases = [Query.phrase_query(self._schema, f"stems.{field}", list(stems), slop) for field in fields]
        return self._matching(Occur.Should, phrases)

    def with_any_stem(self, fields: Iterable[str], stems: Sequence[str]) -> list[int]:
        return self._matching(Occur.Should, [self._term(f"stems.{field}", stem) for field in fields for stem in stems])

    def with_all_forms(self, forms: Iterable[str]) -> list[int]:
        return self._matching(Occur.Must, [self._term("exact", form) for form in forms])

    def with_any_form(self, forms: Iterable[str]) -> list[int]:
        return self._matching(Occur.Should, [self._term("exact", form) for form in forms])

    def with_added_line(self, line_hash: int) -> list[int]:
        return self._matching(Occur.Must, [self._term("added_lines", line_terms([line_hash]))])

    def has_form(self, form: str) -> bool:
        with translating_errors(CacheDamaged):
            return self._searcher.doc_freq("exact", form) > 0

    def forms_starting(self, prefix: str) -> list[str]:
        """The unstemmed words and tokens with this prefix. Some may be of deleted documents."""
        with translating_errors(CacheDamaged):
            return [form for form, _ in self._searcher.terms_with_prefix("exact", prefix)]

    def commonest_words_starting(self, prefix: str, limit: int) -> list[str]:
        with translating_errors(CacheDamaged):
            # Without a filter, deleted documents would count.
            forms = self._searcher.terms_with_prefix("exact", prefix, Query.all_query())
        return [form for form, count in forms if count and form.isalnum()][:limit]

    def talk(self, number: int, passage: int) -> list[Piece]:
        return self._stored(number, passage, "talk", list[Piece]) or []

    def talk_stems(self, number: int, passage: int) -> str:
        return self._stored(number, passage, "talk_stems", str) or ""

    def tool_text(self, number: int, passage: int) -> list[Piece]:
        return self._stored(number, passage, "tool", list[Piece]) or []

    def call_log(self, number: int, passage: int) -> CallLog:
        return self._stored(number, passage, "call_log", CallLog) or CallLog()

    def stored_bytes(self, number: int, passage: int, field: str) -> bytes:
        with translating_errors(CacheDamaged):
            query = Query.term_query(self._schema, "key", document_key(number, passage))
            hits = self._searcher.search(query, 1, count=False).hits
            return (self._searcher.doc(hits[0][1]).get_first(field) if hits else None) or b""

    def _stored(self, number: int, passage: int, field: str, shape: type[Stored]) -> Stored | None:
        data = self.stored_bytes(number, passage, field)
        return unpack(data, shape) if data else None

    def _term(self, field: str, term: str) -> Query:
        return Query.term_query(self._schema, field, term, index_option="basic")

    def _matching(self, occur: Occur, queries: list[Query]) -> list[int]:
        if not queries:
            return []
        with translating_errors(CacheDamaged):
            query = Query.boolean_query([(occur, query) for query in queries])
            # Ordered by key, each hit comes with its key, which saves looking that up.
            found = self._searcher.search(query, max(self._size, 1), count=False, order_by_field="key")
            return [key for key, _ in found.hits]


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
                fields.add_integer("key", document_key(number, document.position))
                fields.add_integer("thread", number)
                fields.add_json("stems", document.stems)
                fields.add_text("exact", document.exact)
                fields.add_text("added_lines", document.added_lines)
                for name, data in document.stored.items():
                    fields.add_bytes(name, data)
                self._writer.add_document(fields)

    def drop_thread(self, number: int) -> None:
        with translating_errors(OSError):
            self._writer.delete_documents_by_term("thread", number)

    def drop_passage(self, number: int, passage: int) -> None:
        with translating_errors(OSError):
            self._writer.delete_documents_by_term("key", document_key(number, passage))

    def commit(self) -> int:
        with translating_errors(OSError):
            return self._writer.commit()

    def close(self) -> None:
        """Waits for merges, without which segments pile up. Now and then this takes a second."""
        with suppress(OSError, RuntimeError), translating_errors(OSError):
            self._writer.wait_merging_threads()
