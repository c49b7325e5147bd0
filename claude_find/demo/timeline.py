"""Turns a scripted session into timed steps, with the ids and token counts that every format needs."""

import datetime
from collections.abc import Iterator

from msgspec import Struct

from claude_find.demo.script import Session, Tool, Turn, stable_id

_SECONDS_BETWEEN_TURNS = 380
_SECONDS_BETWEEN_CALLS = 23
_SYSTEM_PROMPT_TOKENS = 14_000
_THINKING_TOKENS = 240


class Step(Struct):
    id: str
    time: float
    session_id: str
    """Where the step was first taken: in a fork's copied steps, the parent."""


class Prompt(Step):
    text: str


class ModelCall(Step):
    """The model either calls a tool or replies."""

    tool: Tool | None
    text: str
    cached_tokens: int
    input_tokens: int
    output_tokens: int

    @property
    def total_tokens(self) -> int:
        return self.cached_tokens + self.input_tokens + self.output_tokens


def steps_of(session: Session, everything: list[Session], today: datetime.date) -> list[Prompt | ModelCall]:
    """The session's steps, after those that it inherits if it is a fork."""
    own = list(_steps(session, session.turns, today))
    if not (fork := session.fork):
        return own
    parent = next(other for other in everything if (other.project, other.key) == (session.project, fork.of))
    return [*_steps(parent, parent.turns[: fork.after_turns], today), *own]


def _steps(session: Session, turns: list[Turn], today: datetime.date) -> Iterator[Prompt | ModelCall]:
    time = datetime.datetime.combine(today - datetime.timedelta(session.days_ago), session.at).timestamp()
    context = _SYSTEM_PROMPT_TOKENS
    for turn_number, turn in enumerate(turns):
        yield Prompt(stable_id(session.id, turn_number), time, session.id, turn.prompt)
        unseen = turn.prompt
        for call_number, tool in enumerate([*turn.tools, None]):
            time += _SECONDS_BETWEEN_CALLS
            call = ModelCall(
                id=stable_id(session.id, turn_number, call_number),
                time=time,
                session_id=session.id,
                tool=tool,
                text="" if tool else turn.reply,
                cached_tokens=context,
                input_tokens=_tokens(unseen),
                output_tokens=_THINKING_TOKENS + _tokens(tool.run + tool.content + tool.new if tool else turn.reply),
            )
            yield call
            context = call.total_tokens
            unseen = tool.result if tool else ""
        time += _SECONDS_BETWEEN_TURNS


def _tokens(text: str) -> int:
    return len(text) // 4 + 1
