"""The live picker's loop: answers fzf at once, and improves the list in the pauses."""

import gc
import itertools
import shutil
import signal
import threading
import time
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from importlib import import_module

from claude_find.errors import CANCELLED, FAILED
from claude_find.picker import keys, screen
from claude_find.picker.fzf import Fzf, FzfError
from claude_find.picker.sessions import SessionList
from claude_find.picker.stack import ViewStack
from claude_find.picker.state import PickerState
from claude_find.picker.view import Leave
from index.library import Notice

_FIRST_SCREEN_ROWS = 60
_TYPING_PAUSE_SECONDS = 0.12
_IDLE_AFTER_SECONDS = 1.0
_PROGRESS_SECONDS = 0.5
_RETRY_POST_SECONDS = 0.02
# A signal that another thread takes does not end this one's wait, and its handler runs only here.
_SIGNAL_CHECK_SECONDS = 1.0


def pick_and_resume(state: PickerState) -> int:
    """The exit code, unless the agent takes over. Raises `FzfError` if the live picker cannot run."""
    loop = _Loop(state)
    try:
        state.ask_claude()
        if not state.rows and not state.app.library.background and not _find_first_rows(state):
            return FAILED
        leave = loop.run()
    finally:
        state.close()
    return leave.run() if leave else CANCELLED


def _find_first_rows(state: PickerState) -> bool:
    """No word matched, but a later stage may still find something. An empty picker is not worth opening."""
    search = state.search
    search.run(until="rerank")
    if not state.rows:
        search.run(until="second_search")
        search.advance(wake=lambda: state.wake())
    if not state.rows:
        empty = [Notice(state.app.none_passes(search.ranking.request.filters))]
        state.app.tell(state.notices() or empty)
    return bool(state.rows)


class _Loop:
    def __init__(self, state: PickerState) -> None:
        self._state, self._app, self._idle = state, state.app, state.idle
        self._sessions = SessionList(state)
        self._stack = ViewStack(self._sessions, shutil.get_terminal_size().columns)
        self._last_question = time.monotonic()
        self._needs_update = False
        self._shown_activity, self._posted_footer = "", self._stack.footer
        self._fzf = Fzf(screen.fzf_options(self._sessions, self._stack.footer, keys.BOUND_KEYS))

    def run(self) -> Leave | None:
        """None if the person cancelled."""
        # Either would be drawn over the picker.
        self._app.library.progress, self._app.library.on_wait = lambda label: nullcontext(), lambda: None
        self._state.wake = self._fzf.wake
        try:
            with self._fzf:
                lines = self._stack.lines(shutil.get_terminal_size().columns)
                self._fzf.feed("".join(itertools.islice(lines, _FIRST_SCREEN_ROWS)), lines)
                self._prepare()
                while self._fzf.exit_code is None:
                    self._turn()
        finally:
            self._idle.stop()
        code = self._fzf.exit_code
        if code == 2 or (code < 0 and code != -signal.SIGINT):
            raise FzfError(f"fzf ended with status {code}")
        return self._stack.leave

    def _prepare(self) -> None:
        if self._app.library.background:
            self._app.library.background.wake = self._fzf.wake
        gc.freeze()
        gc.enable()
        if self._app.library.semantic.is_on:
            self._idle.load_model(then=self._fzf.wake)
        # Ready for the first keystroke, but not before fzf has had the processor for its first frame.
        loading = threading.Timer(0.1, import_module, ["index.ranking.search"])
        loading.daemon = True
        loading.start()

    def _turn(self) -> None:
        self._needs_update |= self._state.follow_index()
        self._needs_update |= self._state.advance_claude()
        self._needs_update |= self._idle.activity != self._shown_activity
        self._shown_activity = self._idle.activity
        if self._needs_update:  # Under another view, the sessions are listed anew on the way back.
            self._needs_update = self._stack.view is self._sessions and not self._fzf.post(screen.reload("update"))
        if self._stack.footer != self._posted_footer and self._fzf.post(f"change-footer:{self._stack.footer}"):
            self._posted_footer = self._stack.footer
        chore, due = self._next_chore()
        wait = max(due - time.monotonic(), 0) if chore else _SIGNAL_CHECK_SECONDS
        is_behind = self._needs_update or self._stack.footer != self._posted_footer
        questions = self._fzf.questions(_RETRY_POST_SECONDS if is_behind else wait)
        for position, question in enumerate(questions):
            if question.kind in ("page", "update"):  # The list is updated when the pager closes.
                self._fzf.is_paging = question.kind == "page"
            # Of a burst of keystrokes, only the last is worth a search.
            later_kinds = {later.kind for later in questions[position + 1 :]}
            is_outdated = question.kind in ("list", "preview") and question.kind in later_kinds
            answer = partial(self._stack.answer, question)
            self._fzf.answer(question, "" if is_outdated else self._app.library.with_repair(answer))
            self._last_question = time.monotonic()
        if chore and not questions and time.monotonic() >= due and self._fzf.exit_code is None:
            chore()

    def _next_chore(self) -> tuple[Callable[[], None] | None, float]:
        stage = self._state.search.stage
        if stage == "rescoring" or (stage == "semantic" and self._idle.is_ready):
            return self._run_local_stage, self._last_question + _TYPING_PAUSE_SECONDS
        if self._app.library.background:
            return self._show_progress, self._last_question + _PROGRESS_SECONDS
        return self._make_vectors if self._idle.has_work else None, self._last_question + _IDLE_AFTER_SECONDS

    def _show_progress(self) -> None:
        self._needs_update, self._last_question = True, time.monotonic()

    def _run_local_stage(self) -> None:
        self._needs_update |= self._state.search.advance(self._fzf.wake)

    def _make_vectors(self) -> None:
        """When they are all made, the list is searched again, unless the person or Claude has moved on from it."""
        state = self._state
        self._idle.step()
        if self._idle.has_turned_on:
            state.use_semantic()
            if not self._idle.has_work and not state.cursor_moved and not state.search.ranking.call_notices:
                state.set_query(self._sessions.query)
                self._needs_update = True
