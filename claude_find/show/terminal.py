"""A conversation in colour, a message at a time so that a pager can start at once."""

import sys
from collections.abc import Iterator

from markdown_it.token import Token
from rich.console import Console
from rich.markdown import Markdown
from rich.theme import Theme

from claude_find.show.layout import Speech, facts, sections, tool_label
from claude_find.show.markdown import parse
from claude_find.show.messages import Selection, Shown
from claude_find.term.formats import cells
from claude_find.term.terminal import Look, Paint, console
from index.library import Session

_WIDEST = 110
_SPEAKER_LOOKS: dict[str, Look] = {"user": "good", "assistant": "agent", "summary": "dim"}
# Rich's own styles assume a dark background.
_THEME = Theme({"markdown.code": "cyan", "markdown.code_block": "none", "markdown.link": "underline"})


def to_terminal(session: Session, selection: Selection) -> Iterator[str]:
    paint, screen = Paint.for_stream(sys.stdout), console()
    screen.width = min(screen.width, _WIDEST)
    screen.push_theme(_THEME)
    yield paint(session.title, "bold") + "\n"
    for label, value in facts(session).items():
        yield f"{paint(label.ljust(10), 'dim')} {value}\n"
    for section in sections(session, selection):
        if isinstance(section, str):
            yield f"\n{paint(f'[{section}]', 'dim')}\n"
        else:
            yield f"\n{_heading(section, paint, screen.width)}\n"
            yield from (f"\n{_message(shown, paint, screen)}\n" for shown in section.messages)


def _heading(speech: Speech, paint: Paint, width: int) -> str:
    rule = "─" * (width - cells(speech.speaker) - len(speech.when) - 2)
    speaker = paint(paint(speech.speaker, _SPEAKER_LOOKS[speech.role]), "bold")
    return f"{speaker} {paint(f'{rule} {speech.when}', 'dim')}"


def _message(shown: Shown, paint: Paint, screen: Console) -> str:
    text = shown.message.text
    if shown.message.role == "tool":
        lines = (paint(f"│ {line}", "dim") for line in text.splitlines())
        return "\n".join([paint(tool_label(shown), "project"), *lines])
    tokens = parse(shown)
    return _rendered(tokens, screen) if tokens else text


def _rendered(tokens: list[Token], screen: Console) -> str:
    # Without hyperlinks, a link's target is printed where it can be seen.
    markdown = Markdown("", code_theme="ansi_light", hyperlinks=False)
    markdown.parsed = tokens
    with screen.capture() as capture:
        screen.print(markdown)
    return "\n".join(line.rstrip() for line in capture.get().splitlines()).strip("\n")
