"""`timeline [PERIOD]`"""

from msgspec import Struct
from msgspec.structs import replace

from claude_find.app import App, FilterOptions
from claude_find.errors import FAILED, UserError
from claude_find.status import SessionStatus
from claude_find.term.terminal import print_json, tell
from claude_find.timeline import work_in, work_record


class Args(Struct):
    filters: FilterOptions
    period: list[str]
    long: bool
    json: bool
    group_by: str | None = None
    limit: int | None = None


def run(args: Args, app: App) -> int:
    options = args.filters
    if args.period:
        if options.during is not None:
            raise UserError("bad_argument", "Give the period once: as words, or with --during.")
        options = replace(options, during=" ".join(args.period))
    app.refresh()
    filters, status = app.filters(options), SessionStatus(app)
    work = work_in(app.library, filters, args.limit)
    app.tell(app.notices)
    if args.json:
        print_json({"results": [work_record(each, status, filters) for each in work]})
    elif work:
        from claude_find.views.timeline import Timeline

        timeline = Timeline(work, status, filters, args.long)
        print(timeline.summary() if filters.during and not args.group_by else timeline.sessions(args.group_by or "day"))
    if not work:
        tell(app.none_passes(filters))
    return 0 if work else FAILED
