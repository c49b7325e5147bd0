"""Parses a Gemini CLI session into events."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import dropwhile
from typing import Any, Literal

from msgspec import Struct, field

from index.agents.gemini import project_root
from index.transcripts.edits import Edit
from index.transcripts.events import Event, Message, ReadContext, Source, Thread
from index.transcripts.fields import (
    Count,
    Part,
    PromptTokens,
    argument_text,
    between,
    epoch,
    marked,
    parts_of,
    shell_escape,
    tool_call,
    tool_result,
    without_blocks,
)
from index.transcripts.files import file_contains, plain_name, read_small_text
from index.transcripts.json_lines import first_records, read_document, read_lines

_INJECTED_TAGS = ("session_context", "loaded_context", "hook_context", "system_instruction")
_INJECTED_OPENINGS = (
    "<session_context>",
    "This is the Gemini CLI. We are setting up the context",
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
    "System: Please continue.",
    "System: Potential loop detected",
)
_STOCK_REPLIES = ("Got it. Thanks for the context!", "Got it. Thanks for the additional context!")


class _Function(Struct, gc=False):
    """A call or its response."""

    id: str = ""
    name: str = ""
    args: Any = None
    response: Any = None


class GeminiPart(Part, rename="camel", gc=False):
    thought: Any = None
    function_call: _Function | None = None
    function_response: _Function | None = None


_Step = Literal["prompt", "work", "reply", "failure", "notice"]
Content = str | GeminiPart | list[str | GeminiPart] | None


class Call(Struct, rename="camel", gc=False):
    id: str = ""
    name: str = ""
    args: Any = None
    status: str = ""
    result: Content = None
    result_display: Any = None


class _Tokens(Struct, gc=False):
    input: Count = 0
    cached: Count = 0
    tool: Count = 0
    output: Count = 0
    thoughts: Count = 0


class Record(Struct, rename="camel", gc=False):
    """A header, a message or a change to the log. An old session is one header that holds all its messages."""

    session_id: str = ""
    project_hash: str = ""
    start_time: str | float | None = None
    kind: str | None = None
    summary: str | None = None
    messages: "list[Record]" = field(default_factory=list)

    id: str = ""
    type: str = ""
    timestamp: str | float | None = None
    content: Content = None
    display_content: Content = None
    model: str | None = None
    tokens: _Tokens | None = None
    tool_calls: list[Call] | None = None

    update: "Record | None" = field(default=None, name="$set")
    rewind_to: str | None = field(default=None, name="$rewindTo")


def is_transcript(path: str) -> bool:
    # Cline's files also have `sessionId` and `messages`, but those have a `role` instead of a `type`.
    return any(
        record.session_id and (record.project_hash or any(message.type for message in record.messages))
        for record in first_records(path, Record)
    )


def read(source: Source, context: ReadContext) -> Iterator[Event]:
    yield from read_log(source.path, context)
    thread = context.thread
    recorded = read_small_text(project_root(source.path)).strip()
    thread.directory = recorded or source.detail.partition(":")[2] or None
    if thread.directory:
        thread.directory_sha256 = None

    folder = os.path.dirname(source.path)
    if os.path.basename(os.path.dirname(folder)) == "chats":
        thread.subagent_of = os.path.basename(folder)
    elif thread.subagent_of:
        thread.session_id = f"{thread.session_id}-{round((thread.created or 0) * 1000)}"
    if not thread.resumable:
        thread.generated_title = None  # a subagent keeps its answer there
    if not thread.session_id:  # The header is damaged, and the file's name ends in only a part of the id.
        thread.session_id, thread.resumable = plain_name(source.path).partition(".")[0].rpartition("-")[2], False


def read_log(path: str, context: ReadContext) -> Iterator[Event]:
    if plain_name(path).endswith(".json"):
        return _Parser(context.thread, set()).run([read_document(path, Record, context)])
    return _Parser(context.thread, _rewound_ids(path)).run(read_lines(path, Record, context))


def _rewound_ids(path: str) -> set[str]:
    """The messages that `/rewind` undid. Those that `/compress` removes are kept."""
    rewound: set[str] = set()
    if not file_contains(path, b'"$rewindTo"'):
        return rewound
    active: dict[str, _Step] = {}
    for record in read_lines(path, Record):
        for message in (record, *(record.update or record).messages):
            if message.id and message.id not in rewound:
                active[message.id] = _step(message)
        if record.rewind_to in active:
            undone = list(dropwhile(record.rewind_to.__ne__, active))
            if not _was_cut_short([active[message_id] for message_id in undone]):
                rewound.update(undone)
                active = {message_id: step for message_id, step in active.items() if message_id not in rewound}
    return rewound


def _step(message: Record) -> _Step:
    text = "".join(texts_of(message.content))
    if message.type == "user":
        is_typed = any(said.role == "user" and said.text for said in _user_messages(message, None))
        return "prompt" if is_typed else "work"
    if message.type == "gemini":
        return "reply" if text and not message.tool_calls else "work"
    return "failure" if message.type == "error" or "cancelled" in text else "notice"


def _was_cut_short(steps: list[_Step]) -> bool:
    """The client also rolls a turn back when it is cancelled or fails. Its prompt and its work then stand."""
    outcome = [step for step in steps if step != "notice"][-1:]
    return steps.count("prompt") <= 1 and outcome != ["reply"]


class _Parser:
    """Yields each event once, although the log repeats a message as its calls progress and again in snapshots."""

    def __init__(self, thread: Thread, rewound: set[str]) -> None:
        self.thread = thread
        self.rewound = rewound
        self.imported: float | None = None
        self.seen: set[int] = set()
        self.texts: set[int] = set()
        self.replies: dict[str, tuple[int, int]] = {}

    def run(self, records: Iterable[Record]) -> Iterator[Event]:
        latest = Record()
        for position, message in enumerate(self._messages(records)):
            message.id = message.id or f"#{position}"
            if message.id != latest.id:
                yield from self._events(latest)
            latest = message
        yield from self._events(latest)

    def _messages(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            self._update_thread(record.update or record)
            for message in (record, *(record.update or record).messages):
                if not message.type:
                    continue
                # A snapshot can give an earlier message a new id.
                text = "".join(texts_of(message.content))
                fingerprint = hash((message.type, text))
                if not (record.update and text and fingerprint in self.texts and not message.tokens):
                    yield message
                self.texts.add(fingerprint)

    def _update_thread(self, record: Record) -> None:
        thread = self.thread
        thread.session_id = thread.session_id or record.session_id
        thread.directory_sha256 = thread.directory_sha256 or record.project_hash or None
        thread.created = thread.created or epoch(record.start_time)
        thread.generated_title = record.summary or thread.generated_title
        if record.kind == "subagent":
            # Older clients put a subagent's file beside its parent's, under the parent's id.
            thread.resumable, thread.subagent_of = False, thread.session_id or None

    def _events(self, message: Record) -> Iterator[Event]:
        time = epoch(message.timestamp)
        if message.type == "info" and "".join(texts_of(message.content)).startswith("Imported session from "):
            self.imported = self.imported or time
            self.thread.created = self.imported or self.thread.created
        inherited = bool(time and self.imported and time < self.imported)
        yield from marked(self._new_events(message, time), inherited, message.id in self.rewound)

    def _new_events(self, message: Record, time: float | None) -> Iterator[Event]:
        model = message.model or ""
        if message.type == "user" and self._is_new("prompt", message.id):
            yield from _user_messages(message, time)
        elif message.type in ("gemini", "qwen"):  # Qwen Code began as a fork.
            text = "".join(texts_of(message.content))
            if text and text not in _STOCK_REPLIES:
                yield Message("assistant", self._unseen_text(message.id, text), time)
            for position, call in enumerate(message.tool_calls or ()):
                call_id, failed = f"{message.id}:{call.id or position}", call.status in ("error", "cancelled")
                if self._is_new("call", call_id):
                    yield tool_call(call.name, call.args, time, call_id, model)
                if (call.result or failed) and self._is_new("result", call_id):
                    yield tool_result(_result_text(call), time, call_id, failed, displayed_edit(call.result_display))
        if (tokens := message.tokens) and self._is_new("usage", message.id, tokens.input, tokens.output):
            prompt, output = tokens.input + tokens.tool, tokens.output + tokens.thoughts
            call_id = f"{self.thread.session_id}:{message.id}"
            yield PromptTokens(prompt, tokens.cached, 0, output).usage(call_id, time, model)

    def _unseen_text(self, message_id: str, text: str) -> str:
        """A reply can come again, after other messages, with more text or with other text."""
        length, fingerprint = self.replies.get(message_id, (0, 0))
        self.replies[message_id] = len(text), hash(text)
        return text[length:].lstrip() if hash(text[:length]) == fingerprint and length else text

    def _is_new(self, *key: str | int) -> bool:
        is_new = hash(key) not in self.seen
        self.seen.add(hash(key))
        return is_new


def texts_of(content: Content | list[GeminiPart]) -> list[str]:
    return [part.text for part in parts_of(content, GeminiPart) if part.text and not part.thought]


def _user_messages(message: Record, time: float | None) -> Iterator[Message]:
    """The client uses the `user` type both for prompts and for the text that it injects."""
    shown = texts_of(message.display_content)
    parts = [without_blocks(text, _INJECTED_TAGS) for text in shown or texts_of(message.content)]
    text = "\n".join(part for part in parts if part and not part.startswith(_INJECTED_OPENINGS))
    text = text.partition("--- Content from referenced files ---")[0].strip()
    if not shown and "<state_snapshot>" in text and text.endswith("</state_snapshot>"):
        yield Message("summary", between(text, "<state_snapshot>", "</state_snapshot>"), time)
    elif text.startswith("I ran the following shell command:"):
        command, _, output = text.partition("\n\nThis produced the following result:")
        yield from shell_escape(between(command, "```sh\n", "```"), between(output, "```\n", "```"), time)
    else:
        yield Message("user", text, time, "command" if shown and re.match(r"/[\w:-]+(\s|$)", text) else "text")


def _result_text(call: Call) -> str:
    parts = parts_of(call.result, GeminiPart)
    outputs = [argument_text((part.function_response or _Function()).response) or part.text for part in parts]
    text = "\n".join(filter(None, outputs))
    if text.startswith("<untrusted_context>"):
        text = between(text, "<untrusted_context>", "</untrusted_context>")
    return _shell_output(text) if call.name == "run_shell_command" else text


def displayed_edit(display: Any) -> tuple[Edit, ...]:
    """The client fits an edit to the file, and records the whole file before and after. Qwen Code cuts long ones."""
    match display:
        case {"originalContent": str(before), "newContent": str(after)} if before:
            return () if display.get("truncatedForSession") else (Edit("", "replace", before, after, before=before),)
    return ()


def _shell_output(report: str) -> str:
    """What a command printed, without the client's fixed labels."""
    if start := re.match(r"(?s)(?:Command: .*?\n)?Output: (?:\(empty\))?", report):
        report = report[start.end() :]
    filler = r"(?m)^(?:Error: \(none\)|Exit Code: 0|(?:Signal|Background PIDs|Process Group PGID): .*)$\n?"
    return re.sub(filler, "", report).strip()
