"""What a search has found so far, and how scripts see it."""

from typing import TYPE_CHECKING, Any

from msgspec import Struct

from claude_find.records import record
from claude_find.resume.plan import ResumeOptions
from claude_find.status import SessionStatus
from index.library import Note, Request, Session

if TYPE_CHECKING:
    from index.library import Hit, Results


class ClaudeOptions(Struct, frozen=True):
    model: str
    auth: str
    timeout: float


class Row(Struct, frozen=True):
    session: Session
    hit: "Hit | None" = None
    """Why it matched. None in a list of recent sessions."""
    score: int | None = None
    """None when Claude ranked the others and left this one out."""
    reason: str | None = None


class Ranking(Struct, frozen=True):
    request: Request
    rows: list[Row]
    """Best first."""
    results: "Results | None" = None
    """Of the local search for the person's own query."""
    notes: list[Note] = []
    ranked_by: str | None = None
    """The model, once the order is Claude's."""
    reports: list[Note] = []
    """How the calls to Claude went."""

    @property
    def is_listing(self) -> bool:
        """Newest first, with nothing to match."""
        return not self.results or self.results.is_listing


def search_document(
    ranking: Ranking, status: SessionStatus, options: ResumeOptions | None = None, top: int | None = None
) -> dict[str, Any]:
    """What `--json` prints."""
    assert ranking.results
    return {
        "query": ranking.request.text,
        "mode": ranking.results.mode,
        "ranked_by": "claude" if ranking.ranked_by else "local",
        "notes": [note.text for note in status.app.notes + ranking.notes + ranking.reports],
        "results": [record(row.session, status, options) | _match(row, status) for row in ranking.rows[:top]],
    }


def _match(row: Row, status: SessionStatus) -> dict[str, Any]:
    assert row.hit
    explanation = row.hit.explain()
    return {
        "score": row.score,
        "reason": row.reason,
        "excerpts": explanation.excerpts,
        "files": explanation.files,
        "missing_files": [path for path in explanation.files if not status.file_exists(path)],
        "unmatched_words": explanation.unmatched_words,
        "guess": row.hit.is_guess,
    }
