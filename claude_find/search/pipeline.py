"""A search as the application sees it: its options settled, and its results in their final order."""

import argparse
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from claude_find.app import History
from claude_find.errors import UserError
from claude_find.records import Records
from claude_find.resume.command import ResumeOptions
from index.notes import Note
from index.ranking.request import Mode, Request
from index.store.session_index import CacheDamaged

if TYPE_CHECKING:
    from index.ranking.results import Hit, Results

TURN_ON_MEANING = "claude-find index --semantic"


class Placed(Struct):
    result: "Hit"
    score: int | None
    """None when Claude ranked the others and left this one out."""
    reason: str | None = None


def option(args: argparse.Namespace, history: History, name: str) -> Any:
    """As typed, or else as in the config file, or else the built-in default."""
    typed = getattr(args, name)
    return getattr(history.config.defaults, name) if typed is None else typed


def settle_mode(mode: str, history: History) -> Mode:
    if mode == "lexical" or (mode == "auto" and not history.meaning.is_on):
        return "lexical"
    if not history.meaning.is_on:
        command = TURN_ON_MEANING + " --demo" * history.is_demo
        raise UserError("semantic_off", f"Mode {mode} needs search by meaning, which is off. Turn it on: {command}")
    return "semantic" if mode == "semantic" else "hybrid"


def search(history: History, request: Request) -> "Results":
    try:
        results = history.searcher.search(request)
    except CacheDamaged:
        if history.cache.state == "current":  # Nothing stands in the way of a rebuild.
            raise
        results = history.searcher.search_samples(request)
    if not history.catalog.sessions:
        results.notes = [Note("no_history", history.no_history_note())]
        return results
    could_try_meaning = results.is_weak and not history.is_demo and not history.meaning.is_on
    if not results.hits:
        ways = ["other words"]
        ways += ["fewer filters"] if request.excluded_words or results.query.filters.is_narrowing else []
        ways += [f"search by meaning ({TURN_ON_MEANING})"] if could_try_meaning else []
        no_word_occurs = results.notes and results.notes[-1].code == "no_word_occurs"
        cause = results.notes.pop().text if no_word_occurs else "No session matches."
        results.notes.append(Note("hint", f"{cause} Try {', or '.join(ways)}."))
    elif could_try_meaning:
        results.notes.append(Note("hint", f"To search by meaning as well as by words, run once: {TURN_ON_MEANING}"))
    if request.text == "help":
        results.notes.append(
            Note("hint", "That was a search for the word. For the commands and options: claude-find --help")
        )
    return results


def in_local_order(results: "Results") -> list[Placed]:
    return [Placed(result, result.score) for result in results.hits]


def search_document(
    results: "Results",
    placed: list[Placed],
    records: Records,
    options: ResumeOptions,
    *,
    by_claude: bool,
    notes: list[str],
) -> dict[str, Any]:
    """What `--json` prints."""
    documents = []
    for item in placed:
        why = item.result.explain()
        documents.append(
            records.of(item.result.session, options)
            | {
                "score": item.score,
                "reason": item.reason,
                "excerpts": why.excerpts,
                "files": why.files,
                "missing_files": [path for path in why.files if not records.file_exists(path)],
                "unmatched_words": why.unmatched_words,
                "guess": item.result.is_guess,
            }
        )
    ranked_by = "claude" if by_claude else "local"
    return {
        "query": results.request.text,
        "mode": results.mode,
        "ranked_by": ranked_by,
        "notes": notes,
        "results": documents,
    }
