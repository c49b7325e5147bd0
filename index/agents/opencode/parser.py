"""Turns a session's messages and parts into events."""

import re
from collections.abc import Iterable, Iterator

from index.agents.opencode.records import MessageRecord, Part, SessionRecord, Turn
from index.transcripts.content import between, has_text, patched_paths, shell_escape, without_blocks
from index.transcripts.events import Event, Message, Thread, ToolUse, Usage
from index.transcripts.values import argument_text, epoch, path_argument

_WRITING_TOOLS = ("write", "edit", "multiedit")
_SHELL_ESCAPE_NOTICE = "The following tool was executed by the user"


def events_of(session: SessionRecord, turns: Iterable[Turn], thread: Thread) -> Iterator[Event]:
    _note_session(session, thread)
    rewound = after_shell_notice = False
    for message, parts in turns:
        time = epoch(message.time.created)
        inherited = bool(time and thread.created and time < thread.created)
        rewound = rewound or bool(session.revert and session.revert.messageID == message.id)
        if message.role == "user":
            said: Iterable[Message] = [_prompt(parts, time, thread)]
        elif after_shell_notice:
            said = _shell_escapes(parts, time)
        else:
            said = _reply(message, parts, time)
            if not inherited:
                yield from _counted(message, parts, time, f"{session.id}:{message.id}")
        after_shell_notice = any(part.synthetic and part.text == _SHELL_ESCAPE_NOTICE for part in parts)
        for event in () if rewound else filter(has_text, said):
            event.inherited = inherited
            yield event


def _note_session(session: SessionRecord, thread: Thread) -> None:
    thread.session_id = session.id
    thread.directory = session.directory or None
    thread.created = epoch(session.time.created)
    thread.subagent_of = session.parentID or None
    thread.archived = bool(session.time.archived)
    if not session.title or re.match(r"(New|Child) session - \d{4}-", session.title):
        return
    if session.parentID or re.search(r" \(fork #\d+\)$", session.title):
        thread.generated_title = session.title
    else:
        thread.name = session.title


def _prompt(parts: list[Part], time: float | None, thread: Thread) -> Message:
    text = "\n".join([part.text for part in parts if part.type == "text" and not part.synthetic]).strip()
    # `opencode run` puts quotes around an argument that has spaces.
    if " " in text and re.fullmatch(r'"(?:\\"(?!$)|[^"])*+"', text):
        text = text[1:-1].replace('\\"', '"')
    return Message("assistant" if thread.subagent_of else "user", without_blocks(text, ("system-reminder",)), time)


def _shell_escapes(parts: list[Part], time: float | None) -> Iterator[Message]:
    for part in parts:
        if part.type == "tool":
            yield from shell_escape(argument_text(part.state.input), part.state.output or "", time)


def _reply(message: MessageRecord, parts: list[Part], time: float | None) -> Iterator[Message]:
    for part in parts:
        if part.type == "text" and not part.synthetic:
            yield Message("summary" if message.summary is True else "assistant", part.text, time)
        elif part.type == "tool":
            yield _call(part, time)
            yield _result(part, time)


def _call(part: Part, time: float | None) -> Message:
    text = argument_text(part.state.input)
    wrote = path_argument(part.state.input, "filePath") if part.tool in _WRITING_TOOLS else patched_paths(text)
    return Message("tool", text, time, "call", part.tool, () if part.state.status == "error" else wrote)


def _result(part: Part, time: float | None) -> Message:
    text = part.state.output or part.state.error or ""
    if part.tool == "task":
        return Message("tool", between(text, "<task_result>", "</task_result>") or text, time, "report", part.tool)
    if part.tool == "question" and (answers := re.findall(r'"="(.*?)"(?=, "|\. You can now)', text)):
        return Message("user", "\n".join(answers), time, "answer")
    return Message("tool", text, time, "result", part.tool)


def _counted(message: MessageRecord, parts: list[Part], time: float | None, call_id: str) -> Iterator[Usage | ToolUse]:
    # Where one message took several model calls, its own count is only that of the last.
    steps = [part.tokens for part in parts if part.type == "step-finish"]
    for position, tokens in enumerate(steps if len(steps) > 1 else [message.tokens]):
        if tokens:
            prompt = (tokens.input, tokens.cache.read, tokens.cache.write)
            # Versions differ on whether `output` includes reasoning, but the total is right in all.
            output = (
                max(tokens.total - sum(prompt), tokens.output) if tokens.total else tokens.output + tokens.reasoning
            )
            yield Usage(f"{call_id}:{position}", time, message.modelID, *prompt, output)
    for position, part in enumerate(parts):
        if part.type == "tool":
            yield ToolUse(f"{call_id}:tool{position}", time, message.modelID, part.tool)
