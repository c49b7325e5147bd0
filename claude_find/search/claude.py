"""The one place where anything from a transcript is handed to Claude: the masked shortlist."""

import time
from typing import TYPE_CHECKING

from claude_find import folders
from claude_find.hints import should_show
from claude_find.search.pipeline import Placed, in_local_order
from claude_find.term.formats import local_time, short_path
from claude_find.views.rows import headline
from index.projects import project_label
from index.text.plain import head_and_tail, one_line
from index.text.secrets import mask_strictly
from rerank import MAX_CANDIDATES, Candidate, Excerpt, Outcome, Prompt, build_prompt

if TYPE_CHECKING:
    from index.ranking.results import Hit, Results

_EXCERPT_CHARS = 400
_FIRST_CALL_NOTICE = (
    "Sending Claude your query and a shortlist (date, project, title and short excerpts of each session, with secrets "
    "masked). It counts against your Claude subscription, or else is billed to your API key. --show-prompt prints it; "
    "--no-llm, or llm = false under [defaults] in {config}, sends nothing. This is said only once."
)


def first_call_notice(data_folder: str) -> list[str]:
    """To be told just before anything is sent. Empty after the first time."""
    is_first = should_show(data_folder, "first-call", times=1)
    return [_FIRST_CALL_NOTICE.format(config=short_path(folders.config_file()))] if is_first else []


def prompt_for(results: "Results") -> Prompt:
    candidates = [_candidate(place, result, results) for place, result in enumerate(results.hits[:MAX_CANDIDATES])]
    return build_prompt(mask_strictly(results.query.typed), candidates, time.strftime("%Y-%m-%d"))


def in_claudes_order(results: "Results", outcome: Outcome) -> list[Placed]:
    """The two kinds of score never mix: what Claude left out has none, and comes last in the local order."""
    if not outcome.judgements:
        return in_local_order(results)
    placed = []
    for place, result in enumerate(results.hits):
        judgement = outcome.judgements.get(_key(place)) if place < MAX_CANDIDATES else None
        if result.is_named:  # Claude sees no ids, so it cannot know.
            placed.append(Placed(result, 100, "The query gives its name or id."))
        elif judgement:
            placed.append(Placed(result, judgement.score, judgement.reason or None))
        else:
            placed.append(Placed(result, None))
    return sorted(placed, key=lambda item: 1 if item.score is None else -item.score)


def report(outcome: Outcome) -> list[str]:
    """What went wrong, if anything, and which model and route were used."""
    how = f"{outcome.model} on the {outcome.route} route"
    ending = f"Re-ranked by {how}." if outcome.judgements else f"Kept the local order, without {how}."
    return [*outcome.failures, ending]


def _key(place: int) -> str:
    return f"s{place + 1}"


def _candidate(place: int, result: "Hit", results: "Results") -> Candidate:
    """Sessions that begin alike are told apart by where the query matched and by how they ended."""
    session = result.session
    gist = session.entry.gist()
    asked = one_line(head_and_tail(gist.first_own_turn(session.inherited_rows), _EXCERPT_CHARS))
    matches = (match for match in result.explain().excerpts if match.text.strip("…")[:80] not in asked)
    best = next(matches, None)
    texts = {
        "asked": asked,
        f"best match ({best.role if best else ''})": best.text if best else "",
        "ended": one_line(gist.ending, _EXCERPT_CHARS),
    }
    excerpts = [Excerpt(label, mask_strictly(text)) for label, text in texts.items() if text]
    title = headline(session)
    return Candidate(
        _key(place),
        local_time(session.last_active),
        mask_strictly(project_label(session.directory)),
        mask_strictly(title),
        excerpts,
    )
