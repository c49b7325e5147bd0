"""Puts the demo's transcripts on disk."""

import datetime
import os
import shutil
from pathlib import Path

from claude_find.demo.script import load_sessions
from claude_find.demo.timeline import steps_of
from claude_find.demo.writers import claude, codex, gemini, pi
from claude_find.demo.writers.output import File

_WRITERS = {"claude": claude.files, "codex": codex.files, "gemini": gemini.files, "pi": pi.files}


def replace_homes(homes: dict[str, str], now: float) -> None:
    # Most agents put the date in a transcript's name, so an earlier day's files would stay behind as duplicates.
    for home in filter(os.path.isdir, homes.values()):
        shutil.rmtree(home)
    today = datetime.date.fromtimestamp(now)
    sessions = load_sessions()
    for session in sessions:
        steps = steps_of(session, sessions, today)
        for file in _WRITERS[session.agent](session, steps):
            _write(homes[session.agent], file, modified=steps[-1].time)


def _write(home: str, file: File, modified: float) -> None:
    path = Path(home, file.name)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab" if file.append else "wb") as stream:
        stream.write(file.content)
    os.utime(path, (modified, modified))
