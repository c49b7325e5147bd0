"""`stats tokens|tools`"""

import sys
from typing import TYPE_CHECKING, Any

from claude_find.app import App, FilterOptions
from claude_find.errors import FAILED, UserError
from claude_find.term.formats import cells, counted, fit, short_path
from claude_find.term.terminal import Paint, output_columns, print_json, tell

if TYPE_CHECKING:
    from index.library import UsageRow

_NOUNS = {"tokens": "token", "tools": "tool call"}
_EIGHTHS = " ▏▎▍▌▋▊▉"
_SHORTEST_BAR, _LONGEST_BAR = 10, 40
_NARROWEST_KEY = 12


def run(app: App, measure: str, group_by: str | None, filters: FilterOptions, json: bool) -> int:
    group_by = group_by or ("day" if measure == "tokens" else "tool")
    if (measure, group_by) == ("tokens", "tool"):
        detail = "Tokens are not recorded by tool. Group them by day, project, agent or model."
        raise UserError("bad_argument", detail)
    app.refresh()
    rows = app.library.usage(measure, group_by, app.filters(filters))
    app.tell(app.notices)
    if json:
        print_json(stats_document(measure, group_by, rows))
    elif rows:
        print(_chart(measure, group_by, rows))
    if not rows:
        nothing = f"No {_NOUNS[measure]}s are recorded in the sessions and times asked for."
        tell(nothing if app.library.sessions else app.no_history_notice())
    return 0 if rows else FAILED


def stats_document(measure: str, group_by: str, rows: "list[UsageRow]") -> dict[str, Any]:
    def parts(row: "UsageRow") -> dict[str, Any]:
        if measure == "tokens":
            return row.tokens() | {"calls": row.calls}
        return {"tools": dict(row.parts.most_common())}

    listed = [{"key": row.key, "total": row.total, **parts(row), "sessions": len(row.sessions)} for row in rows]
    return {"measure": measure, "group_by": group_by, "total": sum(row.total for row in rows), "rows": listed}


def _chart(measure: str, group_by: str, rows: "list[UsageRow]") -> str:
    paint, width = Paint.for_stream(sys.stdout), output_columns()
    figures = _figures(measure, rows)
    keys = [group_by, *(short_path(row.key) for row in rows)]
    room = width - len(figures[0]) - 4
    key_columns = min(max(map(cells, keys)), max(room - _SHORTEST_BAR, _NARROWEST_KEY))
    bar_columns, highest = min(room - key_columns, _LONGEST_BAR), max(row.total for row in rows)
    heading, *lines = (f"{_fit_key(key, key_columns)}  {line}" for key, line in zip(keys, figures, strict=True))
    if bar_columns > 0:
        bars = (paint(_bar(row.total / highest, bar_columns), "project") for row in rows)
        lines = [f"{line}  {bar}" for line, bar in zip(lines, bars, strict=True)]
    sessions = counted(len(set().union(*(row.sessions for row in rows))), "session")
    total = paint(counted(sum(row.total for row in rows), _NOUNS[measure]), "bold")
    return "\n".join([paint(heading, "dim"), *lines, "", f"{total} in {sessions}"])


def _figures(measure: str, rows: "list[UsageRow]") -> list[str]:
    """A heading and a line for each row, all of one width."""
    if measure == "tokens":
        columns = {
            "input": [_rounded(row.parts["input"]) for row in rows],
            "cached": [_rounded(row.parts["cache_read"] + row.parts["cache_write"]) for row in rows],
            "output": [_rounded(row.parts["output"]) for row in rows],
            "total": [_rounded(row.total) for row in rows],
        }
    else:
        columns = {"sessions": [f"{len(row.sessions):,}" for row in rows], "calls": [f"{row.total:,}" for row in rows]}
    whole = [[name, *values] for name, values in columns.items()]
    widths = [max(map(len, column)) for column in whole]
    return ["  ".join(map(str.rjust, line, widths)) for line in zip(*whole, strict=True)]


def _rounded(count: int) -> str:
    units = (("B", 10**9), ("M", 10**6), ("k", 10**3))
    return next((f"{count / size:.1f}{unit}" for unit, size in units if count >= size * 0.99995), str(count))


def _fit_key(key: str, columns: int) -> str:
    """A path keeps its end, where the project's name is."""
    return fit(f"…{key[1 - columns :]}" if "/" in key and len(key) > columns else key, columns)


def _bar(share: float, columns: int) -> str:
    whole, rest = divmod(max(round(share * columns * 8), 1), 8)
    return ("█" * whole + _EIGHTHS[rest]).rstrip()
