"""Where claude-find keeps its own files."""

import os

import platformdirs

_NAME = "claude-find"


def cache_folder() -> str:
    return _overridden("CACHE") or platformdirs.user_cache_dir(_NAME, appauthor=False)


def config_file() -> str:
    return os.path.join(_overridden("CONFIG") or platformdirs.user_config_dir(_NAME, appauthor=False), "config.toml")


def data_folder() -> str:
    return _overridden("DATA") or platformdirs.user_data_dir(_NAME, appauthor=False)


def absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _overridden(kind: str) -> str | None:
    folder = os.environ.get(f"CLAUDE_FIND_{kind}_DIR")
    return absolute(folder) if folder else None
