"""Choosing from a fixed list: in plain fzf where the live picker cannot run, or else by number."""

import shutil
import subprocess
import sys
from collections.abc import Sequence

from claude_find.errors import CANCELLED
from claude_find.picker import fzf, paste
from claude_find.status import SessionStatus
from claude_find.term.terminal import Paint, ask, tell
from claude_find.views.rows import RowLayout
from index.library import Session

_MOST_LISTED = 50


def choose(sessions: Sequence[Session], status: SessionStatus, heading: str) -> Session:
    """Cancelling raises KeyboardInterrupt."""
    layout = RowLayout(sessions, status, shutil.get_terminal_size().columns - 4)
    rows = [layout.row(number, Paint(styled=True)) for number in range(len(sessions))]
    try:
        return sessions[choose_row(rows, " · ".join([heading, *layout.shared]))]
    except (fzf.FzfError, OSError):
        return choose_by_number(sessions, status, heading)


def choose_row(rows: Sequence[str], header: str, *options: str) -> int:
    """Typing narrows the rows and keeps their order. It needs no FIFO, so it runs on Windows.

    Raises `fzf.FzfError`, or KeyboardInterrupt if cancelled.
    """
    command = [fzf.program(), "--read0", "--ansi", "--no-sort", "--no-multi-line", "--layout=reverse", *options]
    command += [f"--header={header}", "--accept-nth={n}", *paste.PLAIN_OPTIONS]
    done = subprocess.run(command, input="\0".join(rows).encode(), stdout=subprocess.PIPE, env=fzf.environment())
    if done.returncode in (1, CANCELLED):
        raise KeyboardInterrupt
    if done.returncode:
        raise fzf.FzfError(f"fzf ended with status {done.returncode}")
    return int(done.stdout)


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
