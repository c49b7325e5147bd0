"""Reading a session in the pager, opened at its best match."""

import math
import os
import re
import shlex
import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING

from claude_find.app import App
from claude_find.settings import FROM_PICKER
from claude_find.show.messages import Selection, Shown
from claude_find.term.pager import MARK, page, pager_name
from claude_find.term.terminal import Paint, tell
from index.library import Session
from index.text.plain import one_line

if TYPE_CHECKING:
    from index.library import Locator

_MARGIN = "  "
_STYLE = re.compile(r"(\x1b\[[\d;]*m)")
# A line is marked if it and its neighbours hold this much of the weight that the best match has.
_SHARE_OF_BEST = 0.6
_QUOTED_LINE_CHARS = 160


def reading_command(app: App, session: Session, query: str) -> str:
    """For the picker's shell, every word quoted. After a pager that ends by itself, or an error, it waits for Enter."""
    home = "--demo" if app.settings.is_demo else f"--{session.agent}-home={session.home_path}"
    words = [sys.executable, "-P", "-m", "claude_find", "show", "-q", f"--agent={session.agent}"]
    if not session.machine:  # The flag would have its home indexed again, as one of this machine's.
        words.append(home)
    show = f"{FROM_PICKER}=1 {shlex.join([*words, f'--at={one_line(query)}', '--', session.id])} < /dev/tty"
    wait = "{ printf '\\nPress Enter to go back. '; read -r _ < /dev/tty; }"
    # The shell must outlive a Ctrl-C in the pager, or fzf would come back while the pager is still open.
    return f"trap : INT; {show} {';' if pager_name() in (None, 'cat', 'more') else '||'} {wait}"


def read(session: Session, selection: Selection, locator: "Locator | None") -> None:
    from claude_find.show.terminal import Renderer

    is_from_picker = FROM_PICKER in os.environ
    leave = "q back to the picker" if is_from_picker else "q quit"
    best = next((shown for shown in selection.messages if shown.is_best_match), None)
    if not locator or not best:
        keys = f"{'No word of the query is here   ' if locator else ''}/ search   {leave}"
        texts = (text for _, text in Renderer().blocks(session, selection))
        page(texts, keys if locator or is_from_picker else None)
        return
    renderer = Renderer(margin=len(_MARGIN))
    marker = _Marker(locator, selection.term_weights, renderer.message(best))
    blocks = renderer.blocks(session, selection)
    # The pager needs a line number, so what comes before the match is rendered first. The rest streams.
    opening = []
    for shown, text in blocks:
        if shown is best:
            blocks = chain([(shown, text)], blocks)
            break
        opening.append(marker.mark(shown, text))
    line = sum(text.count("\n") for text in opening) + marker.best_line + 1
    rest: Iterable[str] = (marker.mark(shown, text) for shown, text in blocks)
    page(chain(opening, rest), f"n next match   N previous   / search   {leave}", line)
    if pager_name() not in ("less", "more"):
        tell(f"\nMatches are marked {MARK}. The best is on line {line:,}: {marker.best_text}")


class _Marker:
    """Highlights the query's words, and marks in the margin each place where enough of them stand together."""

    def __init__(self, locator: "Locator", weights: dict[str, float], best_message: str) -> None:
        self._locator, self._weights = locator, weights
        self._paint = Paint.for_stream(sys.stdout)
        lines = best_message.split("\n")
        strengths = self._strengths(lines)
        self.best_line = strengths.index(max(strengths))
        """Within the best message."""
        self.best_text = one_line(_STYLE.sub("", lines[self.best_line]), _QUOTED_LINE_CHARS)
        self._threshold = max(strengths)[0] * _SHARE_OF_BEST

    def mark(self, shown: Shown | None, text: str) -> str:
        lines = text.removesuffix("\n").split("\n")
        if not shown or not self._locator.occurrences(_STYLE.sub("", text)):
            return "".join(f"{_MARGIN}{line}\n" if line else "\n" for line in lines)
        return "".join(self._marked_lines(lines, self.best_line if shown.is_best_match else None))

    def _marked_lines(self, lines: list[str], best_line: int | None) -> Iterator[str]:
        strengths = self._strengths(lines)
        for number, (line, strength) in enumerate(zip(lines, strengths, strict=True)):
            # Of neighbouring lines, only the strongest is a stop, and the first if they are equal.
            before, after = strengths[max(number - 1, 0) : number], strengths[number + 1 : number + 2]
            is_peak = all(strength > other for other in before) and all(strength >= other for other in after)
            is_stop = number == best_line or (is_peak and strength[1] > 0 and strength[0] >= self._threshold)
            margin = f"{self._paint(MARK, 'match')} " if is_stop else _MARGIN
            yield f"{margin}{self._highlighted(line) if strength[1] else line}\n"

    def _strengths(self, lines: list[str]) -> list[tuple[float, float]]:
        """For each line with a match: the weight of the terms on it and its neighbours, and of its own."""
        terms = [{found.term for found in self._locator.occurrences(_STYLE.sub("", line))} for line in lines]
        return [
            (self._weight(set().union(*terms[max(number - 1, 0) : number + 2])), self._weight(own)) if own else (0, 0)
            for number, own in enumerate(terms)
        ]

    def _weight(self, terms: set[str]) -> float:
        return math.fsum(self._weights.get(term, 1) for term in terms)

    def _highlighted(self, line: str) -> str:
        if not self._paint.styled:
            return line
        return "".join(part if _STYLE.match(part) else self._reversed(part) for part in _STYLE.split(line))

    def _reversed(self, text: str) -> str:
        """Reverse video can be turned off without ending the style around it."""
        pieces, position = [], 0
        for start, end, _ in self._locator.occurrences(text):
            if start >= position:
                pieces += [text[position:start], f"\x1b[7m{text[start:end]}\x1b[27m"]
                position = end
        return "".join([*pieces, text[position:]])
