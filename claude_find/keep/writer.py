"""Everything that changes the copies: updating them, saving other versions, and forgetting. One writer at a time."""

import errno
import hashlib
import os
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Literal, TypeAlias

import msgspec
from msgspec import Struct

from claude_find.errors import UserError
from claude_find.keep.layout import (
    FORMAT,
    LABEL_FILE,
    SEEN_FILE,
    Archive,
    Family,
    families,
    files_under,
    originals_of,
    own_copies_of,
    path_in_mirror,
)
from claude_find.keep.packing import Packer, Trailer, checked_trailer
from claude_find.keep.status import all_mirrors
from index.fs import acquire_lock, draft_in, make_private_folder, remove_drafts
from index.library import Home, Library, Session, resolve
from index.sessions.unindexed import threads_named_like
from index.transcripts.events import Unreadable
from index.transcripts.files import COMPRESSED, describe, open_without_blocking, plain_name

# A file lock belongs to the whole process, and the MCP server and the picker have threads.
_IN_THIS_PROCESS = threading.Lock()

CopyEffect: TypeAlias = Literal["none", "copied", "held"]
"""`held`: the copy stays, because the original has become shorter or damaged."""

# What a rewritten original must be to take the copy's place. A side file, such as a title, may rightly shrink.
Rewrite: TypeAlias = Literal["always", "unless_shorter", "never"]


class Busy(Exception):
    """Another writer is at work."""


def check_format(archive: Archive) -> None:
    if refusal := archive.refusal:
        raise UserError("io_error", refusal)


@contextmanager
def writing(archive: Archive, wait: bool = True) -> Iterator[None]:
    """Holds the writers' lock. Readers need none, since every write is atomic."""
    check_format(archive)
    with ExitStack() as held:
        if not _IN_THIS_PROCESS.acquire(wait):
            raise Busy
        held.callback(_IN_THIS_PROCESS.release)
        lock = acquire_lock(os.path.join(archive.folder, "lock"), None if wait else 0)
        if not lock and wait:
            raise UserError(
                "io_error", "Another claude-find is keeping copies, and is stopped or stuck. End it, and try again."
            )
        if not lock:
            raise Busy
        held.callback(lock.release)
        make_private_folder(archive.staging)
        remove_drafts(archive.staging)
        yield


class KeepResult(Struct):
    copied: list[Family] = []
    settled: list[Family] = []
    """Those that need no more work until they change."""
    notices: list[str] = []
    failures: dict[str, str] = {}
    """Why a file could not be copied, by its path."""


class Writer:
    """Brings copies up to date. The caller holds the lock."""

    def __init__(self, archive: Archive, only_kept: list[Family]) -> None:
        self._archive = archive
        self._only_kept = only_kept
        self._outcome = KeepResult()
        self._disk_is_full = False

    def keep(self, families: list[Family], progress: Callable[[int, int], None] | None = None) -> KeepResult:
        # The oldest are the next to be deleted, so they go first.
        for done, family in enumerate(sorted(families, key=lambda family: family.head.modified), 1):
            try:
                self._keep_family(family)
            except OSError as error:
                self._add_failure(family.head.path, error)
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
        rules = {thread.source.path: _rule_for(thread) for thread in family.threads}
        originals = originals_of(family)
        changes = [self._keep_file(path, mirror, versions, rules.get(path, "always")) for path in originals]
        if "copied" in changes:
            self._outcome.copied.append(family)
        if not changes or not changes[-1] or any(path in self._outcome.failures for path in originals):
            return
        if "held" not in changes:
            self._remove_moved_copies(family, originals, mirror, versions)
        self._outcome.settled.append(family)

    def _keep_file(self, original: str, mirror: Home, versions: "Versions", rule: Rewrite) -> CopyEffect | None:
        try:
            change = versions.update(original, path_in_mirror(mirror, original) + COMPRESSED, rule)
        except OSError as error:
            if not isinstance(error, FileNotFoundError) or os.path.exists(original):
                self._add_failure(original, error)
            return None
        if change == "held":
            self._outcome.notices.append(
                f"{original} has become shorter or damaged, so its earlier copy stays. "
                "To use that copy, move the file out of the way."
            )
        return change

    def _remove_moved_copies(self, family: Family, originals: list[str], mirror: Home, versions: "Versions") -> None:
        """A transcript that moved has left a copy at its old place, which would look like a deleted session."""
        head = family.head
        for moved in self._only_kept:
            is_same = (moved.head.home, moved.head.id) == (mirror, head.id) and not os.path.exists(moved.head.path)
            if is_same and moved.head.last_active <= head.last_active:
                for copy in own_copies_of(moved, mirror):
                    if os.path.exists(mirror.original_of(copy)):
                        continue
                    same_name = [path for path in originals if os.path.basename(path) == plain_name(copy)]
                    versions.save_unless_prefix_of(copy, same_name)
                    self._archive.remove(copy)

    def _labelled_mirror(self, family: Family) -> Home:
        mirror = self._archive.mirror_of(family.head.agent, family.head.home_path)
        path = os.path.join(mirror.path, LABEL_FILE)
        if not os.path.exists(path):
            label = {"format": FORMAT, "agent": mirror.agent, "home": mirror.original_path}
            self._archive.write(path, msgspec.json.encode(label) + b"\n")
        return mirror

    def _add_failure(self, path: str, error: OSError) -> None:
        self._outcome.failures[path] = describe(error)
        self._disk_is_full |= error.errno in (errno.ENOSPC, errno.EDQUOT)


