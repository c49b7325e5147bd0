"""What the picker can show: a list with a preview, and the actions on its rows. A menu is the simplest such view."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, TypeAlias, TypeVar

from claude_find.app import App
from claude_find.picker.state import PickerState
from claude_find.search.ranking import Row
from claude_find.term.formats import wrapped
from claude_find.term.terminal import Paint
from index.library import Session

if TYPE_CHECKING:
    from claude_find.show.turns import WholeTurn

Item = TypeVar("Item")

PAINT = Paint(styled=True)


class Leave(NamedTuple):
    """Close the picker, and then run this for the exit code."""

    run: Callable[[], int]


class Page(NamedTuple):
    """Lend the terminal to this shell line."""

    command: str


Reaction: TypeAlias = "str | View[Any] | Leave | Page"
"""What an action leads to. A text is a notice for the footer, and a view opens over the current one."""


class Choice(NamedTuple):
    """Something that can be done now."""

    label: str
    run: Callable[[], Reaction]
    about: str = ""
    """Its preview in the menu."""
    key: str = ""
    """As fzf names it."""


class ListRow(NamedTuple, Generic[Item]):
    item: Item
    text: str
    preview_top: int = 0
    """The line of its preview to scroll to."""


class Target(NamedTuple):
    """What an action works on."""

    state: PickerState
    view: "View[Any]"
    row: Row | None = None
    listed: Literal["results", "turns", "thread"] = "results"
    turn: "WholeTurn | None" = None

    @property
    def app(self) -> App:
        return self.state.app

    @property
    def session(self) -> Session:
        assert self.row
        return self.row.session

    @property
    def words(self) -> str:
        """Those typed inside the session, or else those that found it, without filters."""
        if self.listed == "turns" and self.view.query.strip():
            return self.view.query
        hit = self.row.hit if self.row else None
        return hit.query.typed if hit and not self.state.search.ranking.is_listing else ""


class View(ABC, Generic[Item]):
    prompt: str
    preview_percents: tuple[int, int]
    """The preview's share of the screen: beside the list, and under it."""
    has_preview = True
    query = ""
    cursor = 1
    """The row to select when the view is opened or returned to, from 1."""

    def reopen(self) -> None:
        """It is about to be shown, after an action."""

    def set_query(self, text: str) -> None:
        self.query, self.cursor = text, 1

    @abstractmethod
    def listing(self, columns: int, preview_columns: int) -> tuple[str, Iterable[ListRow[Item]]]:
        """The header and the rows."""

    @abstractmethod
    def preview(self, item: Item, columns: int, height: int) -> str: ...

    def target(self, item: Item | None) -> Target | None:
        """For the selected row, which is None if the list is empty. A menu has no target."""
        return None

    def notices(self) -> list[str]:
        return []


class Menu(View[Choice]):
    """It closes once a choice is made."""

    prompt, preview_percents = "do> ", (50, 30)

    def __init__(self, heading: str, choices: Sequence[Choice]) -> None:
        self._heading, self._choices = heading, choices

    def listing(self, columns: int, preview_columns: int) -> tuple[str, Iterable[ListRow[Choice]]]:
        words = self.query.casefold().split()
        found = [choice for choice in self._choices if all(word in choice.label.casefold() for word in words)]
        found.sort(key=lambda choice: not choice.label.casefold().startswith(tuple(words[:1])))
        width = max(len(key_label(choice.key)) for choice in self._choices)
        keys = (key_label(choice.key).ljust(width + 2 if width else 0) for choice in found)
        return self._heading, [
            ListRow(each, PAINT(key, "dim") + each.label) for each, key in zip(found, keys, strict=True)
        ]

    def preview(self, item: Choice, columns: int, height: int) -> str:
        return "\n".join(wrapped(item.about, columns - 1))


def confirmation(choice: Choice) -> Menu:
    """A second Enter by mistake does nothing."""
    no, yes = Choice("No", lambda: "", choice.about), Choice("Yes", choice.run, choice.about)
    return Menu(f"{choice.label}?", [no, yes])


def key_label(key: str) -> str:
    return f"^{key[-1].upper()}" if key.startswith("ctrl-") else key
