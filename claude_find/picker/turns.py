"""Inside a session: its turns, with the selected one in full. Typing searches within the session."""

import re
import time
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from claude_find.picker import screen
from claude_find.picker.view import PAINT, ListRow, Target, View
from claude_find.show.turns import WholeTurn, prompt_and_reply, read_turns
from claude_find.term.formats import counted, fit, local_time, short_path, wrapped
from claude_find.term.terminal import Look
from claude_find.views.results import speaker
from index.library import BadQuery
from index.text.plain import one_line, plain

if TYPE_CHECKING:
    from index.library import Excerpt, Turn

_MOST_MATCHES = 30
_SHARE_OF_BEST = 0.5
_ROW_CHARS = 200
# Beyond this a message is a dump, which the pager shows better.
_MESSAGE_CHARS = 60_000
_BOLD = re.compile(r"\*\*(?=\S)([^*\n]+)\*\*")


class TurnList(View[WholeTurn]):
    prompt, preview_percents = "turn> ", (60, 65)

    def __init__(self, target: Target) -> None:
        self._target = target._replace(view=self, listed="turns")
        self._session, self._outer_words = target.session, target.words
        self._turns = read_turns(target.session)
        self._pages: dict[tuple[int, int], list[tuple[str, Look | None]]] = {}
        self._matches = self._search(self._outer_words, is_typing=False)
        # The turn that the result itself named, which may have been found by other means than its words.
        excerpts = target.row.hit.explain().excerpts if target.row and target.row.hit and target.words else []
        best = next(filter(None, [*(excerpt.turn for excerpt in excerpts[:1]), *self._matches]), None)
        self.cursor = next((at for at, turn in enumerate(self._turns, 1) if turn.number == best), 1)

    def set_query(self, text: str) -> None:
        super().set_query(text)
        self._matches = self._search(text.strip() or self._outer_words, is_typing=text[-1:].isalnum())

    def listing(self, columns: int, preview_columns: int) -> tuple[str, Iterable[ListRow[WholeTurn]]]:
        turns, count = self._turns, counted(self._session.turns, "turn")
        if self.query.strip():
            by_number = {turn.number: turn for turn in turns}
            turns = [by_number[number] for number in self._matches if number in by_number]
            count = f"{len(turns)} of {count}, best first"
        return f"{count} · {self._session.headline}", (self._line(turn, columns, preview_columns) for turn in turns)

    def preview(self, item: WholeTurn, columns: int, height: int) -> str:
        match, lines = self._matches.get(item.number), []
        for text, look in self._page(item, columns - 1):
            if spans := match.matcher.spans(text) if match else []:
                text = PAINT.highlight(text, spans)
            elif look:
                text = PAINT(text, look)
            lines.append(_BOLD.sub(lambda found: PAINT(found[1], "bold"), text))
        return "\n".join(lines)

    def target(self, item: WholeTurn | None) -> Target:
        return self._target._replace(turn=item)

    def _search(self, words: str, is_typing: bool) -> dict[int, "Turn"]:
        """By turn, best first. A subagent's match counts for the turn in which it ran."""
        try:
            found = self._target.app.library.best_turns(words, [self._session], _MOST_MATCHES, is_typing)
        except BadQuery:
            return {}
        starts = [turn.time or 0 for turn in self._turns]
        matches: dict[int, Turn] = {}
        for match in found if self._turns else ():
            during = self._turns[max(bisect_right(starts, match.time or 0) - 1, 0)]
            matches.setdefault(match.number or during.number, match)
        return matches

    def _line(self, turn: WholeTurn, columns: int, preview_columns: int) -> ListRow[WholeTurn]:
        match, best = self._matches.get(turn.number), next(iter(self._matches.values()), None)
        is_marked = match and best and match.score >= best.score * _SHARE_OF_BEST
        number = str(turn.number).rjust(len(str(self._session.turns)))
        when = time.strftime("%b %d %H:%M", time.localtime(turn.time)) if turn.time else ""
        prompt, reply = one_line(turn.prompt, _ROW_CHARS), one_line("".join(turn.replies[-1:]), _ROW_CHARS)
        said = prompt_and_reply(prompt, reply, columns - len(number) - len(when) - 3, PAINT)
        text = f"{PAINT(number, 'match' if is_marked else 'bold')} {PAINT(when, 'dim')}  {said}"
        return ListRow(turn, text, self._top_line(turn, match, preview_columns - 1) if match else 0)

    def _top_line(self, turn: WholeTurn, match: "Turn", columns: int) -> int:
        if _elsewhere(match):
            return 0
        text = "\n".join(line for line, _ in self._page(turn, columns))
        line, height = text.count("\n", 0, match.matcher.best_start(text, match.weights)), screen.preview_lines(self)
        last_top = text.count("\n") + 2 - height  # Any further, and the window would end in empty lines.
        return max(min(line - height // 4, last_top), 0) if line > height * 2 // 3 else 0

    def _page(self, turn: WholeTurn, columns: int) -> list[tuple[str, Look | None]]:
        if (turn.number, columns) not in self._pages:
            self._pages[turn.number, columns] = list(_render(turn, self._session.directory, columns))
        heading, *rest = self._pages[turn.number, columns]
        excerpt = _elsewhere(self._matches.get(turn.number))
        aside = wrapped(f"Match in {speaker(excerpt.role)} text: {excerpt.text}", columns) if excerpt else []
        return [heading, *((line, None) for line in aside), *[("", None)] * bool(aside), *rest]


def _elsewhere(match: "Turn | None") -> "Excerpt | None":
    """The match, if it is in a tool's text or a subagent's, which the turn's own text leaves out."""
    return match.excerpt if match and (match.excerpt.role == "tool" or not match.number) else None


def _render(turn: WholeTurn, directory: str | None, columns: int) -> Iterator[tuple[str, Look | None]]:
    facts = [
        f"Turn {turn.number}",
        turn.time and local_time(turn.time),
        turn.calls and counted(len(turn.calls), "call"),
    ]
    yield " · ".join(str(fact) for fact in facts if fact), "dim"
    after_call = False
    for message in turn.messages:
        if message.kind == "call":
            wrote = ", ".join(short_path(path, directory) for path in message.wrote)
            if line := f"wrote {wrote}" if wrote else message.command and f"$ {one_line(message.command, _ROW_CHARS)}":
                yield from [("", None)] * (not after_call)
                yield fit(line, columns).rstrip(), "dim"
                after_call = True
            continue
        yield from [("", None)] * (message is not turn.messages[0])
        after_call = False
        text = plain(message.text[:_MESSAGE_CHARS]) + ("\n… ^O reads the rest" * (len(message.text) > _MESSAGE_CHARS))
        for line in wrapped(text, columns - 2 * (message.role == "user")):
            yield (f"> {line}", "good") if message.role == "user" else (line, "bold" if line[:2] == "##" else None)
