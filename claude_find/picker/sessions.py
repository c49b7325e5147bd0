"""The picker's first view: the sessions that match what is typed."""

from collections.abc import Iterable, Iterator

from claude_find.picker import keys
from claude_find.picker.paste import LONGEST_QUERY
from claude_find.picker.preview import Preview
from claude_find.picker.state import PickerState
from claude_find.picker.view import PAINT, ListRow, Target, View, key_label
from claude_find.search.ranking import Row
from claude_find.status import SessionStatus
from claude_find.term.terminal import Paint
from claude_find.views.results import score_text
from claude_find.views.rows import RowLayout
from index.library import Notice
from index.text.plain import one_line

_SCORE_COLUMNS = 4


class SessionList(View[Row]):
    prompt, preview_percents = "find> ", (42, 45)

    def __init__(self, state: PickerState) -> None:
        self.query = one_line(state.search.ranking.request.text)[:LONGEST_QUERY]
        self._state, self._status = state, SessionStatus(state.app)

    def reopen(self) -> None:
        self._status = SessionStatus(self._state.app)  # An action may have made kept copies.

    def set_query(self, text: str) -> None:
        super().set_query(text)
        self._state.set_query(text)

    def listing(self, columns: int, preview_columns: int) -> tuple[str, Iterable[ListRow[Row]]]:
        rows, with_scores = self._state.arrange(self.cursor), not self._state.search.ranking.is_listing
        width = columns - _SCORE_COLUMNS if with_scores else columns
        layout = RowLayout(
            [row.session for row in rows], self._status, width, {row.session for row in rows if row.withheld}
        )
        return self._state.status(layout.shared, columns), _lines(rows, layout, with_scores)

    def preview(self, item: Row, columns: int, height: int) -> str:
        self._state.cursor_moved |= self.cursor > 1
        with_match = not self._state.search.ranking.is_listing
        return Preview(item, with_match, self._status, PAINT, columns).text(self._state.resuming, height)

    def target(self, item: Row | None) -> Target:
        return Target(self._state, self, item)

    def notices(self) -> list[str]:
        return [*filter(None, [self._state.idle.activity]), *map(_notice_text, self._state.notices())]


def _lines(rows: list[Row], layout: RowLayout, with_scores: bool) -> Iterator[ListRow[Row]]:
    for position, row in enumerate(rows):
        score = score_text(row) + ("?" if row.hit and row.hit.is_guess else " ")
        if not with_scores:
            yield ListRow(row, layout.row(position, PAINT))
        elif row.score is None and not row.withheld:
            yield ListRow(row, PAINT(score + layout.row(position, Paint(styled=False)), "dim"))
        else:
            yield ListRow(row, PAINT(score, "bold") + layout.row(position, PAINT))


def _notice_text(notice: Notice) -> str:
    """Where an action does what a notice advises, the notice says so."""
    if notice.code == "semantic_hint":
        return f"To search by meaning too, see {key_label(keys.MENU_KEY)}."
    return f"{notice.text}, or see {key_label(keys.MENU_KEY)}." if notice.code == "expiring" else notice.text
