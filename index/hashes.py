"""Hashes that are the same in every process."""

import os
import re
import sys
from typing import TYPE_CHECKING

import msgspec

# As in the standard library's `random`: hashlib loads OpenSSL, which takes longer than all the hashing of a search.
if TYPE_CHECKING:
    from hashlib import blake2b, sha256
else:
    try:
        from _blake2 import blake2b

        if sys.version_info >= (3, 12):
            from _sha2 import sha256
        else:
            from _sha256 import sha256
    except ImportError:
        from hashlib import blake2b, sha256


def stable_hash(value: object) -> int:
    """63 bits, of anything that msgspec can encode."""
    return int.from_bytes(blake2b(msgspec.msgpack.encode(value), digest_size=8).digest()) >> 1


def path_sha256(path: str) -> str:
    return sha256(os.fsencode(path)).hexdigest()


def path_slug(path: str) -> str:
    """How Cursor names a directory's folder, in lower case."""
    return re.sub(r"[^a-zA-Z0-9]+", "-", path).strip("-").lower()
