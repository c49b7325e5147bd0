"""The code that a query points to: lines of a file, or a commit of the current repository."""

import os
import re
from collections.abc import Iterator

from msgspec import Struct

from index.projects import current_directory, forward_slashes, project_name
from index.query.filters import BadQuery
from index.store.documents import line_hashes

_LINES = r"(.+?)(?::|#L)(\d{1,9})(?:-L?(\d{1,9})|:\d+)?:?"
_MAX_FILE_BYTES = 10_000_000
_MAX_LINES = 2000
_GIT_SECONDS = 3
# A repository's config can name programs to run: for diffs, signatures, watching files, and fetching missing objects.
_SAFE_GIT = ("--no-pager", "--no-optional-locks", "-c", "core.fsmonitor=", "-c", f"core.hooksPath={os.devnull}")
_SAFE_DIFF = ("--no-ext-diff", "--no-textconv", "--no-show-signature", "--ignore-submodules", "--no-color")
# Only the added lines, with moved files followed and white space ignored, after the two times and the message.
_ADDED_LINES = ("--always", "--root", "-p", "-M", "-w", "-U0", "--format=%at %ct %B%x00")
_NO_FETCH = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1"}


class Lines(Struct, frozen=True):
    path: str
    """From the root of its repository, or else just its name. With forward slashes."""
    project: str
    """The name of the repository, or else of the folder."""
    texts: list[str]
    """All of the file's lines."""
    numbers: range
    """Those asked for, counted from 0."""
    hashes: set[int]
    """Of all the lines."""


class Commit(Struct, frozen=True):
    project: str
    message: str
    authored: float
    """Which a rebase or an amend keeps."""
    committed: float
    added: dict[str, list[str]]
    """The lines, by path."""


def looks_like_lines(query: str) -> bool:
    has_shape = query[-1:].isdigit() and re.fullmatch(r"\S+\.[A-Za-z]\w{0,3}:\d+(?:-\d+)?", query)
    return bool(has_shape and not re.search(r"//|\.(?:com|org|net|io):", query))


def lines_named(query: str) -> Lines | None:
    """For `FILE:LINE` or `FILE:A-B`, if that file is here."""
    if query[-1:].isalpha() or not (named := re.fullmatch(_LINES, query)):
        return None
    here = current_directory()
    paths = (os.path.join(folder, os.path.expanduser(named[1])) for folder in (here, *_repositories(here)))
    if not (path := next(filter(os.path.isfile, paths), None)):
        return None
    first, last = sorted((int(named[2]), int(named[3] or named[2])))
    if last - first >= _MAX_LINES or os.path.getsize(path) > _MAX_FILE_BYTES:
        raise BadQuery(f"At most {_MAX_LINES:,} lines of a file of {_MAX_FILE_BYTES // 10**6} MB can be looked up.")
    with open(path, encoding="utf-8-sig", errors="replace", newline="") as file:
        text = file.read()
    folder = os.path.dirname(path := os.path.realpath(path))
    root = next(_repositories(folder), folder)
    name, numbers = forward_slashes(os.path.relpath(path, root)), range(max(first - 1, 0), last)
    return Lines(name, project_name(root), text.split("\n"), numbers, set(line_hashes(text)))


def read_commit(name: str) -> Commit | None:
    """`name` is a hash. None if there is no git, no repository or no such commit, or if git takes too long."""
    import shutil
    import subprocess

    root, git = next(_repositories(current_directory()), None), shutil.which("git")
    if not root or not git or not os.path.isabs(git):  # Windows also looks in the current folder.
        return None
    command = [git, *_SAFE_GIT, "-c", "core.quotePath=false", "diff-tree", *_SAFE_DIFF, *_ADDED_LINES]
    command += [f"{name}^{{commit}}", "--"]
    try:
        output = subprocess.check_output(
            command, cwd=root, env=os.environ | _NO_FETCH, input=b"", stderr=subprocess.DEVNULL, timeout=_GIT_SECONDS
        )
    except (OSError, subprocess.SubprocessError):
        return None
    header, _, diff = output[:_MAX_FILE_BYTES].decode(errors="replace").partition("\0")
    authored, committed, message = header.split(" ", 2)
    files = re.split(r'(?m)^--- .*\n\+\+\+ "?(?:b/)?(.*?)"?\t?$', diff)
    added = {path: re.findall(r"(?m)^\+(.*)", part) for path, part in zip(files[1::2], files[2::2], strict=True)}
    return Commit(project_name(root), message, int(authored or 0), int(committed or 0), added)


def _repositories(folder: str) -> Iterator[str]:
    """The roots of those that hold the folder, innermost first."""
    while folder != (parent := os.path.dirname(folder)):
        if os.path.exists(os.path.join(folder, ".git")):
            yield folder
        folder = parent
