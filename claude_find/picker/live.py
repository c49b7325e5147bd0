"""The live picker's loop: answers fzf at once, and improves the list in the pauses."""

import gc
import itertools
import os
import shlex
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import TYPE_CHECKING

import msgspec

from claude_find.app import History
from claude_find.errors import CANCELLED, FAILED
from claude_find.picker import screen
from claude_find.picker.fzf import Fzf, Question, Unavailable, asking
from claude_find.picker.state import Picking, Row
from claude_find.records import Records
from claude_find.resume.command import ResumeOptions
from claude_find.search.background import IdleWork
from claude_find.term.terminal import Paint, tell
from index.projects import project_name
from index.ranking.request import Request
from index.sessions.catalog import Session
from index.store.session_index import CacheDamaged
from index.text.plain import one_line

if TYPE_CHECKING:
    from rerank import Settings

_FIRST_SCREEN_ROWS = 60
_TYPING_PAUSE_SECONDS = 0.12
_IDLE_AFTER_SECONDS = 1.0
_RETRY_POST_SECONDS = 0.02
_REMEMBERED_ROWS = 5000
# fzf cuts a longer query, which would look like the person's edit.
_LONGEST_QUERY = 1000


def pick_and_resume(
    history: History,
    request: Request,
    options: ResumeOptions,
    settings: "Callable[[], Settings] | None",
    top: int | None,
    lists_all: bool,
) -> int | None:
    """The exit code, unless the agent takes over. None if fzf cannot run."""
    picking = Picking(history, request, settings, top, lists_all)
    if not picking.view.rows and picking.view.awaits_meaning:
        picking.add_meaning()
    if not picking.view.rows:
        for note in history.notes + (picking.view.notes or ["No session passes those filters; try fewer."]):
            tell(note)
        return FAILED
    try:
        session, action = _Loop(picking, options).run()
    except Unavailable as error:
        tell(f"The live picker cannot run ({error}), so here is a fixed list.")
        return None
    finally:
        picking.cancel_rerank()
        if settings:
            from rerank import wait_for_children

            wait_for_children()
        for notice in picking.notices:
            tell(notice)
    for note in history.notes + picking.reports:
        tell(note)
    if not session:
        return CANCELLED if not action else FAILED
    from claude_find.resume.launch import resume

    return resume(session, history, msgspec.structs.replace(options, fork=options.fork or action == "fork"))


