"""Chooses the turns that may answer a question, and how much of each. Nothing here calls a model."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from claude_find.app import App
from claude_find.resume.plan import Launch, ResumeOptions, plan_resume
from claude_find.status import SessionStatus
from claude_find.term.formats import iso
from index.library import Session
from index.projects import project_label
from index.text.plain import plain
from index.text.secrets import mask_strictly

if TYPE_CHECKING:
    from index.library import Excerpt, Results, Turn

SESSIONS_SEARCHED = 8
_TURNS_CONSIDERED = 40
# The best turn may be this long, and each other turn less, by its score. Most turns are whole at the shorter length.
_LONGEST_TURN_CHARS, _SHORTEST_TURN_CHARS = 5000, 1400
_LARGEST_SHARE = 0.2
# A decision is often reversed in the very next turn, which need not repeat the question's words.
_FOLLOWED_TURNS = 4
_SPEAKERS = {"user": "Developer", "assistant": "Agent", "tool": "Tool", "summary": "Summary"}
_QUOTATION_MARKS = "\"'“”‘’"
_FEWEST_QUOTED_CHARS = 4
# The scripts from Thai onwards mostly put no spaces between words.
_LETTER = r"[^\W_\u0e00-\u1cff\u2e80-\U0010ffff]"
_WITHIN_WORD = f"(?<={_LETTER})(?={_LETTER})"
# A part of 5,000, -5 or "can't" says something else.
_WITHIN_VALUE = r"(?<=\d)(?=[-.,:/]\d)|(?<=\d[-.,:/])(?=\d)|(?<=\s[-−.])(?=\d)|(?<=n)(?=['’]t\b)"


class SourceTurn(Struct, frozen=True):
    turn: "Turn"
    text: str
    """As much as there is room for, masked strictly."""

    @property
    def session(self) -> Session:
        return self.turn.session

    @property
    def project(self) -> str:
        return mask_strictly(project_label(self.session.directory))

    @property
    def title(self) -> str:
        return mask_strictly(self.session.headline)

    def find(self, quote: str) -> str | None:
        """The quote as the turn has it, or None if one speaker did not say that in one stretch."""
        if not (pattern := _quote_pattern(quote.strip("… "))):
            return None
        for _, text in _by_speaker(self.turn.messages):
            if match := pattern.search(text):
                return quote if quote in text else match[0]
        return None

    def with_text(self, status: SessionStatus) -> dict[str, Any]:
        return self.record(status) | {"text": self.text}

    def record(self, status: SessionStatus) -> dict[str, Any]:
        plan = plan_resume(self.session, status, ResumeOptions())
        return {
            "session_id": self.session.id,
            "agent": self.session.agent,
            "title": self.title,
            "project": self.project,
            "turn": self.turn.number,
            "time": iso(self.turn.time),
            "resume_command": plan.line if isinstance(plan, Launch) else None,
        }


def best_turns(app: App, words: str, sessions: Sequence[Session], results: "Results | None") -> list["Turn"]:
    """Best first, and after each of the very best the turn that follows it."""
    turns = app.library.best_turns(words, sessions[:SESSIONS_SEARCHED], _TURNS_CONSIDERED, results=results)
    matched = {identity(turn): turn for turn in turns}
    ordered = []
    for place, turn in enumerate(turns):
        ordered.append(turn)
        if place < _FOLLOWED_TURNS and (following := turn.following()):
            ordered.append(matched.get(identity(following), following))
    return ordered


def pack(turns: Iterable["Turn"], room: int, size: Callable[[SourceTurn], int]) -> list[SourceTurn]:
    """As many as fit, in the same order. `size` is how much of the room one takes."""
    sources: dict[object, SourceTurn] = {}
    most_chars, best_score = min(_LONGEST_TURN_CHARS, room * _LARGEST_SHARE), 0.0
    for turn in turns:
        if room < _SHORTEST_TURN_CHARS:
            break
        best_score = best_score or turn.score or 1
        chars = max(most_chars * min(turn.score / best_score, 1), _SHORTEST_TURN_CHARS)
        if identity(turn) not in sources and size(source := excerpted(turn, int(chars))) <= room:
            sources[identity(turn)] = source
            room -= size(source)
    return list(sources.values())


def excerpted(turn: "Turn", chars: int) -> SourceTurn:
    return SourceTurn(turn, "\n\n".join(f"{speaker}: {text}" for speaker, text in _by_speaker(turn.pieces(chars))))


def _quote_pattern(quote: str) -> re.Pattern[str] | None:
    """Whole words in the same order. A model tends to change spaces and quotation marks, and to drop Markdown's."""
    tokens = re.findall(r"\w+|[^\w\s*`]", quote)
    if len("".join(tokens)) < _FEWEST_QUOTED_CHARS:
        return None
    parts = (f"[{_QUOTATION_MARKS}]" if token in _QUOTATION_MARKS else re.escape(token) for token in tokens)
    edge = f"(?!{_WITHIN_WORD}|{_WITHIN_VALUE})"
    return re.compile(edge + rf"(?!{_WITHIN_WORD})[\s*`]*+".join(parts) + edge)


def _by_speaker(messages: Iterable["Excerpt"]) -> Iterator[tuple[str, str]]:
    for role, group in groupby(messages, key=lambda message: message.role):
        yield _SPEAKERS[role], mask_strictly(plain("\n".join(message.text for message in group)))


def identity(turn: "Turn") -> tuple[object, str]:
    """The same for a fork's copy of its parent's turn."""
    return turn.time or (turn.session.key, turn.number), turn.prompt
