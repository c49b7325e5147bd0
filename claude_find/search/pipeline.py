"""A search as the application sees it: its options settled, and its results in their final order."""

import argparse
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from claude_find.app import History
from claude_find.errors import UserError
from claude_find.records import Records
from claude_find.resume.command import ResumeOptions
from index.ranking.request import NO_WORD_OCCURS, Mode, Request

if TYPE_CHECKING:
    from index.ranking.results import Result, Results

TURN_ON_MEANING = "claude-find index --semantic"


class Placed(Struct):
    result: "Result"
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
    results = history.searcher.search(request)
    if not history.catalog.sessions:
        results.notes = [history.no_history_note()]
        return results
    could_try_meaning = results.is_weak and not history.is_demo and not history.meaning.is_on
    if not results.ranked:
        ways = ["other words"]
        ways += ["fewer filters"] if request.excluded_words or results.query.filters.is_narrowing else []
        ways += [f"search by meaning ({TURN_ON_MEANING})"] if could_try_meaning else []
        cause = results.notes.pop() if NO_WORD_OCCURS in results.notes[-1:] else "No session matches."
        results.notes.append(f"{cause} Try {', or '.join(ways)}.")
    elif could_try_meaning:
        results.notes.append(f"To search by meaning as well as by words, run once: {TURN_ON_MEANING}")
    if request.text == "help":
        results.notes.append("That was a search for the word. For the commands and options: claude-find --help")
    return results


def in_local_order(results: "Results") -> list[Placed]:
    return [Placed(result, result.score) for result in results.ranked]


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
        why = results.why(item.result)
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
