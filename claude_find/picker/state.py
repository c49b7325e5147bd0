"""What the picker lists for each query, and how that improves as meaning and then Claude answer."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from claude_find.app import History
from claude_find.search.pipeline import Placed, in_local_order, search
from claude_find.term.formats import counted
from index.query.filters import BadQuery
from index.ranking.request import Request
from index.sessions.catalog import Session
from index.store.session_index import CacheDamaged

if TYPE_CHECKING:
    from index.ranking.results import Results
    from rerank import Outcome, Rerank, Settings

_RECENT_LISTED = 500
# The rows just below the cursor are where the eye is, and where the next key press lands.
_HELD_BELOW_CURSOR = 3


class Row(Struct):
    session: Session
    item: Placed | None = None
    results: "Results | None" = None


class View:
    """The list for one query."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.results: Results | None = None
        self.rows: list[Row] = []
        """In the best order known."""
        self.shown: list[Row] = []
        self.notes: list[str] = []
        self.awaits_meaning = False
        self.awaits_claude = False
        self.outcome: Outcome | None = None
        self.cursor_moved = False

    def arrange(self, cursor: int) -> list[Row]:
        """The best order, except that once the cursor has moved, the rows down to a few below it stay put."""
        self.cursor_moved |= cursor > 1
        latest = {row.session.place: row for row in self.rows}
        held = self.shown[: cursor + _HELD_BELOW_CURSOR] if self.cursor_moved else []
        self.shown = [latest.pop(row.session.place, self._stale(row)) for row in held] + list(latest.values())
        return self.shown

    def status(self) -> str:
        count = counted(len(self.rows), "session")
        if not self.results or self.results.is_listing:
            return f"{count} · newest first"
        if self.outcome and self.outcome.judgements:
            held = [row.session for row in self.shown] != [row.session for row in self.rows]
            return f"{count} · ranked by Claude ({self.outcome.model}){' · ^R sorts' * held}"
        basis = {"lexical": "by words", "semantic": "by meaning", "hybrid": "by words and meaning"}[self.results.mode]
        waiting = "adding meaning…" if self.awaits_meaning else "asking Claude…" if self.awaits_claude else ""
        return " · ".join(filter(None, [count, basis, waiting, "re-rank failed" if self.outcome else ""]))

    def _stale(self, row: Row) -> Row:
        """A held row that has left the list keeps its place, but not a score from another ranking."""
        return Row(row.session, row.item and Placed(row.item.result, None), row.results)


class Picking:
    """Only the re-rank runs in another thread, and all that it touches here is `_finished`."""

    def __init__(
        self,
        history: History,
        request: Request,
        settings: "Callable[[], Settings] | None",
        top: int | None,
        lists_all: bool,
    ) -> None:
        self.history = history
        self.only_this_project = bool(request.filters.projects)
        self.reports: list[str] = []
        """To be said on stderr once the picker has closed."""
        self.notices: list[str] = []
        self.wake: Callable[[], None] = lambda: None
        self._request, self._settings, self._top = request, settings, top
        self._recent_limit = _RECENT_LISTED if lists_all else request.limit
        self._rerank: tuple[Rerank, View] | None = None
        self._finished: list[tuple[Rerank, Outcome]] = []
        self._ranked: dict[Request, View] = {}
        self.view = self._look_up(request)

    @property
    def can_rerank(self) -> bool:
        return self._settings is not None

    def set_query(self, text: str) -> None:
        filters = self._request.filters
        if self.only_this_project != bool(filters.projects):
            projects = (self.history.current_project(),) if self.only_this_project else ()
            filters = msgspec.structs.replace(filters, projects=projects)
        request = msgspec.structs.replace(self._request, text=text.strip(), filters=filters)
        try:
            self.view = self._ranked.get(request) or self._look_up(request, is_typing=not text.endswith(" "))
        except BadQuery as error:  # Probably a filter still being typed.
            self.view = View(request)
            self.view.notes = [str(error)]
        self.view.shown, self.view.cursor_moved = [], False

    def add_meaning(self) -> None:
        self.view.awaits_meaning = False
        self._fill(self.view, self.view.request)

    def ask_claude(self) -> None:
        """It is asked once the shortlist is final."""
        view = self.view
        is_ranked = view.outcome and view.outcome.judgements
        if self.can_rerank and view.results and not view.results.is_listing and not is_ranked:
            view.awaits_claude, view.outcome = True, None
            self._ranked[view.request] = view

    def advance_rerank(self) -> bool:
        """Starts a re-rank that is due and takes in one that has ended. True if the list on screen should change."""
        view = self.view
        if view.awaits_claude and not view.awaits_meaning and not (self._rerank and self._rerank[1] is view):
            self._start_rerank(view)
            return not view.awaits_claude or bool(self.notices)
        while self._finished:
            rerank, outcome = self._finished.pop()
            if self._rerank and rerank is self._rerank[0]:
                ranked, self._rerank = self._rerank[1], None
                self._take_outcome(ranked, outcome)
                return ranked is view
        return False

    def cancel_rerank(self) -> None:
        if self._rerank:
            (rerank, view), self._rerank = self._rerank, None
            view.awaits_claude = False
            rerank.cancel()

    def _look_up(self, request: Request, is_typing: bool = False) -> View:
        view = View(request)
        if not request.text.strip() and not request.excluded_words:
            # Without the search machinery, which takes longer to load than this takes to draw.
            sessions = request.filters.apply(self.history.catalog.sessions)
            view.rows = [Row(session) for session in sessions[: self._top or self._recent_limit]]
            return view
        self._fill(view, msgspec.structs.replace(request, mode="lexical", is_typing=is_typing))
        view.awaits_meaning = bool(request.mode != "lexical" and view.results and not view.results.is_listing)
        return view

    def _fill(self, view: View, request: Request) -> None:
        if view.results and view.results.request.is_typing:
            request = msgspec.structs.replace(request, is_typing=True)
        try:
            results = search(self.history, request)
        except CacheDamaged:
            self.history.quiet = True  # A progress bar would be drawn over the picker.
            self.history.repair()
            results = search(self.history, request)
        view.results, view.notes = results, [note.text for note in results.notes]
        self._place(view, in_local_order(results))

    def _place(self, view: View, placed: list[Placed]) -> None:
        view.rows = [Row(item.result.session, item, view.results) for item in placed[: self._top]]

    def _start_rerank(self, view: View) -> None:
        from claude_find.search.claude import first_call_notice, prompt_for
        from rerank import Rerank

        self.cancel_rerank()
        if not view.results or not view.results.hits or not self._settings:
            view.awaits_claude = False
            return
        self.notices += first_call_notice(self.history.data_folder)
        rerank = Rerank(prompt_for(view.results), self._settings())
        self._rerank = rerank, view

        def run() -> None:
            self._finished.append((rerank, rerank.run()))
            self.wake()

        threading.Thread(target=run, daemon=True).start()

    def _take_outcome(self, view: View, outcome: "Outcome") -> None:
        from claude_find.search.claude import in_claudes_order, report

        assert view.results
        view.outcome, view.awaits_claude = outcome, False
        view.notes = [*outcome.failures, *(note.text for note in view.results.notes)]
        self.reports = report(outcome)
        self._place(view, in_claudes_order(view.results, outcome))
