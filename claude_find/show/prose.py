"""Parses the Markdown that a model wrote, so that nothing in it acts on a terminal or in a browser."""

from functools import cache

from markdown_it import MarkdownIt
from markdown_it.token import Token

from claude_find.show.fences import balanced
from claude_find.show.model import Shown
from index.text.plain import plain

# Longer text is a dump, not prose, and parsing it can take minutes.
_LONGEST_PROSE = 100_000
_MAX_NESTING = 20


@cache
def parser() -> MarkdownIt:
    """HTML and reference definitions stay visible as text, and an image is only a link."""
    options = {"html": False, "breaks": True, "maxNesting": _MAX_NESTING}
    return MarkdownIt("js-default", options).disable(["image", "reference"])


def parse(shown: Shown) -> list[Token] | None:
    """None for what reads better exactly as it is, such as a prompt with its pasted logs and code."""
    message = shown.message
    is_prose = message.role in ("assistant", "summary") or message.kind == "report"
    if not is_prose or len(message.text) > _LONGEST_PROSE:
        return None
    tokens = parser().parse(balanced(message.text, shown.open_fence))
    if any(token.level >= _MAX_NESTING - 1 for token in tokens):  # The parser drops what lies deeper.
        return None
    for block in tokens:
        for token in (block, *(block.children or ())):
            _clean(token)
    return tokens


def _clean(token: Token) -> None:
    """Parsing decodes `&#13;` and a link's `%1b`, so clean text can come out with control characters."""
    token.content, token.info = plain(token.content), plain(token.info)
    token.attrs = {name: plain(value) if isinstance(value, str) else value for name, value in token.attrs.items()}
