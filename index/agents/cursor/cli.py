"""Reads a chat under `~/.cursor`: its text from the transcripts, and the rest from the CLI's `store.db`."""

import os
import re
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import takewhile
from typing import Any

from msgspec import Struct, field

from index.agents.cursor import META, STORE, TRANSCRIPTS, chat_id_of, tools
from index.agents.editors import local_path
from index.hashes import path_md5, path_slug
from index.transcripts.events import (
    READ_ERRORS,
    UNKNOWN_FORMAT,
    Event,
    Message,
    ReadContext,
    Source,
    Thread,
    Unreadable,
)
from index.transcripts.fields import Part, between, epoch, parts_of, without_blocks
from index.transcripts.files import folder_above, plain_name, read_small_text
from index.transcripts.json_lines import decode_object, document_bytes, first_records, read_lines, read_side_file
from index.transcripts.protobuf import Protobuf
from index.transcripts.sqlite import open_database

_INJECTED_TAGS = (
    *("timestamp", "user_info", "project_layout", "rules", "always_applied_workspace_rules", "user_rules"),
    *("agent_requestable_workspace_rules", "agent_skills", "available_skills", "cloud_instructions", "git_status"),
    *("cloud_task_instructions", "open_and_recently_viewed_files", "system_reminder", "system-reminder"),
    *("instructions_update", "mcp_instructions", "mcp_file_system", "mcp_file_system_servers", "agent_transcripts"),
    *("cursor_rules_context", "attached_files", "system_notification", "task_notification", "agent_notification"),
)
# Protobuf field numbers in a store's root blob. An archive lists its compacted messages as the root does.
_MESSAGES, _WORKSPACES, _ARCHIVES = 1, 9, 13
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


class _Block(Part, rename="camel", gc=False):
    """Transcripts have `name` and `input`; stores have the other fields of a call and of its result."""

    name: str = ""
    input: Any = None
    tool_name: str = ""
    tool_call_id: str = ""
    args: Any = None
    result: Any = None
    is_error: bool | None = None


class _Options(Struct, rename="camel"):
    cursor: "_Options | None" = None
    is_summary: bool | None = None


class _Turn(Struct, rename="camel"):
    role: str = ""
    content: str | list[_Block] | None = None
    provider_options: _Options | None = None

    @property
    def text(self) -> str:
        return "\n".join(block.text for block in parts_of(self.content, _Block) if block.type == "text" and block.text)


class _Line(Struct):
    type: str = ""
    role: str = ""
    message: _Turn | None = None


class _Meta(Struct, rename="camel"):
    """The fields of `meta.json` and of the store's own record, which also holds a key."""

    title: str | None = None
    name: str | None = None
    cwd: str | None = None
    created_at: float | None = None
    updated_at_ms: float | None = None
    latest_root_blob_id: str | None = None
    parent_agent_id: str | None = None
    subagent_info: "_Meta | None" = None


class _Store(Struct):
    meta: _Meta = field(default_factory=_Meta)
    turns: list[_Turn] = []
    directories: list[str | None] = []


def read(source: Source, context: ReadContext) -> Iterator[Event]:
    thread = context.thread
    transcripts = [file.path for file in source.files if not plain_name(file.path).startswith((STORE, META))]
    store_path = next((file.path for file in source.files if plain_name(file.path) == STORE), None)
    turns = _transcript_turns(transcripts, context)
    store, sidecar = _Store(), _Meta()
    if transcripts:
        _apply_transcript(transcripts[0], thread)
    if store_path:
        sidecar = read_side_file(os.path.join(os.path.dirname(store_path), META), _Meta)
        try:
            store = _read_store(store_path, context)
        except READ_ERRORS:
            if not turns:
                raise
            context.skip("unreadable store")
        _apply_store(store_path, store, sidecar, thread)
    thread.partial_copy = not store_path

    messages = list(_messages(store.turns, thread))
    if turns:
        messages = list(_with_results(list(_messages(turns, thread)), messages))
    if messages and sidecar.updated_at_ms:
        messages[-1].time = max(messages[-1].time or 0, epoch(sidecar.updated_at_ms) or 0) or None
    elif messages and not any(_time(turn.text) for turn in turns or store.turns):
        messages[-1].time = epoch(max(file.mtime_ns for file in source.files) / 1e9)
    yield from messages


