"""`history.jsonl`: each interactive input, with short pastes inline and long ones in `paste-cache/`."""

import os
import re
from collections.abc import Iterator

from msgspec import Struct

from index.agents.claude.injected import typed_kind
from index.agents.prompt_log import LoggedPrompt
from index.transcripts.events import ReadContext
from index.transcripts.fields import epoch
from index.transcripts.json_lines import decode_line

_PLACEHOLDER = re.compile(r"\[(?:Pasted text|\.\.\.Truncated text) #(\d+)(?: \+\d+ lines)?\.*\]")


class _Paste(Struct, rename="camel"):
    content: str | None = None
    content_hash: str | None = None


class _Input(Struct, rename="camel"):
    display: str = ""
    pasted_contents: dict[str, _Paste] = {}
    timestamp: float | str | None = None
    project: str | None = None
    session_id: str | None = None


def logged_prompts(line: bytes, context: ReadContext) -> Iterator[LoggedPrompt]:
    for record in decode_line(line, _Input, context):
        text = record.display.strip()
        time = epoch(record.timestamp)
        prompt = LoggedPrompt(record.session_id or "", text, time, typed_kind(text), record.project)
        for placeholder in _PLACEHOLDER.finditer(text):
            paste = record.pasted_contents.get(placeholder[1], _Paste())
            if paste.content:
                prompt.text = prompt.text.replace(placeholder[0], paste.content)
            elif paste.content_hash and paste.content_hash.isalnum():
                prompt.pastes[placeholder[0]] = f"{paste.content_hash}.txt"
        if text.startswith("/cd ") and record.project and "\0" not in text:
            target = os.path.expanduser(text.removeprefix("/cd ").strip(" \"'"))
            prompt.moves_to = target if target[1:2] == ":" else os.path.normpath(os.path.join(record.project, target))
        yield prompt
