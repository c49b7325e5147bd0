"""Gemini CLI: a log of messages for each session, in a folder named after its project or the project's hash."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from msgspec import Struct, field

from index.agents.base import Agent, Caller
from index.reading.content import Count, between, has_text, shell_escape, usage_from_prompt, without_blocks
from index.reading.files import Scan, plain_name, read_small_text, stamp_of
from index.reading.model import Event, Kind, Message, Reading, Source, Stamp, Thread, ToolUse, Usage
from index.reading.passes import holds, opening_records
from index.reading.places import folder_above, option
from index.reading.records import decode_object, read_document, read_lines
from index.reading.values import argument_text, epoch, path_argument

_PROJECT_ROOT = ".project_root"
_DEFAULT_RETENTION_DAYS = 30.0
_DAYS_IN = {"h": 1 / 24, "d": 1, "w": 7, "m": 30}
_WRITING_TOOLS = ("write_file", "replace", "edit")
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


class Gemini(Agent):
    name = "gemini"
    label = "Gemini CLI"
    home_variable = "GEMINI_CLI_HOME"
    usual_home = ".gemini"
    skip_permissions_flag = "--yolo"
    resumes_anywhere = False
    retention_setting = '"general": {"sessionRetention": {"enabled": false}} in settings.json'

    def default_home(self, environ: Mapping[str, str]) -> str:
        # The variable stands in for the person's home folder, not for `.gemini`.
        return os.path.join(environ.get(self.home_variable) or os.path.expanduser("~"), self.usual_home)

    def home_environment(self, home: str) -> dict[str, str]:
        return {self.home_variable: os.path.dirname(os.path.abspath(home))}

    def shared_files(self, home: str) -> list[str]:
        return [os.path.join(home, "projects.json"), os.path.join(home, "trustedFolders.json")]

    def read_shared(self, home: str) -> dict[str, str]:
        """Directories, by each name that their project's folder may have."""
        from hashlib import sha256

        registry, trusted = map(_settings, self.shared_files(home))
        projects = _section(registry, "projects")
        by_hash = {sha256(directory.encode()).hexdigest(): directory for directory in (*projects, *trusted)}
        return by_hash | {slug: directory for directory, slug in projects.items() if isinstance(slug, str)}

    def discover(self, home: str, shared: Mapping[str, str], scan: Scan) -> Iterator[Source]:
        for project in scan.folder(os.path.join(home, "tmp"))[1].values():
            detail = _project_detail(project, shared)
            for stamp in scan.tree(os.path.join(project, "chats"), ".jsonl", ".json"):
                yield Source(stamp.path, (stamp,), detail=detail)

    def read(self, source: Source, reading: Reading) -> Iterator[Event]:
        thread = reading.thread
        if plain_name(source.path).endswith(".json"):
            yield from _Replay(thread, set()).run([read_document(source.path, _Record, reading)])
        else:
            yield from _Replay(thread, _rewound_ids(source.path)).run(read_lines(source.path, _Record, reading))
        thread.directory = (
            read_small_text(_project_root(source.path)).strip() or source.detail.partition(":")[2] or None
        )
        if thread.directory:
            thread.directory_sha256 = None

        folder = os.path.dirname(source.path)
        if os.path.basename(os.path.dirname(folder)) == "chats":
            thread.subagent_of = os.path.basename(folder)
        if not thread.resumable:
            thread.generated_title = None  # a subagent keeps its answer there
        if not thread.session_id:  # The header is damaged, and the file's name ends in only a part of the id.
            thread.session_id, thread.resumable = plain_name(source.path).partition(".")[0].rpartition("-")[2], False

    def source_at(self, path: str) -> tuple[str, Source] | None:
        stamp = stamp_of(path)
        if not stamp or not _is_session(stamp):
            return None
        project = folder_above(path, "chats")
        home = folder_above(path, "tmp") if os.path.basename(os.path.dirname(project)) == "tmp" else project
        return home, Source(stamp.path, (stamp,), detail=_project_detail(project, self.read_shared(home)))

    def resume_arguments(self, session_id: str, path: str, fork: bool) -> list[str]:
        return ["--session-file", os.path.abspath(path)] if fork else option("--resume", session_id)

    def caller(self, environ: Mapping[str, str]) -> Caller | None:
        session_id = environ.get("GEMINI_SESSION_ID") or None
        return Caller(self.name, session_id) if session_id or environ.get("GEMINI_CLI") else None

    def retention_days(self, home: str) -> float | None:
        retention = _section(_section(_settings(os.path.join(home, "settings.json")), "general"), "sessionRetention")
        if retention.get("enabled") is False:
            return None
        age = re.fullmatch(r"([0-9]{1,9})([hdwm])", str(retention.get("maxAge")))
        return int(age[1]) * _DAYS_IN[age[2]] if age else _DEFAULT_RETENTION_DAYS

    def companions(self, source: Source) -> list[str]:
        root = stamp_of(_project_root(source.path))
        return [root.path] if root else []