def is_transcript(path: str) -> bool:
    if plain_name(path) == STORE:
        return not {"chats", "acp-sessions"}.isdisjoint(path.split(os.sep)[-4:-2])
    if plain_name(path).endswith(".txt"):
        return bool(re.match(r"user:\r?\n", read_small_text(path, 16)))
    lines = first_records(path, _Line)
    return any(line.type == "turn_ended" or (line.role and line.message and not line.type) for line in lines)


def _apply_transcript(path: str, thread: Thread) -> None:
    thread.session_id = chat_id_of(path)
    if "subagents" in path.split(os.sep)[-3:-1]:
        thread.subagent_of = os.path.basename(folder_above(path, "subagents"))
    if TRANSCRIPTS in path.split(os.sep):
        thread.directory_slug = path_slug(os.path.basename(folder_above(path, TRANSCRIPTS)))


def _apply_store(path: str, store: _Store, sidecar: _Meta, thread: Thread) -> None:
    above, thread.session_id = os.path.split(os.path.dirname(path))
    thread.set_title(store.meta.name)
    thread.set_title(sidecar.title)
    thread.created = epoch(store.meta.created_at)
    if store.meta.subagent_info:
        thread.subagent_of = store.meta.subagent_info.parent_agent_id or thread.subagent_of
    known = [directory for directory in (sidecar.cwd, *store.directories) if directory]
    matching = [directory for directory in known if path_md5(directory) == os.path.basename(above)]
    thread.directory = next(iter(matching or known), None)
    thread.resumable = bool(matching)


def _transcript_turns(paths: list[str], context: ReadContext) -> list[_Turn]:
    """A chat that was opened from several directories has a transcript for each, which may repeat the first."""
    turns: list[_Turn] = []
    for path in paths:
        more = list(_text_turns(path) if plain_name(path).endswith(".txt") else _json_turns(path, context))
        repeated = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(turns, more, strict=False)))
        turns += more[repeated:]
    return turns


def _json_turns(path: str, context: ReadContext) -> Iterator[_Turn]:
    known = unknown = 0
    for line in read_lines(path, _Line, context):
        if line.role and line.message and line.message.content is not None:
            known += 1
            yield _Turn(line.role, line.message.content)
        elif line.type not in ("turn_ended", "metadata", "error"):
            unknown += 1
    if unknown and not known:
        raise Unreadable(UNKNOWN_FORMAT)


def _text_turns(path: str) -> Iterator[_Turn]:
    text = document_bytes(path).decode("utf-8-sig", "replace").replace("\r\n", "\n")
    # A prompt may quote a header line, so it is matched whole.
    turn = r"^(user|assistant):\n((?:<user_query>.*?</user_query>|.)*?)(?=\n+(?:user|assistant):\n|\Z)"
    sections = re.findall(turn, text, re.DOTALL | re.MULTILINE)
    if text.strip() and not sections:
        raise Unreadable(UNKNOWN_FORMAT)
    for role, body in sections:
        yield _Turn(role, body if role == "user" else list(_text_blocks(body)))


def _text_blocks(body: str) -> Iterator[_Block]:
    for part in re.split(r"(?m)^(?=\[(?:Thinking|Tool call|Tool result)\])", body):
        first_line, _, rest = part.partition("\n")
        if part.startswith("[Tool call]"):
            pairs = re.findall(r"(?ms)^  (\w+): (.*?)(?=^  \w+: |\Z)", rest)
            arguments = {key: value.strip() for key, value in pairs}
            yield _Block("tool_use", name=first_line.removeprefix("[Tool call]").strip(), input=arguments)
        else:
            # Nothing marks where thinking of several lines ends, and the reply that follows must not be lost.
            yield _Block("text", rest if part.startswith(("[Thinking]", "[Tool result]")) else part)


