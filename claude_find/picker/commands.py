"""Choosing one of a session's shell commands."""

import subprocess
from collections.abc import Sequence

from claude_find.errors import CANCELLED
from claude_find.picker import fzf


def choose_command(commands: Sequence[str]) -> str:
    """Typing narrows them and keeps their order. Raises `fzf.Unavailable`, or KeyboardInterrupt if cancelled."""
    options = ["--read0", "--print0", "--exact", "--no-sort", "--layout=reverse", "--no-multi-line"]
    options += ["--bind=enter:accept-non-empty", "--header=Newest first. Type to narrow, Enter copies, Esc leaves."]
    listed = "\0".join(commands).encode()
    done = subprocess.run([fzf.program(), *options], input=listed, stdout=subprocess.PIPE, env=fzf.environment())
    if done.returncode in (1, CANCELLED):
        raise KeyboardInterrupt
    if done.returncode:
        raise fzf.Unavailable(f"fzf ended with status {done.returncode}")
    return done.stdout.decode().removesuffix("\0")
