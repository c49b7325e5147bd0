"""The stages that ask Claude, and what they send."""

import time
from collections.abc import Sequence
from functools import cached_property

from msgspec.structs import replace

from claude_find.app import App
from claude_find.search.consent import Consent, doubtful_exclusions, first_call_notice, reasons_not_to_call
from claude_find.search.ranking import ClaudeOptions, Ranking, Row, Staged
from claude_find.search.wordings import WORST_FIRST, distinct, in_turn, search_wordings
from claude_find.term.formats import local_time
from index.library import Match, Notice
from index.projects import project_label
from index.text.plain import head_and_tail, one_line
from index.text.secrets import mask_strictly
from rerank import MAX_CANDIDATES, SCORING, Candidate, Connection, Outcome, Prompt, Scoring, Task, scoring_prompt

_EXCERPT_CHARS = 400
# Under this best score, the right session is seldom in the shortlist.
_SURE_SCORE = 85
# The prompt's bands: "mainly about this", and "a real part of the conversation".
_GOOD_SCORE, _WEAK_SCORE = 70, 40
_NEW_CANDIDATES, _CARRIED_OVER = 22, 3


class Calls:
    """The calls for one search or one question. They share a timeout, and what they may send."""

    task: Task

    def __init__(self, app: App, options: ClaudeOptions) -> None:
        self._app, self._options = app, options
        self._connection = Connection(options.model, options.auth, options.timeout)

    def prepare(self) -> None:
        self._connection.prepare(self.task)

    def close(self) -> None:
        self._connection.close()

    @cached_property
    def _consent(self) -> Consent:
        return Consent(self._app, self._connection.service())


class Reranker(Calls):
    """The two stages of one search."""

    task = SCORING
    _local: Ranking | None = None
    _searches: Sequence[str] = ()

    @cached_property
    def notice(self) -> list[Notice]:
        """What a person must be told before the first call, if they have not been."""
        return first_call_notice(self._app)

    def first_prompt(self, ranking: Ranking) -> tuple[Ranking, Prompt[Scoring] | None]:
        """What would be sent, if anything, and the ranking with what is withheld and why."""
        if not _needs_call(ranking, self._app, self._options):
            return ranking, None
        if notices := reasons_not_to_call(self._app, ranking.request.text):
            return replace(ranking, call_notices=notices), None
        rows = self._marked(ranking.rows)
        ranking = replace(ranking, rows=rows, call_notices=self._withheld_notices(rows))
        if rows and not _shown(rows):
            return ranking, None
        return ranking, prompt_for(ranking, _shown(rows))

    def rerank(self, ranking: Ranking) -> Staged:
        ranking, prompt = self.first_prompt(ranking)
        if not prompt:
            return ranking, None
        self._local = ranking = replace(ranking, call_notices=self.notice + ranking.call_notices)
        self.prepare()

        def call() -> Ranking:
            outcome = self._connection.ask(prompt)
            if not outcome.answer:  # What was withheld then makes no difference.
                return _reported(replace(ranking, call_notices=self.notice), outcome, "Kept the local order.")
            how = f"{outcome.model} on the {outcome.route} route"
            self._searches = outcome.answer.searches
            return _reported(_judged(ranking, _shown(ranking.rows), outcome), outcome, f"Re-ranked by {how}.")

        return ranking, call

    def search_again(self, ranking: Ranking) -> Staged:
        """Runs Claude's searches locally, and has it score what they add against the person's own query."""
        local, searches, is_sure = self._local, list(self._searches), _best_score(ranking.rows) >= _SURE_SCORE
        if not local or not searches or is_sure or not _may_search_again(ranking, self._options):
            return ranking, None
        new = self._marked(new_candidates(self._app, ranking, local.rows[:MAX_CANDIDATES], searches))
        call_notices = [notice for notice in ranking.call_notices if notice.code != "withheld"]
        call_notices += [searched_again(searches), *self._withheld_notices(local.rows + new)]
        ranking = replace(ranking, searches=searches, call_notices=call_notices)
        # With no first order to show meanwhile, what the searches found is better than nothing.
        waiting = ranking if ranking.rows or not new else replace(ranking, rows=new, ranked_by=None, match="weak")
        if not _shown(new):
            return replace(waiting, rows=distinct(waiting.rows + new)[: ranking.request.limit]), None
        candidates = _shown(new) + _shown(ranking.rows)[:_CARRIED_OVER]
        prompt = prompt_for(ranking, candidates)

        def call() -> Ranking:
            outcome = self._connection.ask(prompt)
            if not outcome.answer:
                return _reported(waiting, outcome, "The second call failed, so the order stands.")
            return _judged(replace(ranking, rows=local.rows + new, match=local.match), candidates, outcome)

        return waiting, call

    def _marked(self, rows: list[Row]) -> list[Row]:
        return [replace(row, withheld=not self._consent.allows(row.session)) for row in rows]

    def _withheld_notices(self, rows: list[Row]) -> list[Notice]:
        return self._consent.notices([row.session for row in rows if row.withheld])


