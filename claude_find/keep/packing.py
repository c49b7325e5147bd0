"""One copy on disk: zstd frames, then a seal that says what they hold.

zstd's own checksums are not enough, because a file that is cut short unpacks without complaint. The seal is a
skippable frame, which every zstd reader passes over.
"""

import hashlib
import os
import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from index.transcripts.events import Unreadable
from index.zstd import zstd

_SEAL = struct.Struct("<Q32sIqq")
_SEAL_HEAD = struct.pack("<II4s", 0x184D2A50, 4 + _SEAL.size, b"cfk1")
_SEAL_BYTES = len(_SEAL_HEAD) + _SEAL.size
_CHUNK_BYTES = 1 << 20


class Seal(NamedTuple):
    size: int
    sha256: bytes
    frames_crc: int
    """Shows damage without unpacking."""
    mtime_ns: int
    ctime_ns: int

    def describes(self, status: os.stat_result) -> bool:
        return (self.size, self.mtime_ns, self.ctime_ns) == (status.st_size, status.st_mtime_ns, status.st_ctime_ns)


class Packer:
    """Packs one original, reusing the frames of an older copy if the original has only grown since."""

    def __init__(self, original: BinaryIO) -> None:
        self._original = original
        self.status = os.fstat(original.fileno())
        self._digest = hashlib.sha256()
        self._base: tuple[str, Seal] | None = None

    def build_on(self, copy: str, seal: Seal) -> bool:
        """False if the copy is no prefix of the original."""
        self._original.seek(0)
        digest = hashlib.sha256()
        for chunk in _chunks(self._original, seal.size):
            digest.update(chunk)
        if digest.digest() != seal.sha256:
            return False
        self._digest, self._base = digest, (copy, seal)
        return True

    def write(self, out: BinaryIO) -> Seal:
        size = crc = 0
        if self._base:
            copy, seal = self._base
            size, crc = seal.size, seal.frames_crc
            with open(copy, "rb") as older:
                out.writelines(_frames(older))
        self._original.seek(size)
        for packed in self._new_frame(self.status.st_size - size):
            crc = zlib.crc32(packed, crc)
            out.write(packed)
        seal = Seal(self._original.tell(), self._digest.digest(), crc, self.status.st_mtime_ns, self.status.st_ctime_ns)
        out.write(_SEAL_HEAD + _SEAL.pack(*seal))
        return seal

    def _new_frame(self, size: int) -> Iterator[bytes]:
        if size <= 0 and self._base:
            return
        compressor = zstd.ZstdCompressor(options={zstd.CompressionParameter.checksum_flag: 1})
        for chunk in _chunks(self._original, size):
            self._digest.update(chunk)
            yield compressor.compress(chunk)
        yield compressor.flush()


def checked_seal(copy: str) -> Seal:
    """Raises `Unreadable` if the copy is damaged."""
    with open(copy, "rb") as file:
        seal, crc = _read_seal(file), 0
        for chunk in _frames(file):
            crc = zlib.crc32(chunk, crc)
    if crc != seal.frames_crc:
        raise Unreadable("its checksum does not match")
    return seal


def unpack(copy: str, out: BinaryIO) -> None:
    """Raises `Unreadable` unless exactly what was kept came out."""
    digest = hashlib.sha256()
    with open(copy, "rb") as file:
        seal = _read_seal(file)
        file.seek(0)
        reader = zstd.ZstdFile(file)
        try:
            while chunk := reader.read(_CHUNK_BYTES):
                digest.update(chunk)
                out.write(chunk)
        except (zstd.ZstdError, EOFError) as error:
            raise Unreadable(str(error)) from error
    if digest.digest() != seal.sha256:
        raise Unreadable("its checksum does not match")


def _read_seal(file: BinaryIO) -> Seal:
    file.seek(max(file.seek(0, os.SEEK_END) - _SEAL_BYTES, 0))
    data = file.read()
    if len(data) != _SEAL_BYTES or not data.startswith(_SEAL_HEAD):
        raise Unreadable("its end is missing")
    return Seal(*_SEAL.unpack_from(data, len(_SEAL_HEAD)))


def _frames(file: BinaryIO) -> Iterator[bytes]:
    size = file.seek(0, os.SEEK_END) - _SEAL_BYTES
    file.seek(0)
    return _chunks(file, size)


def _chunks(file: BinaryIO, size: int) -> Iterator[bytes]:
    while size > 0 and (chunk := file.read(min(size, _CHUNK_BYTES))):
        size -= len(chunk)
        yield chunk
