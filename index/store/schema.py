"""The tantivy index's fields and keys, and how it is created and opened."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import tantivy

from index.store.session_index import CacheDamaged

ROW_BITS = 24
_READER_LOCK = ".tantivy-meta.lock"


def document_key(number: int, row: int) -> int:
    """A thread's number followed by a row."""
    return number << ROW_BITS | row


def create_index(folder: str | None) -> tantivy.Index:
    """An empty index, in memory if there is no folder. Its text arrives already split into terms."""
    builder = tantivy.SchemaBuilder()
    # Signed, because deleting by an unsigned term silently does nothing.
    builder.add_integer_field("key", indexed=True, fast=True)
    builder.add_integer_field("thread", indexed=True)
    builder.add_json_field("stems", tokenizer_name="whitespace", index_option="position")
    builder.add_text_field("exact", tokenizer_name="whitespace", index_option="basic")
    for name in ("talk", "tool", "ledger", "checkpoint"):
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
