"""Runs child processes, and stops them without costing the person their Claude Code login.

Claude Code may be replacing its login token in any call. Killed before it has saved the new one, it is logged out.
"""

import atexit
import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent import futures
from pathlib import Path
from typing import IO, Self

from msgspec import Struct

from rerank.errors import cancelled

MAX_OUTPUT_BYTES = 4_000_000
GRACE_SECONDS = 4.0
POLL_SECONDS = 0.01

# For each running child: an event that is set once it and its folder are gone, and who started it.
_running: dict[threading.Event, "Children"] = {}


class Command(Struct, frozen=True):
    """`files` are written to the child's private folder, and `environment` is given that folder's path."""

    arguments: Sequence[str]
    environment: Callable[[str], Mapping[str, str]]
    stdin: str
    files: Mapping[str, str] = {}


class Finished(Struct, frozen=True):
    status: int
    stdout: str
    stderr: str


class Children:
    """Starts children away from the terminal. Leaving a `with` block waits until they are gone."""

    def __init__(self) -> None:
        self.cancelled = threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if error_type:
            self.cancelled.set()
        _wait_for([gone for gone, owner in _running.copy().items() if owner is self])

    def run(self, command: Command, deadline: float) -> Finished:
        """Raises TimeoutError at `deadline`, a time on the monotonic clock, while the child may still be ending."""
        result: futures.Future[Finished] = futures.Future()
        # Signals interrupt only the main thread, where Ctrl-C could strike before the child's id is known.
        threading.Thread(target=self._supervise, args=(command, deadline, result), daemon=True).start()
        while not result.done():
            futures.wait([result], timeout=0.1)  # Windows cannot interrupt a wait that has no timeout.
        return result.result()

    def _supervise(self, command: Command, deadline: float, result: futures.Future[Finished]) -> None:
        gone = threading.Event()
        _running[gone] = self  # Before the first check, so that whoever cancels and then waits misses no child.
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(_running.pop, gone)
            cleanup.callback(gone.set)
            try:
                result.set_result(self._execute(command, deadline, cleanup))
            except Exception as error:
                result.set_exception(error)

    def _execute(self, command: Command, deadline: float, cleanup: contextlib.ExitStack) -> Finished:
        self._check(deadline)
        folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="claude-find-", ignore_cleanup_errors=True))
        for name, text in command.files.items():
            Path(folder, name).write_bytes(text.encode())
        # Nameless files, not pipes: a grandchild that keeps a pipe open would hold up the answer.
        stdin, stdout, stderr = (cleanup.enter_context(tempfile.TemporaryFile(dir=folder)) for _ in range(3))  # noqa: SIM115
        stdin.write(command.stdin.encode())
        stdin.seek(0)
        process = subprocess.Popen(
            command.arguments,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            cwd=folder,
            env={**command.environment(folder), "PWD": folder},
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        cleanup.callback(_stop, process)
        while process.poll() is None:
            self._check(deadline)
            time.sleep(POLL_SECONDS)
        return Finished(process.returncode, _read(stdout), _read(stderr))

    def _check(self, deadline: float) -> None:
        if self.cancelled.is_set():
            raise cancelled()
        if time.monotonic() >= deadline:
            raise TimeoutError


@atexit.register
def wait_for_children() -> None:
    """Cancels every running call and waits for its processes to end. Call it before `exec` or `os._exit`."""
    running = _running.copy()
    for owner in running.values():
        owner.cancelled.set()
    _wait_for(list(running))


def _wait_for(events: list[threading.Event]) -> None:
    try:
        for event in events:
            event.wait()
    except (KeyboardInterrupt, SystemExit):  # The wait is short, and a second Ctrl-C must not leave a child behind.
        _wait_for(events)
        raise


if sys.platform == "win32":

    def _stop(process: subprocess.Popen[bytes]) -> None:
        """Windows has no signal that lets a process finish its work, so the child gets the time without one."""
        import psutil

        try:
            process.wait(GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            with contextlib.suppress(psutil.Error):
                for descendant in psutil.Process(process.pid).children(recursive=True):
                    descendant.kill()
            process.kill()
            process.wait()

else:

    def _stop(process: subprocess.Popen[bytes]) -> None:
        """Waits for the whole group, since `claude` may be a wrapper script that ends before the client does."""
        if process.poll() is None:
            _signal_group(process.pid, signal.SIGTERM)
            deadline = time.monotonic() + GRACE_SECONDS
            while (process.poll() is None or _group_is_running(process.pid)) and time.monotonic() < deadline:
                time.sleep(POLL_SECONDS)
        _signal_group(process.pid, signal.SIGKILL)
        process.wait()

    def _signal_group(group: int, number: int) -> None:
        # macOS answers PermissionError for a group that holds only zombies.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)

    def _group_is_running(group: int) -> bool:
        """Zombies do not count: a container may have nothing that reaps them."""
        import psutil

        for pid in psutil.pids():
            with contextlib.suppress(OSError, psutil.Error):
                if os.getpgid(pid) == group and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                    return True
        return False


def _read(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(MAX_OUTPUT_BYTES).decode(errors="replace")
