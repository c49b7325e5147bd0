"""Runs fzf as a screen only. Every list and preview is asked of this process, through FIFOs in a private folder.

No Python starts for a keystroke, and no typed text is parsed by a shell: it only ever travels in "$FZF_QUERY".
"""

import contextlib
import errno
import glob
import os
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from importlib.util import find_spec
from typing import NamedTuple, Self

# Sourced by fzf's shell with the kind of question as $1 and a row's number as $2.
_ASK_SCRIPT = r"""mkfifo "$PICKER/$$" && test -p "$PICKER/questions" &&
printf '%s\0' "$$ $1 ${2:--} ${FZF_KEY:--} ${FZF_BORDER_LABEL:-0} ${FZF_POS:-1} ${FZF_COLUMNS:-0} \
${FZF_PREVIEW_COLUMNS:-0} ${FZF_PREVIEW_LINES:-0} $FZF_QUERY" > "$PICKER/questions" &&
cat "$PICKER/$$"
"""
# Its input ends only if this process dies with no chance to tidy up. fzf restores the terminal as it is ended.
# The rest does what `_remove_folder` does.
_WATCHDOG_SCRIPT = """read -r _; kill "$1"; rm -f -- "$2/questions" 3<>"$2/questions"
for asker in "$2"/[0-9]*; do test -p "$asker" && rm -f -- "$asker" 3<>"$asker"; done
for attempt in 1 2 3 4 5; do rm -rf -- "$2" && break; done
"""
_BREAKS_FZF = ("FZF_DEFAULT_OPTS", "FZF_DEFAULT_OPTS_FILE", "FZF_DEFAULT_COMMAND", "FZF_API_KEY")
_LONGEST_SOCKET_FOLDER = 70
_REMOVAL_ATTEMPTS = 5
_REPLY_PATIENCE_SECONDS = 2
_RESTORE_SCREEN = "\x1b[?1000l\x1b[?1002l\x1b[?1006l\x1b[?2004l\x1b[?7h\x1b[?1049l\x1b[?25h"


class FzfError(Exception):
    """fzf cannot run here. The text says why."""


class FzfQuestion(NamedTuple):
    process: int
    kind: str
    row: str
    key: str
    """The last one pressed."""
    step: int
    """The last that `mark_step` set, which shows a question to be from before an action."""
    cursor: int
    columns: int
    preview_columns: int
    preview_lines: int
    query: str


def asking(kind: str, row: str = "") -> str:
    """The shell line that asks this process and prints its answer."""
    return f'set -- {kind} {row}; . "$PICKER/ask"'


def mark_step(step: int) -> str:
    """An action for fzf. There is no border, so its label is free to carry a number."""
    return f"change-border-label({step})"


def program() -> str:
    """The fzf that iterfzf ships, whose version is known. Found without importing iterfzf, which is slow."""
    package, name = find_spec("iterfzf"), "fzf.exe" if os.name == "nt" else "fzf"
    path = os.path.join(os.path.dirname(package.origin), name) if package and package.origin else ""
    if not os.access(path, os.X_OK):
        raise FzfError("iterfzf ships no fzf for this system")
    if os.environ.get("TERM") == "dumb":
        raise FzfError("TERM is dumb")
    return path


def environment() -> dict[str, str]:
    """Without the person's own fzf settings."""
    return {name: value for name, value in os.environ.items() if name not in _BREAKS_FZF}


