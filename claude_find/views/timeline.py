"""The timeline as text: a summary by project to paste into a stand-up, or a list of sessions."""

import re
import sys
import textwrap
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from claude_find.outcome import made_lines, open_lines
from claude_find.records import masked
from claude_find.status import SessionStatus
from claude_find.term.formats import counted, local_time, short_path
from claude_find.term.terminal import Paint, for_stdout, output_columns
from claude_find.timeline import Work, last_reply
from claude_find.views.rows import IdTable
from index.library import Filters, Made
from index.projects import project_name, project_root
from index.text.plain import one_line

_INDENT = " " * 6
_MARKDOWN = r"\*\*|`+|(?<!\S)(?:#+|\|[-:| ]*-[-:| ]*\||---+) "
_NARROWEST = 20
_ENDING_LINES, _SUMMARY_COLUMNS = 2, 116
_MADE_IN_A_ROW, _MADE_IN_A_PROJECT, _TASKS_IN_A_SESSION = 5, 40, 5


class Timeline:
    def __init__(self, work: list[Work], status: SessionStatus, filters: Filters, long: bool) -> None:
        self._work, self._status, self._filters, self._long = work, status, filters, long
        self._paint, self._table = Paint.for_stream(sys.stdout), IdTable([each.session for each in work], status)

    def summary(self) -> str:
        """Oldest first within a project. Lines are not wrapped, so that they paste whole."""
        projects = defaultdict(list)
        for work in self._work:
            projects[project_name(work.session.directory) or "(no directory recorded)"].append(work)
        return "\n\n".join("\n".join(self._project(name, work[::-1])) for name, work in projects.items())

    def sessions(self, group_by: str) -> str:
        groups = defaultdict(list)
        for work in self._work:
            groups[_heading(work, group_by)].append(work)
        sections = []
        for heading, group in groups.items():
            rows = [self._row(work, group_by) for work in group if not (heading and self._is_folded(work))]
            sections.append("\n".join([self._title(heading, group), *rows] if heading else rows))
        return "\n\n".join(sections)

    def _is_folded(self, work: Work) -> bool:
        return work.session.is_automated and not (self._long or work.made or work.session.is_pinned)

    def _is_left_open(self, work: Work) -> bool:
        """What is open now says nothing of an earlier period."""
        return work.session.is_unfinished and self._filters.includes_time(work.session.last_active)

    def _title(self, heading: str, group: list[Work]) -> str:
        automated = sum(map(self._is_folded, group))
        counts = {"session": len(group) - automated, "automated run": automated}
        words = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
        return f"{self._paint(one_line(heading), 'bold')}  {self._paint(words, 'dim')}"

    def _project(self, name: str, group: list[Work]) -> Iterator[str]:
        made = [made for work in group for made in work.made]
        shown = [work for work in group if not self._is_folded(work)]
        talked = [work for work in shown if self._long or not any(made.title for made in work.made)]
        unfinished = [work for work in shown if self._is_left_open(work)]
        yield self._title(name, group)
        yield from self._list("Done", self._made(made, _MADE_IN_A_PROJECT, with_hashes=False))
        yield from self._list("Also worked on" if made and not self._long else "Worked on", map(self._topic, talked))
        yield from self._list("Still open", map(self._open, unfinished))

    def _list(self, heading: str, items: Iterable[str]) -> list[str]:
        lines = [f"- {item}" for item in items]
        return [self._paint(f"{heading}:", "project"), *lines] if lines else []

    def _named(self, work: Work) -> str:
        return f"{one_line(work.session.headline)} {self._paint(f'({self._table.short_id(work.session)})', 'dim')}"

    def _topic(self, work: Work) -> str:
        return "\n  ".join([self._named(work), *self._remarks(work, _SUMMARY_COLUMNS)])

    def _open(self, work: Work) -> str:
        return "\n  - ".join([self._named(work), *self._tasks(work)])

    def _made(self, made: list[Made], limit: int, with_hashes: bool) -> list[str]:
        safe = [replace(each, title=for_stdout(each.title)) for each in made]
        return made_lines(safe, None if self._long else limit, with_hashes)

    def _tasks(self, work: Work) -> Iterator[str]:
        return map(for_stdout, open_lines(work.session, None if self._long else _TASKS_IN_A_SESSION))

    def _row(self, work: Work, group_by: str) -> str:
        session, when = work.session, local_time(work.time)
        width = max(output_columns() - len(_INDENT), _NARROWEST)
        lines = [f"went on until {local_time(session.last_active)}"] if work.time < session.last_active - 60 else []
        lines += [one_line(line, width) for line in self._made(work.made, _MADE_IN_A_ROW, with_hashes=True)]
        if self._is_left_open(work):
            lines.append(one_line(f"open: {'; '.join(self._tasks(work))}", width))
        details = [_INDENT + self._paint(line, "dim") for line in (*lines, *self._remarks(work, width))]
        return "\n".join([self._table.row(session, when[-5:] if group_by == "day" else when), *details])

    def _remarks(self, work: Work, width: int) -> Iterator[str]:
        """The person's annotation and, if `long`, how the session ended in the period."""
        if annotation := masked(work.session.annotation):
            yield from textwrap.wrap(f"note: {one_line(annotation)}", width)
        if not self._long:
            return
        if (recap := work.session.recap) and self._filters.includes_time(recap.time or work.session.last_active):
            ending = f"recap: {recap.text}"
        else:
            reply = last_reply(work, self._status.app.library, self._filters)
            ending = reply and f"ended: {re.sub(_MARKDOWN, '', reply)}"
        yield from textwrap.wrap(for_stdout(ending), width, max_lines=_ENDING_LINES, placeholder="…")


def _heading(work: Work, group_by: str) -> str:
    session = work.session
    if group_by == "day":
        return time.strftime("%Y-%m-%d %A", time.localtime(work.time))
    if group_by == "project":
        return short_path(project_root(session.directory)) if session.directory else "(no directory recorded)"
    return session.agent if group_by == "agent" else ""
