"""Which project a directory belongs to, and the one matcher for `exclude_projects`, `--project` and `--here`.

A repository's worktrees and subfolders are all one project.
"""

import contextlib
import os
import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache

import msgspec
from msgspec import Struct

from index.agents import AGENTS
from index.agents.base import WorktreeFolder
from index.fs import make_private_folder, open_private
from index.hashes import path_sha256, path_slug
from index.transcripts.events import Stamp, Thread
from index.transcripts.files import read_small_text, stamp_of

_WORKTREE_FOLDERS = [
    *(agent.worktrees for agent in AGENTS.values() if agent.worktrees),
    WorktreeFolder("/.worktrees/", "inside repository"),
    WorktreeFolder("/conductor/workspaces/", "repository/worktree"),
]
# The markers of folders that hold the worktrees of every repository.
_SHARED_MARKERS = [folder.marker for folder in _WORKTREE_FOLDERS if folder.layout != "inside repository"]
# A person's home folder on any system, with forward slashes. WSL and Windows also see each other's.
_HOME_FOLDER = r"/root|(?:/var|/mnt/[a-z]|//wsl[^/]*/[^/]+|[a-z]:)?/(?:home|Users)/[^/]+"
_ALIASES_FILE = "claude-find-aliases.jsonl"


@lru_cache(maxsize=4096)
def project_root(directory: str) -> str:
    """The main checkout, as far as the path and any `.git` on disk tell; otherwise the directory itself."""
    path = _forward(directory)
    for folder in sorted(_WORKTREE_FOLDERS, key=lambda folder: folder.marker in _SHARED_MARKERS):
        before, marker, after = path.partition(folder.marker)
        if not marker:
            continue
        if folder.layout == "inside repository":
            return before
        if folder.layout == "repository/worktree":
            return before + marker + after.partition("/")[0]
        if not os.path.isdir(path):
            return before + marker + "".join(after.split("/")[1:2])
    return _repository_on_disk(path) or path


def current_directory() -> str:
    try:
        return os.getcwd()
    except OSError:  # It has been deleted.
        return os.environ.get("PWD", os.sep)


def current_project() -> str:
    return project_root(current_directory()) or os.sep


def project_name(directory: str | None) -> str:
    if not directory:
        return ""
    return project_root(directory).rpartition("/")[2] or directory


def project_label(directory: str | None) -> str:
    """The project's name, followed by the worktree or subfolder if there is one."""
    name, last = project_name(directory), _forward(directory or "").rpartition("/")[2]
    return name if last in (name, "") else f"{name}/{last}"


