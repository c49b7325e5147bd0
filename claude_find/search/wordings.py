"""Searches for other wordings of a query: Claude's in the second search, or an agent's over MCP."""

from collections.abc import Iterable
from itertools import zip_longest

from msgspec.structs import replace

from claude_find.app import App
from claude_find.search.ranking import Ranking, Row
from index.library import Match, Request

WORST_FIRST: list[Match] = ["none", "weak", "good"]


def search_wordings(app: App, ranking: Ranking, wordings: list[str], limit: int) -> list[Ranking]:
    """A wording is plain words. The filters and exclusions of the query hold for it, and it can add none."""
    assert ranking.results
    query, mode = ranking.results.query, ranking.request.mode
    excluded = (*ranking.request.excluded_words, *query.excluded_words)
    rankings = []
    for wording in wordings:
        request = Request(wording, query.filters, limit, mode, excluded, plain_words=True)
        results = app.library.search(request)
        rows = [] if results.is_listing else [Row(hit.session, hit, hit.score, None, wording) for hit in results.hits]
        rankings.append(Ranking(request, rows, match=results.match if rows else "none"))
    return rankings


def in_turn(lists: Iterable[list[Row]]) -> list[Row]:
    """The first of each list, then the second of each, and so on. A session is listed once."""
    return distinct(row for rows in zip_longest(*lists) for row in rows if row)


def distinct(rows: Iterable[Row]) -> list[Row]:
    firsts: dict[tuple[str, str], Row] = {}
    for row in rows:
        firsts.setdefault(row.session.key, row)
    return list(firsts.values())


def merge_wordings(app: App, ranking: Ranking, wordings: list[str]) -> Ranking:
    """Each row keeps the score that it has in its own search."""
    rankings = [ranking, *search_wordings(app, ranking, wordings, ranking.request.limit)]
    rows = in_turn(each.rows for each in rankings)[: ranking.request.limit]
    return replace(ranking, rows=rows, match=max((each.match for each in rankings), key=WORST_FIRST.index))
