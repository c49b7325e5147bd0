"""What came of a session, in the same words for the preview, the timeline, an export and a brief."""

from claude_find.term.formats import counted
from index.library import Made, Session
from index.text.plain import one_line

_CAME_FROM = {
    "plan": "carries out the plan of",
    "background": "was moved to the background from",
    "hand-over": "was handed over from",
    "delegation": "was delegated by",
    "pull request": "takes up the pull request of",
}


def made_lines(made: list[Made], limit: int | None = None, with_hashes: bool = True) -> list[str]:
    """Pull requests, then commits. A commit that was amended or rebased is there once, with its last hash."""
    pull_requests = {each.name: each for each in made if each.kind == "pull_request"}.values()
    commits = {each.title or each.name: each for each in made if each.kind == "commit"}.values()
    lines = [f"PR {each.short_name}: {each.title}" if each.title else f"PR {each.name}" for each in pull_requests]
    if with_hashes:
        lines += [f"{each.short_name} {each.title}".strip() for each in commits]
    else:
        titles = {each.title for each in pull_requests}
        lines += [each.title or f"commit {each.short_name}" for each in commits if each.title not in titles - {""}]
    return _first(list(map(one_line, lines)), limit)


def open_lines(session: Session, limit: int | None = None) -> list[str]:
    return _first(session.open_tasks, limit) + ["stopped in the middle of a turn"] * session.is_cut_off


def how_it_came(session: Session) -> str:
    step = session.came_from
    return f"{_CAME_FROM[step.way]} {step.session.id[:8]}" if step else ""


def came_from(session: Session) -> str:
    return f"{how_it_came(session)} {session.came_from.session.headline}" if session.came_from else ""


def went_on(session: Session) -> str:
    if not (later := session.continued_in):
        return ""
    further = len(list(later.latest.predecessors())) - len(list(later.predecessors()))
    return f"in {later.id[:8]} {later.headline}" + (f", and {counted(further, 'session')} after it" if further else "")


def _first(lines: list[str], limit: int | None) -> list[str]:
    if limit is None or len(lines) <= limit + 1:
        return lines
    return [*lines[:limit], f"and {len(lines) - limit:,} more"]
