"""Which directory a thread is in. That can take a look at the disk or many hashes, so it waits until it is asked."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property

from index.hashes import path_sha256, path_slug
from index.projects import comparable, current_directory, is_windows_folder
from index.transcripts.events import Thread
from index.transcripts.files import names_in


class Directories:
    def __init__(self, threads: Sequence[Thread], aliases: Mapping[str, tuple[str, ...]]) -> None:
        """A hash or a slug is looked for among the directories of `threads`."""
        self.aliases = aliases
        self._threads, self._current = threads, current_directory()
        self._known_by = cache(lambda encode: {encode(path): path for path in sorted({*self._known, self._current})})
        self._subfolders = cache(_subfolders)

    def of(self, thread: Thread, is_remote: bool) -> str | None:
        path = self._find(thread, is_remote)
        return self._spellings.get(comparable(path), path) if path and is_windows_folder(path) else path

    def _find(self, thread: Thread, is_remote: bool) -> str | None:
        if thread.worktree and not is_remote and os.path.isdir(thread.worktree):
            return thread.worktree
        latest_first = [thread.directory, *reversed(thread.earlier_directories)] if thread.earlier_directories else []
        if path := next((path for path in latest_first if path and os.path.isdir(path)), thread.directory):
            return path
        if thread.directory_sha256:
            return self._known_by(path_sha256).get(thread.directory_sha256)
        if slug := thread.directory_slug:
            return self._known_by(path_slug).get(slug) or (None if is_remote else _with_slug(slug, self._subfolders))
        return None

    @cached_property
    def _known(self) -> set[str]:
        return {path for t in self._threads for path in (t.directory, t.worktree, *t.earlier_directories) if path}

    @cached_property
    def _spellings(self) -> dict[str, str]:
        """One for each Windows folder, which agents record with either slash and in any letter case."""
        worst_first = sorted(self._known, key=lambda path: ("/" in path, len(path), path), reverse=True)
        return {comparable(path): path for path in worst_first if is_windows_folder(path)}


def _with_slug(slug: str, subfolders: Callable[[str], list[tuple[str, str]]]) -> str | None:
    """A slug cannot be decoded, but the folder that it was made from may still be on this machine."""
    pending = [(f"{slug[0].upper()}:\\", slug[2:])] if os.name == "nt" else [(os.sep, slug)]
    while pending:
        folder, rest = pending.pop()
        for part, path in subfolders(folder):
            if part and f"{rest}-".startswith(f"{part}-") and os.path.isdir(path):
                if rest == part:
                    return path
                pending.append((path, rest[len(part) + 1 :]))
    return None


def _subfolders(folder: str) -> list[tuple[str, str]]:
    return [(path_slug(name), os.path.join(folder, name)) for name in names_in(folder) if name.isprintable()]
