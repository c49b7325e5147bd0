"""A numbered prompt: for a short choice, and for terminals where fzf cannot run."""

import shutil
import sys
from collections.abc import Sequence

from claude_find.records import Records
from claude_find.term.terminal import Paint, ask, tell
from claude_find.views.rows import session_row
from index.sessions.catalog import Session

_MOST_LISTED = 50


def choose(sessions: Sequence[Session], records: Records, heading: str) -> Session:
    """Enter takes the first. Cancelling raises KeyboardInterrupt."""
    listed = sessions[:_MOST_LISTED]
    paint, width = Paint.for_stream(sys.stderr), shutil.get_terminal_size().columns
    tell(heading)
    for number, session in enumerate(listed, 1):
        print(f"{number:>3}  {session_row(session, records, paint, width - 6)}", file=sys.stderr)
    choices = {str(number): session for number, session in enumerate(listed, 1)} | {"": listed[0]}
    while (answer := ask(f"Which one? [1-{len(listed)}, q to quit]")) not in choices:
        pass
    return choices[answer]
