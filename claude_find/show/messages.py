"""Selects a session's messages, and gives them as the JSON document."""

from functools import partial
from typing import Any

from claude_find.show.cutting import both_ends, cut
from claude_find.show.model import Outline, Selection, Shown
from claude_find.show.reading import read_messages
from claude_find.term.formats import iso
from index.query.filters import BadQuery, check_length
from index.sessions.catalog import Session
from index.text.plain import one_line

_QUOTED_QUERY_CHARS = 80


def select_messages(
    session: Session, *, tools: bool, around: str | None, max_chars: int | None, redact: bool
) -> Selection:
    """The messages' texts add up to `max_chars` at most.

    To select a part, the transcript is read twice, first to plan and then to cut, so only that part is ever held.
    """
    if around is not None:
        return _select_around(session, around, tools, max_chars, redact)
    read = partial(read_messages, session, tools=tools, subagents=False, redact=redact)
    if max_chars is None:
        selection = Selection(list(read()))
    else:
        outlines = [Outline(number, len(shown.message.text), True) for number, shown in enumerate(read())]
        selection = cut(read(), outlines, both_ends(outlines, max_chars))
    if not selection.messages:
        selection.note = f"This session holds no messages{'' if tools else ' apart from any tool calls'}."
    return selection


def json_document(record: dict[str, Any], selection: Selection) -> dict[str, Any]:
    return record | {
        "messages": [_json_message(shown) for shown in selection.messages],
        "omitted": selection.omitted._asdict(),
        "notes": [selection.note] if selection.note else [],
    }


def _select_around(session: Session, query: str, tools: bool, max_chars: int | None, redact: bool) -> Selection:
    from claude_find.show.around import best_spans, find_exchanges

    check_length(query)
    if not query.strip():
        raise BadQuery("--around needs some words to look for.")
    read = partial(read_messages, session, tools=True, subagents=True, redact=redact)
    exchanges = find_exchanges(read(), query, tools)
    spans = best_spans(exchanges, max_chars)
    selection = cut(read(), [outline for exchange in exchanges for outline in exchange.outlines], spans)
    if not spans:
        selection.note = f"Nothing in this session matches '{one_line(query, _QUOTED_QUERY_CHARS)}'; try other words."
    return selection


def _json_message(shown: Shown) -> dict[str, Any]:
    message = shown.message
    where_they_apply = {
        "kind": message.kind if message.kind != "text" else None,
        "tool": message.tool,
        "inherited": message.inherited,
        "subagent": shown.subagent,
        "partial": shown.is_partial,
        "omitted_before": shown.gap_before._asdict() if any(shown.gap_before) else None,
    }
    always = {"role": message.role, "text": message.text, "time": iso(message.time) if message.time else None}
    return always | {name: value for name, value in where_they_apply.items() if value}
