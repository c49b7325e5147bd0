"""What a thread left open: the tasks on the agent's own list, and a turn that got no closing reply."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from index.store.session_index import Remark
from index.text.plain import one_line, strip_escapes
from index.text.secrets import mask
from index.transcripts.commands import is_named
from index.transcripts.events import Message
from index.transcripts.fields import json_or_text

_LIST_TOOL = r"(?i)\A(?!mcp)(?:[a-z]+_?)?(?:todo(?:s|_?write|_?list)?|update_plan)\Z"
_TEXT_KEYS = ("subject", "step", "content", "title", "description", "text")
_CLOSED = ("completed", "complete", "done", "cancelled", "canceled", "deleted", "skipped", "x")
_CHECKLIST_ITEM = r"(?m)^[ \t]*(?:[-*]|\d+\.) +\[([\w -]+)\] +(.+)"
_MAX_TASKS, _TASK_CHARS, _MASKED_CHARS = 200, 200, 2000


class OpenWork(Struct):
    """Give it every message, in order. Agents' lists differ in their tools' names, but hardly in their shape."""

    tasks: dict[str, Remark] = {}
    """The open ones, by the agent's id."""
    created: int = 0
    unnumbered: dict[str, str] = {}
    """By the call that created it, the id that a task has until the call's result gives the real one."""
    replaced: tuple[str, dict[str, Remark]] | None = None
    """The last call that gave a whole list, and the tasks from before it, in case it fails."""
    awaits_reply: bool = False

    def add(self, message: Message) -> None:
        if message.kind == "call":
            self.awaits_reply = True
            self._add_call(message)
        elif message.role == "assistant" or message.is_prompt:
            self.awaits_reply = message.is_prompt
        elif message.failed and self.replaced and message.call_id == self.replaced[0]:
            self.tasks = self.replaced[1]
        elif self.unnumbered and (guess := self.unnumbered.pop(message.call_id, None)):
            task, number = self.tasks.pop(guess, None), re.search(r"#(\w+)", message.text)
            if task and not message.failed:
                self.tasks[number[1] if number else str(self.created)] = task

    def _add_call(self, call: Message) -> None:
        arguments = call.arguments
        if isinstance(arguments, list):  # The objects in a script of Codex's, which can call the tool.
            if steps := [item for item in arguments if isinstance(item, dict) and {"step", "status"} <= item.keys()]:
                self._replace(steps, call)
        elif not isinstance(arguments, dict):
            return
        elif call.tool == "TaskCreate":
            self.created += 1
            self.unnumbered[call.call_id] = f"call {call.call_id}"
            self._set(self.unnumbered[call.call_id], arguments, call)
        elif call.tool == "TaskUpdate":
            self._set(str(arguments.get("taskId")), arguments | {"description": None}, call)
        elif is_named(_LIST_TOOL, call.tool):
            for items in list(_lists_in(arguments))[:1]:
                self._replace(items, call, merge=arguments.get("merge") is True)
        elif "task_progress" in arguments:  # Cline sends its list with any call.
            for items in _lists_in({"": arguments["task_progress"]}):
                self._replace(items, call)

    def _replace(self, items: list[Any], call: Message, merge: bool = False) -> None:
        self.replaced, self.tasks = (call.call_id, self.tasks), dict(self.tasks) if merge else {}
        for position, item in enumerate(items):
            if isinstance(item, dict):
                self._set(str(item.get("id", position)), item, call)

    def _set(self, key: str, item: dict[str, Any], call: Message) -> None:
        text = next((text for name in _TEXT_KEYS if isinstance(text := item.get(name), str) and text.strip()), "")
        if str(item.get("status")).lower() in _CLOSED:
            self.tasks.pop(key, None)
        elif text and (key in self.tasks or len(self.tasks) < _MAX_TASKS):
            self.tasks[key] = Remark(one_line(mask(strip_escapes(text[:_MASKED_CHARS])), _TASK_CHARS), call.time)


def _lists_in(arguments: dict[str, Any]) -> Iterator[list[Any]]:
    """A list of tasks comes as objects, as their JSON, or as a Markdown checklist."""
    for value in arguments.values():
        value = json_or_text(value) if isinstance(value, str) else value
        if isinstance(value, list):
            yield value
        elif isinstance(value, str) and (items := re.findall(_CHECKLIST_ITEM, value)):
            yield [{"status": status, "text": text} for status, text in items]
