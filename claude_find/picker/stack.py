"""The views that are open, one over another, and the answers to what fzf asks about them."""

import itertools
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

from claude_find.errors import EXPECTED_ERRORS, as_user_error
from claude_find.picker import keys, screen
from claude_find.picker.fzf import FzfQuestion, asking, mark_step
from claude_find.picker.paste import LONGEST_QUERY, PasteProbe
from claude_find.picker.view import PAINT, Leave, Menu, Page, Reaction, View
from index.library import CacheDamaged
from index.text.plain import one_line

# fzf goes on showing a list until the next one has arrived whole.
_REMEMBERED_LISTS = 8


class _List(NamedTuple):
    view: View[Any]
    step: int
    query: str
    items: dict[str, Any]
    """By the numbers that fzf knows them by."""


class ViewStack:
    def __init__(self, first: View[Any], screen_columns: int) -> None:
        self._views = [first]
        self._numbers = itertools.count()
        self._lists: deque[_List] = deque(maxlen=_REMEMBERED_LISTS)
        self._probe = PasteProbe()
        self._step = 0
        self._is_switching = False
        """Another view's list is on its way. Until it is there, fzf's cursor counts the moves since the first row."""
        self._notice = self._page = ""
        self.footer = self._new_footer(screen_columns)
        self.leave: Leave | None = None

    @property
    def view(self) -> View[Any]:
        return self._views[-1]

    def answer(self, question: FzfQuestion) -> str:
        match question.kind:
            case "preview":
                return self._preview(question)
            case "loaded":
                return self._place_cursor(question)
            case "page":
                return self._page
            case "key":
                return self._press(question)
            case "probe":
                return self._probe.start(question)
            case "probed":
                pressed, first = self._probe.finish(question)
                return "+".join(filter(None, [first, pressed and self._press(pressed)]))
        if question.step != self._step:  # fzf has already asked for a later list.
            return ""
        # An action that sets the query makes fzf ask as it does for typing.
        if question.kind == "list" and not (self._is_switching and question.query == self.view.query):
            self.view.cursor, self._notice = 1, ""
        elif not self._is_switching:
            self._follow_cursor(question)
        self._follow_typing(question)
        return "".join(self.lines(question.columns))

    def lines(self, screen_columns: int) -> Iterator[str]:
        """The header, and then the rows."""
        view, (columns, preview_columns) = self.view, screen.columns(self.view, screen_columns)
        header, lines = view.listing(columns, preview_columns)
        listed = _List(view, self._step, view.query, {})
        self._lists.append(listed)
        self.footer = self._new_footer(screen_columns)
        yield f"\t\t{PAINT(one_line(header, columns), 'project')}\n"
        for line in lines:
            listed.items[number := str(next(self._numbers))] = line.item
            yield f"{number}\t{line.preview_top}\t{line.text}\n"

    def _new_footer(self, screen_columns: int) -> str:
        notices = [self._notice] if self._notice else self.view.notices()
        hints = keys.hints(self.view.target(None))
        return screen.footer(notices, hints, screen.columns(self.view, screen_columns)[0])

    def _follow_typing(self, question: FzfQuestion) -> None:
        if (query := question.query[:LONGEST_QUERY]) != self.view.query:
            self.view.set_query(query)

    def _list_of(self, question: FzfQuestion) -> _List | None:
        return next((listed for listed in self._lists if question.row in listed.items), None)

    def _is_current(self, listed: _List, question: FzfQuestion) -> bool:
        return listed.step == self._step and listed.query == self.view.query == question.query[:LONGEST_QUERY]

    def _preview(self, question: FzfQuestion) -> str:
        if not (listed := self._list_of(question)):
            return ""
        if self._is_current(listed, question) and not self._is_switching:
            self.view.cursor = question.cursor
        return listed.view.preview(listed.items[question.row], question.preview_columns, question.preview_lines)

    def _place_cursor(self, question: FzfQuestion) -> str:
        listed = self._list_of(question) or self._lists[-1]
        if listed.step != self._step or (listed.items and question.row not in listed.items):
            return ""
        self._follow_cursor(question)
        self._is_switching = False
        return f"unbind(result)+pos({self.view.cursor})"

    def _follow_cursor(self, question: FzfQuestion) -> None:
        self.view.cursor = max(question.cursor, 1) + (self.view.cursor - 1 if self._is_switching else 0)

    def _selected(self, question: FzfQuestion) -> Any:
        """If the key came faster than the list, what was meant is the row that would have been selected."""
        view, listed = self.view, self._list_of(question)
        self._follow_cursor(question)
        if listed and self._is_current(listed, question) and not self._is_switching:
            return listed.items[question.row]
        self._follow_typing(question)
        _, lines = view.listing(*screen.columns(view, question.columns))
        return next((line.item for line in itertools.islice(lines, view.cursor - 1, None)), None)

    def _press(self, question: FzfQuestion) -> str:
        """Actions for fzf."""
        key, before = "enter" if question.key == "double-click" else question.key, self.view
        if key == "ctrl-j":
            return "down"
        if key in keys.BACK_KEYS or (key == keys.MENU_KEY and isinstance(before, Menu)):
            if len(self._views) == 1:
                return "abort" if key == "esc" else ""
            self._views.pop()
            self._notice = ""
            return self._show(before)
        if target := before.target(item := self._selected(question)):
            choice = next((choice for choice in keys.choices(target) if choice.key == key), None)
        else:  # A menu's rows are its choices.
            choice = item if key == "enter" else None
        if not choice:
            return self._show(before) if self._is_switching else ""
        if isinstance(before, Menu):
            self._views.pop()
        try:
            outcome = choice.run()
        except CacheDamaged:
            raise
        except EXPECTED_ERRORS as error:
            outcome = as_user_error(error).detail
        return self._follow(outcome, before)

    def _follow(self, outcome: Reaction, before: View[Any]) -> str:
        self._notice = outcome if isinstance(outcome, str) else ""
        if isinstance(outcome, Leave):
            self.leave = outcome
            return "accept"
        if isinstance(outcome, Page):
            # Asked for, so that fzf looks for none of its placeholders in it.
            self._page = outcome.command
            return f'execute[page=$({asking("page")}) && eval "$page"]+{self._show(before)}'
        if isinstance(outcome, View):
            self._views.append(outcome)
        return self._show(before)

    def _show(self, before: View[Any]) -> str:
        view, self._step = self.view, self._step + 1
        view.reopen()
        actions = [] if view is before else [f"change-preview-window[{screen.preview_window(view)}]"]
        actions += [
            "show-preview" if view.has_preview else "hide-preview",
            mark_step(self._step),
            screen.reload("update"),
        ]
        if view is before and not self._is_switching:
            return "+".join([*actions, f"pos({view.cursor})"])
        self._is_switching = True
        query = f"change-query:{view.query}" if view.query else "clear-query"  # All after a colon is the argument.
        return "+".join([*actions, "first", "rebind(result)", f"change-prompt({view.prompt})", query])
