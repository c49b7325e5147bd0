"""`exclude_projects`: which threads are kept out of the index.

A thread has one list of places, and is excluded if any of them is. Where a place cannot be told, it is excluded.
"""

import contextlib
import os
import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase, translate
from functools import cached_property, lru_cache
from typing import Literal

import msgspec
from msgspec import Struct

from index.fs import make_private_folder, open_private
from index.hashes import path_sha256, path_slug
from index.projects import Move, ProjectPattern, aliases_on_disk, all_paths, below_home, comparable, forward_slashes
from index.transcripts.events import Stamp, Thread
from index.transcripts.files import read_small_text, stamp_of

UNKNOWN = ""
_ALIASES_FILE = "claude-find-aliases.jsonl"


class Place(Struct, frozen=True):
    """A folder or file that a thread has worked in, in the form that its transcript gives."""

    text: str
    form: Literal["path", "named", "word", "sha256", "slug", "unknown"] = "path"
    """A path that a tool call only named is most often a file. One made from a bare word may be no path."""
    may_be_remote: bool = False
    """Then `~/clients/acme` also means that path in another machine's home folder."""


def places_of(thread: Thread, is_remote: bool) -> list[Place]:
    places = [Place(path, "path", is_remote) for path in (thread.directory, *thread.earlier_directories) if path]
    places += [Place(path, "path", may_be_remote=True) for path in thread.other_folders]
    if thread.directory_sha256:
        places.append(Place(thread.directory_sha256, "sha256", is_remote))
    if thread.directory_slug and not thread.directory:
        places.append(Place(thread.directory_slug, "slug", is_remote))
    # A subagent goes by its parent.
    return places or ([Place("", "unknown")] if thread.session_id and not thread.subagent_of else [])


class Exclusions(Struct, dict=True):
    """`exclude_projects`, with a record of where symlinks and worktrees led while they existed.

    The record cannot be rebuilt from the transcripts, so it is in the data folder and not in the cache.
    """

    patterns: list[str] = []
    data_folder: str | None = None
    moves: list[Move] = []
    """A moved project is excluded by any path that it has had."""

    @property
    def rules(self) -> object:
        """All that decides what is excluded, for telling whether an index was built by the same."""
        return [self.patterns, self.moves] if self.patterns and self.moves else self.patterns

    def matching(self, places: Iterable[Place]) -> set[str]:
        """The patterns that exclude any of the places. `UNKNOWN` stands for all, where a place cannot be told."""
        return {pattern for place in places for pattern in self._matching(place)} if self.patterns else set()

    @cached_property
    def last_names(self) -> re.Pattern[str]:
        """Matches the words that could stand for an excluded folder, in a command that runs in its parent."""
        return re.compile("|".join(translate(pattern.last_name) for pattern in self._compiled.values()), re.IGNORECASE)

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

    def _matching(self, place: Place) -> list[str]:
        text, compiled = place.text, self._compiled.items()
        if place.form == "word" and not os.path.isdir(text):
            return [name for name, pattern in compiled if pattern.is_path and pattern.matches(text, ())]
        if place.form in ("path", "named", "word"):
            aliases = self._aliases(text) if place.form == "path" else self._file_aliases(text)
            return [
                name
                for name, pattern in compiled
                if pattern.matches(text, aliases) or (place.may_be_remote and _is_under_other_home(text, name))
            ]
        if place.form == "slug":  # It does not show where a folder's name ends, so `shop` also excludes `shop-admin`.
            named = [name for name, pattern in compiled if pattern.matches_slug(text)]
            if place.may_be_remote:
                relative = {name: path for name in self.patterns if (path := _below_own_home(name)) is not None}
                named += [name for name, path in relative.items() if ProjectPattern(path or "*").matches_slug(text)]
            return named or self._matching_moved(text, path_slug)
        if place.form == "sha256" and not place.may_be_remote:
            named = [name for name, pattern in compiled if text in pattern.folder_hashes]
            return named or self._matching_moved(text, path_sha256)
        return [UNKNOWN]

    def _aliases(self, path: str) -> list[str]:
        aliases = [*aliases_on_disk(path), *self.recorded_aliases().get(path, ())]
        if not self.moves:
            return aliases
        moved = [other for known in (path, *aliases) for other in all_paths(known, self.moves)]
        return [alias for other in moved for alias in (other, *aliases_on_disk(other)) if alias != path]

    def _file_aliases(self, path: str) -> list[str]:
        """Looking at the disk is slow and a folder has many files, so most paths just follow their folder."""
        known, recorded, below = self._known_aliases, self.recorded_aliases(), []
        while path not in known:
            folder, name = os.path.split(path)
            is_special = self.moves or path in recorded or os.path.islink(path)
            if not name or is_special or os.path.lexists(f"{path}/.git"):
                known[path] = self._aliases(path)
            else:
                below.append(name)
                path = folder
        aliases = known[path]
        for name in reversed(below):
            path = os.path.join(path, name)
            aliases = known[path] = [f"{alias}/{name}" for alias in aliases]
        return aliases

    @cached_property
    def _known_aliases(self) -> dict[str, list[str]]:
        return {}

    def _matching_moved(self, key: str, encode: Callable[[str], str]) -> list[str]:
        paths = (path for move in self.moves for path in (move.old, move.new) if encode(path) == key)
        return list(self.matching(map(Place, paths)))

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
