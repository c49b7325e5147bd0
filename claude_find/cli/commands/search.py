"""`search [QUERY…]`: find, pick, resume."""

import contextlib
import os
import sys
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from claude_find.app import App, FilterOptions
from claude_find.errors import FAILED
from claude_find.resume.plan import ResumeOptions
from claude_find.search.pipeline import Search, choose_mode
from claude_find.search.ranking import ClaudeOptions, Ranking, advice, search_document
from claude_find.status import SessionStatus
from claude_find.term.terminal import Paint, is_interactive, print_json, tell
from index.library import Request, check_length

if TYPE_CHECKING:
    from claude_find.search.claude import Reranker

_LISTED_ON_A_TERMINAL = 8


class SearchArgs(Struct, kw_only=True):
    query: list[str]
    filters: FilterOptions
    resuming: ResumeOptions
    claude: ClaudeOptions
    llm: bool
    mode: str
    limit: int
    has_limit: bool
    top: int | None = None
    exclude: tuple[str, ...] = ()
    print: bool
    json: bool
    reindex: bool
    show_prompt: bool


def run(app: App, args: SearchArgs) -> int:
    text = " ".join(args.query)
    check_length(text)
    if args.reindex and not text:
        from claude_find.cli.commands.index import refresh_and_report

        return refresh_and_report(app, rebuild=True, as_json=args.json)
    request = Request(text, limit=args.limit, mode=choose_mode(args.mode, app), excluded_words=args.exclude)
    picks = is_interactive() and not (args.print or args.json or args.show_prompt)
    with contextlib.ExitStack() as cleanup:
        if app.settings.is_demo and not os.path.isfile(text.rpartition(":")[0]):
            from claude_find.demo import CODE_FOLDER

            cleanup.enter_context(contextlib.chdir(CODE_FOLDER))
        reranker = None
        if args.llm and text and not args.show_prompt:
            reranker = cleanup.enter_context(contextlib.closing(_start_reranker(text, args, app, picks)))
        return _search(args, app, request, reranker, picks)


def _new_reranker(app: App, args: SearchArgs) -> "Reranker":
    from claude_find.search.claude import Reranker

    return Reranker(app, args.claude)


def _start_reranker(text: str, args: SearchArgs, app: App, picks: bool) -> "Reranker":
    """The client starts up while the local search runs."""
    from claude_find.search.claude import expects_call

    reranker, is_expected = _new_reranker(app, args), expects_call(text, app)
    if picks or (is_expected and sys.stderr.isatty()):
        app.tell(reranker.notice)
    if is_expected:
        reranker.prepare()
    return reranker


def _search(args: SearchArgs, app: App, request: Request, reranker: "Reranker | None", picks: bool) -> int:
    app.refresh(rebuild=args.reindex, in_background=picks)
    # The warning comes once, so it must count every session. The picker gives it when the index is complete.
    if not args.json and not args.show_prompt and not app.library.background:
        from claude_find.expiry import expiry_notices

        app.notices += expiry_notices(app)
    request = replace(request, filters=app.filters(args.filters))
    if reranker and picks:
        from claude_find.search.consent import ask_about_other_agents

        ask_about_other_agents(app)
    if picks and (app.library.sessions or app.library.background):
        from claude_find.picker.fzf import FzfError
        from claude_find.picker.live import pick_and_resume
        from claude_find.picker.state import PickerState

        state = PickerState(app, request, args.claude if args.llm else None, args.top, lists_all=not args.has_limit)
        state.resuming, state.started = args.resuming, reranker
        try:
            return pick_and_resume(state)
        except FzfError as error:
            tell(f"The live picker cannot run ({error}), so here is a fixed list.")
            app.refresh()
            # The picker has closed the first.
            reranker = reranker and _new_reranker(app, args)
    search = Search(app, request)
    if args.show_prompt:
        return _show_prompt(search.ranking, app, args)
    if reranker:
        search.ask_claude(reranker)
    ranking, status = search.run(), SessionStatus(app)
    app.tell(app.notices + ranking.notices + ranking.call_notices)
    if args.json:
        print_json(search_document(ranking, status, args.resuming, args.top))
    elif picks and ranking.rows:
        from claude_find.picker.fallback import choose
        from claude_find.resume.launch import resume

        heading = " ".join(["Best first.", *(notice.text for notice in advice(ranking, app)[:1])])
        return resume(choose([row.session for row in ranking.rows[: args.top]], status, heading), app, args.resuming)
    elif ranking.rows:
        _print_results(ranking, status, args)
    app.tell(advice(ranking, app))  # Last, where it does not scroll away.
    return 0 if ranking.rows else FAILED


def _print_results(ranking: Ranking, status: SessionStatus, args: SearchArgs) -> None:
    from claude_find.views.results import result_block

    paint, top = Paint.for_stream(sys.stdout), args.top or (_LISTED_ON_A_TERMINAL if sys.stdout.isatty() else None)
    print(
        "\n\n".join(result_block(row, ranking, status, args.resuming, paint) for row in ranking.rows[:top]), flush=True
    )
    if not args.top and top and len(ranking.rows) > top:
        tell(f"\n{len(ranking.rows) - top} more: add --top {len(ranking.rows)}.")


def _show_prompt(ranking: Ranking, app: App, args: SearchArgs) -> int:
    ranking, first = _new_reranker(app, args).first_prompt(ranking)
    app.tell(app.notices + ranking.notices + ranking.call_notices)
    prompt = first.render() if first else ""
    if args.json and ranking.rows:
        print_json({"prompt": prompt})
    elif args.json:
        print_json(search_document(ranking, SessionStatus(app)) | {"prompt": prompt})
    elif prompt:
        print(prompt)
    if not prompt:
        tell("For this search, nothing is sent to Claude.")
    return 0 if ranking.rows else FAILED
