"""What a search has found so far, and how scripts see it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

from msgspec import Struct

from claude_find.app import App
from claude_find.records import excerpt_record, record
from claude_find.resume.plan import ResumeOptions
from claude_find.status import SessionStatus
from claude_find.term.formats import iso
from index.library import Match, Notice, Request, Session

if TYPE_CHECKING:
    from index.library import Hit, Results


class ClaudeOptions(Struct, frozen=True):
    model: str
    auth: str
    timeout: float
    second_search: bool


class Row(Struct, frozen=True):
    session: Session
    hit: "Hit | None" = None
    """Why it matched. None in a list of recent sessions."""
    score: int | None = None
    """None when Claude ranked the others, and left this one out or did not see it."""
    reason: str | None = None
    found_by: str | None = None
    """The other wording that found it. None for the person's own query."""
    withheld: bool = False
    """Claude was not allowed to see it."""


class Ranking(Struct, frozen=True):
    request: Request
    rows: list[Row]
    """Best first."""
    results: "Results | None" = None
    """Of the local search for the person's own query."""
    notices: list[Notice] = []
    ranked_by: str | None = None
    """The model, once the order is Claude's."""
    is_billed: bool = False
    """Claude's answer was paid for with the API key."""
    call_notices: list[Notice] = []
    """How the calls to Claude went."""
    searches: list[str] = []
    """The searches of Claude's that were run."""
    match: Match = "good"
    """How well the best row fits."""

    @property
    def is_listing(self) -> bool:
        """Newest first, with nothing to match."""
        return not self.results or self.results.is_listing


Staged: TypeAlias = tuple[Ranking, Callable[[], Ranking] | None]
"""What a stage gives at once, and any call that improves on it. That may run in a thread, so it uses no library."""


def advice(ranking: Ranking, app: App) -> list[Notice]:
    """When nothing fits well: a plain statement of that, and what to try next."""
    if not app.library.sessions:
        return [Notice(app.no_history_notice())]
    if ranking.match == "good" or not ranking.results:
        return []
    if not ranking.rows and (mistake := app.unknown_project(ranking.results.query.filters)):
        return [Notice(mistake)]
    ways = ["other words"]
    if ranking.request.excluded_words or ranking.results.query.filters.is_narrowing:
        ways.append("fewer filters")
    if not ranking.rows:
        verdict = "No session matches."
    elif ranking.match == "weak":
        verdict = "Only a weak match."
    else:
        verdict = "None of these seems to be it."
        ways.append("claude-find doctor")
    notices = [Notice(f"{verdict} Try {', or '.join(ways)}.")]
    if ranking.results.is_prose and app.can_offer_semantic and app.shows_hint("semantic"):
        notices.append(Notice("To search by meaning too, run once: claude-find index --semantic", "semantic_hint"))
    return notices


def search_document(
    ranking: Ranking, status: SessionStatus, options: ResumeOptions | None = None, top: int | None = None
) -> dict[str, Any]:
    """What `--json` prints."""
    assert ranking.results
    notices = status.app.notices + ranking.notices + ranking.call_notices + advice(ranking, status.app)
    return {
        "query": ranking.request.text,
        "mode": ranking.results.mode,
        "ranked_by": "claude" if ranking.ranked_by else "local",
        "match": ranking.match,
        "searches": ranking.searches,
        "notes": [notice.text for notice in notices],
        "results": [record(row.session, status, options) | _match(row, status) for row in ranking.rows[:top]],
    }


def _match(row: Row, status: SessionStatus) -> dict[str, Any]:
    assert row.hit
    explanation, wrote = row.hit.explain(), row.hit.wrote
    return {
        "score": row.score,
        "reason": row.reason,
        "excerpts": [excerpt_record(excerpt) for excerpt in explanation.excerpts],
        "files": explanation.files,
        "missing_files": [path for path in explanation.files if not status.file_exists(path)],
        "unmatched_words": explanation.unmatched_words,
        "guess": row.hit.is_guess,
        "found_by": row.found_by,
        "withheld": row.withheld,
        "wrote": {"path": wrote.path, "turn": wrote.turn, "time": iso(wrote.time)} if wrote else None,
    }
