"""`timeline [PERIOD]`"""

from msgspec.structs import replace

from claude_find.app import App, FilterOptions
from claude_find.errors import FAILED, UserError
from claude_find.status import SessionStatus
from claude_find.term.terminal import print_json, tell
from claude_find.timeline import work_in, work_record


def run(
    app: App, period: list[str], filters: FilterOptions, group_by: str | None, limit: int | None, long: bool, json: bool
) -> int:
    if period:
        if filters.during is not None:
            raise UserError("bad_argument", "Give the period once: as words, or with --during.")
        filters = replace(filters, during=" ".join(period))
    app.refresh()
    wanted, status = app.filters(filters), SessionStatus(app)
    work = work_in(app.library, wanted, limit)
    app.tell(app.notices)
    if json:
        print_json({"results": [work_record(each, status, wanted) for each in work]})
    elif work:
        from claude_find.views.timeline import Timeline

        timeline = Timeline(work, status, wanted, long)
        print(timeline.summary() if wanted.during and not group_by else timeline.sessions(group_by or "day"))
    if not work:
        tell(app.none_passes(wanted))
    return 0 if work else FAILED
