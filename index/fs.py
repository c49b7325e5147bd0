"""Our own files: owner-only folders, atomic writes, locks and versioned JSON."""

import contextlib
import errno
import os
import sys
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, BinaryIO, TypeVar

import msgspec

from index.transcripts.events import READ_ERRORS, Unreadable
from index.transcripts.files import describe, open_bytes

if TYPE_CHECKING:
    from fasteners import InterProcessLock

Result = TypeVar("Result")

SILENCE_SECONDS, LONGEST_WAIT_SECONDS = 5, 600
_DRAFT_PREFIX, _DRAFT_SUFFIX = ".claude-find-", ".tmp"
_OWNER_MARK = ".claude-find"


def make_private_folder(path: str) -> None:
    """Unlike `os.makedirs`, this makes the missing parents owner-only too. Existing folders keep their mode."""
    if os.path.isdir(path) or path == os.path.dirname(path):
        return
    make_private_folder(os.path.dirname(path))
    os.makedirs(path, mode=0o700, exist_ok=True)
    _sync_folder(os.path.dirname(path))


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
        _sync_folder(os.path.dirname(path))


def file_lock(path: str) -> "InterProcessLock":
    """A lock between processes, not yet acquired."""
    from fasteners import InterProcessLock

    make_private_folder(os.path.dirname(path))
    if not os.path.exists(path):  # Closing any descriptor of the file would release this process's lock on it.
        _touch(path)
    return InterProcessLock(path)


def acquire_lock(path: str, timeout: float | None) -> "InterProcessLock | None":
    """None if another process still holds it after `timeout` seconds. Any other failure is an OSError.

    With no timeout, it waits while that process is seen to run, and at most `LONGEST_WAIT_SECONDS`.
    """
    import threading

    lock = file_lock(path)
    try:
        if not (_wait_for(lock, path) if timeout is None else lock.acquire(timeout=timeout)):
            return None
    except threading.ThreadError as error:
        raise OSError(str(error)) from error
    threading.Thread(target=_show_life, args=(lock, path), daemon=True).start()
    return lock


def _wait_for(lock: "InterProcessLock", path: str) -> bool:
    deadline = time.monotonic() + LONGEST_WAIT_SECONDS
    while time.monotonic() < deadline:
        touched = os.stat(path).st_mtime_ns
        if lock.acquire(timeout=SILENCE_SECONDS):
            return True
        if os.stat(path).st_mtime_ns == touched:
            break
    return False


def _show_life(lock: "InterProcessLock", path: str) -> None:
    """A process that was stopped, as by Ctrl-Z, keeps its lock but no longer touches the file."""
    with contextlib.suppress(OSError):
        while lock.acquired:
            os.utime(path)
            time.sleep(1)


def within(seconds: float, work: Callable[[], Result]) -> Result | None:
    """None if the work has not ended by then, as on a network disk that has stalled. It is then left running."""
    import threading

    results: list[Result] = []
    thread = threading.Thread(target=lambda: results.append(work()), daemon=True)
    thread.start()
    thread.join(seconds)
    return results[0] if results else None


def open_private(path: str, flags: int) -> int:
    """An `opener` for files that only their owner may read."""
    return os.open(path, flags, 0o600)


class Draft:
    """A file under a temporary name. Once published, readers see the old content or the new, never a part."""

    def __init__(self, path: str, file: BinaryIO, durable: bool) -> None:
        self.path = path
        self.file = file
        self._durable = durable

    def close(self) -> None:
        if self._durable and not self.file.closed:
            self.file.flush()
            _sync(self.file.fileno())
        self.file.close()

    def publish(self, target: str, mtime_ns: int | None = None, overwrite: bool = True) -> None:
        self.close()
        if mtime_ns is not None:
            os.utime(self.path, ns=(mtime_ns, mtime_ns))
        make_private_folder(os.path.dirname(target))
        if overwrite:
            os.replace(self.path, target)
        else:
            try:
                os.link(self.path, target)  # Unlike a rename, this cannot replace a file that has just appeared.
            except OSError:
                if not os.path.lexists(target):  # The file system has no hard links.
                    os.rename(self.path, target)
        if self._durable:
            _sync_folder(os.path.dirname(target))


@contextlib.contextmanager
def draft_in(folder: str, durable: bool = True, mode: int = 0o600) -> Iterator[Draft]:
    """`folder` must be on the target's file system. A durable file survives a power cut once it is published."""
    path = os.path.join(folder, f"{_DRAFT_PREFIX}{os.urandom(6).hex()}{_DRAFT_SUFFIX}")
    try:
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield Draft(path, file, durable)
    finally:
        with contextlib.suppress(OSError):
            os.unlink(path)


def replace_file(path: str, data: bytes, durable: bool = False, staging: str | None = None) -> None:
    with draft_in(staging or os.path.dirname(path), durable) as draft:
        draft.file.write(data)
        draft.publish(path)


class _Header(msgspec.Struct):
    version: int


def read_versioned(path: str, shape: type[Result], version: int, subject: str, repair_advice: str) -> Result:
    """A JSON file that nothing can rebuild. Raises `Unreadable`, with a sentence that `subject` begins."""
    try:
        with open_bytes(path) as file:
            content = file.read().decode("utf-8-sig")
        if msgspec.json.decode(content, type=_Header).version <= version:
            return msgspec.json.decode(content, type=shape)
    except READ_ERRORS as error:
        raise Unreadable(f"{subject} cannot be read: {describe(error)}.") from error
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"{subject} is damaged ({error}). {repair_advice}") from error
    raise Unreadable(f"{subject} is from a newer claude-find. Upgrade to use or change it.")


def remove_drafts(folder: str) -> None:
    """What a killed writer left. One that is at work in the same folder, with no lock, fails and changes nothing."""
    with contextlib.suppress(OSError):
        for name in os.listdir(folder):
            if name.startswith(_DRAFT_PREFIX) and name.endswith(_DRAFT_SUFFIX):
                os.unlink(os.path.join(folder, name))


def _sync(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":
        import fcntl

        # On macOS fsync stops at the drive's cache. Some file systems offer no more than that.
        with contextlib.suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def _sync_folder(path: str) -> None:
    with contextlib.suppress(OSError):  # Windows and some network file systems cannot.
        descriptor = os.open(path, os.O_RDONLY)
        try:
            _sync(descriptor)
        finally:
            os.close(descriptor)


def _touch(path: str) -> None:
    open(path, "ab", opener=open_private).close()
