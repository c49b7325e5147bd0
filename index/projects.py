"""Which project a directory belongs to, and the one matcher for `exclude_projects`, `--project` and `--here`.

A repository's worktrees and subfolders are all one project.
"""

import os
import re
import sys
import unicodedata
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from itertools import takewhile

from msgspec import Struct

from index.agents import AGENTS
from index.agents.base import WorktreeFolder
from index.hashes import path_sha256
from index.transcripts.files import read_small_text

_WORKTREE_FOLDERS = [
    *(agent.worktrees for agent in AGENTS.values() if agent.worktrees),
    WorktreeFolder("/.worktrees/", "inside repository"),
    WorktreeFolder("/conductor/workspaces/", "repository/worktree"),
]
# The markers of folders that hold the worktrees of every repository.
_SHARED_MARKERS = [folder.marker for folder in _WORKTREE_FOLDERS if folder.layout != "inside repository"]
# A person's home folder on any system, with forward slashes. WSL and Windows also see each other's.
_HOME_FOLDER = r"/root|(?:/var|/mnt/[a-z]|//wsl[^/]*/[^/]+|[a-z]:)?/(?:home|Users)/[^/]+"


@lru_cache(maxsize=4096)
def project_root(directory: str) -> str:
    """The main checkout, as far as the path and any `.git` on disk tell; otherwise the directory itself."""
    path = forward_slashes(directory)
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
    name, last = project_name(directory), forward_slashes(directory or "").rpartition("/")[2]
    return name if last in (name, "") else f"{name}/{last}"


class ProjectPattern:
    """A path, which includes its subfolders, or folder names anywhere in a path, as `shop` or `work/shop`.

    Either may hold wildcards. Names match in any letter case, and paths do where the file system ignores case.
    """

    def __init__(self, text: str) -> None:
        import glob

        if text.startswith(("$", "%")):  # No shell has expanded the $HOME of a config file.
            text = os.path.expandvars(text)
        path = forward_slashes(text).removesuffix("/**")  # The folder itself is meant too.
        self.last_name = comparable(path).casefold().rpartition("/")[2]
        self._name = None
        self.paths: set[str] = set()
        """The folders that it names, with and without symlinks resolved."""
        if "\0" in path or (_has_drive(path) and os.name != "nt"):  # Not a path on this system.
            self.paths = {without_device_prefix(text)}
        elif _has_drive(path) or text.startswith("~") or path.partition("/")[0] in ("", ".", ".."):
            path = os.path.abspath(os.path.expanduser(path + "/"))
            self.paths = {path, *map(os.path.realpath, [path, *glob.glob(path)])}
        else:
            self._name = comparable(path).casefold()
            # Agents record resolved paths, in which the name of a symlink no longer appears.
            if os.path.isdir(in_home := os.path.expanduser(f"~/{path}")):
                self.paths = {os.path.realpath(in_home)}

    @property
    def is_path(self) -> bool:
        return self._name is None

    def matches(self, directory: str, aliases: Sequence[str]) -> bool:
        if any(self._matches_path(path) for path in (directory, *aliases)):
            return True
        # Of a tool's worktree that was never seen on disk, only the repository's name is known.
        in_tool_folder = any(marker in forward_slashes(directory) for marker in _SHARED_MARKERS)
        if aliases or not in_tool_folder:
            return False
        names = {comparable(path).casefold().rpartition("/")[2] for path in (*self.paths, self._name or "")}
        return comparable(project_name(directory)).casefold() in names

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
        path = comparable(path) + "/"
        if any(path.startswith(f"{root}/") or fnmatchcase(path, f"{root}/*") for root in map(comparable, self.paths)):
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
    return ProjectPattern(project).matches(directory, [*aliases_on_disk(directory), *recorded_aliases])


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
    if not f"{comparable(path)}/".startswith(f"{comparable(old)}/"):
        return None
    return os.path.join(new, *forward_slashes(path).split("/")[len(forward_slashes(old).split("/")) :])