def searched_again(searches: list[str]) -> Notice:
    quoted = ", ".join(f'"{search}"' for search in searches)
    return Notice(f"Claude also searched for {quoted}.")


def expects_call(text: str, app: App) -> bool:
    """A guess from before the search, for starting the client early. Ids, names and filters hold no plain word."""
    return any(word.isalpha() for word in text.split()) and not doubtful_exclusions(app)


def _needs_call(ranking: Ranking, app: App, options: ClaudeOptions) -> bool:
    if not ranking.results or ranking.is_listing or ranking.results.is_settled:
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


def prompt_for(ranking: Ranking, rows: list[Row]) -> Prompt[Scoring]:
    assert ranking.results
    candidates = [_candidate(_key(position), row) for position, row in enumerate(rows[:MAX_CANDIDATES])]
    return scoring_prompt(mask_strictly(ranking.results.query.typed), candidates, time.strftime("%Y-%m-%d"))


def _may_search_again(ranking: Ranking, options: ClaudeOptions) -> bool:
    return options.second_search and bool(ranking.results and ranking.results.is_prose)


def _shown(rows: list[Row]) -> list[Row]:
    return [row for row in rows if not row.withheld]


def _best_score(rows: list[Row]) -> int:
    return max((row.score or 0 for row in rows), default=0)


def _judged(local: Ranking, candidates: list[Row], outcome: Outcome[Scoring]) -> Ranking:
    """The two kinds of score never mix. What Claude left out follows in the local order, and what it was not shown
    keeps its place. Neither has a score."""
    assert outcome.answer
    scored = []
    for position, row in enumerate(candidates):
        if row.hit and row.hit.is_named:  # Claude sees no ids, so it cannot know.
            scored.append(replace(row, score=100, reason="The query names it."))
        elif judgement := outcome.answer.judgements.get(_key(position)):
            scored.append(replace(row, score=judgement.score, reason=judgement.reason or None))
    scored.sort(key=lambda row: -(row.score or 0))
    reordered = iter(distinct([*scored, *(replace(row, score=None, reason=None) for row in _shown(local.rows))]))
    rows = [replace(row, score=None) if row.withheld else next(reordered) for row in local.rows]
    return replace(
        local,
        rows=rows[: local.request.limit],
        ranked_by=outcome.model,
        is_billed=outcome.route == "api-key",
        match=max(_match_of(_best_score(scored)), _withheld_match(local), key=WORST_FIRST.index),
    )


def _match_of(score: int) -> Match:
    return "good" if score >= _GOOD_SCORE else "weak" if score >= _WEAK_SCORE else "none"


def _withheld_match(local: Ranking) -> Match:
    """Claude has not ruled these out, so they fit as well as the local search says."""
    if local.rows and local.rows[0].withheld:
        return local.match
    best = _match_of(_best_score([row for row in local.rows if row.withheld]))
    return min(best, local.match, key=WORST_FIRST.index)


def _reported(ranking: Ranking, outcome: Outcome[Scoring], summary: str) -> Ranking:
    failures = [Notice(failure, "rerank_failed") for failure in outcome.failures]
    return replace(ranking, call_notices=[*ranking.call_notices, *failures, Notice(summary, "route")])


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
    excerpts = {label: mask_strictly(text) for label, text in texts.items() if text}
    project = mask_strictly(project_label(session.directory))
    return Candidate(key, local_time(session.last_active), project, mask_strictly(session.headline), excerpts)
