"""Reads the editor's chats from `state.vscdb`. Cursor calls a chat a composer, and a message a bubble.

The file also holds the person's login, so each query names its keys, and only named fields are decoded.
"""

import os
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from sqlite3 import Connection
from typing import Any

from msgspec import Struct, field

from index.agents.cursor import DATABASE, tools
from index.agents.editors import apply_workspace, local_path, paths_of
from index.transcripts.events import (
    READ_ERRORS,
    UNKNOWN_FORMAT,
    Event,
    Message,
    ReadContext,
    Source,
    Thread,
    Unreadable,
    Usage,
)
from index.transcripts.fields import Count, epoch, json_or_text, marked
from index.transcripts.files import Scan
from index.transcripts.json_lines import decode_object
from index.transcripts.sqlite import open_database, table_names, text_columns, version_of

_TABLES = ("cursorDiskKV", "composerHeaders", "ItemTable", "sqlite_master")
# A chat's row can hold megabytes of file snapshots, too much to read for every chat whenever the database changes.
_HASHED_BYTES = 16_384
_WATCHED_BUBBLES = 2000
_BUBBLES = "FROM cursorDiskKV WHERE key >= 'bubbleId:' AND key < 'bubbleId;'"
_BUBBLES_BY_CHAT = (
    f"SELECT substr(key, 10, instr(substr(key, 10), ':') - 1), count(*), total(rowid) {_BUBBLES} GROUP BY 1"
)
_NEWEST_BUBBLES = (
    f"SELECT key, rowid FROM cursorDiskKV WHERE rowid IN (SELECT rowid {_BUBBLES} ORDER BY +rowid DESC LIMIT ?)"
    " AND typeof(value) IN ('text', 'blob')"
)
_PROMPT = 1
_FAILURES = ("error", "cancelled", "rejected")


class _Details(Struct, rename="camel", gc=False):
    """The few fields wanted from the small objects in a chat, its header and its bubbles."""

    id: str = ""
    uri: Any = None
    repo_path: str | None = None
    parent_composer_id: str | None = None
    model_name: str | None = None
    status: Any = None
    input_tokens: Count = 0
    output_tokens: Count = 0
    bubble_data_map: Any = None


class _Tool(Struct, rename="camel", gc=False):
    name: str | None = None
    status: str | None = None
    user_decision: str | None = None
    params: Any = None
    raw_args: Any = None
    result: Any = None
    additional_data: _Details | None = None


class _Bubble(Struct, rename="camel", gc=False):
    bubble_id: str = ""
    type: int = 0
    text: str | None = None
    created_at: str | float | None = None
    is_simulated_msg: bool | None = None
    tool_former_data: _Tool | None = None
    token_count: _Details | None = None
    model_info: _Details | None = None
    workspace_uris: list[Any] | None = None


class _Capability(Struct, gc=False):
    data: _Details | None = None


class _Chat(Struct, rename="camel"):
    """A `composerData` row. A header has the same fields, without the messages."""

    composer_id: str = ""
    name: str | None = None
    created_at: str | float | None = None
    last_updated_at: str | float | None = None
    is_archived: bool | None = None
    is_subagent: bool | None = None
    workspace_identifier: _Details | None = None
    tracked_git_repos: list[_Details] | None = None
    subagent_info: _Details | None = None
    model_config: _Details | None = None
    listed: list[_Bubble] | None = field(default=None, name="fullConversationHeadersOnly")
    conversation: list[_Bubble] | None = None
    capabilities: list[_Capability] | None = None


class _Parent(Struct, rename="camel"):
    subagent_composer_ids: list[str] | None = None


class _ChatList(Struct, rename="camel"):
    all_composers: list[_Chat] = []


def chat_versions(path: str) -> dict[str, str]:
    """For each chat, a text that changes with it. Of a large row only its size and start are read."""
    with open_database(path, _TABLES) as database:
        versions: dict[str, str] = {}
        for key, row in _rows(database, "composerData:"):
            versions[key] = _fingerprint(database, row)
        headers = _header_rows(database)
        if not versions and (headers or _has_bubbles(database)):
            raise Unreadable(UNKNOWN_FORMAT)
        extras: dict[str, list[object]] = defaultdict(list)
        for key, row in _rows(database, "composerConvHeaders:"):
            extras[key.partition(":")[0]].append(_fingerprint(database, row))
        # The keys' index shows every bubble that was added or replaced. Only the newest are also read.
        for key, *counts in database.execute(_BUBBLES_BY_CHAT):
            extras[key].append(counts)
        for key, row in database.execute(_NEWEST_BUBBLES, (_WATCHED_BUBBLES,)).fetchall():
            extras[key.split(":")[1]].append(_fingerprint(database, row))
        for header in _listed_chats(database, "composer.composerHeaders"):
            extras[header.composer_id].append(header)
        for columns in headers:
            extras[columns[0]].append(columns)
    return {key: f"{version} {zlib.crc32(repr(extras[key]).encode())}" for key, version in versions.items()}


