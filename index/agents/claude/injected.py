"""Separates the person's words from the text that clients and editors wrap around them."""

import re
from collections.abc import Iterator

from index.transcripts.events import Kind, Link, Message
from index.transcripts.fields import typed_command

_DROPPED = (
    "system-reminder",
    "system_instruction",
    "system-instruction",
    "local-command-caveat",
    "local-command-stdout",
    "local-command-stderr",
    "command-message",
    "user-prompt-submit-hook",
    "session-start-hook",
    "ide_opened_file",
    "ide_selection",
    "ide_diagnostics",
)
_NOT_TYPED: dict[str, Kind] = {
    "bash-stdout": "result",
    "bash-stderr": "result",
    "task-notification": "report",
    "teammate-message": "report",
}
_NOTICES = (
    "[Request interrupted by user",
    "Caveat: The messages below were generated",
    "Base directory for this skill:",
)
# A prompt that the person sent from a chat app.
CHANNEL_OPENING = "<channel source="
_SUMMARY_OPENING = "This session is being continued from a previous conversation"
_PLAN_FOOTER = "\n\nIf you need specific details from before exiting plan mode"

# Commands that set up the client, and that the model never answers. For any other, the parser waits to see.
_LOCAL_COMMANDS = (
    "add-dir agents branch cd clear compact config context copy cost doctor effort exit export fast fork help hooks "
    "ide login logout mcp memory model permissions plugin quit reload-plugins rename resume rewind skills stats status "
    "tasks theme usage vim voice"
)


def split_user_text(text: str, time: float | None) -> Iterator[Message]:
    """The messages in one text block that was sent in the person's name."""
    text = text.strip()
    if text.startswith(_SUMMARY_OPENING):
        yield Message("summary", text, time)
        return
    if "<" in text:
        text, elements = _cut_elements(text)
        for tag, body in elements:
            if tag in _NOT_TYPED and (body := _report_text(body)):
                yield Message("tool", body, time, _NOT_TYPED[tag])
        if any(tag == "task-notification" for tag, _ in elements):
            return
        if command := _command(text, time):
            yield command
            return
        if text.startswith(CHANNEL_OPENING):
            text = re.sub(r"</?channel\b[^<>]*>\n?", "", text)
        text = re.sub(r"</?pasted_content\b[^<>\n]*>\n?", "", text).strip()
    if text and not text.startswith(_NOTICES):
        yield Message("user", text.partition(_PLAN_FOOTER)[0].rstrip(), time)


def plan_in(prompt: str) -> Link | None:
    """A plan is carried out in a new session, whose first prompt ends with the planning session's path."""
    if not prompt.startswith("Implement the following plan"):
        return None
    named = re.findall(r"full transcript at: [^\n]*[/\\]([\w-]{1,100})\.jsonl", prompt.rpartition(_PLAN_FOOTER)[2])
    return Link("plan", session_id=named[-1] if named else "")


def typed_kind(text: str) -> Kind:
    """For an input as it was typed, without the tags that a transcript puts around a command."""
    command = re.match(r"/([\w:-]+)(?:\s|$)", text)
    if text.startswith("!") or (command and command[1] in _LOCAL_COMMANDS.split()):
        return "local"
    if not command:
        return "text"
    # With no reply to go by, a bare command cannot be told from one that the client handled.
    return "command" if command.end() < len(text) else "local"


def _cut_elements(text: str) -> tuple[str, list[tuple[str, str]]]:
    """The text without the known elements, and each element's tag and body."""
    opening = re.compile(rf"<({'|'.join((*_DROPPED, *_NOT_TYPED))})(?: [^<>\n]*)?>")
    kept, elements, unclosed, position = [], [], set(), 0
    for match in opening.finditer(text):
        tag = match[1]
        if match.start() < position or tag in unclosed:
            continue
        # Output and reports begin a line. In the middle of one, the person is talking about the tag.
        if tag in _NOT_TYPED and text[max(position, match.start() - 80) : match.start()].rpartition("\n")[2].strip():
            continue
        end = text.find(f"</{tag}>", match.end())
        if end < 0:
            unclosed.add(tag)
            continue
        kept.append(text[position : match.start()])
        elements.append((tag, text[match.end() : end]))
        position = end + len(tag) + 3
    return "".join([*kept, text[position:]]).strip(), elements


def _report_text(body: str) -> str:
    if "<task-id>" in body:
        return "\n".join(filter(None, (_element(body, "summary"), _element(body, "result"))))
    body = body.strip()
    return "" if body.startswith('{"type":') else body


def _command(text: str, time: float | None) -> Message | None:
    if text.startswith("<bash-input>"):
        return typed_command(_element(text, "bash-input"), time)
    if not text.startswith("<command-"):
        return None
    name = _element(text, "command-name").removeprefix("/")
    typed = f"/{name} {_element(text, 'command-args')}".strip()
    if not name:
        return None
    return Message("user", typed, time, "local" if name in _LOCAL_COMMANDS.split() else "command")


def _element(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()
