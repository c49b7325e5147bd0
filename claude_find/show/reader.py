"""Reading a session in the pager, opened at its best match."""

import os
import re
import shlex
import sys
from collections.abc import Iterable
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
    from index.library import Matcher

_MARGIN = "  "
_STYLE = re.compile(r"(\x1b\[[\d;]*m)")
# A match is marked if it is this strong against the best.
_SHARE_OF_BEST = 0.6
_QUOTED_LINE_CHARS = 160


def page_text(text: str) -> None:
    page([text], "/ search   q back to the picker" if FROM_PICKER in os.environ else None)


def reading_words(app: App, session: Session, *options: str) -> list[str]:
    """A `show` of the session, to run as a child."""
    home = "--demo" if app.settings.is_demo else f"--{session.agent}-home={session.home_path}"
    words = [sys.executable, "-P", "-m", "claude_find", "show", "-q", f"--agent={session.agent}"]
    if not session.machine:  # The flag would have its home indexed again, as one of this machine's.
        words.append(home)
    return [*words, *options, "--", session.id]


def reading_command(app: App, session: Session, *options: str) -> str:
    """For the picker's shell, every word quoted. After a pager that ends by itself, or an error, it waits for Enter."""
    show = f"{FROM_PICKER}=1 {shlex.join(reading_words(app, session, *options))} < /dev/tty"
    wait = "{ printf '\\nPress Enter to go back. '; read -r _ < /dev/tty; }"
    # The shell must outlive a Ctrl-C in the pager, or fzf would come back while the pager is still open.
    return f"trap : INT; {show} {';' if pager_name() in (None, 'cat', 'more') else '||'} {wait}"


def read(session: Session, selection: Selection, matcher: "Matcher | None") -> None:
    from claude_find.show.terminal import Renderer

    is_from_picker = FROM_PICKER in os.environ
    leave = "q back to the picker" if is_from_picker else "q quit"
    best = next((shown for shown in selection.messages if shown.is_best_match), None)
    if not matcher or not best:
        keys = f"{'No word of the query is here   ' if matcher else ''}/ search   {leave}"
        texts = (text for _, text in Renderer().blocks(session, selection))
        page(texts, keys if matcher or is_from_picker else None)
        return
    renderer = Renderer(margin=len(_MARGIN))
    marker = _Marker(matcher, selection.word_weights, renderer.message(best))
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

    def __init__(self, matcher: "Matcher", weights: list[float], best_message: str) -> None:
        self._matcher, self._weights = matcher, weights
        self._paint = Paint.for_stream(sys.stdout)
        strengths = self._strengths(best_message)
        self.best_line = max(strengths, key=strengths.__getitem__, default=0)
        """Counted from the start of the best message."""
        self.best_text = one_line(_STYLE.sub("", best_message.split("\n")[self.best_line]), _QUOTED_LINE_CHARS)
        self._threshold = strengths.get(self.best_line, 0) * _SHARE_OF_BEST

    def mark(self, shown: Shown | None, text: str) -> str:
        strengths = self._strengths(text) if shown else {}
        lines = []
        for number, line in enumerate(text.removesuffix("\n").split("\n")):
            # Of neighbouring lines, only the strongest is a stop, and the first if they are equal.
            before, own, after = (strengths.get(number + step, 0) for step in (-1, 0, 1))
            is_stop = before < own >= max(after, self._threshold)
            margin = f"{self._paint(MARK, 'match')} " if is_stop else _MARGIN
            lines.append(f"{margin}{self._highlighted(line) if strengths else line}\n" if line else "\n")
        return "".join(lines)

    def _strengths(self, styled: str) -> dict[int, float]:
        """For each line on which a match starts, that of the best."""
        text, strengths = _STYLE.sub("", styled), dict[int, float]()
        line = position = 0
        for cluster in self._matcher.all_clusters(text):
            line, position = line + text.count("\n", position, cluster.start), cluster.start
            if cluster.is_exact:
                strengths[line] = max(cluster.strength(self._weights), strengths.get(line, 0))
        return strengths

    def _highlighted(self, line: str) -> str:
        if not self._paint.styled:
            return line
        return "".join(part if _STYLE.match(part) else self._reversed(part) for part in _STYLE.split(line))

    def _reversed(self, text: str) -> str:
        """Reverse video can be turned off without ending the style around it."""
        pieces, position = [], 0
        for start, end in self._matcher.spans(text):
            pieces += [text[position:start], f"\x1b[7m{text[start:end]}\x1b[27m"]
            position = end
        return "".join([*pieces, text[position:]])
