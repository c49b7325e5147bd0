"""Small conversions that several formats need."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from itertools import pairwise
from typing import Any

import msgspec

from index.text.secrets import mask

_LATEST_TIME = 32_503_680_000.0  # the year 3000; later ones overflow date arithmetic
_MILLISECONDS_FROM = 1e11  # as seconds this would be the year 5138
_MAX_NESTING = 6


def epoch(value: str | float | None) -> float | None:
    """Seconds since 1970 from an ISO 8601 time, or from seconds or milliseconds. None if it is no plausible time."""
    if isinstance(value, str):
        try:
            moment = datetime.fromisoformat(value)
            value = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        except (ValueError, OverflowError):
            return None
    elif value is not None and _MILLISECONDS_FROM < value < _LATEST_TIME * 1000:
        value /= 1000
    return value if value is not None and 86_400 < value < _LATEST_TIME else None


def argument_text(arguments: Any, key: str = "", depth: int = 0) -> str:
    """The strings in a tool's arguments or JSON output, one to a line.

    Keys are left out, since every call repeats them, except where masking needs the key to recognise a secret.
    """
    if isinstance(arguments, str):
        return _with_secret_key(key, arguments) if key and _may_name_secret(key) else arguments
    if depth > _MAX_NESTING:
        return ""
    texts = [argument_text(value, name, depth + 1) for name, value in _named_values(arguments, key)]
    return "\n".join(filter(None, texts))


def _named_values(container: Any, key: str) -> Iterator[tuple[str, Any]]:
    """Each value of an object or list, with the key that describes it."""
    if isinstance(container, dict):
        for name, value in container.items():
            if name in ("value", "Value"):  # as in {"name": "DB_PASSWORD", "value": "…"}
                labels = (container.get(label) for label in ("name", "Name", "key", "Key"))
                yield next((label for label in labels if isinstance(label, str)), key), value
            else:
                yield name, value
    elif isinstance(container, list):
        for previous, value in pairwise(["", *container]):
            if isinstance(previous, str) and previous.startswith("--"):
                yield previous, value
            else:
                yield key, value


@lru_cache(maxsize=1024)
def _may_name_secret(key: str) -> bool:
    """A cheap filter; `mask` decides."""
    return bool(re.search(r"(?i)pass|pwd|secret|token|key|auth|cookie|credential|signature|private", key))


def _with_secret_key(key: str, value: str) -> str:
    labelled = f"{key}: {msgspec.json.encode(value).decode()}"
    is_masked_by_key = mask(labelled) != f"{key}: {mask(labelled[len(key) + 2 :])}"
    return labelled if is_masked_by_key else value


def path_argument(arguments: Any, *keys: str) -> tuple[str, ...]:
    """The path that a call holds under the first of `keys` that it has, ready for `Message.wrote`."""
    if isinstance(arguments, dict):
        for key in keys:
            if isinstance(path := arguments.get(key), str) and path:
                return (path,)
    return ()
