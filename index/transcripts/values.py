"""Small conversions that several formats need."""

from datetime import UTC, datetime
from typing import Any

_LATEST_TIME = 32_503_680_000.0  # the year 3000; later ones overflow date arithmetic
_MILLISECONDS_FROM = 1e11  # as seconds this would be the year 5138
_MAX_NESTING = 6
_HOLDS_TEXT = (str, list, dict)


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


def argument_text(arguments: Any, depth: int = 0) -> str:
    """The strings in a tool call's arguments, one to a line, without the keys that every call repeats."""
    if isinstance(arguments, str):
        return arguments
    if isinstance(arguments, dict):
        arguments = list(arguments.values())
    if not isinstance(arguments, list) or depth > _MAX_NESTING:
        return ""
    return "\n".join(
        filter(None, [argument_text(value, depth + 1) for value in arguments if isinstance(value, _HOLDS_TEXT)])
    )


def path_argument(arguments: Any, *keys: str) -> tuple[str, ...]:
    """The path that a call holds under the first of `keys` that it has, ready for `Message.wrote`."""
    if isinstance(arguments, dict):
        for key in keys:
            if isinstance(path := arguments.get(key), str) and path:
                return (path,)
    return ()
