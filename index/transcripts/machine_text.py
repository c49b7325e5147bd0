"""Rules for any agent's messages about text that no person wrote: automated turns, and this program's own output."""

import re

from msgspec import Struct

from index.transcripts.events import Message
from index.transcripts.fields import between

# What schedulers, hooks and other sessions wrap a prompt in.
_ENVELOPES = (
    "agent-message",
    "codex_delegation",
    "codex_internal_context",
    "cross-session-message",
    "goal_context",
    "heartbeat",
    "hook_prompt",
    "scheduled-task",
    "subagent_notification",
    "system_notification",
    "task-notification",
    "teammate-message",
    "tick",
)
_ENVELOPE = rf"\s*(?:Another Claude session sent a message[^\n<]*\s*)?<({'|'.join(_ENVELOPES)})(?:\s[^<>]*)?>"
_BOOKKEEPING = r"<(\w+_id|task-id|current_time\w*|decision)>[^<>]*</\1>|</?[a-z][\w-]*(?: [^<>\n]*)?>"
_BARE_HEARTBEATS = ("Read HEARTBEAT.md if it exists", "[OpenClaw heartbeat poll]", "<<autonomous-loop")

# Cursor wakes the agent with these when a background task or a subagent ends.
_WAKE_UPS = ("Briefly inform the user about the task result", "Perform any necessary follow-up actions in response")

_OWN_COMMAND = (
    r"(?m)(?:^!?|[;&|(])[ \t]*(?:\w+=\S* +)*(?:(?:uvx|uv run|pipx run) +)?(?:\S*(?:bin/|Scripts\\))?"
    r"claude-find(?:\.exe)?[ \t]+\S|\A! *claude-find\Z"
)
# A longer call is a script or a document that mentions the command.
_COMMAND_CHARS = 1000
_MAX_OPEN_SEARCHES = 50

# Transcripts hold this for good, so a new wording must still recognise it.
HANDOVER_START = "This is a hand-over from an earlier coding session"
LINE_MARK = "¶"
"""Stands for a line break in a brief that must be one line."""
CONTINUED = "Continued: "


class Handover(Struct, frozen=True):
    """The first line of a brief, which names the session that it is about."""

    agent: str
    session_id: str
    title: str

    @property
    def text(self) -> str:
        return f"{HANDOVER_START} ({self.agent} {self.session_id}), titled: {self.title.removeprefix(CONTINUED)}"


def handover_in(text: str) -> Handover | None:
    if not text.startswith(HANDOVER_START):
        return None
    match = re.match(rf"{HANDOVER_START} \((\S+) (\S{{1,200}})\), titled: ([^\n{LINE_MARK}]{{0,400}})", text)
    return Handover(match[1], match[2], match[3].strip()) if match else None


def attribute(message: Message) -> None:
    """Turns a prompt that a program sent in the person's name into a report, without its markup."""
    text = message.text
    if message.role == "user" and message.kind == "text":
        # With no closing tag, or with a question after it, the person is asking about such a message.
        envelope = re.match(_ENVELOPE, text)
        if envelope and _is_whole(text, envelope[1]):
            message.role, message.kind = "tool", "report"
            message.text = _without_markup(between(text, envelope[0], f"</{envelope[1]}>"))
        elif text.startswith(_BARE_HEARTBEATS) or handover_in(text):
            message.role, message.kind = "tool", "report"
        elif text.rpartition("<user_query>")[2].lstrip().startswith(_WAKE_UPS) and text.startswith(("<", *_WAKE_UPS)):
            message.role, message.kind, message.text = "tool", "report", ""
    elif message.role == "assistant" and text.rstrip().endswith("</heartbeat>"):
        reply, opening, verdict = text.rpartition("<heartbeat>")
        if opening:
            message.text = reply.strip() or _without_markup(verdict)


def _is_whole(text: str, tag: str) -> bool:
    # Claude Code adds a warning after another session's message.
    return text.rstrip().endswith(f"</{tag}>") or (tag.endswith("-message") and f"</{tag}>" in text)


def _without_markup(text: str) -> str:
    return re.sub(_BOOKKEEPING, "", text).strip()


class OwnSearches(Struct):
    """Recognises runs of claude-find. They quote other sessions, and must not be found in place of those."""

    calls: list[str] = []

    def includes(self, message: Message) -> bool:
        """Whether the message is such a run or its output. It must be given every message, in order."""
        if message.kind in ("call", "local") and _runs_claude_find(message):
            self.calls = [*self.calls[-_MAX_OPEN_SEARCHES:], message.call_id]
            return True
        return message.kind == "result" and bool(message.call_id) and message.call_id in self.calls


def _runs_claude_find(message: Message) -> bool:
    if "claude-find" in message.tool or "claude_find" in message.tool:
        return True
    text = message.text
    if message.wrote or len(text) > _COMMAND_CHARS or "claude-find" not in text:
        return False
    return re.search(_OWN_COMMAND, text) is not None
