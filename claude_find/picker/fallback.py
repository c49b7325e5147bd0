"""Choosing from a fixed list: in plain fzf where the live picker cannot run, or else by number."""

import shutil
import subprocess
import sys
from collections.abc import Sequence

from claude_find.errors import CANCELLED
from claude_find.picker import fzf
from claude_find.status import SessionStatus
from claude_find.term.terminal import Paint, ask, tell
from claude_find.views.rows import RowLayout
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
    layout = RowLayout(sessions, status, shutil.get_terminal_size().columns - 4)
    rows = [f"{number}\t{layout.row(number, Paint(styled=True))}" for number in range(len(sessions))]
    options = ["--ansi", "--no-sort", "--layout=reverse", "--delimiter=\t", "--with-nth=2..", "--accept-nth=1"]
    options += ["--bind=enter:accept-non-empty", f"--header={' · '.join([heading, *layout.shared])}"]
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
    layout = RowLayout(listed, status, shutil.get_terminal_size().columns - 6)
    tell(" · ".join([heading, *layout.shared]))
    for position in range(len(listed)):
        print(f"{position + 1:>3}  {layout.row(position, Paint.for_stream(sys.stderr))}", file=sys.stderr)
    choices = {str(number): session for number, session in enumerate(listed, 1)} | {"": listed[0]}
    while (answer := ask(f"Which one? [1-{len(listed)}, q to quit]")) not in choices:
        pass
    return choices[answer]
