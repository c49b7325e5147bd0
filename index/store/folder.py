"""The index's files: telling them from others in the cache folder, checking them, and removing old ones."""

import contextlib
import os
import re

import msgspec
from msgspec import Struct

from index.fs import remove_drafts
from index.store.session_index import FILE_NAME, TEXT_FOLDER, SessionIndex
from index.transcripts.files import names_in

_INDEX_START = rb'\{"format":\d+,"text_folder":"text-'
_TANTIVY_FILE = r"[0-9a-f]{32}\.[\w.]+|meta\.json|\.managed\.json|\.tantivy-\w+\.lock|\.tmp\w{6}"
_SEGMENT_FILES = ("idx", "pos", "term", "store", "fast", "fieldnorm")


class _Deletes(Struct):
    opstamp: int


class _Segment(Struct):
    segment_id: str
    deletes: _Deletes | None = None


class _Meta(Struct):
    segments: list[_Segment]
    opstamp: int


def may_replace_index(folder: str) -> bool:
    """A damaged index is known by the full text beside it."""
    try:
        with open(os.path.join(folder, FILE_NAME), "rb") as file:
            return bool(re.match(_INDEX_START, file.read(64)) or text_folders(folder))
    except FileNotFoundError:
        return True


def text_folders(folder: str) -> list[str]:
    """Those with a name like ours that are empty, or hold tantivy's list of its files."""
    return [name for name in filter(TEXT_FOLDER.fullmatch, names_in(folder)) if _is_tantivys(folder, name)]


def remove_leftovers(folder: str, current_text: str) -> None:
    """Older full texts, and what a killed refresh left. The caller holds the lock."""
    remove_drafts(folder)
    for name in set(text_folders(folder)) - {current_text}:
        # Windows refuses while another process has a file open. `.managed.json` goes last, so a later run retries.
        with contextlib.suppress(OSError):
            path = os.path.join(folder, name)
            for file in sorted(os.listdir(path), reverse=True):
                if re.fullmatch(_TANTIVY_FILE, file):
                    os.unlink(os.path.join(path, file))
            os.rmdir(path)


def _is_tantivys(folder: str, name: str) -> bool:
    path = os.path.join(folder, name)
    names = names_in(path)
    return os.path.isdir(path) and not os.path.islink(path) and (not names or ".managed.json" in names)


def text_is_intact(cache_folder: str, stored: SessionIndex) -> bool:
    """Whether the full text is the commit that `stored` describes, checked without opening it.

    Tantivy never changes a segment after listing it in meta.json, so a newer segment file is damaged.
    """
    folder = os.path.join(cache_folder, stored.text_folder)
    try:
        with open(os.path.join(folder, "meta.json"), "rb") as file:
            meta, listed = msgspec.json.decode(file.read(), type=_Meta), os.fstat(file.fileno()).st_mtime_ns
        for segment in meta.segments:
            deletes = [f"{segment.deletes.opstamp}.del"] if segment.deletes else []
            for suffix in (*_SEGMENT_FILES, *deletes):
                status = os.stat(os.path.join(folder, f"{segment.segment_id.replace('-', '')}.{suffix}"))
                if not status.st_size or status.st_mtime_ns > listed:
                    return False
    except (OSError, ValueError, msgspec.DecodeError):
        return False
    return meta.opstamp == stored.text_commit