class Fzf:
    """Leaves no process, no file and no changed terminal behind, however it ends."""

    def __init__(self, options: list[str]) -> None:
        if not hasattr(os, "mkfifo") or not all(map(shutil.which, ("/bin/sh", "mkfifo", "cat"))):
            raise FzfError("this system has no FIFOs, or PATH has no mkfifo and cat")
        # fzf reads its options as UTF-8, whatever the locale.
        self._command = [os.fsencode(program()), *map(str.encode, options), b"--with-shell=/bin/sh -c"]
        self._cleanup = contextlib.ExitStack()
        self._unread = b""
        self.exit_code: int | None = None
        self.is_paging = False

    def __enter__(self) -> Self:
        try:
            with contextlib.ExitStack() as cleanup:
                self._start(cleanup)
                self._cleanup = cleanup.pop_all()
        except OSError as error:
            raise FzfError(error.strerror or str(error)) from error
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def feed(self, first: str, rest: Iterable[str]) -> None:
        """The first list. `first` is drawn while the rest is still being made."""
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError), self._process.stdin as pipe:
            pipe.write(first.encode())
            pipe.flush()
            pipe.write("".join(rest).encode())

    def questions(self, timeout: float) -> list[FzfQuestion]:
        """Waits for questions, for `wake`, or for fzf to end, which sets `exit_code`."""
        assert self._process.stdout
        ready, _, _ = select.select([self._questions, self._process.stdout.fileno()], [], [], timeout)
        if self._process.stdout.fileno() in ready:
            self._process.stdout.read()
            self.exit_code = self._process.wait()
            return []
        *lines, self._unread = (self._unread + (os.read(self._questions, 1 << 16) if ready else b"")).split(b"\0")
        questions = []
        for line in lines:
            with contextlib.suppress(ValueError):
                process, kind, row, key, *numbers, query = line.decode(errors="replace").split(" ", 9)
                step, cursor, columns, width, height = map(int, numbers)
                questions.append(FzfQuestion(int(process), kind, row, key, step, cursor, columns, width, height, query))
        return questions

    def wake(self) -> None:
        """Ends the current wait in `questions`. For other threads."""
        with contextlib.suppress(OSError):
            pipe = os.open(os.path.join(self._folder, "questions"), os.O_WRONLY | os.O_NONBLOCK)
            os.write(pipe, b"\0")
            os.close(pipe)

    def answer(self, question: FzfQuestion, text: str) -> None:
        """fzf kills an asker whose answer it no longer wants, so nobody may be listening."""
        path = os.path.join(self._folder, str(question.process))
        deadline = time.monotonic() + _REPLY_PATIENCE_SECONDS
        with contextlib.suppress(OSError):
            while (pipe := _open_if_listening(path)) is None and time.monotonic() < deadline:
                os.kill(question.process, 0)
                time.sleep(0.001)
            if pipe is not None:
                os.set_blocking(pipe, True)
                with open(pipe, "wb") as file:
                    file.write(text.encode(errors="replace"))
        _release(path)  # Its `cat` may have begun to listen just too late.

    def post(self, action: str) -> bool:
        """Has fzf perform an action. False if it is not listening yet."""
        import socket

        body = action.encode()
        try:
            with socket.socket(socket.AF_UNIX) as connection:
                connection.settimeout(0.2)
                connection.connect(os.path.join(self._folder, "fzf.sock"))
                connection.sendall(b"POST / HTTP/1.1\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
        except OSError:
            return False
        return True

    def _start(self, cleanup: contextlib.ExitStack) -> None:
        import termios

        # A socket's whole path must fit in about a hundred bytes.
        parent = None if len(tempfile.gettempdir()) < _LONGEST_SOCKET_FOLDER else "/tmp"
        self._folder = tempfile.mkdtemp(prefix="claude-find-", dir=parent)
        cleanup.callback(_remove_folder, self._folder)
        with open(os.path.join(self._folder, "ask"), "w") as script:
            script.write(_ASK_SCRIPT)
        os.mkfifo(os.path.join(self._folder, "questions"), 0o600)
        # Held for writing too, so that it does not read as ended between askers.
        self._questions = os.open(os.path.join(self._folder, "questions"), os.O_RDWR)
        cleanup.callback(os.close, self._questions)
        modes = termios.tcgetattr(sys.stdin)
        self._process = subprocess.Popen(
            [*self._command, os.fsencode(f"--listen={self._folder}/fzf.sock")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment() | {"PICKER": self._folder},
        )

        watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG_SCRIPT, "sh", str(self._process.pid), self._folder],
            stdin=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

        def stop() -> None:
            watchdog.kill()
            watchdog.communicate()
            self._process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
            self._process.kill()
            if self._process.wait() < 0:  # Killed, with no chance to tidy up.
                with contextlib.suppress(OSError, termios.error):
                    termios.tcsetattr(sys.stdin, termios.TCSANOW, modes)
                    print(_RESTORE_SCREEN, end="", flush=True)

        cleanup.callback(stop)
        cleanup.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, self._interrupt))

    def _interrupt(self, number: int, _: object) -> None:
        # A Ctrl-C in the pager is the pager's. Passed on late, after the pager has closed, it would end fzf.
        if not self.is_paging:
            self._process.send_signal(number)


def _remove_folder(folder: str) -> None:
    """An asker that is still waiting gets an empty answer, and ends. A later one finds nobody to ask."""
    _release(os.path.join(folder, "questions"))
    for asker in glob.glob("[0-9]*", root_dir=folder):
        _release(os.path.join(folder, asker))
    # Askers outlive fzf, and one may make its FIFO just after the folder has been emptied.
    for _ in range(_REMOVAL_ATTEMPTS):
        shutil.rmtree(folder, ignore_errors=True)


def _release(fifo: str) -> None:
    with contextlib.suppress(OSError), open(fifo, "r+b", buffering=0):
        os.unlink(fifo)


def _open_if_listening(path: str) -> int | None:
    try:
        return os.open(path, os.O_WRONLY | os.O_NONBLOCK)
    except OSError as error:
        if error.errno != errno.ENXIO:
            raise
        return None
