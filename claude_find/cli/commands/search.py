"""`search [QUERY…]`: find, pick, resume."""

import argparse
import sys
from typing import TYPE_CHECKING

from claude_find.app import History
from claude_find.errors import FAILED
from claude_find.records import Records
from claude_find.resume.command import ResumeOptions
from claude_find.search.pipeline import Placed, in_local_order, option, search, search_document, settle_mode
from claude_find.term.terminal import Paint, is_interactive, print_json, tell
from index.query.filters import check_length
from index.ranking.request import Request

if TYPE_CHECKING:
    from index.ranking.results import Results
    from rerank import Outcome, Settings


def run(args: argparse.Namespace, history: History) -> int:
    text = " ".join(args.query)
    check_length(text)
    if args.reindex and not text:
        from claude_find.cli.commands.index import refresh_and_report

        return refresh_and_report(history, rebuild=True, as_json=args.json)
    mode = settle_mode(option(args, history, "mode"), history)
    if args.reindex:
        history.refresh(rebuild=True)
    request = Request(text, history.filters(args), option(args, history, "limit"), mode, tuple(args.exclude or ()))
    options, top = ResumeOptions.from_args(args), option(args, history, "top")
    asks_claude = (
        args.llm
        if args.llm is not None
        else history.config.defaults.llm and not history.is_demo and not history.callers
    )
    picks = is_interactive() and not (args.print or args.json or args.show_prompt)
    if picks and history.catalog.sessions:
        from claude_find.picker import live

        settings = (lambda: _rerank_settings(args, history)) if asks_claude else None
        if (
            code := live.pick_and_resume(history, request, options, settings, top, lists_all=not args.limit)
        ) is not None:
            return code
    results = search(history, request)
    notes = history.notes + [note.text for note in results.notes]
    for note in notes:
        tell(note)
    if args.show_prompt and results.hits:
        return _show_prompt(results, args.json)
    placed, by_claude = in_local_order(results), False
    if asks_claude and results.hits and not results.is_listing:
        placed, outcome_notes, by_claude = _rerank(results, _rerank_settings(args, history), history)
        notes += outcome_notes
    placed, records = placed[:top], Records(history)
    if args.json:
        print_json(search_document(results, placed, records, options, by_claude=by_claude, notes=notes))
    elif picks and placed:
        from claude_find.picker.fallback import choose
        from claude_find.resume.launch import resume

        return resume(choose([item.result.session for item in placed], records, "Best first:"), history, options)
    elif placed:
        from claude_find.views.results import result_block

        paint = Paint.for_stream(sys.stdout)
        print("\n\n".join(result_block(item, results, records, options, paint) for item in placed))
    return 0 if placed else FAILED


def _rerank_settings(args: argparse.Namespace, history: History) -> "Settings":
    from rerank import Settings

    return Settings(**{name: option(args, history, name) for name in ("model", "auth", "timeout")})


def _rerank(results: "Results", settings: "Settings", history: History) -> tuple[list[Placed], list[str], bool]:
    """The final order, what was said about it on stderr, and whether it is Claude's."""
    from claude_find.search.claude import first_call_notice, in_claudes_order, prompt_for, report
    from rerank import Rerank

    for notice in first_call_notice(history.data_folder):
        tell(notice)
    if not history.quiet and sys.stderr.isatty():
        tell(f"Asking {settings.model} to re-rank; --no-llm skips this.")
    outcome: Outcome = Rerank(prompt_for(results), settings).run()
    notes = report(outcome)
    for note in notes:
        tell(note)
    return in_claudes_order(results, outcome), notes, bool(outcome.judgements)


def _show_prompt(results: "Results", as_json: bool) -> int:
    from claude_find.search.claude import prompt_for

    prompt = "" if results.is_listing else prompt_for(results).render()
    if as_json:
        print_json({"prompt": prompt})
    elif prompt:
        print(prompt)
    if not prompt:
        tell("Without words to match, nothing is sent to Claude.")
    return 0
