"""Hashes that are the same in every process."""

import os
import re
import zlib
from hashlib import blake2b, md5, sha256

import msgspec


def stable_hash(value: object) -> int:
    """63 bits, of anything that msgspec can encode."""
    return int.from_bytes(blake2b(msgspec.msgpack.encode(value), digest_size=8).digest()) >> 1


def id_hash(text: str) -> int:
    """For the id of each of millions of records, where `stable_hash` is too slow."""
    data = text.encode()
    return zlib.crc32(data) << 31 ^ zlib.adler32(data)


def path_sha256(path: str) -> str:
    return sha256(os.fsencode(path)).hexdigest()


def path_md5(path: str) -> str:
    return md5(os.fsencode(path), usedforsecurity=False).hexdigest()


def path_slug(path: str) -> str:
    """How Cursor names a directory's folder, in lower case."""
    return re.sub(r"[^a-zA-Z0-9]+", "-", path).strip("-").lower()
