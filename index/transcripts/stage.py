"""The stage after every parser: it numbers the turns, pairs each call with its results and finds its edits."""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct

from index.transcripts.edits import PATCH_START, Edit, edits_in_arguments, edits_in_patch
from index.transcripts.events import Event, Message, ReadContext, Thread, Tools, ToolUse
from index.transcripts.fields import argument_text, json_or_text, string_at
from index.transcripts.machine_text import attribute
from index.transcripts.side_files import saved_output

# A result comes before this many further calls.
_RECENT_CALLS = 256


class Stage(Struct):
    """For a large file its state is stored, so that only new lines need reading."""

    transcript: str = ""
    """The transcript's path, above which saved output is looked for."""
    turn: int = 0
    calls: int = 0
    recent_calls: dict[str, tuple[str, str | None]] = {}
    """Our id and the tool, by the agent's id. That may be empty, and some providers give every call the same.

    The tool is None while only a result has come.
    """

    def run(self, events: Iterable[Event], tools: Tools, context: ReadContext) -> Iterator[Event]:
        for event in events:
            if not isinstance(event, Message):
                yield event
                continue
            if event.kind == "call" and event.model is not None and (tools.has_unique_ids or not event.inherited):
                name = event.call_id[-24:] if tools.has_unique_ids else f"{context.thread.session_id}:{self.calls}"
                yield ToolUse(f"{name}:{event.time}", event.time, event.model, event.tool)
            if event.kind == "call" or event.command:
                self._open(event, tools, context.thread)
            elif event.kind == "result" or event.call_id:
                self._pair(event, tools)
            elif not event.text or event.text.isspace():
                continue
            elif event.is_prompt and event.kind == "text" and context.thread.subagent_of:
                event.role = "assistant"  # Another agent wrote it.
            else:
                attribute(event)
            if not event.rewound:
                self.turn += event.is_prompt
                event.turn = self.turn
                yield event

    def _open(self, call: Message, tools: Tools, thread: Thread) -> None:
        self.calls += 1
        known_id, tool = self.recent_calls.pop(call.call_id, ("", ""))
        own_id = known_id if tool is None else str(self.calls)
        self._remember(call.call_id, own_id, call.tool)
        call.awaits_result, call.call_id = bool(call.call_id) and call.model is not None, own_id
        if call.kind == "call" and (call.tool in tools.write or call.tool in tools.delete or PATCH_START in call.text):
            call.edits = tuple(_edits(call, tools, thread))
            paths = (path for edit in call.edits if edit.action != "delete" for path in (edit.path, edit.moved_to))
            call.wrote = tuple(dict.fromkeys(filter(None, paths)))

    def _remember(self, agents_id: str, own_id: str, tool: str | None) -> None:
        self.recent_calls[agents_id] = own_id, tool
        if len(self.recent_calls) > _RECENT_CALLS:
            del self.recent_calls[next(iter(self.recent_calls))]

    def _pair(self, result: Message, tools: Tools) -> None:
        if result.call_id and result.call_id not in self.recent_calls:  # Claude Code may write it before its call.
            self._remember(result.call_id, f"early:{result.call_id}", None)
        result.call_id, tool = self.recent_calls.get(result.call_id, ("", result.tool))
        if result.role != "tool":
            return
        result.tool = tool = result.tool if tool is None else tool
        if tools.output_folder and tool not in tools.read:
            result.text = saved_output(result.text, tools.output_folder, self.transcript) or result.text
        if tool in tools.subagent:
            result.kind = "report"
        elif (tool in tools.quiet and not result.failed) or result.text.isspace():
            result.text = ""
        elif tool == tools.question and not result.failed and (answers := _answers(result.text, tools)):
            result.role, result.kind, result.tool, result.text = "user", "answer", "", answers


def _answers(text: str, tools: Tools) -> str:
    if tools.answer:
        return "\n".join(re.findall(tools.answer, text))
    reply = json_or_text(text)
    return argument_text(reply.get("answers")) if isinstance(reply, dict) else ""


def _edits(call: Message, tools: Tools, thread: Thread) -> Iterator[Edit]:
    folder, edits = "", []
    # Codex also takes a patch as a shell command, or in a script.
    if PATCH_START in call.text and call.tool in tools.patch:
        text = "\n".join(_strings(call.arguments))
        changed = re.search(r"""\bcd +(?:"([^"\n]+)"|'([^'\n]+)'|(\S+)) *&& *apply_?patch\b""", text)
        folder = os.path.join(string_at(call.arguments, "workdir"), "".join(changed.groups("")) if changed else "")
        edits = list(edits_in_patch(text))
    if not edits and (call.tool in tools.write or call.tool in tools.delete):
        edits = list(edits_in_arguments(call.arguments))
    for edit in edits:
        edit.path = _placed(edit.path, folder, thread)
        edit.moved_to = edit.moved_to and _placed(edit.moved_to, folder, thread)
        edit.action = "delete" if call.tool in tools.delete else edit.action
        edit.takes_line_end = tools.takes_line_end
        if not (tools.scratch_files and re.search(tools.scratch_files, edit.path)):
            yield edit


def _placed(path: str, folder: str, thread: Thread) -> str:
    """Absolute, or relative to the thread's first directory."""
    directory = (thread.directory or "") if thread.earlier_directories else ""
    for base in (folder, directory):
        path = path if path[1:2] == ":" else os.path.join(base, path)
    return path


def _strings(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        if isinstance(value := pending.pop(), str):
            yield value
        elif isinstance(value, (dict, list)):
            pending += reversed(value.values() if isinstance(value, dict) else value)


def with_results(messages: Iterable[Message]) -> Iterator[tuple[Message, Message | None]]:
    """Each call or typed command, in order, with its result: the failure if it has several, and else the last."""
    calls: deque[Message] = deque()
    results: dict[str, Message] = {}
    for message in messages:
        if message.kind == "call" or message.command:
            calls.append(message)
            if len(calls) > _RECENT_CALLS:
                yield calls[0], results.pop(calls.popleft().call_id, None)
        elif message.call_id and not (message.call_id in results and results[message.call_id].failed):
            results[message.call_id] = message
    for call in calls:
        yield call, results.get(call.call_id)


def edits_made(messages: Iterable[Message], directory: str | None) -> Iterator[Edit]:
    """The edits that neither failed nor were left waiting for approval. `directory` is the thread's first."""
    for call, result in with_results(messages):
        if call.awaits_result and not result:
            continue
        edits = result.edits if result and result.edits and call.edits else call.edits
        if result and result.failed:
            # Patches apply in order, so those that a failed script did apply are its first.
            edits = call.edits[: len(result.edits)]
        for edit in edits:
            edit.path = absolute(edit.path or call.edits[0].path, directory)
            edit.moved_to = edit.moved_to and absolute(edit.moved_to, directory)
            edit.turn, edit.time, edit.inherited = call.turn, call.time, call.inherited
            yield edit


def absolute(path: str, directory: str | None) -> str:
    is_windows_path = path[1:3] in (":\\", ":/")
    return path if is_windows_path or not directory else os.path.normpath(os.path.join(directory, path))
