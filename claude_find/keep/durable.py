"""Owner-only files and folders that appear whole, and stay after a power cut."""

import contextlib
import os
from collections.abc import Iterator
from typing import BinaryIO

from index.fs import TEMPORARY_SUFFIX, make_private_folder, open_private, sync, sync_folder


class Draft:
    """A file under a temporary name, until it is published."""

    def __init__(self, path: str, file: BinaryIO) -> None:
        self.path = path
        self.file = file

    def publish(self, target: str, mtime_ns: int | None = None) -> None:
        self._finish(target)
        if mtime_ns is not None:
            os.utime(self.path, ns=(mtime_ns, mtime_ns))
        os.replace(self.path, target)
        sync_folder(os.path.dirname(target))

    def publish_if_absent(self, target: str) -> None:
        self._finish(target)
        try:
            os.link(self.path, target)  # Unlike a rename, this cannot replace a file that has just appeared.
        except OSError:
            if not os.path.lexists(target):  # The file system has no hard links.
                os.rename(self.path, target)
        sync_folder(os.path.dirname(target))

    def _finish(self, target: str) -> None:
        self.file.flush()
        sync(self.file.fileno())
        self.file.close()
        make_private_folder(os.path.dirname(target))


@contextlib.contextmanager
def draft_in(folder: str) -> Iterator[Draft]:
    """`folder` must be on the same file system as the place where the draft is published."""
    make_private_folder(folder)
    path = os.path.join(folder, f".claude-find-{os.urandom(6).hex()}{TEMPORARY_SUFFIX}")
    try:
        with open(path, "xb", opener=open_private) as file:
            yield Draft(path, file)
    finally:
        with contextlib.suppress(OSError):
            os.unlink(path)


def write_file(target: str, data: bytes, staging: str) -> None:
    with draft_in(staging) as draft:
        draft.file.write(data)
        draft.publish(target)


def remove_file(path: str, up_to: str) -> None:
    """With the folders below `up_to` that this leaves empty: their names tell of projects."""
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)
    with contextlib.suppress(OSError):
        while (path := os.path.dirname(path)).startswith(up_to + os.sep):
            os.rmdir(path)
