"""A session as its turns: choosing some by number, and the outline."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from msgspec import Struct

from claude_find.errors import UserError
from claude_find.show.messages import read_messages
from claude_find.term.formats import cells, counted, fit, iso
from claude_find.term.terminal import Paint
from index.library import Session
from index.text.plain import one_line
from index.transcripts.events import Message


def turn_range(text: str, session: Session) -> range:
    """From `3`, `3-5`, `last` or `3-last`. A range may run past the last turn."""
    found = re.fullmatch(r"(\d{1,9}|last)(?:(?:-|\.\.)(\d{1,9}|last))?", "".join(text.lower().split()))
    if not found:
        raise UserError("bad_argument", f"'{one_line(text, 40)}' is not a turn. Give N, N-M or last.")
    first, last = (session.turns if end == "last" else int(end) for end in (found[1], found[2] or found[1]))
    if first > session.turns:
        raise UserError("not_found", f"There is no turn {first}: this session has {counted(session.turns, 'turn')}.")
    if last < first or (session.turns and not last):
        raise UserError("bad_argument", f"'{text}' holds no turn. They count upwards, from 1.")
    return range(first, last + 1)


class WholeTurn(Struct):
    """All that was said in it and the calls that were made, without their output."""

    number: int
    messages: list[Message]

    @property
    def time(self) -> float | None:
        return self.messages[0].time

    @property
    def prompt(self) -> str:
        return self.messages[0].text if self.messages[0].is_prompt else ""

    @property
    def replies(self) -> list[str]:
        return [message.text for message in self.messages if message.role == "assistant"]

    @property
    def calls(self) -> list[Message]:
        return [message for message in self.messages if message.kind == "call"]

    @property
    def wrote(self) -> list[str]:
        return list(dict.fromkeys(path for call in self.calls for path in call.wrote))


def read_turns(session: Session, turns: range | None = None) -> list[WholeTurn]:
    """Not masked. What comes before the first prompt is turn 0."""

    def kept() -> Iterator[Message]:
        calls: dict[str, Message] = {}
        for shown in read_messages(session, tools=True, subagents=False, redact=False, turns=turns, diffs=False):
            message = shown.message
            if message.kind == "call":
                calls[message.call_id] = message
                message.text, message.edits = "", ()
                yield message
            elif message.role != "tool":
                yield message
            elif message.failed and (call := calls.get(message.call_id)):
                call.wrote = message.wrote

    return [WholeTurn(number, list(messages)) for number, messages in groupby(kept(), lambda message: message.turn)]


def outline_entry(turn: WholeTurn, prompt: str, reply: str) -> dict[str, Any]:
    return {"turn": turn.number, "time": iso(turn.time), "prompt": prompt, "reply": reply, "files": len(turn.wrote)}


def outline_text(entries: Sequence[dict[str, Any]], paint: Paint, columns: int) -> str:
    """One line for each turn. The reply gets the room that a short prompt leaves."""
    lines, digits = [], len(str(entries[-1]["turn"])) if entries else 0
    for entry in entries:
        when = (entry["time"] or "")[:16].replace("T", " ")
        files = f"  [{counted(entry['files'], 'file')}]" if entry["files"] else ""
        room = max(columns - digits - len(when) - len(files) - 4, 20)
        said = prompt_and_reply(entry["prompt"], entry["reply"], room, paint)
        lines.append(
            f"{paint(str(entry['turn']).rjust(digits), 'bold')}  {paint(when, 'dim')}  {said}{paint(files, 'dim')}\n"
        )
    return "".join(lines)


def prompt_and_reply(prompt: str, reply: str, columns: int, paint: Paint) -> str:
    """A prompt such as "yes" says little by itself."""
    spare = columns - cells(prompt)
    if not reply or spare < 20:
        return fit(prompt, columns).rstrip()
    return prompt + paint(fit(f" → {reply}", spare).rstrip(), "dim")
