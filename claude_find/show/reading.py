"""A session's messages as a stream, straight from its transcript and safe to show."""

import contextlib
import os
from collections.abc import Iterator

from claude_find.errors import UserError
from claude_find.show.model import Shown
from index.agents import AGENTS
from index.sessions.catalog import Session
from index.text.plain import one_line, plain
from index.text.secrets import mask
from index.transcripts.events import READ_ERRORS, Message, ReadContext, Source
from index.transcripts.files import describe

_TOOL_NAME_CHARS = 80


def read_messages(session: Session, *, tools: bool, subagents: bool, redact: bool) -> Iterator[Shown]:
    """The session's own thread, then each subagent's."""
    for message in _thread(session.agent, session.entry.source):
        if (tools or message.role != "tool") and _clean(message, redact):
            yield Shown(message)
    for entry in session.subagents if subagents else ():
        with contextlib.suppress(UserError):  # The conversation is whole without it.
            for message in _thread(session.agent, entry.source):
                if message.role != "tool":  # None of it was typed by the person or said to them.
                    message.role, message.kind = "tool", "report"
                if not message.inherited and _clean(message, redact):
                    yield Shown(message, one_line(entry.thread.session_id))


def _thread(agent: str, source: Source) -> Iterator[Message]:
    if not os.path.exists(source.path):
        raise UserError("not_found", f"The transcript {source.path} is gone, and no copy of it was kept.")
    try:
        for event in AGENTS[agent].read_whole(source, ReadContext()):
            if isinstance(event, Message):
                yield event
    except Exception as error:  # As in the index: another program's file may hold anything.
        cause = describe(error) if isinstance(error, READ_ERRORS) else f"unexpected content, {type(error).__name__}"
        raise UserError("io_error", f"Cannot read {source.path} ({cause}); see claude-find doctor.") from error


def _clean(message: Message, redact: bool) -> bool:
    """False if nothing is left to show. Masking comes last, since an escape in a secret would hide its shape."""
    text = plain(message.text).strip("\n").rstrip()
    message.text = mask(text) if redact else text
    message.tool = one_line(message.tool, _TOOL_NAME_CHARS)
    return bool(text) or message.kind == "call"