def read_chat(source: Source, context: ReadContext) -> Iterator[Event]:
    chat_id, thread = source.key, context.thread
    with open_database(source.path, _TABLES) as database:
        if (data := _value(database, f"composerData:{chat_id}")) is None:
            raise Unreadable("no longer in the database")
        chat = decode_object(data, _Chat, context) or _Chat()
        bubbles, rewound = _bubbles(database, chat_id, chat, context)
        thread.session_id = chat_id
        header = _header(database, chat_id, context) or _older_header(source.path, chat_id)
        _apply_chat(chat, header, thread)
        if header.is_subagent and not thread.subagent_of:
            thread.subagent_of = _parents(source.path, version_of(source.path)).get(chat_id)
    if bubbles:
        _apply_directory(source.path, chat, header, thread)
        uris = [uri for bubble in bubbles for uri in bubble.workspace_uris or ()]
        thread.directory = thread.directory or next(filter(None, map(local_path, uris)), None)
        thread.add_folders(paths_of(*uris))
    model = (chat.model_config and chat.model_config.model_name) or ""
    time = thread.created
    # Older bubbles have no times.
    ended = epoch(chat.last_updated_at or header.last_updated_at)
    last_with_text = max(
        (n for n, bubble in enumerate(bubbles, 1) if bubble.text or bubble.tool_former_data), default=0
    )
    for position, bubble in enumerate([*bubbles, *rewound], 1):
        time = epoch(bubble.created_at) or (ended if position == last_with_text else None) or time
        model = (bubble.model_info and bubble.model_info.model_name) or model
        yield from marked(_messages(bubble, time, model), rewound=position > len(bubbles))
        if (tokens := bubble.token_count) and (tokens.input_tokens or tokens.output_tokens):
            call_id = f"{chat_id}:{bubble.bubble_id or position}"
            yield Usage(call_id, time, model, tokens.input_tokens, output=tokens.output_tokens)


def _rows(database: Connection, prefix: str) -> list[tuple[str, int]]:
    """The rest of each key with this prefix, and its rowid. A range uses the index, where LIKE would scan the file."""
    query = "SELECT key, rowid FROM cursorDiskKV WHERE key >= ? AND key < ? AND typeof(value) IN ('text', 'blob')"
    return [(key[len(prefix) :], row) for key, row in database.execute(query, (prefix, prefix[:-1] + ";"))]


def _has_bubbles(database: Connection) -> bool:
    return bool(database.execute(f"SELECT 1 {_BUBBLES} LIMIT 1").fetchone())


def _fingerprint(database: Connection, row: int) -> str:
    with database.blobopen("cursorDiskKV", "value", row, readonly=True) as value:
        # Replacing a row gives it a new rowid.
        replaced = row if len(value) > _HASHED_BYTES else 0
        return f"{replaced} {len(value)} {zlib.crc32(value.read(_HASHED_BYTES))}"


def _value(database: Connection, key: str, table: str = "cursorDiskKV") -> bytes | None:
    row = database.execute(f"SELECT CAST(value AS BLOB) FROM {table} WHERE key = ?", (key,)).fetchone()
    return row[0] if row else None


def _header_rows(database: Connection, chat_id: str | None = None) -> list[tuple[str, ...]]:
    if "composerHeaders" not in table_names(database):
        return []
    names = ("composerId", "workspaceId", "isArchived", "isSubagent", "lastUpdatedAt", "value")
    query = f"SELECT {text_columns(database, 'composerHeaders', *names)} FROM composerHeaders"
    rows = database.execute(f"{query} WHERE composerId = ?", (chat_id,)) if chat_id else database.execute(query)
    return rows.fetchall()


def _header(database: Connection, chat_id: str, context: ReadContext) -> _Chat | None:
    for _, workspace_id, archived, subagent, _, value in _header_rows(database, chat_id):
        header = decode_object(value or "{}", _Chat, context) or _Chat()
        header.is_archived = header.is_archived or archived == "1"
        header.is_subagent = header.is_subagent or subagent == "1"
        header.workspace_identifier = header.workspace_identifier or _Details()
        header.workspace_identifier.id = workspace_id or header.workspace_identifier.id
        return header
    return None


def _listed_chats(database: Connection, key: str) -> list[_Chat]:
    data = _value(database, key, "ItemTable") if "ItemTable" in table_names(database) else None
    return (decode_object(data or "{}", _ChatList) or _ChatList()).all_composers


def _older_header(path: str, chat_id: str) -> _Chat:
    return _older_headers(path, version_of(path)).get(chat_id) or _Chat()


@lru_cache(maxsize=1)
def _older_headers(path: str, version: object) -> dict[str, _Chat]:
    """Before the table of headers, each workspace's database listed its chats, and then one key listed all."""
    headers = {}
    for workspace_id, folder in Scan().folder(_workspaces(path))[1].items():
        # A chat is still readable without its directory.
        with suppress(*READ_ERRORS), open_database(os.path.join(folder, DATABASE), _TABLES) as database:
            for header in _listed_chats(database, "composer.composerData"):
                header.workspace_identifier = _Details(workspace_id)
                headers[header.composer_id] = header
    with open_database(path, _TABLES) as database:
        for header in _listed_chats(database, "composer.composerHeaders"):
            if header.workspace_identifier or header.composer_id not in headers:
                headers[header.composer_id] = header
    return headers


