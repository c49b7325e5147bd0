"""Parsing a message's Markdown, and writing a conversation as Markdown."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from claude_find.show.layout import heading, sections, tool_label
from claude_find.show.messages import Selection, Shown, open_fence
from index.library import Session
from index.text.plain import plain

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

# Longer text is a dump, not prose, and parsing it can take minutes.
_LONGEST_PROSE = 100_000
_MAX_NESTING = 20


@cache
def parser() -> "MarkdownIt":
    """HTML and reference definitions stay visible as text, and an image is only a link."""
    from markdown_it import MarkdownIt

    options = {"html": False, "breaks": True, "maxNesting": _MAX_NESTING}
    return MarkdownIt("js-default", options).disable(["image", "reference"])


def parse(shown: Shown) -> "list[Token] | None":
    """Parses what a model wrote, so that nothing in it acts on a terminal or in a browser.

    None for what reads better exactly as it is, such as a prompt with its pasted logs and code.
    """
    message = shown.message
    is_prose = message.role in ("assistant", "summary") or message.kind == "report"
    if not is_prose or len(message.text) > _LONGEST_PROSE:
        return None
    tokens = parser().parse(_balanced(message.text, shown.open_fence))
    if any(token.level >= _MAX_NESTING - 1 for token in tokens):  # The parser drops what lies deeper.
        return None
    for block in tokens:
        for token in (block, *(block.children or ())):
            _clean(token)
    return tokens


def _clean(token: "Token") -> None:
    """Parsing decodes `&#13;` and a link's `%1b`, so clean text can come out with control characters."""
    token.content, token.info = plain(token.content), plain(token.info)
    token.attrs = {name: plain(value) if isinstance(value, str) else value for name, value in token.attrs.items()}


def code_in(text: str) -> list[str]:
    """Its code blocks, and then the inline code that has several words, as a command has."""
    tokens = parser().parse(text[:_LONGEST_PROSE])
    blocks = [token.content.rstrip("\n") for token in tokens if token.type in ("fence", "code_block")]
    inline = [child.content for token in tokens for child in token.children or () if child.type == "code_inline"]
    return [*filter(None, blocks), *(code for code in inline if " " in code)]


def to_markdown(session: Session, selection: Selection) -> str:
    return "\n\n".join(_blocks(session, selection)) + "\n"


def _blocks(session: Session, selection: Selection) -> Iterator[str]:
    title, facts = heading(session, selection)
    yield f"# {_literal(title)}"
    yield "\n".join(_fact(label, lines) for label, lines in facts.items())
    for section in sections(session, selection):
        if isinstance(section, str):
            yield f"*[{section}]*"
        else:
            yield f"## {' · '.join(filter(None, (_literal(section.speaker), section.when)))}"
            yield from map(_message, section.messages)


def _fact(label: str, lines: list[str]) -> str:
    return ("\n  - " if lines[1:] else " ").join([f"- {label}:", *map(_literal, lines)])


def _message(shown: Shown) -> str:
    text = shown.message.text
    if shown.message.role != "tool":
        return _balanced(text, shown.open_fence)
    label = f"**{_literal(tool_label(shown))}**"
    return f"{label}\n\n{_fenced(text, 'diff' if shown.is_diff else '')}" if text else label


def _literal(line: str) -> str:
    """Escapes only what would make a tag, a link or an entity, so that paths and ids can still be copied."""
    return re.sub(r"<|\](?=\()|&(?=#?\w+;)", r"\\\g<0>", line)


def _balanced(text: str, opening: str = "") -> str:
    """With the `opening` fence that was cut off, and the closing one if that is missing."""
    text = f"{opening}\n{text}" if opening else text
    return f"{text}\n{closing}" if (closing := open_fence(text)) else text


def _fenced(text: str, language: str) -> str:
    """As a code block that nothing in the text can close."""
    fence = "`" * (max(map(len, re.findall(r"`{3,}", text)), default=2) + 1)
    return f"{fence}{language}\n{text}\n{fence}"
