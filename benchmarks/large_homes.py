"""Larger histories made from a real one."""

import os
import re
import string
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import count, product
from pathlib import Path

LONG_SESSION_ID = "00000000-0000-4000-8000-000000000000"
_AGENT_FOLDERS = (".claude", ".codex", ".gemini")
_YEAR_SECONDS = 365 * 86_400


def transcripts(home: Path) -> list[Path]:
    return sorted(path for folder in _AGENT_FOLDERS for path in (home / folder).rglob("*.json*") if path.is_file())


def multiply(home: Path, target: Path, times: int) -> None:
    """The home itself and `times - 1` varied copies of each of its files."""
    if not (target / "complete").exists():
        with ProcessPoolExecutor() as pool:
            list(pool.map(_write_copy, [(home, target, *job) for job in product(transcripts(home), range(times))]))
        (target / "complete").touch()


def add_long_session(home: Path, target: Path, size: int) -> Path:
    """One Claude Code transcript of about `size` bytes in `target`: varied sessions of `home`, end to end."""
    path = target / ".claude" / "projects" / "-work-long" / f"{LONG_SESSION_ID}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    pieces = _endless_sessions(home)
    with path.open("wb") as file:
        while file.tell() < size:
            file.write(
                re.sub(rb'"(sessionId|session_id)":"[^"]*"', rb'"\1":"%s"' % LONG_SESSION_ID.encode(), next(pieces))
            )
    return path


def _endless_sessions(home: Path) -> Iterator[bytes]:
    for copy in count(1):
        for path in sorted(home.glob(".claude/projects/*/*.jsonl")):
            yield _varied(path.read_bytes(), copy)


def _write_copy(job: tuple[Path, Path, Path, int]) -> None:
    home, target, path, copy = job
    relative = path.relative_to(home)
    name = _with_new_ids(bytes(relative), copy).decode()
    destination = target / (name if name != str(relative) or not copy else relative.with_stem(f"{path.stem}-{copy}"))
    destination.parent.mkdir(parents=True, exist_ok=True)
    destination.write_bytes(_varied(path.read_bytes(), copy))
    modified = path.stat().st_mtime - copy * _YEAR_SECONDS  # as old as the times inside it
    os.utime(destination, (modified, modified))


def _varied(data: bytes, copy: int) -> bytes:
    """New ids, another year, and a new ending on the words that begin with three of the letters."""
    if not copy:
        return data
    letters = "".join(string.ascii_lowercase[(copy + 9 * step) % 26] for step in range(3))
    data = re.sub(rf" [{letters}][a-z]{{4,}}(?= )".encode(), lambda word: word[0] + letters.encode(), data)
    data = re.sub(rb'"(20\d\d)(?=-\d\d-\d\dT)', lambda year: b'"%d' % (int(year[1]) - copy), data)
    return _with_new_ids(data, copy).replace(b'"msg_', b'"msg_%d' % copy)


def _with_new_ids(data: bytes, copy: int) -> bytes:
    return re.sub(rb"-[0-9a-f]{4}(?=-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12})", b"-c%03d" % copy, data) if copy else data
