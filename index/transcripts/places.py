"""Finding one's way around an agent's home, and naming a session on its command line."""

import os


def names_in(folder: str, prefix: str, suffix: str) -> list[str]:
    """The sorted names in a folder that start and end so; none if it cannot be listed."""
    try:
        return sorted(name for name in os.listdir(folder) if name.startswith(prefix) and name.endswith(suffix))
    except (OSError, ValueError):
        return []


def same_folder(one: str, other: str) -> bool:
    return one == other or os.path.realpath(one) == os.path.realpath(other)


def folder_above(path: str, *names: str) -> str:
    """The folder that holds the nearest ancestor with one of `names`; failing that, the file's own folder."""
    own = folder = os.path.dirname(os.path.abspath(path))
    while True:
        folder, name = os.path.split(folder)
        if name in names:
            return folder
        if not name:
            return own
