"""Whether the full text on disk is the one that `session-index.json` describes, judged without opening it."""

import os

import msgspec
from msgspec import Struct

from index.store.session_index import SessionIndex

_SEGMENT_FILES = ("idx", "pos", "term", "store", "fast", "fieldnorm")


class _Deletes(Struct):
    opstamp: int


class _Segment(Struct):
    segment_id: str
    deletes: _Deletes | None = None


class _Meta(Struct):
    segments: list[_Segment]
    opstamp: int


def text_is_sound(cache_folder: str, stored: SessionIndex) -> bool:
    """Tantivy never changes a segment after listing it, so a file newer than that list has been tampered with."""
    folder = os.path.join(cache_folder, stored.text_folder)
    try:
        with open(os.path.join(folder, "meta.json"), "rb") as file:
            meta, listed = msgspec.json.decode(file.read(), type=_Meta), os.fstat(file.fileno()).st_mtime_ns
        for segment in meta.segments:
            for suffix in (*_SEGMENT_FILES, *([f"{segment.deletes.opstamp}.del"] if segment.deletes else [])):
                status = os.stat(os.path.join(folder, f"{segment.segment_id.replace('-', '')}.{suffix}"))
                if not status.st_size or status.st_mtime_ns > listed:
                    return False
    except (OSError, ValueError, msgspec.DecodeError):
        return False
    return meta.opstamp == stored.text_commit
