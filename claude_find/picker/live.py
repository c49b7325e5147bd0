"""The live picker's loop: answers fzf at once, and improves the list in the pauses."""

import gc
import itertools
import shutil
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from importlib import import_module

from msgspec.structs import replace

from claude_find.errors import CANCELLED, FAILED
from claude_find.picker import screen
from claude_find.picker.fzf import Fzf, Question, Unavailable, asking
from claude_find.picker.preview import Preview
from claude_find.picker.state import PickerState
from claude_find.resume.plan import ResumeOptions
from claude_find.search.background import IdleWork
from claude_find.search.ranking import Row
from claude_find.status import SessionStatus
from claude_find.term.terminal import Paint, tell
from claude_find.views.rows import RowLayout
from index.library import Note, Session
from index.text.plain import one_line

_FIRST_SCREEN_ROWS = 60
_TYPING_PAUSE_SECONDS = 0.12
_IDLE_AFTER_SECONDS = 1.0
_PROGRESS_SECONDS = 0.5
_RETRY_POST_SECONDS = 0.02
# fzf goes on showing a list until the next one has arrived whole.
_REMEMBERED_LISTS = 8
# fzf cuts a longer query, which would look like the person's edit.
_LONGEST_QUERY = 1000


def pick_and_resume(state: PickerState, options: ResumeOptions) -> int:
    """The exit code, unless the agent takes over. Raises `Unavailable` if the live picker cannot run."""
    loop = _Loop(state, options)
    try:
        state.ask_claude()
        if not state.rows and not state.app.library.background and not _find_first_rows(state):
            return FAILED
        session, action = loop.run()
    finally:
        state.close()
    if not session:
        return FAILED if action else CANCELLED
    if action == "handover":
        from claude_find.resume.handover import hand_over

        return hand_over(session, state.app, options)
    from claude_find.resume.launch import resume

    return resume(session, state.app, replace(options, fork=options.fork or action == "fork"))


def _find_first_rows(state: PickerState) -> bool:
    """No word matched, but a later stage may still find something. An empty picker is not worth opening."""
    search = state.search
    search.run(until="rerank")
    if not state.rows:
        search.run(state.reporter.before_call, until="second_search")
        search.advance(wake=lambda: state.wake())
    if not state.rows:
        empty = [Note("no_match", "No session passes those filters; try fewer.")]
        state.reporter.tell(state.notes() or empty)
    return bool(state.rows)