def _with_parents(path: str) -> list[str]:
    """The path and each folder above it but the root, innermost first and with forward slashes."""
    names = forward_slashes(path).split("/")
    return ["/".join(names[:count]) for count in range(len(names), 1, -1)]


def former_paths(directory: str, moves: Sequence[Move]) -> list[str]:
    """What the directory was called before it was moved, latest first."""
    paths = [directory]
    for move in reversed(moves):
        if not move.is_worktree:
            paths += [old for path in paths if (old := relocated(path, move.new, move.old)) and old not in paths]
    return paths[1:]


def all_paths(directory: str, moves: Sequence[Move]) -> list[str]:
    paths = [directory]
    for move in moves:
        paths += [new for path in paths if (new := relocated(path, move.old, move.new)) and new not in paths]
    return paths + former_paths(directory, moves)


def below_home(directory: str) -> str | None:
    """The part of another machine's path after the home folder. None if it does not begin like a home folder."""
    found = re.fullmatch(rf"(?:{_HOME_FOLDER})(?:/(.*))?", forward_slashes(directory), re.IGNORECASE | re.DOTALL)
    return (found[1] or "") if found else None


def aliases_on_disk(directory: str) -> list[str]:
    """The directory's other paths: with symlinks resolved, and in the main checkout if it is in a git worktree."""
    if not os.path.isabs(directory) or "\0" in directory:
        return []
    aliases = [real := forward_slashes(os.path.realpath(directory))]
    for folder in _with_parents(real):
        if main := _main_checkout(folder):
            aliases += [path + real[len(folder) :] for path in (main, forward_slashes(os.path.realpath(main)))]
    return [alias for alias in dict.fromkeys(aliases) if alias != forward_slashes(directory)]


def _main_checkout(folder: str) -> str | None:
    """None unless the folder is the top of a linked worktree, whose `.git` file names `<git dir>/worktrees/<id>`."""
    link = read_small_text(f"{folder}/.git", 4096).removeprefix("gitdir:").strip()
    if not link or "\0" in link:
        return None
    git_dir, is_worktree, _ = forward_slashes(os.path.normpath(os.path.join(folder, link))).rpartition("/worktrees/")
    if not is_worktree:
        return None
    # A submodule's git dir is <checkout>/.git/modules/<path>, and a bare repository's <name>.git or <name>/.bare.
    return git_dir.replace("/.git/modules/", "/").removesuffix(".git").removesuffix("/.bare").rstrip("/")


def _repository_on_disk(path: str) -> str | None:
    if not os.path.isabs(path) or not os.path.isdir(path):
        return None
    # A repository of dotfiles in the home folder does not make everything under it one project.
    home = forward_slashes(os.path.expanduser("~"))
    folders = takewhile(lambda folder: folder != home, _with_parents(path))
    return next((_main_checkout(folder) or folder for folder in folders if os.path.exists(f"{folder}/.git")), None)


def without_device_prefix(path: str) -> str:
    r"""Some programs on Windows record `C:\app` as `\\?\C:\app`, and `\\host\app` as `\\?\UNC\host\app`."""
    if path[:4] not in ("\\\\?\\", "//?/"):
        return path
    return path[:2] + path[8:] if path[4:7].upper() == "UNC" else path[4:]


def comparable(path: str) -> str:
    """Equal for two spellings of one path."""
    path = unicodedata.normalize("NFC", forward_slashes(path))
    ignores_case = sys.platform in ("darwin", "win32") or is_windows_folder(path)
    return path.casefold() if ignores_case else path


def is_windows_folder(path: str) -> bool:
    """A drive that WSL has mounted counts too."""
    return _has_drive(path) or path.startswith(("\\\\", "//")) or (path.startswith("/mnt/") and path[6:7] == "/")


def _has_drive(path: str) -> bool:
    return path[1:2] == ":"


def forward_slashes(path: str) -> str:
    return without_device_prefix(path).replace("\\", "/").rstrip("/")
