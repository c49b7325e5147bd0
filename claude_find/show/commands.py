"""The shell commands that a session ran, and those of them that a query means."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import Struct

from claude_find.show.messages import read_messages
from claude_find.term.formats import iso, turn_and_time
from claude_find.term.terminal import Paint
from index.library import Session
from index.text.plain import one_line, plain

if TYPE_CHECKING:
    from index.library import Cluster, Matcher

# What a word counts for, by where it is. People also recall a command by what it was for, or by what it printed.
_IN_COMMAND, _IN_DESCRIPTION, _IN_TURN, _IN_OUTPUT = 1.0, 0.8, 0.35, 0.25
_SHARE_OF_BEST = 0.6
# A long script holds many words by chance: at this length a command's score is halved.
_HALVING_CHARS = 3000
_QUOTED_QUERY_CHARS = 80


class ShellCommand(NamedTuple):
    text: str
    time: float | None
    is_typed: bool
    """By the person, at the agent's prompt."""
    subagent: str | None
    turn: int
    score: float = 0


class CommandList(Struct):
    commands: list[ShellCommand]
    """Oldest first."""
    notice: str | None = None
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
        notice = self.notice if commands or not self.commands else "No command is that short; allow more characters."
        return CommandList(commands, notice, len(self.commands) - len(commands))


def select_commands(session: Session, around: "Matcher | None", turns: range | None = None) -> CommandList:
    """Those of its subagents too. They are not masked."""
    candidates = _read_candidates(session, around, turns)
    if not candidates and session.prompts_only:
        return CommandList([], "Only this session's prompts are left, so the agent's commands are not known.")
    if not candidates:
        return CommandList([], f"This session ran no shell commands{' there' if turns else ''}.")
    commands = [candidate.command for candidate in candidates]
    if around:
        scores, _ = around.score_turns([candidate.clusters + candidate.talk for candidate in candidates])
        scored = zip(commands, scores, strict=True)
        commands = [each._replace(score=score / (1 + len(each.text) / _HALVING_CHARS)) for each, score in scored]
        if not (best := max(command.score for command in commands)):
            query = one_line(around.text, _QUOTED_QUERY_CHARS)
            return CommandList([], f"No command in this session matches '{query}'; try other words.")
        commands = [command for command in commands if command.score >= best * _SHARE_OF_BEST]
    if any(command.subagent for command in commands) and all(command.time for command in commands):
        commands.sort(key=lambda command: command.time or 0)
    return CommandList(commands)


def json_command(command: ShellCommand) -> dict[str, Any]:
    return {
        "command": command.text,
        "time": iso(command.time),
        "turn": command.turn,
        "role": "user" if command.is_typed else "assistant",
        "subagent": command.subagent,
    }


def to_text(commands: Sequence[ShellCommand], paint: Paint) -> str:
    """Nothing is indented or wrapped, so that a selection can be pasted. On a terminal a comment gives the turn."""
    blocks, previous = [], ""
    for command in commands:
        when = turn_and_time(command.turn, command.time) if paint.styled else ""
        heading = paint(f"# {when}", "dim") + "\n" if when and when != previous else ""
        previous = when
        blocks.append(f"{heading}{command.text}\n")
    return "\n".join(blocks)


class _Candidate(Struct):
    command: ShellCommand
    clusters: list["Cluster"]
    """Where the query matches in it, its description or its output."""
    talk: list["Cluster"]
    """Where it matches in what was said in the command's turn. The turn's commands share this list."""


def _read_candidates(session: Session, matcher: "Matcher | None", turns: range | None) -> list[_Candidate]:
    def clusters(text: str, weight: float) -> list["Cluster"]:
        return matcher.clusters(text, weight=weight) if matcher else []

    candidates: list[_Candidate] = []
    by_call: dict[str, _Candidate] = {}
    talk: list[Cluster] = []
    current = None
    for shown in read_messages(session, tools=True, subagents=True, redact=False, turns=turns, diffs=False):
        message = shown.message
        if (shown.subagent or message.turn) != current:
            talk, current = [], shown.subagent or message.turn
        if text := plain(message.command).strip():
            command = ShellCommand(text, message.time, message.role == "user", shown.subagent, message.turn)
            candidates.append(
                _Candidate(command, clusters(text, _IN_COMMAND) + clusters(message.text, _IN_DESCRIPTION), talk)
            )
            if message.call_id:
                by_call[message.call_id] = candidates[-1]
        elif message.role != "tool":
            talk += clusters(message.text, _IN_TURN)
        elif message.kind == "result" and (caller := by_call.get(message.call_id)):
            caller.clusters += clusters(message.text, _IN_OUTPUT)
    return candidates