class ProjectPattern:
    """A path, which includes its subfolders, or folder names anywhere in a path, as `shop` or `work/shop`.

    Either may hold wildcards. Names match in any letter case, and paths do where the file system ignores case.
    """

    def __init__(self, text: str) -> None:
        import glob

        path = _forward(text)
        self._name = None
        self.paths: set[str] = set()
        """The folders that it names, with and without symlinks resolved."""
        if "\0" in path or (_has_drive(path) and os.name != "nt"):  # Not a path on this system.
            self.paths = {without_device_prefix(text)}
        elif _has_drive(path) or text.startswith("~") or path.partition("/")[0] in ("", ".", ".."):
            path = os.path.abspath(os.path.expanduser(path + "/"))
            self.paths = {path, *map(os.path.realpath, [path, *glob.glob(path)])}
        else:
            self._name = _normalised(path).casefold()
            # Agents record resolved paths, in which the name of a symlink no longer appears.
            if os.path.isdir(in_home := os.path.expanduser(f"~/{path}")):
                self.paths = {os.path.realpath(in_home)}

    def matches(self, directory: str, aliases: Sequence[str]) -> bool:
        if any(self._matches_path(path) for path in (directory, *aliases)):
            return True
        # Of a tool's worktree that was never seen on disk, only the repository's name is known.
        in_tool_folder = any(marker in _forward(directory) for marker in _SHARED_MARKERS)
        if aliases or not in_tool_folder:
            return False
        names = {_normalised(path).casefold().rpartition("/")[2] for path in (*self.paths, self._name or "")}
        return _normalised(project_name(directory)).casefold() in names

    @cached_property
    def folder_hashes(self) -> set[str]:
        """Of the folders that it names, and of those on disk up to two levels below."""
        import glob

        patterns = [os.path.join(glob.escape(path), below) for path in self.paths for below in ("*/", "*/*/")]
        subfolders = [path for pattern in patterns if "\0" not in pattern for path in glob.glob(pattern)]
        return set(map(path_sha256, [*self.paths, *map(os.path.normpath, subfolders)]))

    def matches_slug(self, slug: str) -> bool:
        paths = [*self.paths, f"*/{self._name}"] if self._name else self.paths
        patterns = [re.sub(r"[^a-z0-9*?]+", "-", f"{path}/*".lower()) for path in paths]
        return any(fnmatchcase(text, pattern) for pattern in patterns for text in (f"-{slug}-", f"{slug}-"))

    def _matches_path(self, path: str) -> bool:
        path = _normalised(path) + "/"
        if any(path.startswith(f"{root}/") or fnmatchcase(path, f"{root}/*") for root in map(_normalised, self.paths)):
            return True
        if self._name is None:
            return False
        path = "/" + path.casefold()
        if f"/{self._name}/" in path:
            return True
        if "/" in self._name:
            return fnmatchcase(path, f"*/{self._name}/*")
        return any(fnmatchcase(part, self._name) for part in path.split("/"))


@lru_cache(maxsize=4096)
def is_in_project(directory: str | None, project: str, recorded_aliases: tuple[str, ...] = ()) -> bool:
    if not directory:
        return False
    return ProjectPattern(project).matches(directory, [*_aliases_on_disk(directory), *recorded_aliases])


class Move(Struct, frozen=True, forbid_unknown_fields=True):
    """A folder that the person said is now elsewhere, with all that is in it."""

    old: str
    new: str
    time: float
    """When they said so. A session that began later in a folder at the old path is of another project."""
    is_worktree: bool = False
    """The old folder was a worktree of the new one, whose own sessions were never in it."""


def relocated(path: str, old: str, new: str) -> str | None:
    """The path after the folder `old` became `new`. None if it is not in that folder."""
    if not f"{_normalised(path)}/".startswith(f"{_normalised(old)}/"):
        return None
    return os.path.join(new, *_forward(path).split("/")[len(_forward(old).split("/")) :])


def former_paths(directory: str, moves: Sequence[Move]) -> list[str]:
    """What the directory was called before it was moved, latest first."""
    paths = [directory]
    for move in reversed(moves):
        if not move.is_worktree:
            paths += [old for path in paths if (old := relocated(path, move.new, move.old)) and old not in paths]
    return paths[1:]


def _all_paths(directory: str, moves: Sequence[Move]) -> list[str]:
    paths = [directory]
    for move in moves:
        paths += [new for path in paths if (new := relocated(path, move.old, move.new)) and new not in paths]
    return paths + former_paths(directory, moves)


def below_home(directory: str) -> str | None:
    """The part of another machine's path after the home folder. None if it does not begin like a home folder."""
    found = re.fullmatch(rf"(?:{_HOME_FOLDER})(?:/(.*))?", _forward(directory), re.IGNORECASE | re.DOTALL)
    return (found[1] or "") if found else None


def _is_under_other_home(directory: str, pattern: str) -> bool:
    """Whether a pattern in this home folder names the directory in another machine's, which may ignore case."""
    relative = _below_own_home(pattern)
    if relative is None:
        return False
    if (below := below_home(directory)) is None:  # The home folder could end anywhere in it.
        return ProjectPattern(relative or "*").matches(directory, [])
    path, root = _normalised(f"/{below}").casefold() + "/", _normalised(f"/{relative}").casefold()
    return path.startswith(f"{root}/") or fnmatchcase(path, f"{root}/*")


