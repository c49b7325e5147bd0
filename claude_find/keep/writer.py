"""Brings the copies of some sessions up to date. The caller holds the lock."""

import errno
import os
from collections.abc import Callable

import msgspec
from msgspec import Struct

from claude_find.keep.layout import FORMAT, LABEL_FILE, Archive, place_in
from claude_find.keep.members import Family, originals_of, own_copies_of
from claude_find.keep.versions import Change, Rewrite, Versions
from index.refresh.homes import Home
from index.store.session_index import Entry
from index.transcripts.files import COMPRESSED, describe, plain_name


class Outcome(Struct):
    copied: list[Family] = []
    settled: list[Family] = []
    """Those that need no second look until they change."""
    notes: list[str] = []
    failures: dict[str, str] = {}
    """Why a file could not be copied, by its path."""


class Writer:
    def __init__(self, archive: Archive, only_kept: list[Family]) -> None:
        self._archive = archive
        self._only_kept = only_kept
        self._outcome = Outcome()
        self._disk_is_full = False

    def keep(self, families: list[Family], progress: Callable[[int, int], None] | None = None) -> Outcome:
        # The oldest are the next to be deleted, so they go first.
        for done, family in enumerate(sorted(families, key=lambda family: family.head.modified), 1):
            try:
                self._keep_family(family)
            except OSError as error:
                self._note_failure(family.head.path, error)
            if self._disk_is_full:
                break
            if progress:
                progress(done, len(families))
        return self._outcome

    def _keep_family(self, family: Family) -> None:
        if self._archive.is_forgotten(family.head):
            self._outcome.settled.append(family)
            return
        mirror = self._labelled_mirror(family)
        versions = Versions(self._archive.versions_of(family.head), self._archive.staging)
        rules = {entry.source.path: _rule_for(entry) for entry in family.entries}
        originals = originals_of(family)
        changes = [self._keep_file(path, mirror, versions, rules.get(path, "always")) for path in originals]
        if "copied" in changes:
            self._outcome.copied.append(family)
        if not changes or not changes[-1] or any(path in self._outcome.failures for path in originals):
            return
        if "held" not in changes:
            self._retire_twins(family, originals, mirror, versions)
        self._outcome.settled.append(family)

    def _keep_file(self, original: str, mirror: Home, versions: Versions, rule: Rewrite) -> Change | None:
        try:
            change = versions.update(original, place_in(mirror, original) + COMPRESSED, rule)
        except OSError as error:
            if not isinstance(error, FileNotFoundError) or os.path.exists(original):
                self._note_failure(original, error)
            return None
        if change == "held":
            self._outcome.notes.append(
                f"{original} has become shorter or damaged, so its earlier copy stays. "
                "To use that copy, move the file out of the way."
            )
        return change

    def _retire_twins(self, family: Family, originals: list[str], mirror: Home, versions: Versions) -> None:
        """A transcript that moved has left a copy at its old place, which would pass for a deleted one."""
        head = family.head
        for twin in self._only_kept:
            is_same = (twin.head.home, twin.head.id) == (mirror, head.id) and not os.path.exists(twin.head.path)
            if is_same and twin.head.last_active <= head.last_active:
                for copy in own_copies_of(twin, mirror):
                    if os.path.exists(mirror.original_of(copy)):
                        continue
                    namesakes = [path for path in originals if os.path.basename(path) == plain_name(copy)]
                    versions.save_unless_within(copy, namesakes)
                    self._archive.remove(copy)

    def _labelled_mirror(self, family: Family) -> Home:
        mirror = self._archive.mirror_of(family.head.agent, family.head.home_path)
        path = os.path.join(mirror.path, LABEL_FILE)
        if not os.path.exists(path):
            label = {"format": FORMAT, "agent": mirror.agent, "home": mirror.mirrors}
            self._archive.write(path, msgspec.json.encode(label) + b"\n")
        return mirror

    def _note_failure(self, path: str, error: OSError) -> None:
        self._outcome.failures[path] = describe(error)
        self._disk_is_full |= error.errno in (errno.ENOSPC, errno.EDQUOT)


def _rule_for(entry: Entry) -> Rewrite:
    return "never" if entry.error or entry.skipped or not entry.is_conversation else "unless_shorter"
