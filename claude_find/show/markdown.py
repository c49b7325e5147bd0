"""A conversation as Markdown source."""

import re
from collections.abc import Iterator

from claude_find.show.fences import balanced, fenced
from claude_find.show.layout import facts, sections, tool_label
from claude_find.show.model import Selection, Shown
from index.sessions.catalog import Session


def to_markdown(session: Session, selection: Selection) -> str:
    return "\n\n".join(_blocks(session, selection)) + "\n"


def _blocks(session: Session, selection: Selection) -> Iterator[str]:
    yield f"# {_literal(session.title)}"
    yield "\n".join(f"- {label}: {_literal(value)}" for label, value in facts(session).items())
    for section in sections(session, selection):
        if isinstance(section, str):
            yield f"*[{section}]*"
        else:
            yield f"## {' · '.join(filter(None, (_literal(section.speaker), section.when)))}"
            yield from map(_message, section.messages)


def _message(shown: Shown) -> str:
    text = shown.message.text
    if shown.message.role != "tool":
        return balanced(text, shown.open_fence)
    label = f"**{_literal(tool_label(shown))}**"
    return f"{label}\n\n{fenced(text)}" if text else label


def _literal(line: str) -> str:
    """Escapes only what would make a tag, a link or an entity, so that paths and ids can still be copied."""
    return re.sub(r"<|\](?=\()|&(?=#?\w+;)", r"\\\g<0>", line)
