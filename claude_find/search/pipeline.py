"""One search as a sequence of stages, each of which improves the ranking.

The command runs them all, the picker redraws after each, and the MCP server runs the local ones.
"""

from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, TypeAlias

from msgspec.structs import replace

from claude_find.app import App
from claude_find.errors import UserError
from claude_find.search.ranking import Ranking, Row, Staged
from claude_find.term.terminal import tell
from index.library import Mode, Request

if TYPE_CHECKING:
    from claude_find.search.claude import Reranker

StageName: TypeAlias = Literal["rescoring", "semantic", "rerank", "second_search"]

_LOCAL_STAGES = ("rescoring", "semantic")
_TURN_ON_SEMANTIC = "claude-find index --semantic"


class Search:
    """`ranking` is the best order so far. It starts as the result of the first stage."""

    def __init__(self, app: App, request: Request, lexical_first: bool = False) -> None:
        """With `lexical_first`, nothing slow is loaded for the first ranking, and semantic search is a later stage.

        If the request is a quick one, so is rescoring.
        """
        self._app = app
        self._stages: deque[tuple[StageName, Callable[[Ranking], Staged]]] = deque()
        self._reranker: Reranker | None = None
        self._inbox: list[Ranking] | None = None
        """While a call runs in another thread: where it puts its result."""
        if not lexical_first:
            self.ranking = _search_locally(app, request)
        elif not request.text and not request.excluded_words:
            sessions = sorted(request.filters.apply(app.library.sessions), key=lambda session: not session.is_pinned)
            self.ranking = Ranking(request, [Row(session) for session in sessions[: request.limit]])
        else:
            self.ranking = _search_locally(app, replace(request, mode="lexical"))
            full = replace(request, is_quick=False)
            if request.is_quick and not self.ranking.is_listing:
                self._stages.append(
                    ("rescoring", lambda _: (_search_locally(app, replace(full, mode="lexical")), None))
                )
            if request.mode != "lexical" and not self.ranking.is_listing:
                self._stages.append(("semantic", lambda _: (_search_locally(app, full), None)))

    @property
    def stage(self) -> StageName | None:
        """The one that is running, or is next."""
        return self._stages[0][0] if self._stages else None

    def ask_claude(self, reranker: "Reranker") -> None:
        """Adds Claude's stages, unless it has answered or has been asked already."""
        is_asked = self.ranking.ranked_by or any(name not in _LOCAL_STAGES for name, _ in self._stages)
        if not is_asked and not self.ranking.is_listing:
            self._reranker = reranker
            self._stages += [("rerank", reranker.rerank), ("second_search", reranker.search_again)]

    def run(self, until: StageName | None = None) -> Ranking:
        """Runs the stages that are left, or those that come before `until`."""
        while self._stages and self.stage != until:
            self.ranking, call = self._stages[0][1](self.ranking)
            if call:
                self._app.tell(self.ranking.call_notices)
                if self._app.shows_waiting and self.stage == "rerank":
                    tell("Asking Claude; --no-llm skips this.")
                self.ranking = call()
            self._end_stage()
        return self.ranking

    def advance(self, wake: Callable[[], None]) -> bool:
        """Takes one step without blocking, and says whether it could. `wake` is called when a call has ended."""
        if not self._stages or self._inbox == []:
            return False
        self.ranking, call = (self._inbox[0], None) if self._inbox else self._stages[0][1](self.ranking)
        if not call:
            self._end_stage()
            return True
        import threading

        def wait(inbox: list[Ranking]) -> None:
            inbox.append(call())
            wake()

        self._inbox = []
        threading.Thread(target=wait, args=[self._inbox], daemon=True).start()
        return True

    def cancel(self) -> None:
        """Drops Claude's stages. The ranking stays as it is."""
        if self._reranker:
            self._reranker.close()
        self._inbox, self._stages = None, deque(stage for stage in self._stages if stage[0] in _LOCAL_STAGES)

    def _end_stage(self) -> None:
        self._inbox = None
        self._stages.popleft()
        if self._reranker and not self._stages:
            self._reranker.close()


def choose_mode(mode: str, app: App) -> Mode:
    is_on = mode != "lexical" and app.library.semantic.is_on
    if is_on:
        return "semantic" if mode == "semantic" else "hybrid"
    if mode in ("lexical", "auto"):
        return "lexical"
    command = f"{_TURN_ON_SEMANTIC} --demo" if app.settings.is_demo else _TURN_ON_SEMANTIC
    raise UserError("semantic_off", f"Mode {mode} needs search by meaning, which is off. Turn it on: {command}")


def _search_locally(app: App, request: Request) -> Ranking:
    results = app.library.search(request)
    notices = list(results.notices) if app.library.sessions else []
    return Ranking(
        request, [Row(hit.session, hit, hit.score) for hit in results.hits], results, notices, match=results.match
    )
