"""A made-up history for `--demo`, written in the agents' own formats so that it takes the same path as a real one."""

import os
import time

from claude_find import __version__
from index.fs import file_lock

PROJECTS_FOLDER = os.path.join(os.path.dirname(__file__), "projects")
_AGENTS = ("claude", "codex", "gemini", "pi")


def write_history(folder: str, now: float) -> dict[str, str]:
    """Each agent's home under `folder`, with sessions dated back from the local day of `now`.

    The homes are replaced once a day, so that "yesterday" and "last month" keep finding the same sessions.
    """
    homes = {agent: os.path.join(folder, agent) for agent in _AGENTS}
    marker = os.path.join(folder, "written-for")
    edition = _edition(now)
    if _is_written(marker, edition, homes):
        return homes

    from claude_find.demo.homes import replace_homes

    with file_lock(marker + ".lock"):
        if not _is_written(marker, edition, homes):
            # Cleared first, so that an interrupted run is never taken for a finished one.
            _mark(marker, "")
            replace_homes(homes, now)
            _mark(marker, edition)
    return homes


def _edition(now: float) -> str:
    """Changes whenever the files would come out differently."""
    with os.scandir(PROJECTS_FOLDER) as entries:
        content_size = sum(entry.stat().st_size for entry in entries)
    return f"{time.strftime('%Y-%m-%d', time.localtime(now))} {time.timezone} {__version__} {content_size}"


def _is_written(marker: str, edition: str, homes: dict[str, str]) -> bool:
    try:
        with open(marker, "rb") as file:
            return file.read() == edition.encode() and all(map(os.path.isdir, homes.values()))
    except FileNotFoundError:
        return False


def _mark(marker: str, edition: str) -> None:
    with open(marker, "wb") as file:
        file.write(edition.encode())