def _rule_for(thread: Session) -> Rewrite:
    return "never" if thread.read_error or thread.skipped_lines or not thread.is_conversation else "unless_shorter"


class Versions:
    """Decides which version of a session's file is the copy, and saves the others. No step loses one."""

    def __init__(self, folder: str, staging: str) -> None:
        self._folder = folder
        self._staging = staging

    def update(self, original: str, copy: str, rewrite: Rewrite) -> CopyEffect:
        with open(original, "rb", opener=open_without_blocking) as file:
            packer, old = Packer(file), _trailer_if_intact(copy)
            if old and old.matches(packer.status):
                return "none"
            has_grown = old is not None and packer.build_on(copy, old)
            with draft_in(self._staging) as draft:
                new = packer.write(draft.file)
                if has_grown or not old or _may_replace(old, new, rewrite):
                    if not has_grown and os.path.exists(copy):
                        self._save_version(copy)
                    draft.publish(copy, new.mtime_ns)
                    return "none" if old and old.sha256 == new.sha256 else "copied"
        # The agent may go on writing to it, so it gets one file name, not a new one for each turn.
        self.update(original, os.path.join(self._folder, f"{plain_name(copy)}.latest{COMPRESSED}"), "always")
        return "held"

    def save_unless_prefix_of(self, copy: str, originals: list[str]) -> None:
        """Before a copy is removed: saves it as a version, unless one of these files begins with all of it."""
        if trailer := _trailer_if_intact(copy):
            for original in originals:
                with open(original, "rb", opener=open_without_blocking) as file:
                    if Packer(file).build_on(copy, trailer):
                        return
        self._save_version(copy)

    def _save_version(self, copy: str) -> None:
        with open(copy, "rb") as file, draft_in(self._staging) as draft:
            mark = hashlib.file_digest(file, "sha256").hexdigest()[:12]
            file.seek(0)
            shutil.copyfileobj(file, draft.file)
            target = os.path.join(self._folder, f"{plain_name(copy)}.{mark}{COMPRESSED}")
            draft.publish(target, os.fstat(file.fileno()).st_mtime_ns)


def _may_replace(old: Trailer, new: Trailer, rewrite: Rewrite) -> bool:
    return rewrite == "always" or (rewrite == "unless_shorter" and new.size >= old.size)


def _trailer_if_intact(copy: str) -> Trailer | None:
    try:
        return checked_trailer(copy)
    except (FileNotFoundError, Unreadable):
        return None


def forget_copies(session: Session, library: Library, archive: Archive) -> int:
    """Returns how many files it deleted. The agent's own files stay."""
    with writing(archive):
        copies = [*files_under([archive.versions_of(session)]), *_copies(session, library, archive)]
        # The tombstone first and the transcript last: if this is cut short, the session can still be named again.
        archive.write(archive.tombstone_of(session), b"")
        for copy in dict.fromkeys(copies):
            archive.remove(copy)
        archive.remove(archive.pin_mark_of(session))
    return len(set(copies))


def drop_pin_copy(session: Session, library: Library, archive: Archive) -> None:
    """Unless all sessions are kept by now, or the copy has something that the agent's own files lack."""
    with writing(archive):
        mirror, copies = archive.mirror_of(session.agent, session.home_path), _copies(session, library, archive)
        is_needed = archive.is_switched_on or os.path.isdir(archive.versions_of(session))
        if not is_needed and all(_is_within(copy, mirror.original_of(copy)) for copy in copies):
            for path in (os.path.join(mirror.path, SEEN_FILE), *copies):
                archive.remove(path)
        archive.remove(archive.pin_mark_of(session))


def _is_within(copy: str, original: str) -> bool:
    trailer = _trailer_if_intact(copy)
    return os.path.isfile(original) and (not trailer or os.path.getsize(original) >= trailer.size)


def _copies(session: Session, library: Library, archive: Archive) -> list[str]:
    own = [
        each for each in families([*library.threads, *_in_mirrors(archive, session.id)]) if each.head.key == session.key
    ]
    return [copy for each in own for copy in own_copies_of(each, archive.mirror_of(session.agent, each.head.home_path))]


def unlisted_copy(archive: Archive, ref: str, agent: str | None) -> Session | None:
    """A kept session that searches no longer show, because its project is now excluded or its home is not read."""
    heads = [family.head for family in families(_in_mirrors(archive, ref)) if agent in (None, family.head.agent)]
    matches, _ = resolve(heads, ref)
    return matches[0] if len({match.key for match in matches}) == 1 else None


def _in_mirrors(archive: Archive, ref: str) -> list[Session]:
    return [thread for mirror in all_mirrors(archive) for thread in threads_named_like(mirror, ref)]
