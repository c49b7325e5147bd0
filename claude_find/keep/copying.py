"""Which sessions to copy: all of them on request, and after a refresh those that changed.

With nothing to copy, this costs one small file for each home, and none of the modules that write is imported.
"""

import contextlib
import os
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

import msgspec

from claude_find.errors import UserError
from claude_find.keep.layout import SEEN_FILE, Archive, Family, families
from claude_find.term.formats import counted
from index.fs import set_flag
from index.library import Home, Library
from index.transcripts.files import COMPRESSED, describe, read_small_text, stamp_of

if TYPE_CHECKING:
    from claude_find.keep.writer import KeepResult

# Extending a copy means hashing the whole transcript, which for a large one is too slow to do after every turn.
_LARGE_BYTES = 4_000_000
_SPACING_SECONDS = 600


def keep_all(
    library: Library, archive: Archive, agent: str | None, progress: Callable[[int, int], None] | None = None
) -> "KeepResult":
    """Checks every copy, so it also replaces those that are damaged or missing."""
    from claude_find.keep.writer import writing

    candidates = _Candidates(library, archive)
    with writing(archive):
        chosen = [family for family in candidates.at_home if agent in (None, family.head.agent)]
        for family in chosen:
            archive.remove(archive.pin_mark_of(family.head))
        return candidates.keep(chosen, progress)


def keep_automatically(library: Library, archive: Archive, pinned_only: bool = False) -> list[str]:
    """Returns notices. It neither raises nor waits: what is left now is taken up after the next refresh."""
    if refusal := archive.refusal:
        return [refusal]
    candidates = _Candidates(library, archive)
    wanted = [family for family in candidates.at_home if family.head.is_pinned or not pinned_only]
    due = [family for family in wanted if not candidates.is_seen(family) and not _can_wait(family, archive)]
    if not due:
        return []
    from claude_find.keep.writer import Busy, writing

    try:
        with writing(archive, wait=False):
            for head in (family.head for family in due):
                if pinned_only and not archive.has_copy(head):
                    archive.write(archive.pin_mark_of(head), b"")
            outcome = candidates.keep(due)
    except Busy:
        return []
    except UserError as error:
        return [error.detail]
    except OSError as error:
        return [_cannot_write(archive, error)]
    return outcome.notices + failure_notices(outcome)


def turn_on(library: Library, archive: Archive) -> list[str]:
    """Turns automatic keeping on, and then is `keep_automatically`."""
    try:
        if not archive.refusal:
            set_flag(archive.switch, True)
    except OSError as error:
        return [_cannot_write(archive, error)]
    return keep_automatically(library, archive)


def _cannot_write(archive: Archive, error: OSError) -> str:
    return f"Cannot keep copies in {archive.folder} ({describe(error)}): free some space, or check who owns it."


def failure_notices(outcome: "KeepResult") -> list[str]:
    if not outcome.failures:
        return []
    (path, cause), *rest = outcome.failures.items()
    others = f" and {counted(len(rest), 'other file')}" if rest else ""
    return [f"Could not keep {path} ({cause}){others}. Earlier copies are safe; fix that and run claude-find keep."]


class _Candidates:
    """The sessions that can be kept, and which versions of their transcripts have been handled."""

    def __init__(self, library: Library, archive: Archive) -> None:
        self._archive = archive
        listed = {session.key for session in library.sessions}
        found = [family for family in families(library.threads) if family.head.key in listed]
        self._only_kept = [family for family in found if family.head.is_kept_copy]
        self.at_home = [family for family in found if _is_at_risk(family)]
        self._seen = {home: self._load_seen(home) for home in {family.head.home for family in self.at_home}}

    def is_seen(self, family: Family) -> bool:
        seen = self._seen[family.head.home]
        return all(thread.version in seen for thread in family.threads)

    def keep(self, due: list[Family], progress: Callable[[int, int], None] | None = None) -> "KeepResult":
        from claude_find.keep.writer import Writer

        outcome = Writer(self._archive, self._only_kept).keep(due, progress)
        tried = {family.head for family in due}
        seen = outcome.settled + [f for f in self.at_home if f.head not in tried and self.is_seen(f)]
        for home in {head.home for head in tried}:
            self._save_seen(home, [thread.version for f in seen if f.head.home == home for thread in f.threads])
        return outcome

    def _seen_file(self, home: Home) -> str:
        return os.path.join(self._archive.mirror_of(home.agent, home.path).path, SEEN_FILE)

    def _load_seen(self, home: Home) -> set[int]:
        try:
            return msgspec.json.decode(read_small_text(self._seen_file(home)), type=set[int])
        except (msgspec.DecodeError, RecursionError):
            return set()

    def _save_seen(self, home: Home, versions: list[int]) -> None:
        with contextlib.suppress(OSError):  # It only saves time.
            self._archive.write(self._seen_file(home), msgspec.json.encode(versions))


def _is_at_risk(family: Family) -> bool:
    """No agent that deletes transcripts compresses them, so a compressed one is somebody's copy already."""
    thread = family.head
    return thread.is_conversation and not thread.source.path.endswith(COMPRESSED)


def _can_wait(family: Family, archive: Archive) -> bool:
    if sum(stamp.size for thread in family.threads for stamp in thread.source.files) < _LARGE_BYTES:
        return False
    copy = stamp_of(archive.copy_of(family.head))
    return copy is not None and 0 <= time.time() - copy.mtime_ns / 1e9 < _SPACING_SECONDS
