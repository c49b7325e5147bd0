"""Shows long output through the person's pager."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

MARK = ">"
"""Begins the lines that less's `n` and `N` go to."""


def page(chunks: Iterable[str], keys: str | None = None, line: int | None = None) -> None:
    """less shows `keys` as its prompt and stays open. less and more start at `line`, which must be a marked one."""
    if not (words := _pager_words()):
        sys.stdout.writelines(chunks)
        return
    options = _options(keys, line)
    # For less: keep colours, and unless the person has settings, leave a short text on the screen.
    environment = os.environ | {"LESS": f"-R {os.environ.get('LESS', '-FX')}"}
    # By convention $PAGER is a shell command. The text only ever goes to its input.
    program = [*words, *options] if options else os.environ.get("PAGER", "less")
    pager = subprocess.Popen(program, shell=not options, stdin=subprocess.PIPE, env=environment)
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


def _options(keys: str | None, line: int | None) -> list[str]:
    """Only what less 487, on older Macs, has too: no key bindings, and a single initial command."""
    name = pager_name()
    if name == "more" and line:
        return [f"+{line}"]
    if name != "less" or not keys:
        return []
    prompts = [f"-P{length}{keys}?e   (END)." for length in "smM"]
    # The person's -a would skip the match, and with -F or -E less would end unasked.
    # Old versions do not end a search by themselves once they have drawn the screen, hence the newline.
    return ["-+F", "-+E", "-+X", "-+a", *prompts, *(["-j4", f"+{line}g/^{MARK}\n"] if line else [])]


def pager_name() -> str | None:
    return Path(words[0]).stem if (words := _pager_words()) else None


def _pager_words() -> list[str]:
    """Empty if there is no pager that can run."""
    try:
        words = shlex.split(os.environ.get("PAGER", "less"), posix=os.name != "nt")
    except ValueError:
        return []
    return words if words and shutil.which(words[0]) and os.environ.get("TERM") != "dumb" else []