class _Loop:
    def __init__(self, picking: Picking, options: ResumeOptions) -> None:
        self._picking, self._options, self._history = picking, options, picking.history
        self._records, self._paint = Records(picking.history), Paint(styled=True)
        self._idle = IdleWork(picking.history)
        self._query = one_line(picking.view.request.text)[:_LONGEST_QUERY]
        self._fzf = Fzf(screen.fzf_options(self._query, picking.can_rerank))
        self._numbers = itertools.count()
        self._rows: dict[str, tuple[Row, str]] = {}
        """Each row that fzf may still show, with the query that it was listed for."""
        self._last_question = time.monotonic()
        self._needs_update = False
        self._notice = ""

    def run(self) -> tuple[Session | None, str]:
        """The chosen session, and "resume" or "fork"; or no action if the person cancelled."""
        picking = self._picking
        picking.wake = self._fzf.wake
        picking.ask_claude()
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
        gc.freeze()
        gc.enable()
        if self._history.meaning.is_on:
            self._idle.load_model(then=self._fzf.wake)
        # Ready for the first keystroke, but not before fzf has had the processor for its first frame.
        loading = threading.Timer(0.1, import_module, ["index.ranking.search"])
        loading.daemon = True
        loading.start()

    def _turn(self) -> None:
        self._needs_update |= self._picking.advance_rerank()
        if self._needs_update:
            self._needs_update = not self._fzf.post(screen.RELOAD + asking("update"))
        chore, due = self._next_chore()
        wait = max(due - time.monotonic(), 0) if chore else None
        questions = self._fzf.questions(_RETRY_POST_SECONDS if self._needs_update else wait)
        for position, question in enumerate(questions):
            # Of a burst of keystrokes, only the last is worth a search.
            is_outdated = question.kind in ("list", "preview") and any(
                q.kind == question.kind for q in questions[position + 1 :]
            )
            self._fzf.answer(question, "" if is_outdated else self._answer(question))
            self._last_question = time.monotonic()
        if chore and not questions and time.monotonic() >= due and self._fzf.exit_code is None:
            chore()

    def _next_chore(self) -> tuple[Callable[[], None] | None, float]:
        if self._picking.view.awaits_meaning and self._idle.is_ready:
            return self._add_meaning, self._last_question + _TYPING_PAUSE_SECONDS
        return self._idle.step if self._idle.has_work else None, self._last_question + _IDLE_AFTER_SECONDS

    def _add_meaning(self) -> None:
        self._picking.add_meaning()
        self._needs_update = True

    def _answer(self, question: Question) -> str:
        picking = self._picking
        row = self._rows[question.row][0] if question.row in self._rows else None
        if question.kind == "preview":
            picking.view.cursor_moved |= question.cursor > 1 and question.query == self._query
            return self._preview(row, question.preview_columns) if row else ""
        if question.kind == "read":
            return self._reading_command(row.session) if row else ""
        if question.kind == "scope":
            picking.only_this_project = not picking.only_this_project
        is_new_list = question.kind == "scope" or question.query != self._query
        if is_new_list:
            self._query = question.query
            picking.set_query(question.query)
        if question.kind == "accept":
            return "accept" if picking.view.rows else ""
        if question.kind == "rerank":
            picking.view.cursor_moved = False
            picking.ask_claude()
            self._notice = "" if picking.can_rerank else "The re-rank is off for this run; --llm turns it on."
        elif question.kind == "copy" and row:
            self._notice = self._copy(row.session)
        is_at_top = is_new_list or question.kind in ("list", "rerank")
        return "".join(self._lines(question.columns, 1 if is_at_top else question.cursor))

    def _lines(self, screen_columns: int, cursor: int) -> Iterator[str]:
        view, paint, columns = self._picking.view, self._paint, screen.list_columns(screen_columns)
        rows = view.arrange(cursor)
        notes = view.notes + self._picking.notices + self._history.notes
        projects = ", ".join(project_name(project) for project in view.request.filters.projects)
        yield f"\t{paint(one_line(view.status() + (f' · only {projects}' if projects else ''), columns), 'project')}\n"
        yield f"\t{paint(one_line(self._notice or ' '.join(notes), columns), 'dim')}\n"
        self._notice = ""
        for number in list(self._rows)[:-_REMEMBERED_ROWS]:
            del self._rows[number]
        for row in rows:
            self._rows[number := str(next(self._numbers))] = row, self._query
            yield f"{number}\t{screen.row_text(row, self._records, paint, columns)}\n"

    def _preview(self, row: Row, columns: int) -> str:
        try:
            return screen.Preview(self._records, self._options, self._paint, columns).of(row)
        except CacheDamaged:
            return "The index is damaged. Run claude-find index --full.\n"

    def _copy(self, session: Session) -> str:
        from claude_find.picker.clipboard import copy

        command = self._records.resume_command(session, self._options)
        if not command:
            return self._records.explain_no_command(session)
        return "Copied the resume command." if copy(command) else "Sent the resume command to the terminal's clipboard."

    def _reading_command(self, session: Session) -> str:
        """For the shell, every word quoted. After output that needed no pager, or an error, it waits for Enter."""
        from claude_find.show.pager import pager_command

        place = ["--demo"] if self._history.is_demo else [f"--{session.agent}-home={session.home_path}"]
        words = [
            sys.executable,
            "-P",
            "-m",
            "claude_find",
            "show",
            "-q",
            *place,
            f"--agent={session.agent}",
            "--",
            session.id,
        ]
        # less must stay open for a short session too, or the picker would be drawn over it at once.
        show = f"LESS={shlex.quote(os.environ.get('LESS', '') + ' -R -+F')} {shlex.join(words)} < /dev/tty"
        wait = "{ printf '\\nPress Enter to go back. '; read -r _ < /dev/tty; }"
        # The shell must outlive a Ctrl-C in the pager, or fzf would come back while the pager is still open.
        return f"trap : INT; {show} {';' if pager_command() in (None, 'cat') else '||'} {wait}"

    def _choice(self) -> tuple[Session | None, str]:
        code = self._fzf.exit_code
        if code == 2 or (code and code < 0 and code != -signal.SIGINT):
            raise Unavailable(f"fzf ended with status {code}")
        if code not in (0, 1):
            return None, ""
        query, *rest = self._fzf.output.decode(errors="replace").split("\n")
        action = [line for line in rest if line in ("resume", "fork")][-1:] or ["resume"]
        row, listed_for = next((self._rows[line] for line in rest if line in self._rows), (None, None))
        if not row or listed_for != query:
            # Enter came faster than the list: what was meant is the best match for all that was typed.
            self._picking.set_query(query)
            row = next(iter(self._picking.view.rows), None)
        if not row:
            tell("No session matches. Try other words.")
        return row.session if row else None, action[0]
