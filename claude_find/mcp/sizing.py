"""Keeps a reply small, since every character costs the caller tokens."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import product
from typing import Any, TypeAlias

from claude_find.term.terminal import to_json
from index.text.plain import one_line

JsonObject: TypeAlias = dict[str, Any]
Saving: TypeAlias = Callable[[JsonObject], None]
"""Shortens one result in place."""

# Codex cuts a reply, and Claude Code warns, at about 10,000 tokens. Ids, paths and CJK take under 3 bytes a token.
MAX_REPLY_BYTES = 27_000
_SEARCH_RESULT_BYTES = 990
_ONLY_IN_RESOLVE = ("home", "session_file", "modified")


def as_reply(answer: JsonObject) -> str:
    """Drops results from the end until the reply fits, and says so."""
    while not fits(answer) and answer.get("results"):
        answer = answer | {"results": answer["results"][:-1], "truncated": True}
    return _text(answer)


def fits(answer: JsonObject, most_bytes: int = MAX_REPLY_BYTES) -> bool:
    return reply_bytes(answer) <= most_bytes


def reply_bytes(answer: JsonObject) -> int:
    return len(_text(answer).encode())


def brief_search(answer: JsonObject, limit: int) -> JsonObject:
    """Every result and excerpt stays. `resolve` gives what is left out of a record."""
    savings: list[Saving] = [
        _without("made", "recap"),
        _undated_excerpts,
        partial(_cut_excerpts, 160),
        _without("started"),
        partial(_cut_excerpts, 120),
        _without("commits", "pull_requests", "open_tasks"),
        _cut_files,
        partial(_cut_excerpts, 90),
    ]
    return _shrunk(answer, savings, max(limit, 8) * _SEARCH_RESULT_BYTES)


def brief_timeline(answer: JsonObject) -> JsonObject:
    savings: list[Saving] = [
        _without("commits", "pull_requests"),  # They are in `made` too.
        partial(_cut_reply, 200),
        _without("started", "resumable"),
        partial(_cut_reply, 80),
    ]
    return _shrunk(answer, savings, MAX_REPLY_BYTES)


def _shrunk(answer: JsonObject, savings: Iterable[Saving], most_bytes: int) -> JsonObject:
    """Makes each saving in turn, from the last result up, and no more than it takes."""
    results, excess = answer["results"], reply_bytes(answer) - most_bytes
    sizes = list(map(reply_bytes, results))
    for save, position in product(savings, reversed(range(len(results)))):
        if excess <= 0:
            break
        save(results[position])
        size = reply_bytes(results[position])
        excess, sizes[position] = excess + size - sizes[position], size
    return answer


def _without(*fields: str) -> Saving:
    return lambda result: result.update(dict.fromkeys(fields))


def _undated_excerpts(result: JsonObject) -> None:
    for excerpt in result["excerpts"]:
        excerpt["time"] = None


def _cut_excerpts(chars: int, result: JsonObject) -> None:
    """An excerpt's match is near its start."""
    for excerpt in result["excerpts"]:
        excerpt["text"] = one_line(excerpt["text"], chars)


def _cut_files(result: JsonObject) -> None:
    result["files"] = result["files"][:1]
    result["missing_files"] = [path for path in result["missing_files"] if path in result["files"]]


def _cut_reply(chars: int, result: JsonObject) -> None:
    result["last_reply"] = one_line(result["last_reply"] or "", chars)


def _text(answer: JsonObject) -> str:
    return to_json(answer if "matched_by" in answer else _lean(answer))


def _lean(value: Any) -> Any:
    """Without the fields that say nothing, or that only `resolve` gives."""
    if isinstance(value, list):
        return list(map(_lean, value))
    if not isinstance(value, dict):
        return value
    empty = {key for key, item in value.items() if item is False or item in (None, "", [], {})} - {"results", "turns"}
    return {key: _lean(item) for key, item in value.items() if key not in empty and key not in _ONLY_IN_RESOLVE}