def _read_store(path: str, context: ReadContext) -> _Store:
    with open_database(path, ("meta", "blobs")) as database:

        def blob(blob_id: str) -> bytes:
            row = database.execute("SELECT CAST(data AS BLOB) FROM blobs WHERE id = ?", (blob_id,)).fetchone()
            return (row and row[0]) or b""

        row = database.execute("SELECT CAST(value AS TEXT) FROM meta WHERE key = '0'").fetchone()
        record: bytes | str = (row and row[0]) or "{}"
        with suppress(ValueError):
            record = bytes.fromhex(str(record))
        meta = decode_object(record, _Meta, context) or _Meta()
        root = Protobuf(blob(meta.latest_root_blob_id or ""))
        archives = [Protobuf(blob(archive.hex())) for archive in root.blobs(_ARCHIVES)]
        blobs = [blob(message.hex()) for fields in (*archives, root) for message in fields.blobs(_MESSAGES)]
        if not blobs:
            # Without a root, only the order of writing is left. It includes the turns that were taken back.
            query = (
                "SELECT CAST(data AS BLOB) FROM blobs WHERE substr(CAST(data AS BLOB), 1, 2) = x'7b22' ORDER BY rowid"
            )
            if blobs := [data for (data,) in database.execute(query)]:
                context.skip("chat without a list of its messages")
    turns = [turn for data in blobs if (turn := decode_object(data, _Turn, context)) and turn.role]
    if blobs and not turns:
        raise Unreadable(UNKNOWN_FORMAT)
    turns = [turn for turn in turns if turn.role != "system"]
    stated = re.search(r"<user_info>[\s\S]*?^Workspace Path: (.+?)\r?$", turns[0].text, re.MULTILINE) if turns else None
    uris = [local_path(uri.decode(errors="replace")) for uri in root.blobs(_WORKSPACES)]
    if [turn.role for turn in turns[:2]] == ["user", "user"] and "<user_query>" not in turns[0].text:
        del turns[0]
    return _Store(meta, turns, [stated[1] if stated else None, *uris])


def _messages(turns: list[_Turn], thread: Thread) -> Iterator[Message]:
    time = thread.created
    for turn in turns:
        options = turn.provider_options and turn.provider_options.cursor
        if options and options.is_summary:
            messages = [Message("summary", turn.text, time)]
        elif turn.role == "user":
            time = _time(turn.text) or time
            notice = between(turn.text.partition("<user_query>")[0], "<system_notification>", "</system_notification>")
            messages = [Message("tool", notice, time, "report"), Message("user", _typed(turn.text), time)]
        elif turn.role in ("assistant", "tool"):
            messages = [message for block in parts_of(turn.content, _Block) if (message := _block_message(block, time))]
        else:
            continue
        yield from (message for message in messages if message.role == "tool" or message.text.strip())


def _typed(text: str) -> str:
    text = without_blocks(text, _INJECTED_TAGS)
    return between(text, "<user_query>", "</user_query>") if "<user_query>" in text else text


def _block_message(block: _Block, time: float | None) -> Message | None:
    match block.type:
        case "text":
            return Message(
                "assistant", re.sub(r"(?m)^\[REDACTED\]$|\[REDACTED\]\s*\Z", "", block.text or "").strip(), time
            )
        case "tool_use" | "tool-call":
            return tools.call(block.name or block.tool_name, block.input or block.args, time, block.tool_call_id)
        case "tool-result":
            is_error = isinstance(block.result, str) and block.result.startswith(("Error", "Rejected"))
            return tools.result(block.result, time, block.tool_call_id, block.is_error or is_error)
    return None


def _with_results(messages: list[Message], stored: list[Message]) -> Iterator[Message]:
    """A transcript has no tool results, so each call gets that of the same call in the store."""
    calls = {}
    results: dict[tuple[str, str], deque[Message]] = defaultdict(deque)
    for message in stored:
        if message.kind == "call":
            calls[message.call_id] = message.tool, message.text
        elif message.role == "tool" and message.call_id in calls:
            results[calls[message.call_id]].append(message)
    for message in messages:
        yield message
        if message.kind == "call" and (waiting := results.get((message.tool, message.text))):
            result = waiting.popleft()
            message.call_id, result.time = result.call_id, message.time
            yield result


def _time(text: str) -> float | None:
    """From `<timestamp>Monday, Aug 24, 2026, 3:01 PM (UTC-5)</timestamp>`. `strptime` would depend on the locale."""
    pattern = r"<timestamp>\w+, (\w{3})\w* (\d+), (\d{4}), (\d+):(\d\d)\s([AP])M \(UTC(?:([+-])(\d+)(?::(\d\d))?)?\)"
    if not (match := re.search(pattern, text)):
        return None
    month, day, year, hour, minute, half, sign, zone_hours, zone_minutes = match.groups("0")
    offset = (int(zone_hours) * 60 + int(zone_minutes)) * (-60 if sign == "-" else 60)
    try:
        hours = int(hour) % 12 + (12 if half == "P" else 0)
        local = datetime(int(year), _MONTHS.index(month) + 1, int(day), hours, int(minute), tzinfo=UTC)
    except (ValueError, OverflowError):
        return None
    return epoch(local.timestamp() - offset)