class _Loop:
    def __init__(self, state: PickerState, options: ResumeOptions) -> None:
        self._state, self._options, self._app = state, options, state.app
        self._status, self._paint = SessionStatus(state.app), Paint(styled=True)
        self._idle = IdleWork(state.app)
        self._query = one_line(state.search.ranking.request.text)[:_LONGEST_QUERY]
        self._numbers = itertools.count()
        self._lists: deque[tuple[str, dict[str, Row]]] = deque(maxlen=_REMEMBERED_LISTS)
        """The latest lists: each one's query, and its rows by the numbers that fzf knows them by."""
        self._last_question = time.monotonic()
        self._needs_update = False
        self._notice = self._shown_activity = ""
        self._has_preview = True
        self._shows_help = False
        self._footer = self._posted_footer = self._new_footer(shutil.get_terminal_size().columns)
        self._fzf = Fzf(screen.fzf_options(self._query, self._footer))

    def run(self) -> tuple[Session | None, str]:
        """The chosen session, and one of `screen.ACTIONS`; or no action if the person cancelled."""
        # Either would be drawn over the picker.
        self._app.library.progress, self._app.library.on_wait = lambda label: nullcontext(), lambda: None
        self._state.wake = self._fzf.wake
        try:
            with self._fzf:
                lines = self._lines(shutil.get_terminal_size().columns, cursor=1)
                self._fzf.feed("".join(itertools.islice(lines, _FIRST_SCREEN_ROWS)), lines)
                self._prepare()
                while self._fzf.exit_code is None:
                    self._turn()
        finally:
            self._idle.stop()
        return self._choice()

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
        if self._needs_update:
            self._needs_update = not self._fzf.post(screen.RELOAD + asking("update"))
        if self._footer != self._posted_footer and self._fzf.post(f"change-footer:{self._footer}"):
            self._posted_footer = self._footer
        chore, due = self._next_chore()
        wait = max(due - time.monotonic(), 0) if chore else None
        is_behind = self._needs_update or self._footer != self._posted_footer
        questions = self._fzf.questions(_RETRY_POST_SECONDS if is_behind else wait)
        for position, question in enumerate(questions):
            # Of a burst of keystrokes, only the last is worth a search.
            later_kinds = {later.kind for later in questions[position + 1 :]}
            is_outdated = question.kind in ("list", "preview") and question.kind in later_kinds
            self._fzf.answer(question, "" if is_outdated else self._answer(question))
            self._last_question = time.monotonic()
        if chore and not questions and time.monotonic() >= due and self._fzf.exit_code is None:
            chore()

    def _next_chore(self) -> tuple[Callable[[], None] | None, float]:
        if self._state.search.stage == "semantic" and self._idle.is_ready:
            return self._run_semantic_stage, self._last_question + _TYPING_PAUSE_SECONDS
        if self._app.library.background:
            return self._show_progress, self._last_question + _PROGRESS_SECONDS
        return self._make_vectors if self._idle.has_work else None, self._last_question + _IDLE_AFTER_SECONDS

    def _show_progress(self) -> None:
        self._needs_update = True

    def _run_semantic_stage(self) -> None:
        self._needs_update |= self._state.search.advance(self._fzf.wake)

    def _answer(self, question: Question) -> str:
        state, (row, _) = self._state, self._row(question.row)
        if question.kind == "preview":
            state.cursor_moved |= question.cursor > 1 and question.query == self._query
            self._shows_help = False
            return self._app.library.with_repair(lambda: self._preview(row, question)) if row else ""
        if question.kind == "help":
            self._needs_update, self._has_preview = not self._has_preview, True
            return "refresh-preview" if self._shows_help else f"preview:{asking('help-text')}"
        if question.kind == "up-or-keep":  # fzf's own meaning of the key, unless keeping is on offer.
            return screen.RELOAD + asking("keep") if self._state.offers_keeping else "up"
        if question.kind == "help-text":
            self._shows_help = True
            return screen.help_text(self._paint, question.preview_columns)
        if question.kind == "read":
            from claude_find.show.reader import reading_command

            return reading_command(self._app, row.session, self._query_of(row)) if row else ""
        if question.kind == "scope":
            state.only_this_project = not state.only_this_project
        elif question.kind == "agent":
            state.next_agent()
        is_new_list = question.kind in ("scope", "agent") or question.query != self._query
        if is_new_list:
            self._query = question.query
            state.set_query(question.query)
        if question.kind == "accept":
            return "accept" if state.rows else ""
        if question.kind == "rerank":
            state.cursor_moved = False
            state.ask_claude()
            self._notice = "" if state.claude else "The re-rank is off for this run; --llm turns it on."
        elif question.kind == "toggle":
            self._has_preview = not self._has_preview
        elif question.kind == "semantic":
            self._turn_on_semantic()
        elif question.kind in ("copy", "command", "pin", "keep"):
            self._notice = self._act(question.kind, row)
        is_at_top = is_new_list or question.kind in ("list", "rerank")
        return "".join(self._lines(question.columns, 1 if is_at_top else question.cursor))

    def _act(self, kind: str, row: Row | None) -> str:
        from claude_find.picker import actions
        from claude_find.pins import toggle_pin

        if kind == "copy" and row:
            return actions.copy_resume_command(row, self._status, self._options)
        if kind == "command" and row:
            return actions.copy_shell_command(row, self._query_of(row), self._app)
        notice = ""
        if kind == "pin" and row:
            notice = toggle_pin(row.session, self._app)
        elif kind == "keep":
            notice = actions.turn_on_keeping(self._app)
        self._status = SessionStatus(self._app)  # There may be new kept copies.
        return notice

    def _query_of(self, row: Row) -> str:
        """The words that found it, without filters."""
        return row.hit.query.typed if row.hit and not self._state.search.ranking.is_listing else ""

    def _row(self, number: str) -> tuple[Row | None, str | None]:
        """The row that fzf knows by this number, and the query that it was listed for."""
        return next(((rows[number], query) for query, rows in self._lists if number in rows), (None, None))

    def _lines(self, screen_columns: int, cursor: int) -> Iterator[str]:
        state, paint, columns = self._state, self._paint, screen.list_columns(screen_columns, self._has_preview)
        rows, with_scores = state.arrange(cursor), not state.search.ranking.is_listing
        numbered = {str(next(self._numbers)): row for row in rows}
        self._lists.append((self._query, numbered))
        width = columns - screen.SCORE_COLUMNS if with_scores else columns
        layout = RowLayout([row.session for row in rows], self._status, width)
        self._footer, self._notice = self._new_footer(screen_columns), ""
        yield f"\t{paint(one_line(state.status(layout.shared, columns), columns), 'project')}\n"
        for number, text in zip(numbered, screen.row_texts(rows, layout, with_scores, paint), strict=True):
            yield f"{number}\t{text}\n"

    def _preview(self, row: Row, question: Question) -> str:
        with_match = not self._state.search.ranking.is_listing
        preview = Preview(row, with_match, self._status, self._paint, question.preview_columns)
        return preview.text(self._options, question.preview_lines)

    def _new_footer(self, screen_columns: int) -> str:
        notes = [screen.note_text(note) for note in self._state.notes()]
        self._shown_activity = self._idle.activity
        notes = [self._notice] if self._notice else [*filter(None, [self._idle.activity]), *notes]
        keys = ["enter resume", "^G help", "^O read", "^Y copy", "^F fork"]
        if self._state.offers_keeping:  # Its note may find no room.
            keys.insert(2, "^K keep expiring sessions")
        if self._state.claude:
            keys.append("^R ask Claude")
        if self._app.can_offer_semantic:
            keys.append("^S meaning")
        keys += ["^A this project", "tab agent"]
        return screen.footer(notes, keys, self._paint, screen.list_columns(screen_columns, self._has_preview))

    def _turn_on_semantic(self) -> None:
        if self._app.can_offer_semantic:
            self._idle.load_model(then=self._fzf.wake, turn_on=True)
        elif not self._app.library.semantic.is_on:
            self._notice = "Search by meaning cannot be turned on here; see claude-find index --semantic."

    def _make_vectors(self) -> None:
        """When they are all made, the list is searched again, unless the person or Claude has moved on from it."""
        state = self._state
        self._idle.step()
        if self._idle.has_turned_on:
            state.use_semantic()
            if not self._idle.has_work and not state.cursor_moved and not state.search.ranking.reports:
                state.set_query(self._query)
        self._needs_update |= self._idle.activity != self._shown_activity

    def _choice(self) -> tuple[Session | None, str]:
        code = self._fzf.exit_code
        if code == 2 or (code and code < 0 and code != -signal.SIGINT):
            raise Unavailable(f"fzf ended with status {code}")
        if code not in (0, 1):
            return None, ""
        query, *printed = self._fzf.output.decode(errors="replace").split("\n")
        action = next((line for line in reversed(printed) if line in screen.ACTIONS), "resume")
        row, listed_for = self._row(next(filter(str.isdigit, printed), ""))
        if not row or listed_for != query:
            # Enter came faster than the list: what was meant is the best match for all that was typed.
            self._state.set_query(query)
            row = next(iter(self._state.rows), None)
        if not row:
            is_partial = self._app.library.background
            tell("Nothing matches in what is indexed so far." if is_partial else "No session matches. Try other words.")
        return row.session if row else None, action
