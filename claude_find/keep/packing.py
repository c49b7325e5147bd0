"""One copy on disk: zstd frames, then a trailer with the original's size and checksums.

zstd's own checksums are not enough, because a file that is cut short unpacks without complaint. The trailer is a
skippable frame, which every zstd reader passes over. It has 72 bytes, little-endian: the frame's magic number and
length, `cfk1`, and the fields of `Trailer`.
"""

import hashlib
import os
import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from index.transcripts.events import Unreadable
from index.zstd import zstd

_TRAILER = struct.Struct("<Q32sIqq")
_TRAILER_HEAD = struct.pack("<II4s", 0x184D2A50, 4 + _TRAILER.size, b"cfk1")
_TRAILER_BYTES = len(_TRAILER_HEAD) + _TRAILER.size
_CHUNK_BYTES = 1 << 20


class Trailer(NamedTuple):
    size: int
    sha256: bytes
    frames_crc: int
    """Shows damage without unpacking."""
    mtime_ns: int
    ctime_ns: int

    def matches(self, status: os.stat_result) -> bool:
        return (self.size, self.mtime_ns, self.ctime_ns) == (status.st_size, status.st_mtime_ns, status.st_ctime_ns)


class Packer:
    """Packs one original, reusing the frames of an older copy if the original has only grown since."""

    def __init__(self, original: BinaryIO) -> None:
        self._original = original
        self.status = os.fstat(original.fileno())
        self._digest = hashlib.sha256()
        self._base: tuple[str, Trailer] | None = None

    def build_on(self, copy: str, trailer: Trailer) -> bool:
        """False if the copy is no prefix of the original."""
        self._original.seek(0)
        digest = hashlib.sha256()
        for chunk in _chunks(self._original, trailer.size):
            digest.update(chunk)
        if digest.digest() != trailer.sha256:
            return False
        self._digest, self._base = digest, (copy, trailer)
        return True

    def write(self, out: BinaryIO) -> Trailer:
        size = crc = 0
        if self._base:
            copy, trailer = self._base
            size, crc = trailer.size, trailer.frames_crc
            with open(copy, "rb") as older:
                out.writelines(_frames(older))
        self._original.seek(size)
        for packed in self._new_frame(self.status.st_size - size):
            crc = zlib.crc32(packed, crc)
            out.write(packed)
        times = self.status.st_mtime_ns, self.status.st_ctime_ns
        trailer = Trailer(self._original.tell(), self._digest.digest(), crc, *times)
        out.write(_TRAILER_HEAD + _TRAILER.pack(*trailer))
        return trailer

    def _new_frame(self, size: int) -> Iterator[bytes]:
        if size <= 0 and self._base:
            return
        compressor = zstd.ZstdCompressor(options={zstd.CompressionParameter.checksum_flag: 1})
        for chunk in _chunks(self._original, size):
            self._digest.update(chunk)
            yield compressor.compress(chunk)
        yield compressor.flush()


def checked_trailer(copy: str) -> Trailer:
    """Raises `Unreadable` if the copy is damaged."""
    with open(copy, "rb") as file:
        trailer, crc = _read_trailer(file), 0
        for chunk in _frames(file):
            crc = zlib.crc32(chunk, crc)
    if crc != trailer.frames_crc:
        raise Unreadable("its checksum does not match")
    return trailer


def unpack(copy: str, out: BinaryIO) -> None:
    """Raises `Unreadable` unless exactly what was kept came out."""
    digest = hashlib.sha256()
    with open(copy, "rb") as file:
        trailer = _read_trailer(file)
        file.seek(0)
        reader = zstd.ZstdFile(file)
        try:
            while chunk := reader.read(_CHUNK_BYTES):
                digest.update(chunk)
                out.write(chunk)
        except (zstd.ZstdError, EOFError) as error:
            raise Unreadable(str(error)) from error
    if digest.digest() != trailer.sha256:
        raise Unreadable("its checksum does not match")


def _read_trailer(file: BinaryIO) -> Trailer:
    file.seek(max(file.seek(0, os.SEEK_END) - _TRAILER_BYTES, 0))
    data = file.read()
    if len(data) != _TRAILER_BYTES or not data.startswith(_TRAILER_HEAD):
        raise Unreadable("its end is missing")
    return Trailer(*_TRAILER.unpack_from(data, len(_TRAILER_HEAD)))


def _frames(file: BinaryIO) -> Iterator[bytes]:
    size = file.seek(0, os.SEEK_END) - _TRAILER_BYTES
    file.seek(0)
    return _chunks(file, size)


def _chunks(file: BinaryIO, size: int) -> Iterator[bytes]:
    while size > 0 and (chunk := file.read(min(size, _CHUNK_BYTES))):
        size -= len(chunk)
        yield chunk
