"""A conversation in colour, a message at a time so that a pager can start at once."""

import sys
import textwrap
from collections.abc import Iterator

from markdown_it.token import Token
from rich.markdown import Markdown
from rich.theme import Theme

from claude_find.show.diffs import line_look
from claude_find.show.layout import Speech, heading, sections, tool_label
from claude_find.show.markdown import parse
from claude_find.show.messages import Selection, Shown
from claude_find.term.formats import cells
from claude_find.term.terminal import Look, Paint, console
from index.library import Session

_WIDEST = 110
_NARROWEST = 10
_SPEAKER_LOOKS: dict[str, Look] = {"user": "good", "assistant": "agent", "summary": "dim"}
# Rich's own styles assume a dark background.
_THEME = Theme({"markdown.code": "cyan", "markdown.code_block": "none", "markdown.link": "underline"})


class Renderer:
    def __init__(self, margin: int = 0) -> None:
        """With a margin, long lines are wrapped here and not by the pager, so that a mark is beside its match."""
        self._paint, self._screen, self._wraps = Paint.for_stream(sys.stdout), console(), margin > 0
        self._screen.width = max(min(self._screen.width, _WIDEST) - margin, _NARROWEST)
        self._screen.push_theme(_THEME)

    def blocks(self, session: Session, selection: Selection) -> Iterator[tuple[Shown | None, str]]:
        """Whole lines, with the message that they show, if any."""
        paint, (title, facts) = self._paint, heading(session, selection)
        yield None, paint(title, "bold") + "\n"
        for label, lines in facts.items():
            for position, line in enumerate(lines):
                yield None, f"{paint(('' if position else label).ljust(10), 'dim')} {line}\n"
        for section in sections(session, selection):
            if isinstance(section, str):
                yield None, f"\n{paint(f'[{section}]', 'dim')}\n"
            else:
                yield None, f"\n{self._heading(section)}\n"
                yield from ((shown, self.message(shown)) for shown in section.messages)

    def message(self, shown: Shown) -> str:
        text, paint, width = shown.message.text, self._paint, self._screen.width
        if shown.message.role == "tool":
            looks = ((line, line_look(line) if shown.is_diff else None) for line in text.splitlines())
            parts = ((part, look) for line, look in looks for part in self._lines(line or " ", width - 2))
            lines = (paint("│ ", "dim") + paint(part, look or "dim") for part, look in parts)
            body = "\n".join([paint(tool_label(shown), "project"), *lines])
        elif tokens := parse(shown):
            body = self._rendered(tokens)
        else:
            body = "\n".join(self._lines(text, width))
        return f"\n{body}\n"

    def _lines(self, text: str, width: int) -> Iterator[str]:
        for line in text.splitlines():
            if self._wraps and len(line) > width:
                yield from textwrap.wrap(line, width, break_on_hyphens=False)
            else:
                yield line

    def _heading(self, speech: Speech) -> str:
        paint = self._paint
        rule = "─" * (self._screen.width - cells(speech.speaker) - len(speech.when) - 2)
        speaker = paint(paint(speech.speaker, _SPEAKER_LOOKS[speech.role]), "bold")
        return f"{speaker} {paint(f'{rule} {speech.when}', 'dim')}"

    def _rendered(self, tokens: list[Token]) -> str:
        # Without hyperlinks, a link's target is printed where it can be seen.
        markdown = Markdown("", code_theme="ansi_light", hyperlinks=False)
        markdown.parsed = tokens
        with self._screen.capture() as capture:
            self._screen.print(markdown)
        return "\n".join(line.rstrip() for line in capture.get().splitlines()).strip("\n")
