"""Child processes that can be started early, talked to in lines and stopped without waiting: see `supervisor.py`."""

import contextlib
import json
import os
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, structs

from rerank.errors import CANCELLED, Failure

SUPERVISOR = os.path.join(os.path.dirname(os.path.abspath(__file__)), "supervisor.py")
_POLL_SECONDS = 0.1


class ChildSpec(Struct, frozen=True):
    arguments: list[str]
    environment: dict[str, str]
    folder_variables: tuple[str, ...] = ()
    """Further variables, set to the path of the private folder that it runs in."""
    files: dict[str, str] = {}
    """Written to that folder, by name."""
    interrupt: str = ""
    """The line that asks it to stop."""
    grace_seconds: float = 0
    """How long it is left alone after that line. With none, stopping it kills it."""


class ChildFailed(Exception):
    """It could not be started, or did not behave like a program that answers."""


class Child:
    def __init__(self, spec: ChildSpec) -> None:
        self.status: int | None = None
        """Set, like `stderr`, once `lines` has ended."""
        self.stderr = ""
        self._reports: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._supervisor = subprocess.Popen(
            [sys.executable, "-I", "-S", SUPERVISOR],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            # Away from the terminal, where Ctrl-C would reach it.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        threading.Thread(target=self._listen, daemon=True).start()
        self.send(structs.asdict(spec))

    def send(self, message: object) -> None:
        """As one line of JSON."""
        self._write(json.dumps(message))

    def close_input(self) -> None:
        self._write("")

    def lines(self, deadline: float) -> Iterator[str]:
        """Its output, as it is printed. Raises `TimeoutError` at `deadline`, a time on the monotonic clock."""
        while self.status is None:
            if (seconds_left := deadline - time.monotonic()) <= 0:
                raise TimeoutError
            try:
                report = self._reports.get(timeout=min(seconds_left, _POLL_SECONDS))  # Windows cannot interrupt it.
            except queue.Empty:
                continue
            if "error" in report:
                raise ChildFailed(report["error"])
            if "line" in report:
                yield report["line"]
            else:
                self.status, self.stderr = report["status"], report["stderr"]

    def stop(self) -> None:
        """From any thread, without blocking. The end of this process, by any means, has the same effect."""
        assert self._supervisor.stdin
        self._reports.put({"error": "it was stopped"})
        with contextlib.suppress(OSError):
            self._supervisor.stdin.close()

    def _write(self, line: str) -> None:
        assert self._supervisor.stdin
        with contextlib.suppress(OSError, ValueError):  # It has ended or been stopped, and `lines` says so.
            self._supervisor.stdin.write(f"{line}\n".encode())
            self._supervisor.stdin.flush()

    def _listen(self) -> None:
        assert self._supervisor.stdout
        if sys.platform != "win32":
            self._supervisor.wait()  # It forks, and the parent leaves at once.
        with self._supervisor.stdout as output:
            for line in output:
                if line.endswith(b"\n"):
                    self._reports.put(json.loads(line))
        self._reports.put({"error": "it was killed"})


class Children:
    """Those of one search, which are stopped together."""

    def __init__(self) -> None:
        self.is_stopped = False
        self._started: list[Child] = []
        self._lock = threading.Lock()

    def start(self, spec: ChildSpec) -> Child:
        with self._lock:
            if self.is_stopped:
                raise Failure(CANCELLED)
            self._started.append(Child(spec))
            return self._started[-1]

    def stop(self) -> None:
        with self._lock:
            self.is_stopped = True
        for child in self._started:
            child.stop()
