"""`exclude_projects`: which threads are kept out of the index."""

import contextlib
import os
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache

import msgspec
from msgspec import Struct

from index.fs import make_private_folder, open_private
from index.hashes import path_sha256, path_slug
from index.projects import Move, ProjectPattern, aliases_on_disk, all_paths, below_home, comparable, forward_slashes
from index.transcripts.events import Stamp, Thread
from index.transcripts.files import read_small_text, stamp_of

_ALIASES_FILE = "claude-find-aliases.jsonl"


class Exclusions(Struct, dict=True):
    """`exclude_projects`, with a record of where symlinks and worktrees led while they existed.

    The record cannot be rebuilt from the transcripts, so it is in the data folder and not in the cache.
    """

    patterns: list[str] = []
    data_folder: str | None = None
    moves: list[Move] = []
    """A moved project is excluded by any path that it has had."""
    is_for_machine: bool = False
    """For another machine's sessions, where `~/clients/acme` also means that path in its home folder."""

    def on(self, machine: str | None) -> "Exclusions":
        return self._for_machines if machine else self

    def set_moves(self, moves: list[Move]) -> None:
        self.moves = self._for_machines.moves = moves

    @property
    def rules(self) -> object:
        """All that decides what is excluded, for telling whether an index was built by the same."""
        return [self.patterns, self.moves] if self.patterns and self.moves else self.patterns

    def matches(self, directory: str | None) -> bool:
        return bool(self.matching(directory))

    def matching(self, directory: str | None) -> list[str]:
        """The patterns that exclude this directory."""
        if not directory or not self.patterns:
            return []
        aliases = [*aliases_on_disk(directory), *self.recorded_aliases().get(directory, ())]
        if self.moves:
            paths = [path for known in (directory, *aliases) for path in all_paths(known, self.moves)]
            aliases = [alias for path in paths for alias in (path, *aliases_on_disk(path)) if alias != directory]
        return [
            text
            for text, pattern in self._compiled.items()
            if pattern.matches(directory, aliases) or (self.is_for_machine and _is_under_other_home(directory, text))
        ]

    def matching_thread(self, thread: Thread) -> list[str]:
        """The patterns that exclude it by any folder that it has worked in or had open."""
        if thread.prompts_only and not thread.directory:  # It could be of any project.
            return self.patterns
        found = [text for path in (thread.directory, *thread.earlier_directories) for text in self.matching(path)]
        found += [text for path in thread.other_folders for text in self.matching_other_folder(path)]
        if not thread.directory:
            found += self.matching_slug(thread.directory_slug)
        return found + self.matching_hash(thread.directory_sha256)

    def matching_other_folder(self, path: str) -> list[str]:
        """For one of `Thread.other_folders`, which may be on any machine."""
        return self._for_machines.matching(path)

    def matching_hash(self, sha256: str | None) -> list[str]:
        """For a transcript that records only a hash of its directory."""
        if not sha256:
            return []
        if self.is_for_machine:  # Its paths are unknown here, so none can be ruled out.
            return self.patterns
        named = [text for text, pattern in self._compiled.items() if sha256 in pattern.folder_hashes]
        return named or self._matching_moved(sha256, path_sha256)

    def matching_slug(self, slug: str | None) -> list[str]:
        """Likewise for a slug. It does not show where a folder's name ends, so `shop` also excludes `shop-admin`."""
        named = [text for text, pattern in self._compiled.items() if slug and pattern.matches_slug(slug)]
        if slug and self.is_for_machine:
            relative = {text: path for text in self.patterns if (path := _below_own_home(text)) is not None}
            named += [text for text, path in relative.items() if ProjectPattern(path or "*").matches_slug(slug)]
        return named or self._matching_moved(slug, path_slug)

    def recorded_aliases(self) -> dict[str, tuple[str, ...]]:
        stamp = stamp_of(os.path.join(self.data_folder, _ALIASES_FILE)) if self.data_folder else None
        return _read_aliases(stamp) if stamp else {}

    def record_aliases(self, directory: str | None) -> None:
        """Also with nothing excluded: an exclusion can be added after the worktree has gone."""
        if not directory or not self.data_folder:
            return
        for alias in aliases_on_disk(directory):
            if alias not in self.recorded_aliases().get(directory, ()):
                with contextlib.suppress(OSError, UnicodeError):  # A search must work with a read-only data folder.
                    make_private_folder(self.data_folder)
                    # One append for each line, since worker processes write at the same time.
                    with open(os.path.join(self.data_folder, _ALIASES_FILE), "ab", opener=open_private) as file:
                        file.write(b"\n" + msgspec.json.encode([directory, alias]))

    def _matching_moved(self, key: str | None, encode: Callable[[str], str]) -> list[str]:
        paths = (path for move in self.moves for path in (move.old, move.new) if encode(path) == key)
        return self.matching(next(paths, None))

    @cached_property
    def _for_machines(self) -> "Exclusions":
        return msgspec.structs.replace(self, is_for_machine=True)

    @cached_property
    def _compiled(self) -> dict[str, ProjectPattern]:
        return {text: ProjectPattern(text) for text in self.patterns}


@lru_cache(maxsize=1)
def _read_aliases(stamp: Stamp) -> dict[str, tuple[str, ...]]:
    aliases: dict[str, tuple[str, ...]] = {}
    for line in read_small_text(stamp.path).split("\n"):
        with contextlib.suppress(msgspec.DecodeError):
            directory, alias = msgspec.json.decode(line, type=tuple[str, str])
            aliases[directory] = (*aliases.get(directory, ()), alias)
    return aliases


def _is_under_other_home(directory: str, pattern: str) -> bool:
    """Whether a pattern in this home folder names the directory in another machine's, which may ignore case."""
    relative = _below_own_home(pattern)
    if relative is None:
        return False
    if (below := below_home(directory)) is None:  # The home folder could end anywhere in it.
        return ProjectPattern(relative or "*").matches(directory, [])
    path, root = comparable(f"/{below}").casefold() + "/", comparable(f"/{relative}").casefold()
    return path.startswith(f"{root}/") or fnmatchcase(path, f"{root}/*")


def _below_own_home(pattern: str) -> str | None:
    path, home = forward_slashes(pattern) + "/", forward_slashes(os.path.expanduser("~")) + "/"
    return path.removeprefix(home).rstrip("/") if path.startswith(home) else None
