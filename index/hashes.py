"""Hashes that are the same in every process. hashlib loads OpenSSL, so it is imported only where it is needed."""

import os
import re
import zlib

import msgspec


def stable_hash(value: object) -> int:
    """63 bits, of anything that msgspec can encode."""
    import hashlib

    return int.from_bytes(hashlib.blake2b(msgspec.msgpack.encode(value), digest_size=8).digest()) >> 1


def checksum(value: object) -> int:
    """Quicker than `stable_hash`, for telling that something has changed, and for the ids of millions of records."""
    data = msgspec.msgpack.encode(value)
    return zlib.crc32(data) << 31 ^ zlib.adler32(data)


def path_sha256(path: str) -> str:
    import hashlib

    return hashlib.sha256(os.fsencode(path)).hexdigest()


def path_md5(path: str) -> str:
    import hashlib

    return hashlib.md5(os.fsencode(path), usedforsecurity=False).hexdigest()


def path_slug(path: str) -> str:
    """How Cursor names a directory's folder, in lower case."""
    return re.sub(r"[^a-zA-Z0-9]+", "-", path).strip("-").lower()
