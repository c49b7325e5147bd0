"""Runs the child processes of one re-rank, and ends them on demand."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from typing import IO

from msgspec import Struct

from rerank.failures import cancelled

MAX_OUTPUT_BYTES = 4_000_000
# Enough for Claude Code to drop its locks, and too short to notice.
GRACE_SECONDS = 0.1
REAP_SECONDS = 2.0


class Finished(Struct, frozen=True):
    status: int
    stdout: str
    stderr: str


class Children:
    """One child at a time, in a private folder and a session of its own, so that it cannot reach the terminal.

    Everything that is created is created under the lock and after a look at `_closed`, so `close` misses nothing.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._closed = False
        self._folder: str | None = None
        self._process: subprocess.Popen[bytes] | None = None

    def folder(self) -> str:
        with self._lock:
            if self._closed:
                raise cancelled()
            if self._folder is None:
                self._folder = tempfile.mkdtemp(prefix="claude-find-")
            return self._folder

    def run(self, command: Sequence[str], environment: Mapping[str, str], stdin: str, deadline: float) -> Finished:
        """Raises TimeoutError at `deadline`, a time on the monotonic clock."""
        if time.monotonic() >= deadline:
            raise TimeoutError
        # Nameless files, not pipes: a grandchild that keeps a pipe open would hold up the answer.
        with contextlib.ExitStack() as stack:
            with self._lock:
                folder = self.folder()
                source, stdout, stderr = (stack.enter_context(tempfile.TemporaryFile(dir=folder)) for _ in range(3))
                source.write(stdin.encode())
                source.seek(0)
                process = self._process = subprocess.Popen(
                    command,
                    stdin=source,
                    stdout=stdout,
                    stderr=stderr,
                    cwd=folder,
                    env={**environment, "PWD": folder},
                    start_new_session=True,
                )
            try:
                status = process.wait(deadline - time.monotonic())
            except subprocess.TimeoutExpired:
                raise TimeoutError from None
            finally:
                self._end_process()
            if self._closed:
                raise cancelled()
            return Finished(status, _read(stdout), _read(stderr))

    def close(self) -> None:
        with self._lock:
            self._closed = True
            try:
                self._end_process()
            finally:
                if self._folder is not None:
                    shutil.rmtree(self._folder, ignore_errors=True)
                    self._folder = None

    def _end_process(self) -> None:
        with self._lock:
            process, self._process = self._process, None
            if process is None:
                return
            try:
                _signal_group(process, force=False)
                _wait(process, GRACE_SECONDS)
            finally:
                _signal_group(process, force=True)
                _wait(process, REAP_SECONDS)


def _signal_group(process: subprocess.Popen[bytes], *, force: bool) -> None:
    if sys.platform == "win32":
        import psutil

        with contextlib.suppress(psutil.Error):
            for descendant in psutil.Process(process.pid).children(recursive=True):
                descendant.kill()
        process.kill()
    else:
        # macOS answers PermissionError for a group that holds only zombies.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL if force else signal.SIGTERM)


def _wait(process: subprocess.Popen[bytes], seconds: float) -> None:
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(seconds)


def _read(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(MAX_OUTPUT_BYTES).decode(errors="replace")
