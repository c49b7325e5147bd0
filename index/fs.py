"""Owner-only folders and atomic writes. Nothing here changes a file or folder that claude-find did not create."""

import contextlib
import errno
import os
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fasteners import InterProcessLock

TEMPORARY_SUFFIX = ".tmp"
_OWNER_MARK = ".claude-find"


def make_private_folder(path: str) -> None:
    """Unlike `os.makedirs`, this makes the missing parents owner-only too. Existing folders keep their mode."""
    if os.path.isdir(path) or path == os.path.dirname(path):
        return
    make_private_folder(os.path.dirname(path))
    os.makedirs(path, mode=0o700, exist_ok=True)
    sync_folder(os.path.dirname(path))


def own_folder(parent: str, name: str, *telltale_files: str) -> str:
    """The path of our subfolder: `name`, or `claude-find-<name>` if something of the person's has that name.

    It is ours if `make_own_folder` marked it. One from before there were marks is known by `telltale_files`.
    """
    path, fallback = os.path.join(parent, name), os.path.join(parent, f"claude-find-{name}")
    if os.path.isdir(fallback):
        return fallback
    try:
        names = os.listdir(path)
    except OSError:
        return fallback if os.path.lexists(path) else path
    is_unmarked_ours = telltale_files and all(os.path.exists(os.path.join(path, file)) for file in telltale_files)
    return path if not names or _OWNER_MARK in names or is_unmarked_ours else fallback


def make_own_folder(path: str) -> None:
    """For a path from `own_folder`."""
    make_private_folder(path)
    if not os.path.exists(mark := os.path.join(path, _OWNER_MARK)):
        _touch(mark)


def is_flag_set(path: str) -> bool:
    """A flag is an empty file. A file of that name with something in it is not ours."""
    return os.path.isfile(path) and not os.path.getsize(path)


def set_flag(path: str, on: bool) -> None:
    if on == is_flag_set(path):
        return
    if not on:
        os.unlink(path)
    elif os.path.lexists(path):
        raise FileExistsError(errno.EEXIST, "claude-find needs this name for a file of its own; move yours away", path)
    else:
        make_private_folder(os.path.dirname(path))
        _touch(path)
        sync_folder(os.path.dirname(path))


def file_lock(path: str) -> "InterProcessLock":
    """A lock between processes, not yet acquired. Raises OSError if its file cannot be written."""
    from fasteners import InterProcessLock

    make_private_folder(os.path.dirname(path))
    if not os.path.exists(path):  # Closing any descriptor of the file would release this process's lock on it.
        _touch(path)
    return InterProcessLock(path)


def sync(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":
        import fcntl

        # On macOS fsync stops at the drive's cache. Some file systems offer no more than that.
        with contextlib.suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def sync_folder(path: str) -> None:
    with contextlib.suppress(OSError):  # Windows and some network file systems cannot.
        descriptor = os.open(path, os.O_RDONLY)
        try:
            sync(descriptor)
        finally:
            os.close(descriptor)


def _touch(path: str) -> None:
    open(path, "ab", opener=open_private).close()


def open_private(path: str, flags: int) -> int:
    """An `opener` for files that only their owner may read."""
    return os.open(path, flags, 0o600)


def replace_file(path: str, data: bytes) -> None:
    """Readers see the old content or the new, never a part."""
    temporary = f"{path}.{os.getpid()}{TEMPORARY_SUFFIX}"
    try:
        with open(temporary, "wb", opener=open_private) as file:
            file.write(data)
        os.replace(temporary, path)
    finally:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