def _project_root(transcript: str) -> str:
    return os.path.join(folder_above(transcript, "chats"), _PROJECT_ROOT)


def _project_detail(project: str, shared: Mapping[str, str]) -> str:
    """The version of the project's own record of its directory, and the directory that the home gives for it."""
    root = stamp_of(os.path.join(project, _PROJECT_ROOT))
    return f"{root.mtime_ns if root else ''}:{shared.get(os.path.basename(project), '')}"


def _settings(path: str) -> dict[str, Any]:
    """One of the client's own JSON files, in which comments are allowed."""
    text = re.sub(r'("(?:[^"\\\n]|\\.)*+"?)|//.*|/\*(?s:.*?)(?:\*/|\Z)', r"\1", read_small_text(path))
    return decode_object(text.strip(), dict, Reading()) or {}


def _section(settings: dict[str, Any], key: str) -> dict[str, Any]:
    section = settings.get(key)
    return section if isinstance(section, dict) else {}


# The records


class _Part(Struct, rename="camel", gc=False):
    text: str | None = None
    thought: Any = None
    function_response: dict[str, Any] | None = None


_Content = str | _Part | list[str | _Part] | None


class _Call(Struct, gc=False):
    id: str = ""
    name: str = ""
    args: Any = None
    status: str = ""
    result: _Content = None


class _Tokens(Struct, gc=False):
    input: Count = 0
    cached: Count = 0
    tool: Count = 0
    output: Count = 0
    thoughts: Count = 0


class _Record(Struct, rename="camel", gc=False):
    """A header, a message or a change to the log. An old session is one header that holds all its messages."""

    session_id: str = ""
    project_hash: str = ""
    start_time: str | float | None = None
    kind: str | None = None
    summary: str | None = None
    messages: "list[_Record]" = field(default_factory=list)

    id: str = ""
    type: str = ""
    timestamp: str | float | None = None
    content: _Content = None
    display_content: _Content = None
    model: str | None = None
    tokens: _Tokens | None = None
    tool_calls: list[_Call] | None = None

    update: "_Record | None" = field(default=None, name="$set")
    rewind_to: str | None = field(default=None, name="$rewindTo")


def _is_session(file: Stamp) -> bool:
    return any(
        record.session_id and (record.project_hash or record.messages) for record in opening_records(file.path, _Record)
    )


def _rewound_ids(path: str) -> set[str]:
    """The messages that `/rewind` took back. Those that `/compress` removes were still said, and stay."""
    rewound: set[str] = set()
    if not holds(path, b'"$rewindTo"'):
        return rewound
    standing: dict[str, None] = {}
    for record in read_lines(path, _Record, Reading()):
        for message in (record, *(record.update or record).messages):
            if message.id and message.id not in rewound:
                standing.setdefault(message.id)
        while record.rewind_to in standing:
            rewound.add(standing.popitem()[0])
    return rewound


# From records to events


