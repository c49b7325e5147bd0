"""A progress bar on stderr, shown only once the work has taken long enough to notice."""

import sys
import time
from typing import TYPE_CHECKING, Self

from claude_find.term.terminal import console, tell

if TYPE_CHECKING:
    from rich.progress import Progress

_PATIENCE_SECONDS = 0.5
_LOG_EVERY_SECONDS = 15


class ProgressBar:
    def __init__(self, label: str, quiet: bool) -> None:
        self._label = label
        self._next_report = float("inf") if quiet else time.monotonic() + _PATIENCE_SECONDS
        self._bar: Progress | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def __call__(self, done: int, total: int) -> None:
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=done, total=total)
        elif done < total and time.monotonic() >= self._next_report:
            if sys.stderr.isatty():
                self._start(done, total)
            else:
                tell(f"{self._label}: {done / total:.0%}")
                self._next_report = time.monotonic() + _LOG_EVERY_SECONDS

    def _start(self, done: int, total: int) -> None:
        from rich.progress import Progress

        self._bar = Progress(console=console(sys.stderr), transient=True, refresh_per_second=5, redirect_stdout=False)
        self._bar.add_task(self._label, completed=done, total=total)
        self._bar.start()
