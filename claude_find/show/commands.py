"""The shell commands that a session ran, and those of them that a query means."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from claude_find.show.messages import read_messages
from claude_find.term.formats import counted, iso, local_time
from claude_find.term.terminal import Paint
from index.library import Session
from index.text.plain import one_line, plain
from index.text.secrets import mask

if TYPE_CHECKING:
    from index.library import Locator

# What a term counts for, by where it is. People also recall a command by what it was for, or by what it printed.
_IN_COMMAND, _IN_DESCRIPTION, _IN_EXCHANGE, _IN_OUTPUT = 1.0, 0.8, 0.35, 0.25
_SHARE_OF_BEST = 0.6
# A long script holds many words by chance: at this length a command's score is halved.
_HALVING_CHARS = 3000
_QUOTED_QUERY_CHARS = 80


class ShellCommand(Struct):
    text: str
    time: float | None
    is_typed: bool
    """By the person, at the agent's prompt."""
    subagent: str | None
    score: float = 0


class CommandList(Struct):
    commands: list[ShellCommand]
    """Oldest first."""
    note: str | None = None
    """Why there are none."""
    omitted: int = 0

    @property
    def best_first(self) -> list[ShellCommand]:
        """Of equals the latest, which is likeliest to be the one that worked."""
        return sorted(self.commands, key=lambda command: command.score)[::-1]

    def within(self, max_chars: int) -> "CommandList":
        """The best that fit. None is cut, since a part of a command may do something else."""
        kept = set()
        for command in self.best_first:
            if len(command.text) <= max_chars:
                kept.add(id(command))
                max_chars -= len(command.text)
        commands = [command for command in self.commands if id(command) in kept]
        note = self.note if commands or not self.commands else "No command is that short; allow more characters."
        return CommandList(commands, note, len(self.commands) - len(commands))


def select_commands(session: Session, around: "Locator | None", *, redact: bool) -> CommandList:
    """Those of its subagents too."""
    candidates = _read_candidates(session, around, redact)
    if not candidates and session.prompts_only:
        return CommandList([], "Only this session's prompts are left, so the agent's commands are not known.")
    if not candidates:
        return CommandList([], "This session ran no shell commands.")
    commands = [candidate.command for candidate in candidates]
    if around:
        _score(candidates, around)
        if not (best := max(command.score for command in commands)):
            query = one_line(around.text, _QUOTED_QUERY_CHARS)
            return CommandList([], f"No command in this session matches '{query}'; try other words.")
        commands = [command for command in commands if command.score >= best * _SHARE_OF_BEST]
    if any(command.subagent for command in commands) and all(command.time for command in commands):
        commands.sort(key=lambda command: command.time or 0)
    return CommandList(commands)


def best_command(session: Session, query: "Locator | None", *, redact: bool = False) -> str | None:
    """Without a query, the last one."""
    return next((command.text for command in select_commands(session, query, redact=redact).best_first), None)


def commands_document(record: dict[str, Any], found: CommandList) -> dict[str, Any]:
    commands = [
        {
            "command": command.text,
            "time": iso(command.time) if command.time else None,
            "role": "user" if command.is_typed else "assistant",
            "subagent": command.subagent,
        }
        for command in found.commands
    ]
    return record | {"commands": commands, "omitted_commands": found.omitted, "notes": notes(found)}


def notes(found: CommandList) -> list[str]:
    if found.note:
        return [found.note]
    return [f"Left out: {counted(found.omitted, 'command')}."] if found.omitted else []


def to_text(commands: Sequence[ShellCommand], paint: Paint) -> str:
    """Nothing is indented or wrapped, so that a selection can be pasted. On a terminal a comment gives the time."""
    return "\n".join(_text_blocks(commands, paint))


def _text_blocks(commands: Sequence[ShellCommand], paint: Paint) -> Iterator[str]:
    previous = ""
    for command in commands:
        when = local_time(command.time) if command.time and paint.styled else ""
        heading = paint(f"# {when}", "dim") + "\n" if when and when != previous else ""
        previous = when
        yield f"{heading}{command.text}\n"


class _Candidate(Struct):
    command: ShellCommand
    terms: dict[str, float]
    """The query's terms in it or its output, each with the weight of the best place where it is."""
    exchange_terms: set[str]
    """Those in what was said from the prompt before it to the next. The exchange's commands share this set."""


def _read_candidates(session: Session, locator: "Locator | None", redact: bool) -> list[_Candidate]:
    def terms_in(text: str) -> set[str]:
        return set().union(*locator.offsets(text)) if locator else set()

    candidates: list[_Candidate] = []
    by_call: dict[str, _Candidate] = {}
    exchange_terms: set[str] = set()
    subagent = None
    # Only the commands are shown, so only they are masked.
    for shown in read_messages(session, tools=True, subagents=True, redact=False):
        message = shown.message
        if shown.subagent != subagent or (message.role == "user" and message.kind != "answer"):
            exchange_terms, subagent = set(), shown.subagent
        if text := plain(message.command).strip():
            command = ShellCommand(mask(text) if redact else text, message.time, message.role == "user", subagent)
            terms = dict.fromkeys(terms_in(message.text), _IN_DESCRIPTION) | dict.fromkeys(terms_in(text), _IN_COMMAND)
            candidates.append(_Candidate(command, terms, exchange_terms))
            if message.call_id:
                by_call[message.call_id] = candidates[-1]
        elif message.role != "tool":
            exchange_terms |= terms_in(message.text)
        elif message.kind == "result" and (caller := by_call.get(message.call_id)):
            caller.terms = dict.fromkeys(terms_in(message.text), _IN_OUTPUT) | caller.terms
    return candidates


def _score(candidates: Sequence[_Candidate], locator: "Locator") -> None:
    frequency = Counter(term for candidate in candidates for term in candidate.terms)
    for candidate in candidates:
        places = dict.fromkeys(candidate.exchange_terms, _IN_EXCHANGE)
        places |= {term: max(place, places.get(term, 0)) for term, place in candidate.terms.items()}
        total = math.fsum(
            place * locator.weights[term] * math.log(1 + len(candidates) / max(frequency[term], 1))
            for term, place in places.items()
        )
        candidate.command.score = total / (1 + len(candidate.command.text) / _HALVING_CHARS)
