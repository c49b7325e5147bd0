"""What the picker lists: the search for the typed query, and the order in which its rows are on screen."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from claude_find.app import App
from claude_find.expiry import expiry_notices
from claude_find.resume.plan import ResumeOptions
from claude_find.search.background import IdleWork
from claude_find.search.pipeline import Search, StageName
from claude_find.search.ranking import ClaudeOptions, Row, advice
from claude_find.term.formats import cells, counted
from index.library import BadQuery, Filters, Notice, Request, Session
from index.projects import current_project, project_name

if TYPE_CHECKING:
    from claude_find.search.claude import Reranker

_RECENT_LISTED = 500
# The rows just below the cursor are where the eye is, and where the next key press lands.
_HELD_BELOW_CURSOR = 3
_MODES = {"lexical": "by words", "semantic": "by meaning", "hybrid": "by words and meaning"}
_ACTIVITIES: dict[StageName, str] = {
    "semantic": "adding meaning…",
    "rerank": "asking Claude…",
    "second_search": "searching again…",
}
_VERDICTS = {"weak": "weak match", "none": "no good match"}


class PickerState:
    def __init__(
        self, app: App, request: Request, claude: ClaudeOptions | None, top: int | None, lists_all: bool
    ) -> None:
        self.app = app
        self.claude = claude
        self.resuming = ResumeOptions()
        self.idle = IdleWork(app)
        self.only_this_project = bool(request.filters.projects)
        self.only_agent: str | None = None
        self.cursor_moved = False
        self.wake: Callable[[], None] = lambda: None
        """Called from another thread when a call has ended."""
        self.asked: Search | None = None
        """The search that Claude was last asked about. Its call goes on while the person types something else."""
        self.started: Reranker | None = None
        """For the first call, if its client is starting up already."""
        self._request, self._top = request, top
        self._recent_limit = _RECENT_LISTED if lists_all else request.limit
        self._ranked: dict[tuple[str, bool, str | None], Search] = {}
        self._shown: list[Row] = []
        self._mistake = ""
        self._is_notice_due = not request.text  # Otherwise it was given before the picker opened.
        self._notice_to_confirm: list[Notice] = []
        self._deferred_key: tuple[str, bool, str | None] | None = None
        """Of the search that Claude is to be asked about once the index is complete."""
        self.search = self._new_search(request.text, is_typing=False, is_quick=bool(app.library.background))

    @property
    def rows(self) -> list[Row]:
        """In the best order known."""
        return [] if self._mistake else self.search.ranking.rows[: self._top]

    @property
    def offers_keeping(self) -> bool:
        return any(notice.code == "expiring" for notice in self.app.notices)

    def set_query(self, text: str) -> None:
        self._shown, self.cursor_moved, self._mistake = [], False, ""
        try:
            ranked = self._ranked.get(self._key(text))
            self.search = ranked or self._new_search(text, is_typing=not text.endswith(" "))
        except BadQuery as error:  # Probably a filter that is still being typed.
            self._mistake = str(error)

    def follow_index(self) -> bool:
        """While the first index is being built: searches again if it has grown, and says whether it has."""
        library = self.app.library
        if not library.background:
            return False
        if library.background.is_done:
            self.app.refresh()
            self.app.notices += expiry_notices(self.app)
        elif not library.follow_background():
            return False
        request = self.search.ranking.request
        self.search = self._new_search(request.text, request.is_typing)
        if self._deferred_key == self._key(request.text):
            self.ask_claude()
        return True

    def in_scope(self) -> list[Session]:
        """The sessions that the flags and the choice of project leave, whatever is typed."""
        return self._scope().apply(self.app.library.sessions)

    def use_semantic(self) -> None:
        """For the searches from now on, once semantic search has been turned on."""
        self._request = replace(self._request, mode="hybrid")

    def ask_claude(self) -> None:
        if not self.claude or self._mistake or self.search.ranking.is_listing:
            return
        from claude_find.search.claude import Reranker
        from claude_find.search.consent import first_call_notice

        self._notice_to_confirm = []
        if self._is_notice_due:
            self._is_notice_due = False
            if notices := first_call_notice(self.app):
                self._notice_to_confirm = [Notice(f"Ask again to go ahead. {notices[0].text}", "first_call")]
                return
        if self.app.library.background:
            self._deferred_key = self._key(self.search.ranking.request.text)
            return
        if self.asked and self.asked is not self.search:
            self.asked.cancel()
        self.asked = self._ranked[self._key(self.search.ranking.request.text)] = self.search
        self.search.ask_claude(self.started or Reranker(self.app, self.claude))
        self.started = None

    def advance_claude(self) -> bool:
        """True if the list on screen should change. Claude is only asked once the local stages are done."""
        has_advanced = False
        while self.asked and self.asked.stage != "semantic" and self.asked.advance(self.wake):
            has_advanced = True
        return has_advanced and self.asked is self.search

    def arrange(self, cursor: int) -> list[Row]:
        """The best order, except that once the cursor has moved, the rows down to a few below it stay put."""
        self.cursor_moved |= cursor > 1
        latest = {row.session.key: row for row in self.rows}
        held = self._shown[: cursor + _HELD_BELOW_CURSOR] if self.cursor_moved else []
        # A held row that has left the list keeps its place, but not a score from another ranking.
        self._shown = [latest.pop(row.session.key, Row(row.session, row.hit)) for row in held]
        self._shown += latest.values()
        return self._shown

    def status(self, shared: list[str], columns: int) -> str:
        """`shared` is what every row has in common. Where that does not fit, what says least gives way."""
        ranking, count = self.search.ranking, counted(len(self.rows), "session")
        if ranking.is_listing and len(self.rows) == ranking.request.limit:
            filters = ranking.results.query.filters if ranking.results else ranking.request.filters
            if (total := len(filters.apply(self.app.library.sessions))) > len(self.rows):
                count = f"{len(self.rows):,} of {total:,} sessions"
        parts, background = [count], self.app.library.background
        if background:
            parts.append(
                "another claude-find is indexing…"
                if background.is_waiting
                else f"indexing, {background.share_done:.0%}"
            )
        if not ranking.results or ranking.is_listing:
            parts.append(order := "newest first")
        elif ranking.ranked_by:
            parts.append(order := f"ranked by Claude ({ranking.ranked_by})")
            if [row.session.key for row in self._shown] != [row.session.key for row in self.rows]:
                parts.append("^R sorts")
        else:
            parts.append(order := _MODES[ranking.results.mode])
        if self.search.stage in _ACTIVITIES:
            parts.append(_ACTIVITIES[self.search.stage])
        elif ranking.is_billed:
            parts.insert(1, "billed to your API key")
        elif ranking.call_notices and not ranking.ranked_by:
            has_failed = any(notice.code == "rerank_failed" for notice in ranking.call_notices)
            parts.append("re-rank failed" if has_failed else "Claude not asked")
        if self.rows and not self.search.stage and not background and ranking.match != "good":
            parts.insert(1, _VERDICTS[ranking.match])
        only = [*map(project_name, ranking.request.filters.projects), *filter(None, [self.only_agent])]
        if only:
            parts.append(f"only {', '.join(only)}")
        if shared := [text for text in shared if text not in only]:
            parts.append(f"all {', '.join(shared)}")
        short_order = "ranked by Claude" if ranking.ranked_by else order
        for long, short in ((order, short_order), (count, ""), (short_order, "")):
            if cells(" · ".join(parts)) > columns:
                parts = list(filter(None, (short if part == long else part for part in parts)))
        return " · ".join(parts)

    def notices(self) -> list[Notice]:
        """The most telling first."""
        if self._mistake:
            return [Notice(self._mistake)]
        if self._notice_to_confirm:
            return self._notice_to_confirm
        if self.app.library.background:  # What is missing or misspelt cannot be told yet.
            return self.app.notices
        ranking = self.search.ranking
        call_notices = [notice for notice in ranking.call_notices if notice.code not in ("route", "first_call")]
        # It fills the footer, so it leads only while Claude is asked. It stays on stderr.
        first_call = [notice for notice in ranking.call_notices if notice.code == "first_call"]
        if self.search.stage:
            return call_notices + first_call + ranking.notices + self.app.notices
        next_steps = advice(ranking, self.app)
        return call_notices + next_steps[:1] + ranking.notices + next_steps[1:] + self.app.notices + first_call

    def close(self) -> None:
        """Ends any call, and says on stderr what the screen may have cut short."""
        if self.app.library.background:
            self.app.library.background.stop()
        self.app.tell(self.app.notices)
        if self.asked:
            self.asked.cancel()
            self.app.tell(self.asked.ranking.call_notices)

    def _key(self, text: str) -> tuple[str, bool, str | None]:
        return text.strip(), self.only_this_project, self.only_agent

    def _scope(self) -> Filters:
        filters = self._request.filters
        if self.only_this_project == bool(filters.projects):
            return filters
        return replace(filters, projects=(current_project(),) if self.only_this_project else ())

    def _new_search(self, text: str, is_typing: bool, is_quick: bool = True) -> Search:
        request = replace(
            self._request, text=text.strip(), is_typing=is_typing, is_quick=is_quick, filters=self._scope()
        )
        if self.only_agent:
            request = replace(request, filters=replace(request.filters, agents=(self.only_agent,)))
        if request.text:
            search = Search(self.app, request, lexical_first=True)
            # Only parsing shows that a text, such as `project:shop`, leaves nothing to match.
            if not search.ranking.is_listing:
                return search
        return Search(self.app, replace(request, limit=self._top or self._recent_limit), lexical_first=True)