class _Replay:
    """Gives each thing once, although the log repeats a message as its calls progress and again in snapshots."""

    def __init__(self, thread: Thread, rewound: set[str]) -> None:
        self.thread = thread
        self.rewound = rewound
        self.imported: float | None = None
        self.given: set[int] = set()
        self.texts: set[int] = set()
        self.replies: dict[str, tuple[int, int]] = {}

    def run(self, records: Iterable[_Record]) -> Iterator[Event]:
        latest = _Record()
        for position, message in enumerate(self._messages(records)):
            message.id = message.id or f"#{position}"
            if message.id != latest.id:
                yield from self._events(latest)
            latest = message
        yield from self._events(latest)

    def _messages(self, records: Iterable[_Record]) -> Iterator[_Record]:
        for record in records:
            self._note_facts(record.update or record)
            for message in (record, *(record.update or record).messages):
                if not message.type:
                    continue
                # A snapshot can give an earlier message a new id.
                text = "".join(_texts(message.content))
                fingerprint = hash((message.type, text))
                if not (record.update and text and fingerprint in self.texts and not message.tokens):
                    yield message
                self.texts.add(fingerprint)

    def _note_facts(self, record: _Record) -> None:
        thread = self.thread
        thread.session_id = thread.session_id or record.session_id
        thread.directory_sha256 = thread.directory_sha256 or record.project_hash or None
        thread.created = thread.created or epoch(record.start_time)
        thread.generated_title = record.summary or thread.generated_title
        if record.kind == "subagent":
            thread.resumable = False

    def _events(self, message: _Record) -> Iterator[Event]:
        time = epoch(message.timestamp)
        if message.type == "info" and "".join(_texts(message.content)).startswith("Imported session from "):
            self.imported = self.imported or time
            self.thread.created = self.imported or self.thread.created
        inherited = bool(time and self.imported and time < self.imported)
        if message.id not in self.rewound:
            for said in filter(has_text, self._said(message, time)):
                said.inherited = inherited
                yield said
        if not inherited:
            yield from self._counted(message, time)

    def _said(self, message: _Record, time: float | None) -> Iterator[Message]:
        if message.type == "user" and self._is_new("prompt", message.id):
            yield from _entered(message, time, by_person=self.thread.resumable)
        elif message.type == "gemini":
            text = "".join(_texts(message.content))
            if text and text not in _STOCK_REPLIES:
                yield Message("assistant", self._not_yet_given(message.id, text), time)
            for position, call in enumerate(message.tool_calls or ()):
                if self._is_new("call", message.id, call.id or position):
                    yield Message("tool", argument_text(call.args), time, "call", call.name, _wrote(call))
                if call.result and self._is_new("result", message.id, call.id or position):
                    kind: Kind = "report" if call.name in ("invoke_agent", "delegate_to_agent") else "result"
                    yield Message("tool", _result_text(call), time, kind, call.name)

    def _counted(self, message: _Record, time: float | None) -> Iterator[Usage | ToolUse]:
        call_id, model = f"{self.thread.session_id}:{message.id}", message.model or ""
        if (tokens := message.tokens) and self._is_new("usage", message.id, tokens.input, tokens.output):
            prompt, output = tokens.input + tokens.tool, tokens.output + tokens.thoughts
            yield usage_from_prompt(call_id, time, model, prompt=prompt, cache_read=tokens.cached, output=output)
        for position, call in enumerate(message.tool_calls or ()):
            if self._is_new("use", message.id, call.id or position):
                yield ToolUse(f"{call_id}:{call.id or position}", time, model, call.name)

    def _not_yet_given(self, message_id: str, text: str) -> str:
        """A reply can come again, after other messages, with more text or with other text."""
        length, fingerprint = self.replies.get(message_id, (0, 0))
        self.replies[message_id] = len(text), hash(text)
        return text[length:].lstrip() if hash(text[:length]) == fingerprint and length else text

    def _is_new(self, *key: str | int) -> bool:
        known = len(self.given)
        self.given.add(hash(key))
        return len(self.given) > known


def _parts(content: _Content) -> list[_Part]:
    parts = content if isinstance(content, list) else [content]
    return [_Part(part) if isinstance(part, str) else part for part in parts if part]


def _texts(content: _Content) -> list[str]:
    return [part.text for part in _parts(content) if part.text and not part.thought]


def _entered(message: _Record, time: float | None, by_person: bool) -> Iterator[Message]:
    """What a `user` message holds. The client also uses that type for all that it tells the model itself."""
    shown = _texts(message.display_content)
    parts = [without_blocks(text, _INJECTED_TAGS) for text in shown or _texts(message.content)]
    text = "\n".join(part for part in parts if part and not part.startswith(_INJECTED_OPENINGS))
    text = text.partition("--- Content from referenced files ---")[0].strip()
    if not shown and "<state_snapshot>" in text and text.endswith("</state_snapshot>"):
        yield Message("summary", between(text, "<state_snapshot>", "</state_snapshot>"), time)
    elif text.startswith("I ran the following shell command:"):
        command, _, output = text.partition("\n\nThis produced the following result:")
        yield from shell_escape(between(command, "```sh\n", "```"), between(output, "```\n", "```"), time)
    elif not by_person:
        yield Message("assistant", text, time)
    else:
        yield Message("user", text, time, "command" if shown and re.match(r"/[\w:-]+(\s|$)", text) else "text")


def _wrote(call: _Call) -> tuple[str, ...]:
    if call.name in _WRITING_TOOLS and call.status not in ("error", "cancelled"):
        return path_argument(call.args, "file_path", "absolute_path", "path")
    return ()


def _result_text(call: _Call) -> str:
    outputs = [
        argument_text((part.function_response or {}).get("response")) or part.text for part in _parts(call.result)
    ]
    text = "\n".join(filter(None, outputs))
    if text.startswith("<untrusted_context>"):
        text = between(text, "<untrusted_context>", "</untrusted_context>")
    return _shell_output(text) if call.name == "run_shell_command" else text


def _shell_output(report: str) -> str:
    """What a command printed, out of the form that the client fills in for every command."""
    if start := re.match(r"(?s)(?:Command: .*?\n)?Output: (?:\(empty\))?", report):
        report = report[start.end() :]
    filler = r"(?m)^(?:Error: \(none\)|Exit Code: 0|(?:Signal|Background PIDs|Process Group PGID): .*)$\n?"
    return re.sub(filler, "", report).strip()
