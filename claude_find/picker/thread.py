"""The sessions of one piece of work, in order, opened on the latest."""

from collections.abc import Iterable

from claude_find.picker.preview import Preview
from claude_find.picker.view import PAINT, ListRow, Target, View
from claude_find.search.ranking import Row
from claude_find.status import SessionStatus
from claude_find.term.formats import counted
from claude_find.views.rows import RowLayout


class ThreadList(View[Row]):
    """The search's filters do not apply here. Typing narrows it by title."""

    prompt, preview_percents = "work> ", (42, 45)

    def __init__(self, target: Target) -> None:
        latest = target.session.latest
        self._state, self._status = target.state, SessionStatus(target.app)
        self._sessions = [*reversed(list(latest.predecessors())), latest]
        self.cursor = len(self._sessions)

    def listing(self, columns: int, preview_columns: int) -> tuple[str, Iterable[ListRow[Row]]]:
        words = self.query.casefold().split()
        found = [each for each in self._sessions if all(word in each.headline.casefold() for word in words)]
        layout = RowLayout(found, self._status, columns)
        header = " · ".join([f"{counted(len(found), 'session')} of one piece of work, oldest first", *layout.shared])
        return header, (ListRow(Row(session), layout.row(at, PAINT)) for at, session in enumerate(found))

    def preview(self, item: Row, columns: int, height: int) -> str:
        return Preview(item, False, self._status, PAINT, columns).text(self._state.resuming, height)

    def target(self, item: Row | None) -> Target:
        return Target(self._state, self, item, "thread")
