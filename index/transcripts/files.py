"""Listing and opening files that may be compressed, unreadable, special or gone by the time they are opened."""

import io
import os
import stat
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from operator import attrgetter
from typing import cast

from index.transcripts.events import Stamp, Unreadable

COMPRESSED = ".zst"
_STORE_SUFFIXES = (".db", ".sqlite", ".sqlite3", ".pb", ".gz", ".xz", ".ndjson", ".msgpack", ".cbor", ".parquet")
_BUFFER_BYTES = 1 << 19
# Transcripts compress about tenfold. A file that unpacks beyond both limits is a decompression bomb.
_UNPACKED_BYTES_OF_ANY_FILE = 200_000_000
_MAX_COMPRESSION_RATIO = 1000
_HASHED_BLOCKS = 128


def plain_name(path: str) -> str:
    """The file's name without its folder or a compression suffix."""
    return os.path.basename(path).removesuffix(COMPRESSED)


def describe(error: BaseException) -> str:
    """The cause of a failed read, in a few words."""
    return (error.strerror if isinstance(error, OSError) else None) or str(error) or type(error).__name__


def stamp_of(path: str) -> Stamp | None:
    """The stamp of a regular file or of its compressed copy; None if there is neither."""
    for candidate in (path, path + COMPRESSED):
        try:
            status = os.stat(candidate)
        except (OSError, ValueError):
            continue
        if stat.S_ISREG(status.st_mode):
            return _stamp(candidate, status)
    return None


def _stamp(path: str, status: os.stat_result) -> Stamp:
    """Merely opening a database moves the ctime of its log, so that is left out."""
    return Stamp(path, status.st_mtime_ns, 0 if path.endswith("-wal") else status.st_ctime_ns, status.st_size)


class Scan:
    """Lists folders for one home, visits each once however it is linked, and records what it had to skip."""

    def __init__(self) -> None:
        self.problems: dict[str, str] = {}
        self.encrypted: list[str] = []
        """Transcripts that only their agent can read, so that trying again is of no use."""
        self.other_stores: list[str] = []
        """Databases and archives that lie where transcripts were looked for."""
        self._visited: set[tuple[int, int]] = set()

    def folder(self, path: str, *suffixes: str) -> tuple[dict[str, Stamp], dict[str, str]]:
        """The files that end in one of `suffixes`, and the subfolders' paths, both by name.

        A compressed file is listed under its plain name, unless the plain file is there too.
        """
        files: dict[str, Stamp] = {}
        folders: dict[str, str] = {}
        for entry in self._entries(path):
            name = entry.name
            try:
                if not name.isascii() and name != name.encode(errors="replace").decode():
                    self.problems[entry.path.encode(errors="replace").decode()] = "its name is not UTF-8"
                elif entry.is_dir():
                    folders[name] = entry.path
                elif (name := name.removesuffix(COMPRESSED)).endswith(suffixes) and name not in files:
                    status = entry.stat()
                    if stat.S_ISREG(status.st_mode):
                        files[name] = _stamp(entry.path, status)
                    else:
                        self.problems[entry.path] = "not a regular file"
                elif suffixes and name.endswith(_STORE_SUFFIXES):
                    self.other_stores.append(entry.path)
            except OSError as error:
                self.problems[entry.path] = describe(error)
        return files, folders

    def tree(self, path: str, *suffixes: str) -> Iterator[Stamp]:
        """The files that end in one of `suffixes`, at any depth."""
        pending = [path]
        while pending:
            files, folders = self.folder(pending.pop(), *suffixes)
            yield from files.values()
            pending.extend(reversed(folders.values()))

    def _entries(self, path: str) -> list[os.DirEntry[str]]:
        try:
            status = os.stat(path)
            identity = (status.st_dev, status.st_ino)
            if status.st_ino and identity in self._visited:
                return []
            self._visited.add(identity)
            with os.scandir(path) as entries:
                # Real folders come before links to them, and plain files before their compressed copies.
                return sorted(sorted(entries, key=attrgetter("name")), key=os.DirEntry.is_symlink)
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            self.problems[path] = describe(error)
            return []


@contextmanager
def open_bytes(path: str) -> Iterator[io.BufferedReader]:
    """Opens a regular file for reading, unpacking it if it is compressed. Never blocks on a FIFO."""
    with open(path, "rb", buffering=_BUFFER_BYTES, opener=open_without_blocking) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            raise Unreadable("not a regular file")
        if not path.endswith(COMPRESSED):
            yield cast(io.BufferedReader, file)
            return
        from index.zstd import PartialReader, zstd

        limit = max(_UNPACKED_BYTES_OF_ANY_FILE, status.st_size * _MAX_COMPRESSION_RATIO)
        try:
            yield io.BufferedReader(PartialReader(file, limit), _BUFFER_BYTES)
        except zstd.ZstdError as error:
            raise Unreadable(f"damaged compression ({error})") from error


def read_small_text(path: str, limit: int = 1 << 24) -> str:
    """A side file's text, from it or its compressed copy; empty if it cannot be read."""
    stamp = stamp_of(path)
    try:
        if stamp:
            with open_bytes(stamp.path) as file:
                return file.read(limit).decode("utf-8-sig", "replace")
    except (OSError, Unreadable):
        pass
    return ""


def file_contains(path: str, marker: bytes) -> bool:
    """Many times faster than decoding the file."""
    tail = b""
    with open_bytes(path) as file:
        while chunk := file.read(_BUFFER_BYTES):
            if marker in chunk or marker in tail + chunk[: len(marker)]:
                return True
            tail = chunk[-len(marker) :]
    return False


def sampled_hash(path: str, size: int, sample_bytes: int) -> int | None:
    """Of blocks spread over the file's first `size` bytes, and of its inode, which changes when an editor saves it."""
    block = min(size, sample_bytes) // _HASHED_BLOCKS + 1
    try:
        with open_bytes(path) as file:
            checksum = zlib.crc32(str(os.fstat(file.fileno()).st_ino).encode())
            for number in range(_HASHED_BLOCKS):
                os.lseek(file.fileno(), max(size - block, 0) * number // (_HASHED_BLOCKS - 1), os.SEEK_SET)
                checksum = zlib.crc32(os.read(file.fileno(), min(block, size)), checksum)
    except (OSError, Unreadable):
        return None
    return checksum


def open_without_blocking(path: str, flags: int) -> int:
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))


def names_in(folder: str, prefix: str = "", suffix: str = "") -> list[str]:
    """The sorted names in a folder with this prefix and suffix. Empty if it cannot be listed."""
    try:
        return sorted(name for name in os.listdir(folder) if name.startswith(prefix) and name.endswith(suffix))
    except (OSError, ValueError):
        return []


def with_log(database: str) -> list[str]:
    """The files that hold an SQLite database's rows."""
    return [database, database + "-wal"]


def same_folder(one: str, other: str) -> bool:
    return one == other or os.path.realpath(one) == os.path.realpath(other)


def folder_above(path: str, *names: str) -> str:
    """The folder that holds the nearest ancestor with one of `names`; failing that, the file's own folder."""
    own = folder = os.path.dirname(os.path.abspath(path))
    while True:
        folder, name = os.path.split(folder)
        if name in names:
            return folder
        if not name:
            return own
