"""`search [QUERY…]`: find, pick, resume."""

import sys

from msgspec import Struct

from claude_find.app import App, FilterOptions
from claude_find.errors import FAILED
from claude_find.resume.plan import ResumeOptions
from claude_find.search.pipeline import Search, choose_mode
from claude_find.search.ranking import ClaudeOptions, Ranking, search_document
from claude_find.status import SessionStatus
from claude_find.term.terminal import Paint, is_interactive, print_json, tell
from index.library import Request, check_length


class Args(Struct, kw_only=True):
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


def run(args: Args, app: App) -> int:
    text = " ".join(args.query)
    check_length(text)
    if args.reindex and not text:
        from claude_find.cli.commands.index import refresh_and_report

        return refresh_and_report(app, rebuild=True, as_json=args.json)
    mode = choose_mode(args.mode, app)
    app.refresh(rebuild=args.reindex)
    request = Request(text, app.filters(args.filters), args.limit, mode, args.exclude)
    picks = is_interactive() and not (args.print or args.json or args.show_prompt)
    if picks and app.library.sessions:
        from claude_find.picker.fzf import Unavailable
        from claude_find.picker.live import pick_and_resume
        from claude_find.picker.state import PickerState

        state = PickerState(app, request, args.claude if args.llm else None, args.top, lists_all=not args.has_limit)
        try:
            return pick_and_resume(state, args.resuming)
        except Unavailable as error:
            tell(f"The live picker cannot run ({error}), so here is a fixed list.")
    search = Search(app, request)
    if args.show_prompt and search.ranking.rows:
        return _show_prompt(search.ranking, app, args.json)
    ranking = _run_to_the_end(search, args, app)
    status, rows = SessionStatus(app), ranking.rows[: args.top]
    if args.json:
        print_json(search_document(ranking, status, args.resuming, args.top))
    elif picks and rows:
        from claude_find.picker.fallback import choose
        from claude_find.resume.launch import resume

        return resume(choose([row.session for row in rows], status, "Best first:"), app, args.resuming)
    elif rows:
        from claude_find.views.results import result_block

        paint = Paint.for_stream(sys.stdout)
        print("\n\n".join(result_block(row, ranking, status, args.resuming, paint) for row in rows))
    return 0 if rows else FAILED


def _run_to_the_end(search: Search, args: Args, app: App) -> Ranking:
    told = set()

    def tell_new_notes(ranking: Ranking) -> None:
        for note in app.notes + ranking.notes + ranking.reports:
            if note.text not in told:
                told.add(note.text)
                tell(note.text)

    def before_call(ranking: Ranking) -> None:
        tell_new_notes(ranking)
        if not app.settings.quiet and sys.stderr.isatty():
            tell(f"Asking {args.claude.model} to re-rank; --no-llm skips this.")

    if args.llm and not args.show_prompt:
        search.ask_claude(args.claude)
    ranking = search.run(before_call)
    tell_new_notes(ranking)
    return ranking


def _show_prompt(ranking: Ranking, app: App, as_json: bool) -> int:
    from claude_find.search.claude import prompt_for

    for note in app.notes + ranking.notes:
        tell(note.text)
    prompt = "" if ranking.is_listing else prompt_for(ranking).render()
    if as_json:
        print_json({"prompt": prompt})
    elif prompt:
        print(prompt)
    if not prompt:
        tell("Without words to match, nothing is sent to Claude.")
    return 0
