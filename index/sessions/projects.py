"""Which project a directory belongs to. A repository's worktrees and subfolders are all one project."""

import os
from functools import lru_cache

from index.transcripts.files import read_small_text

_WORKTREE_FOLDERS = ("/.claude/worktrees/", "/.worktrees/")
# Tools that keep every repository's worktrees in one place, as <marker><repository>/<worktree>.
_SHARED_WORKTREE_FOLDERS = ("/conductor/workspaces/", "/.cursor/worktrees/")


@lru_cache(maxsize=4096)
def project_root(directory: str) -> str:
    """The main checkout, as far as the path and any `.git` on disk tell; otherwise the directory itself."""
    path = _forward(directory)
    for marker in _WORKTREE_FOLDERS:
        if marker in path:
            return path.partition(marker)[0]
    for marker in _SHARED_WORKTREE_FOLDERS:
        before, found, after = path.partition(marker)
        if found:
            return before + marker + after.partition("/")[0]
    if "/.codex/worktrees/" in path and not os.path.isdir(path):  # <marker><random>/<repository>
        before, marker, after = path.partition("/.codex/worktrees/")
        return before + marker + "".join(after.split("/")[1:2])
    return _repository_on_disk(path) or path


def project_name(directory: str | None) -> str:
    return project_root(directory).rpartition("/")[2] or directory if directory else ""


def project_label(directory: str | None) -> str:
    """The project's name, followed by the worktree or subfolder if there is one."""
    name, last = project_name(directory), _forward(directory or "").rpartition("/")[2]
    return name if last in (name, "") else f"{name}/{last}"


@lru_cache(maxsize=4096)
def is_in_project(directory: str | None, project: str) -> bool:
    """`project` is a path, or the name of a folder (or of several, as `work/shop`) in the session's path."""
    if not directory:
        return False
    places = {_forward(directory) + "/", project_root(directory) + "/"}
    wanted = _forward(project)
    if not (project.startswith(("/", "~", "./", "../")) or project in (".", "..") or project[1:2] == ":"):
        return any(f"/{wanted.lower()}/" in f"/{place.lower()}" for place in places)
    path = wanted if project[1:2] == ":" else os.path.abspath(os.path.expanduser(project))
    roots = tuple(_forward(root) + "/" for root in (path, os.path.realpath(path)))
    return any(place.startswith(roots) for place in places)


def _forward(path: str) -> str:
    return path.replace("\\", "/").rstrip("/")


def _repository_on_disk(path: str) -> str | None:
    if not os.path.isabs(path) or not os.path.isdir(path):
        return None
    # A repository of dotfiles in the home folder does not make everything under it one project.
    stop = _forward(os.path.expanduser("~"))
    while "/" in path and path != stop:
        if os.path.isdir(f"{path}/.git"):
            return path
        if link := read_small_text(f"{path}/.git", 4096).removeprefix("gitdir:").strip():
            main, is_worktree, _ = _forward(os.path.normpath(os.path.join(path, link))).partition("/.git/worktrees/")
            return main if is_worktree else path
        path = path.rpartition("/")[0]
    return None
