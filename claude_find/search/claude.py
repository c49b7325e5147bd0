"""The stages that ask Claude. This is the one place where anything from a transcript leaves the machine."""

import time
from collections.abc import Callable

from msgspec.structs import replace

from claude_find import folders
from claude_find.app import App
from claude_find.hints import should_show
from claude_find.search.ranking import ClaudeOptions, Ranking, Row
from claude_find.search.wordings import distinct, in_turn, search_wordings
from claude_find.term.formats import local_time, short_path
from index.library import Note
from index.projects import project_label
from index.text.plain import head_and_tail, one_line
from index.text.secrets import mask_strictly
from rerank import MAX_CANDIDATES, Candidate, Excerpt, Outcome, Prompt, Rerank, Settings, build_prompt

_EXCERPT_CHARS = 400
# Under this best score, the right session is seldom in the shortlist.
_SURE_SCORE = 85
# The prompt's bands: "mainly about this", and "a real part of the conversation".
_GOOD_SCORE, _WEAK_SCORE = 70, 40
_NEW_CANDIDATES, _CARRIED_OVER = 22, 3
_FIRST_CALL_NOTICE = (
    "Sending Claude your query and up to two shortlists (dates, projects, titles and short excerpts, secrets masked), "
    "on your subscription or else billed to your API key. --no-llm, or llm = false under [defaults] in {config}, sends "
    "nothing. This is said only once."
)


class Claude:
    """The two stages of one search, which share a timeout."""

    def __init__(self, app: App, options: ClaudeOptions) -> None:
        self._app, self._options = app, options
        self._rerank = Rerank(Settings(options.model, options.auth, options.timeout))
        self._local_rows: list[Row] = []
        self._searches: list[str] = []

    def rerank(self, ranking: Ranking) -> tuple[Ranking, "_Call | None"]:
        if not needs_call(ranking, self._app, self._options):
            return ranking, None
        reports = []
        if should_show(self._app.settings.data_folder, "first-call", times=1):
            reports.append(Note("first_call", _FIRST_CALL_NOTICE.format(config=short_path(folders.config_file()))))
        ranking, self._local_rows = replace(ranking, reports=reports), ranking.rows

        def finish(outcome: Outcome) -> Ranking:
            self._searches = outcome.searches
            how = f"{outcome.model} on the {outcome.route} route"
            if not outcome.answered:
                return _reported(ranking, outcome, f"Kept the local order, without {how}.")
            return _reported(_judged(ranking, ranking.rows, outcome), outcome, f"Re-ranked by {how}.")

        return ranking, _Call(self._rerank, prompt_for(ranking, ranking.rows), finish)

    def search_again(self, ranking: Ranking) -> tuple[Ranking, "_Call | None"]:
        """Runs Claude's searches locally, and has it score what they add against the person's own query."""
        if not self._searches or not _may_search_again(ranking, self._options) or _best_score(ranking) >= _SURE_SCORE:
            return ranking, None
        new = new_candidates(self._app, ranking, self._local_rows[:MAX_CANDIDATES], self._searches)
        quoted = ", ".join(f'"{search}"' for search in self._searches)
        reports = [*ranking.reports, Note("searched_again", f"Claude also searched for {quoted}.")]
        ranking = replace(ranking, searches=self._searches, reports=reports)
        if not new:
            return ranking, None
        candidates = new + ranking.rows[:_CARRIED_OVER]
        # With no first order to show meanwhile, what the searches found is better than nothing.
        waiting = ranking if ranking.rows else replace(ranking, rows=new, ranked_by=None, match="weak")

        def finish(outcome: Outcome) -> Ranking:
            if not outcome.answered:
                return _reported(waiting, outcome, "The second call failed, so the order stands.")
            return _judged(replace(ranking, rows=self._local_rows + new), candidates, outcome)

        return waiting, _Call(self._rerank, prompt_for(ranking, candidates), finish)


class _Call:
    def __init__(self, rerank: Rerank, prompt: Prompt, finish: Callable[[Outcome], Ranking]) -> None:
        self._rerank, self._prompt, self._finish = rerank, prompt, finish

    def wait(self) -> None:
        self._outcome = self._rerank.ask(self._prompt)

    def cancel(self) -> None:
        self._rerank.cancel()

    def finish(self) -> Ranking:
        return self._finish(self._outcome)


