"""Runs tool calls one at a time, each on a fresh index, and makes vectors between them."""

import threading
import time
from collections.abc import Callable

from mcp.types import CallToolResult, TextContent

from claude_find.app import App
from claude_find.errors import EXPECTED_ERRORS, UserError, as_user_error
from claude_find.mcp.answers import refusal
from claude_find.mcp.sizing import JsonObject, as_reply
from claude_find.search.background import IdleWork

_IDLE_AFTER_SECONDS = 2.0
_STEP_PAUSE_SECONDS = 0.005  # lets a waiting call take the lock


def refused(error: UserError) -> CallToolResult:
    return _result(refusal(error), is_error=True)


def _result(answer: JsonObject, is_error: bool) -> CallToolResult:
    return CallToolResult(content=[TextContent(type="text", text=as_reply(answer))], is_error=is_error)


class ToolRunner:
    def __init__(self, app: App) -> None:
        self.app = app
        self._idle = IdleWork(app)
        self._lock = threading.Lock()
        self._last_call = 0.0
        self._worker: threading.Thread | None = None
        self._is_closed = False

    def call(self, answer: Callable[[], JsonObject]) -> CallToolResult:
        self._last_call = time.monotonic()
        with self._lock:
            try:
                result = _result(self._on_fresh_index(answer), is_error=False)
                self._start_idle_work()
            except EXPECTED_ERRORS as error:
                result = refused(as_user_error(error))
        self._last_call = time.monotonic()
        return result

    def close(self) -> None:
        self._is_closed = True
        with self._lock:
            self._idle.stop()

    def _on_fresh_index(self, answer: Callable[[], JsonObject]) -> JsonObject:
        self.app.reload_settings()
        self.app.refresh()
        return self.app.library.with_repair(answer)

    def _start_idle_work(self) -> None:
        if not self._worker and self.app.library.semantic.is_on:
            self._worker = threading.Thread(target=self._work_while_idle, daemon=True)
            self._idle.load_model(then=self._worker.start)

    def _work_while_idle(self) -> None:
        while not self._is_closed:
            with self._lock:
                is_due = time.monotonic() - self._last_call > _IDLE_AFTER_SECONDS and not self._is_closed
                if is_working := is_due and self._idle.has_work:
                    self._idle.step()
            time.sleep(_STEP_PAUSE_SECONDS if is_working else _IDLE_AFTER_SECONDS)
