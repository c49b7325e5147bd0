"""One writer at a time. Readers need no lock, since every file appears whole."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from claude_find.errors import UserError
from claude_find.keep.layout import Archive
from index.fs import TEMPORARY_SUFFIX, file_lock
from index.transcripts.files import names_in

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
        lock = file_lock(os.path.join(archive.folder, "lock"))
        try:
            if not lock.acquire(wait):
                raise Busy
        except threading.ThreadError as error:
            raise OSError(str(error)) from error
        held.callback(lock.release)
        for name in names_in(archive.staging, ".claude-find-", TEMPORARY_SUFFIX):  # What a killed writer left.
            os.unlink(os.path.join(archive.staging, name))
        yield
