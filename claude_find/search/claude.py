"""The stage that asks Claude. It is the one place where anything from a transcript leaves the machine."""

import time

from msgspec.structs import replace

from claude_find import folders
from claude_find.app import App
from claude_find.hints import should_show
from claude_find.search.ranking import ClaudeOptions, Ranking, Row
from claude_find.term.formats import local_time, short_path
from index.library import Note
from index.projects import project_label
from index.text.plain import head_and_tail, one_line
from index.text.secrets import mask_strictly
from rerank import MAX_CANDIDATES, Candidate, Excerpt, Outcome, Prompt, Rerank, Settings, build_prompt

_EXCERPT_CHARS = 400
_FIRST_CALL_NOTICE = (
    "Sending Claude your query and a shortlist (date, project, title and short excerpts of each session, with secrets "
    "masked). It counts against your Claude subscription, or else is billed to your API key. --show-prompt prints it; "
    "--no-llm, or llm = false under [defaults] in {config}, sends nothing. This is said only once."
)


class Claude:
    def __init__(self, app: App, options: ClaudeOptions) -> None:
        self._app = app
        self._settings = Settings(options.model, options.auth, options.timeout)

    def rerank(self, ranking: Ranking) -> tuple[Ranking, "_Call | None"]:
        if not ranking.rows:
            return ranking, None
        reports = []
        if should_show(self._app.settings.data_folder, "first-call", times=1):
            reports.append(Note("first_call", _FIRST_CALL_NOTICE.format(config=short_path(folders.config_file()))))
        ranking = replace(ranking, reports=reports)
        return ranking, _Call(Rerank(self._settings), ranking)


class _Call:
    def __init__(self, rerank: Rerank, ranking: Ranking) -> None:
        self._rerank, self._ranking, self._prompt = rerank, ranking, prompt_for(ranking)
        self.cancel = rerank.cancel

    def wait(self) -> None:
        self._outcome = self._rerank.ask(self._prompt)

    def finish(self) -> Ranking:
        ranking, outcome = self._ranking, self._outcome
        how = f"{outcome.model} on the {outcome.route} route"
        reports = ranking.reports + [Note("rerank_failed", failure) for failure in outcome.failures]
        if not outcome.judgements:
            return replace(ranking, reports=[*reports, Note("route", f"Kept the local order, without {how}.")])
        reports.append(Note("route", f"Re-ranked by {how}."))
        return replace(ranking, rows=_in_claudes_order(ranking.rows, outcome), ranked_by=outcome.model, reports=reports)


def prompt_for(ranking: Ranking) -> Prompt:
    assert ranking.results
    candidates = [_candidate(_key(position), row) for position, row in enumerate(ranking.rows[:MAX_CANDIDATES])]
    return build_prompt(mask_strictly(ranking.results.query.typed), candidates, time.strftime("%Y-%m-%d"))


def _in_claudes_order(rows: list[Row], outcome: Outcome) -> list[Row]:
    """The two kinds of score never mix: what Claude left out has none, and comes last in the local order."""
    scored = []
    for position, row in enumerate(rows):
        if row.hit and row.hit.is_named:  # Claude sees no ids, so it cannot know.
            scored.append(replace(row, score=100, reason="The query gives its name or id."))
        elif judgement := outcome.judgements.get(_key(position)):
            scored.append(replace(row, score=judgement.score, reason=judgement.reason or None))
        else:
            scored.append(replace(row, score=None))
    return sorted(scored, key=lambda row: 1 if row.score is None else -row.score)


def _key(position: int) -> str:
    return f"s{position + 1}"


def _candidate(key: str, row: Row) -> Candidate:
    """Sessions that begin alike are told apart by where the query matched and by how they ended."""
    assert row.hit
    session = row.session
    asked = one_line(head_and_tail(session.first_prompt, _EXCERPT_CHARS))
    texts = {"asked": asked}
    for excerpt in row.hit.explain().excerpts:
        if excerpt.text.strip("…")[:80] not in asked:
            texts[f"best match ({excerpt.role})"] = excerpt.text
            break
    texts["ended"] = one_line(session.last_reply, _EXCERPT_CHARS)
    excerpts = [Excerpt(label, mask_strictly(text)) for label, text in texts.items() if text]
    project = mask_strictly(project_label(session.directory))
    return Candidate(key, local_time(session.last_active), project, mask_strictly(session.headline), excerpts)