def _below_own_home(pattern: str) -> str | None:
    path, home = _forward(pattern) + "/", _forward(os.path.expanduser("~")) + "/"
    return path.removeprefix(home).rstrip("/") if path.startswith(home) else None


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
        aliases = [*_aliases_on_disk(directory), *self.recorded_aliases().get(directory, ())]
        if self.moves:
            paths = [path for known in (directory, *aliases) for path in _all_paths(known, self.moves)]
            aliases = [alias for path in paths for alias in (path, *_aliases_on_disk(path)) if alias != directory]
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
        found += [text for path in thread.other_folders for text in self._for_machines.matching(path)]
        if not thread.directory:
            found += self.matching_slug(thread.directory_slug)
        return found + self.matching_hash(thread.directory_sha256)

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
        for alias in _aliases_on_disk(directory):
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


def _aliases_on_disk(directory: str) -> list[str]:
    """The directory's other paths: with symlinks resolved, and in the main checkout if it is in a git worktree."""
    if not os.path.isabs(directory) or "\0" in directory:
        return []
    real = folder = _forward(os.path.realpath(directory))
    aliases = [real]
    while "/" in folder:
        if main := _main_checkout(folder):
            aliases += [path + real[len(folder) :] for path in (main, _forward(os.path.realpath(main)))]
        folder = folder.rpartition("/")[0]
    return [alias for alias in dict.fromkeys(aliases) if alias != _forward(directory)]


def _main_checkout(folder: str) -> str | None:
    """None unless the folder is the top of a linked worktree, whose `.git` file names `<git dir>/worktrees/<id>`."""
    link = read_small_text(f"{folder}/.git", 4096).removeprefix("gitdir:").strip()
    if not link or "\0" in link:
        return None
    git_dir, is_worktree, _ = _forward(os.path.normpath(os.path.join(folder, link))).rpartition("/worktrees/")
    if not is_worktree:
        return None
    # A submodule's git dir is <checkout>/.git/modules/<path>, and a bare repository's <name>.git or <name>/.bare.
    return git_dir.replace("/.git/modules/", "/").removesuffix(".git").removesuffix("/.bare").rstrip("/")


def _repository_on_disk(path: str) -> str | None:
    if not os.path.isabs(path) or not os.path.isdir(path):
        return None
    # A repository of dotfiles in the home folder does not make everything under it one project.
    stop = _forward(os.path.expanduser("~"))
    while "/" in path and path != stop:
        if os.path.exists(f"{path}/.git"):
            return _main_checkout(path) or path
        path = path.rpartition("/")[0]
    return None


def without_device_prefix(path: str) -> str:
    r"""Some programs on Windows record `C:\app` as `\\?\C:\app`, and `\\host\app` as `\\?\UNC\host\app`."""
    if path[:4] not in ("\\\\?\\", "//?/"):
        return path
    return path[:2] + path[8:] if path[4:7].upper() == "UNC" else path[4:]


def usual_spellings(directories: Iterable[str]) -> dict[str, str]:
    """One spelling for each Windows folder, which agents record with either slash and in any letter case."""
    on_windows = sorted(path for path in directories if _has_drive(path) or path.startswith("\\\\"))
    chosen: dict[str, str] = {}
    for path in sorted(on_windows, key=lambda path: ("/" in path, len(path))):
        chosen.setdefault(_normalised(path), path)
    return {path: chosen[_normalised(path)] for path in on_windows}


def _normalised(path: str) -> str:
    """Equal for two spellings of one path."""
    path = unicodedata.normalize("NFC", _forward(path))
    ignores_case = sys.platform in ("darwin", "win32") or _has_drive(path) or path.startswith("//")
    return path.casefold() if ignores_case else path


def _has_drive(path: str) -> bool:
    return path[1:2] == ":"


def _forward(path: str) -> str:
    return without_device_prefix(path).replace("\\", "/").rstrip("/")
