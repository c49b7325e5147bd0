"""Choosing from a fixed list: in plain fzf where the live picker cannot run, or else by number."""

import shutil
import subprocess
import sys
from collections.abc import Sequence

from claude_find.errors import CANCELLED
from claude_find.picker import fzf
from claude_find.status import SessionStatus
from claude_find.term.terminal import Paint, ask, tell
from claude_find.views.rows import session_row
from index.library import Session

_MOST_LISTED = 50


def choose(sessions: Sequence[Session], status: SessionStatus, heading: str) -> Session:
    """Cancelling raises KeyboardInterrupt."""
    try:
        return _choose_in_fzf(sessions, status, heading)
    except (fzf.Unavailable, OSError):
        return choose_by_number(sessions, status, heading)


def _choose_in_fzf(sessions: Sequence[Session], status: SessionStatus, heading: str) -> Session:
    """Typing narrows the rows and keeps their order. It needs no shell and no FIFO, so it runs on Windows."""
    paint, width = Paint(styled=True), shutil.get_terminal_size().columns - 4
    rows = [
        f"{number}\t{session_row(session, status.marks(session), paint, width)}"
        for number, session in enumerate(sessions)
    ]
    options = ["--ansi", "--no-sort", "--layout=reverse", "--delimiter=\t", "--with-nth=2..", "--accept-nth=1"]
    options += ["--bind=enter:accept-non-empty", f"--header={heading}"]
    command = [fzf.program(), *options]
    done = subprocess.run(command, input="\n".join(rows).encode(), stdout=subprocess.PIPE, env=fzf.environment())
    if done.returncode in (1, CANCELLED):
        raise KeyboardInterrupt
    if done.returncode:
        raise fzf.Unavailable(f"fzf ended with status {done.returncode}")
    return sessions[int(done.stdout)]


def choose_by_number(sessions: Sequence[Session], status: SessionStatus, heading: str) -> Session:
    """Enter takes the first. Cancelling raises KeyboardInterrupt."""
    listed = sessions[:_MOST_LISTED]
    paint, width = Paint.for_stream(sys.stderr), shutil.get_terminal_size().columns
    tell(heading)
    for number, session in enumerate(listed, 1):
        print(f"{number:>3}  {session_row(session, status.marks(session), paint, width - 6)}", file=sys.stderr)
    choices = {str(number): session for number, session in enumerate(listed, 1)} | {"": listed[0]}
    while (answer := ask(f"Which one? [1-{len(listed)}, q to quit]")) not in choices:
        pass
    return choices[answer]
