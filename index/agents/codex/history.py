"""`history.jsonl`: each interactive input. It names no directory."""

from collections.abc import Iterator

from msgspec import Struct

from index.agents.prompt_log import LoggedPrompt
from index.transcripts.events import ReadContext
from index.transcripts.fields import epoch
from index.transcripts.json_lines import decode_line


class _Input(Struct):
    session_id: str = ""
    ts: float | None = None
    text: str = ""


def logged_prompts(line: bytes, context: ReadContext) -> Iterator[LoggedPrompt]:
    for record in decode_line(line, _Input, context):
        text = record.text.strip()
        is_local = text.startswith("!") or (text.startswith("/") and text[1:].isalpha())
        yield LoggedPrompt(record.session_id, text, epoch(record.ts), "local" if is_local else "text")
