"""What the picker lists: the search for the typed query, and the order in which its rows are on screen."""

from collections.abc import Callable

from msgspec.structs import replace

from claude_find.app import App
from claude_find.search.pipeline import Search, StageName
from claude_find.search.ranking import ClaudeOptions, Row
from claude_find.term.formats import counted
from index.library import BadQuery, Request
from index.projects import current_project, project_name

_RECENT_LISTED = 500
# The rows just below the cursor are where the eye is, and where the next key press lands.
_HELD_BELOW_CURSOR = 3
_MODES = {"lexical": "by words", "semantic": "by meaning", "hybrid": "by words and meaning"}
_ACTIVITIES: dict[StageName, str] = {"semantic": "adding meaning…", "rerank": "asking Claude…"}


class PickerState:
    def __init__(
        self, app: App, request: Request, claude: ClaudeOptions | None, top: int | None, lists_all: bool
    ) -> None:
        self.app = app
        self.claude = claude
        self.only_this_project = bool(request.filters.projects)
        self.cursor_moved = False
        self.asked: Search | None = None
        """The search that Claude was last asked about. Its call goes on while the person types something else."""
        self._request, self._top = request, top
        self._recent_limit = _RECENT_LISTED if lists_all else request.limit
        self._ranked: dict[tuple[str, bool], Search] = {}
        self._shown: list[Row] = []
        self._mistake = ""
        self.search = self._new_search(request.text, is_typing=False)

    @property
    def rows(self) -> list[Row]:
        """In the best order known."""
        return [] if self._mistake else self.search.ranking.rows[: self._top]

    def set_query(self, text: str) -> None:
        self._shown, self.cursor_moved, self._mistake = [], False, ""
        try:
            ranked = self._ranked.get((text.strip(), self.only_this_project))
            self.search = ranked or self._new_search(text, is_typing=not text.endswith(" "))
        except BadQuery as error:  # Probably a filter that is still being typed.
            self._mistake = str(error)

    def ask_claude(self) -> None:
        if not self.claude or self._mistake or self.search.ranking.is_listing:
            return
        if self.asked and self.asked is not self.search:
            self.asked.cancel()
        self.asked = self._ranked[self.search.ranking.request.text, self.only_this_project] = self.search
        self.search.ask_claude(self.claude)

    def advance_claude(self, wake: Callable[[], None]) -> bool:
        """True if the list on screen should change. Claude is only asked once the local stages are done."""
        has_advanced = False
        while self.asked and self.asked.stage != "semantic" and self.asked.advance(wake):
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

    def status(self) -> str:
        ranking, parts = self.search.ranking, [counted(len(self.rows), "session")]
        if not ranking.results or ranking.is_listing:
            parts.append("newest first")
        elif ranking.ranked_by:
            parts.append(f"ranked by Claude ({ranking.ranked_by})")
            if [row.session for row in self._shown] != [row.session for row in self.rows]:
                parts.append("^R sorts")
        else:
            parts.append(_MODES[ranking.results.mode])
        if self.search.stage:
            parts.append(_ACTIVITIES[self.search.stage])
        elif ranking.reports and not ranking.ranked_by:
            parts.append("re-rank failed")
        if projects := ranking.request.filters.projects:
            parts.append(f"only {', '.join(map(project_name, projects))}")
        return " · ".join(parts)

    def notes(self) -> list[str]:
        if self._mistake:
            return [self._mistake]
        ranking = self.search.ranking
        failures = [note for note in ranking.reports if note.code == "rerank_failed"]
        notices = [note for note in ranking.reports if note.code == "first_call"]
        return [note.text for note in failures + notices + ranking.notes + self.app.notes]

    def close(self) -> list[str]:
        """Ends any call. Returns what is left to say on stderr, which the screen may have cut short."""
        if not self.asked:
            return [note.text for note in self.app.notes]
        from rerank import wait_for_children

        self.asked.cancel()
        wait_for_children()
        earlier = (note for search in self._ranked.values() for note in search.ranking.reports)
        notices = [note for note in earlier if note.code == "first_call"]
        return list(dict.fromkeys(note.text for note in self.app.notes + notices + self.asked.ranking.reports))

    def _new_search(self, text: str, is_typing: bool) -> Search:
        request = replace(self._request, text=text.strip(), is_typing=is_typing)
        if self.only_this_project != bool(request.filters.projects):
            projects = (current_project(),) if self.only_this_project else ()
            request = replace(request, filters=replace(request.filters, projects=projects))
        if not request.text and not request.excluded_words:
            request = replace(request, limit=self._top or self._recent_limit)
        return Search(self.app, request, lexical_first=True)