def _workspaces(path: str) -> str:
    return os.path.join(os.path.dirname(os.path.dirname(path)), "workspaceStorage")


def _apply_chat(chat: _Chat, header: _Chat, thread: Thread) -> None:
    thread.generated_title = chat.name or header.name or None
    thread.created = epoch(chat.created_at or header.created_at)
    thread.archived = bool(header.is_archived or chat.is_archived)
    subagent = header.subagent_info or chat.subagent_info
    thread.subagent_of = (subagent and subagent.parent_composer_id) or None


@lru_cache(maxsize=1)
def _parents(path: str, version: object) -> dict[str, str]:
    """By subagent, for those that do not name their parents."""
    query = "SELECT key, CAST(value AS BLOB) FROM cursorDiskKV WHERE key >= 'composerData:' AND key < 'composerData;'"
    with open_database(path, _TABLES) as database:
        chats = ((key, decode_object(value or "{}", _Parent) or _Parent()) for key, value in database.execute(query))
        return {child: key.partition(":")[2] for key, chat in chats for child in chat.subagent_composer_ids or ()}


def _apply_directory(path: str, chat: _Chat, header: _Chat, thread: Thread) -> None:
    places = [at for record in (chat, header) if (at := record.workspace_identifier) and (at.id or at.uri)]
    if not places and (older := _older_header(path, thread.session_id).workspace_identifier):
        places = [older]
    thread.directory = next(filter(None, (local_path(place.uri) for place in places)), None)
    is_remote = not thread.directory and any(place.uri for place in places)
    repositories = header.tracked_git_repos or chat.tracked_git_repos or [_Details()]
    if not is_remote:
        thread.directory = thread.directory or repositories[0].repo_path or None
    thread.add_folders(paths_of(*(place.uri for place in places)))
    thread.add_folders(repository.repo_path for repository in repositories)
    if workspace_id := next((place.id for place in places if place.id), None):
        apply_workspace(os.path.join(_workspaces(path), os.path.basename(workspace_id), "workspace.json"), thread)


def _bubbles(
    database: Connection, chat_id: str, chat: _Chat, context: ReadContext
) -> tuple[list[_Bubble], list[_Bubble]]:
    """Those of the conversation, in order, and those that were edited away."""
    stored = {}
    for key, _ in sorted(_rows(database, f"bubbleId:{chat_id}:"), key=lambda row: row[1]):
        if bubble := decode_object(_value(database, f"bubbleId:{chat_id}:{key}") or "", _Bubble, context):
            bubble.bubble_id, stored[key] = key, bubble
    listed = list(chat.listed or ())
    if not listed:  # From 3.26 on, the list is in rows of its own.
        for key, _ in sorted(_rows(database, f"composerConvHeaders:{chat_id}:")):
            chunk = _value(database, f"composerConvHeaders:{chat_id}:{key}")
            listed += decode_object(chunk or b"", list[_Bubble], context) or ()
    if not listed and chat.conversation:
        return _with_inline_tools(chat.conversation, chat, context), []
    if not listed and stored:
        context.skip("chat without a list of its messages")
        if chat.listed is None:
            return sorted(stored.values(), key=lambda bubble: epoch(bubble.created_at) or 0), []
    if listed and not stored and not _has_bubbles(database):
        raise Unreadable(UNKNOWN_FORMAT)
    bubbles = []
    for item in listed:
        if bubble := stored.pop(item.bubble_id, None):
            bubble.type = bubble.type or item.type
            bubbles.append(bubble)
        else:
            context.skip("missing message")
    return _with_inline_tools(bubbles, chat, context), list(stored.values())


def _with_inline_tools(bubbles: list[_Bubble], chat: _Chat, context: ReadContext) -> list[_Bubble]:
    """The oldest chats keep their tool calls in the chat's own row, by bubble id."""
    calls: dict[str, _Tool] = {}
    for capability in chat.capabilities or ():
        if capability.data and isinstance(text := capability.data.bubble_data_map, str) and text:
            calls |= decode_object(text, dict[str, _Tool], context) or {}
    for bubble in bubbles:
        bubble.tool_former_data = bubble.tool_former_data or calls.get(bubble.bubble_id)
    return bubbles


def _messages(bubble: _Bubble, time: float | None, model: str) -> Iterator[Message]:
    if not bubble.is_simulated_msg:
        yield Message("user" if bubble.type == _PROMPT else "assistant", (bubble.text or "").strip(), time)
    if (tool := bubble.tool_former_data) and tool.name:
        arguments, raw = json_or_text(tool.params), json_or_text(tool.raw_args)
        if isinstance(arguments, dict) and isinstance(raw, dict):
            arguments = raw | arguments
        outcomes = (tool.status, tool.user_decision, tool.additional_data and tool.additional_data.status)
        failed = any(outcome in _FAILURES for outcome in outcomes)
        yield tools.call(tool.name, arguments or raw, time, model=model)
        yield tools.result(json_or_text(tool.result), time, "", failed)
