"""Zstandard, which is in the standard library from Python 3.14."""

import io
import sys
from typing import Any, BinaryIO

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["PartialReader", "zstd"]


class PartialReader(io.RawIOBase):
    """Decompresses a file that may be cut short. `ZstdFile` alone would discard the data before the cut."""

    def __init__(self, file: BinaryIO, limit: int) -> None:
        self._file = zstd.ZstdFile(file)
        self._limit = limit

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._file.tell() > self._limit:
            raise zstd.ZstdError(f"it unpacks to over {self._limit // 1_000_000:,} MB")
        try:
            return self._file.readinto1(buffer)
        except EOFError:
            return 0
