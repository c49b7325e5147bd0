"""One writer at a time. Readers need no lock, since every file appears whole."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from claude_find.errors import UserError
from claude_find.keep.layout import Archive
from index.fs import acquire_lock, make_private_folder, remove_drafts

# A file lock belongs to the whole process, and the MCP server and the picker have threads.
_IN_THIS_PROCESS = threading.Lock()


class Busy(Exception):
    """Another writer is at work."""


def check_format(archive: Archive) -> None:
    if refusal := archive.refusal:
        raise UserError("io_error", refusal)


@contextmanager
def writing(archive: Archive, wait: bool = True) -> Iterator[None]:
    check_format(archive)
    with ExitStack() as held:
        if not _IN_THIS_PROCESS.acquire(wait):
            raise Busy
        held.callback(_IN_THIS_PROCESS.release)
        lock = acquire_lock(os.path.join(archive.folder, "lock"), None if wait else 0)
        if not lock:
            raise Busy
        held.callback(lock.release)
        make_private_folder(archive.staging)
        remove_drafts(archive.staging)
        yield
