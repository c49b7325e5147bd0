"""How alike sessions are in the files that they wrote."""

import math
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from index.projects import project_root
from index.sessions.catalog import Session

_FILES_NAMED = 3
_ROUTINE_FILE = re.compile(
    r"(?i)(readme|changelog|license|claude|agents|gemini|memory|todo)(\.md|\.txt|\.rst)?|.*[.-]lock(\.json|\.yaml|b)?"
    r"|package\.json|pyproject\.toml|cargo\.toml|go\.(mod|sum)|requirements\.txt|\.gitignore|settings(\.local)?\.json"
)
_ROUTINE_WEIGHT = 0.05


class Files:
    """The files that sessions wrote, each weighing less the more sessions wrote it."""

    def __init__(self, session: Session, others: Sequence[Session]) -> None:
        self._paths = {each: _in_main_checkout(each) for each in (session, *others)}
        self._writers = Counter(path for paths in self._paths.values() for path in paths)
        self._namesakes = Counter(map(_file_name, self._writers))
        self._own = self._paths[session]

    def overlap(self, other: Session) -> float:
        """Up to 1, for a file that only these two wrote or for several commoner ones; less if they wrote much else."""
        shared = self._own & self._paths[other]
        if not shared:
            return 0
        share = len(shared) / math.sqrt(len(self._own) * len(self._paths[other]))
        return min(self._weight(shared), 1) * math.sqrt(share)

    def shared(self, other: Session) -> list[str]:
        paths = sorted(self._own & self._paths[other], key=lambda path: (-self._weight([path]), path))
        names = list(dict.fromkeys(map(_file_name, paths[:_FILES_NAMED])))
        return [*names, f"{len(paths) - len(names)} more"] if len(paths) > len(names) else names

    def names_peculiar_to(self, session: Session) -> list[str]:
        """File names that can only mean its file: `refund-request.md`, but not `index.ts`."""
        names = sorted(map(_file_name, self._paths[session]))
        compound = (name for name in names if re.search(r"[a-z](?:[-_][a-z]|[A-Z])", name))
        return [name for name in compound if self._namesakes[name] == 1 and not _ROUTINE_FILE.fullmatch(name)]

    def _weight(self, paths: Iterable[str]) -> float:
        return math.fsum(
            (_ROUTINE_WEIGHT if _ROUTINE_FILE.fullmatch(_file_name(path)) else 1) / (self._writers[path] - 1) ** 0.75
            for path in paths
        )


def _file_name(path: str) -> str:
    return path.rpartition("/")[2]


def _in_main_checkout(session: Session) -> set[str]:
    """What it wrote, spelled so that a file is the same in every worktree."""
    paths = {path.replace("\\", "/") for path in session.wrote()}
    if not paths or not session.directory:
        return paths
    directory, root = session.directory.replace("\\", "/").rstrip("/"), project_root(session.directory)
    below = directory.removeprefix(root)
    if directory.startswith(f"{root}/") and "worktrees/" not in below and os.path.exists(f"{root}/.git"):
        return paths  # A subfolder, not a worktree.
    return {root + path[len(directory) :] if path.startswith(f"{directory}/") else path for path in paths}