def needs_call(ranking: Ranking, app: App, options: ClaudeOptions) -> bool:
    if not ranking.results or ranking.is_listing:
        return False
    query = ranking.results.query
    if not ranking.rows:  # Claude can still suggest searches, if there is anything to search.
        return _may_search_again(ranking, options) and bool(query.filters.apply(app.library.sessions))
    named = [row for row in ranking.rows if row.hit and row.hit.is_named]
    is_lookup = not query.keys and not ranking.results.is_prose
    return not (is_lookup and len(named or ranking.rows) == 1)


def new_candidates(app: App, ranking: Ranking, seen: list[Row], searches: list[str]) -> list[Row]:
    """The results of the searches, taken in turn, without those that Claude has seen."""
    skipped = {row.session.key for row in seen}
    found = search_wordings(app, ranking, searches, len(seen) + _NEW_CANDIDATES)
    rows = in_turn([row for row in each.rows if row.session.key not in skipped] for each in found)
    return [replace(row, score=None) for row in rows[: min(_NEW_CANDIDATES, ranking.request.limit)]]


def prompt_for(ranking: Ranking, rows: list[Row]) -> Prompt:
    assert ranking.results
    candidates = [_candidate(_key(position), row) for position, row in enumerate(rows[:MAX_CANDIDATES])]
    return build_prompt(mask_strictly(ranking.results.query.typed), candidates, time.strftime("%Y-%m-%d"))


def _may_search_again(ranking: Ranking, options: ClaudeOptions) -> bool:
    return options.second_search and bool(ranking.results and ranking.results.is_prose)


def _best_score(ranking: Ranking) -> int:
    return max((row.score or 0 for row in ranking.rows), default=0)


def _judged(ranking: Ranking, candidates: list[Row], outcome: Outcome) -> Ranking:
    """The two kinds of score never mix: what Claude left out has none, and follows in the local order."""
    scored = []
    for position, row in enumerate(candidates):
        if row.hit and row.hit.is_named:  # Claude sees no ids, so it cannot know.
            scored.append(replace(row, score=100, reason="The query names it."))
        elif judgement := outcome.judgements.get(_key(position)):
            scored.append(replace(row, score=judgement.score, reason=judgement.reason or None))
    scored.sort(key=lambda row: -(row.score or 0))
    rows = distinct([*scored, *(replace(row, score=None, reason=None) for row in ranking.rows)])
    ranking = replace(ranking, rows=rows[: ranking.request.limit], ranked_by=outcome.model)
    if _best_score(ranking) >= _GOOD_SCORE:
        return replace(ranking, match="good")
    return replace(ranking, match="weak" if _best_score(ranking) >= _WEAK_SCORE else "none")


def _reported(ranking: Ranking, outcome: Outcome, summary: str) -> Ranking:
    failures = [Note("rerank_failed", failure) for failure in outcome.failures]
    return replace(ranking, reports=[*ranking.reports, *failures, Note("route", summary)])


def _key(position: int) -> str:
    return f"s{position + 1}"


def _candidate(key: str, row: Row) -> Candidate:
    """Sessions that begin alike are told apart by where the query matched and by how they ended."""
    assert row.hit
    session = row.session
    asked = one_line(head_and_tail(session.first_prompt, _EXCERPT_CHARS))
    texts = {"asked": asked, "note": one_line(mask_strictly(session.annotation or ""), _EXCERPT_CHARS)}
    for excerpt in row.hit.explain().excerpts:
        if excerpt.text.strip("…")[:80] not in asked:
            texts[f"best match ({excerpt.role})"] = excerpt.text
            break
    texts["ended"] = one_line(session.last_reply, _EXCERPT_CHARS)
    excerpts = [Excerpt(label, mask_strictly(text)) for label, text in texts.items() if text]
    project = mask_strictly(project_label(session.directory))
    return Candidate(key, local_time(session.last_active), project, mask_strictly(session.headline), excerpts)
