"""Shows long output through the person's pager."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterable


def page(chunks: Iterable[str]) -> None:
    command = pager_command()
    if not command:
        sys.stdout.writelines(chunks)
        return
    # For less: keep colours, and unless the person has settings, leave a short text on the screen.
    environment = os.environ | {"LESS": f"-R {os.environ.get('LESS', '-FX')}"}
    # By convention $PAGER is a shell command. The text only ever goes to its input.
    pager = subprocess.Popen(command, shell=True, stdin=subprocess.PIPE, env=environment)
    # Ctrl-C is the pager's: ending before it would leave two programs on one terminal.
    previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        assert pager.stdin
        with contextlib.suppress(BrokenPipeError), pager.stdin as pipe:
            for chunk in chunks:
                pipe.write(chunk.encode(sys.stdout.encoding, "replace"))
                pipe.flush()
    finally:
        pager.wait()
        signal.signal(signal.SIGINT, previous)


def pager_command() -> str | None:
    command = os.environ.get("PAGER", "less")
    try:
        words = shlex.split(command, posix=os.name != "nt")
    except ValueError:
        return None
    return command if words and shutil.which(words[0]) and os.environ.get("TERM") != "dumb" else None
