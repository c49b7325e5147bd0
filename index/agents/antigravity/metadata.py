"""Finds a conversation's title, directory and parent, none of which its transcript holds."""

import os
import re
from codecs import decode
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

import msgspec
from msgspec import Struct

from index.agents.antigravity import CLUES, HISTORY, SUMMARIES, transcript_of
from index.agents.antigravity.steps import Step
from index.agents.editors import local_path, paths_of
from index.transcripts.events import READ_ERRORS, Message, Stamp, Thread
from index.transcripts.fields import epoch
from index.transcripts.files import file_contains, names_in, plain_name, read_small_text, stamp_of
from index.transcripts.json_lines import read_lines, read_side_file
from index.transcripts.protobuf import Protobuf
from index.transcripts.sqlite import open_database, table_names, text_columns

_SAME_PROMPT_SECONDS = 60


class _LoggedInput(Struct, gc=False):
    display: str = ""
    timestamp: str | float | None = None
    workspace: str = ""
    conversationId: str = ""


def read_listings(path: str, details: dict[str, str]) -> None:
    """Adds what a shared file says about each conversation, as the JSON of a thread. The first directory given wins."""
    if plain_name(path) == SUMMARIES:
        details |= {session_id: msgspec.json.encode(thread).decode() for session_id, thread in _summaries(path)}
        return
    for session_id, directory in _directories(path).items():
        thread = listed_thread(details.get(session_id))
        thread.directory = thread.directory or directory or None
        details[session_id] = msgspec.json.encode(thread).decode()


def listed_thread(detail: str | None) -> Thread:
    return msgspec.json.decode(detail or "{}", type=Thread)


def _directories(path: str) -> dict[str, str]:
    if plain_name(path) != HISTORY:
        return {str(session_id): directory for directory, session_id in read_side_file(path, dict).items()}
    directories: dict[str, str] = {}
    for line in read_lines(path, _LoggedInput):
        directories.setdefault(line.conversationId, line.workspace)
    return directories


def _summaries(path: str) -> Iterator[tuple[str, Thread]]:
    table = "conversation_summaries"
    with open_database(path, (table,)) as database:
        columns = text_columns(database, table, "title", "preview", "workspace_uris", "parent_conversation_id")
        rows = database.execute(f"SELECT CAST(conversation_id AS TEXT), {columns} FROM {table}")
        for session_id, title, preview, workspaces, parent in rows:
            thread = Thread(generated_title=title or preview or None, subagent_of=parent or None)
            _apply_workspaces(re.findall(r'"(.*?)"', workspaces), thread)
            yield session_id or "", thread


def _apply_workspaces(uris: list[str], thread: Thread) -> None:
    thread.directory = next(filter(None, map(local_path, uris)), thread.directory)
    thread.add_folders(paths_of(*uris))


def apply_database(path: str, thread: Thread) -> None:
    with open_database(path, ("trajectory_metadata_blob", "parent_references", "sqlite_master")) as database:
        tables = table_names(database)

        def records(table: str) -> list[Protobuf]:
            query = f"SELECT CAST(data AS BLOB) FROM {table} ORDER BY rowid"
            return [Protobuf(data or b"") for (data,) in database.execute(query)] if table in tables else []

        for metadata in records("trajectory_metadata_blob"):
            uris = [workspace.text(1) for workspace in metadata.messages(1)]
            uris += [uri.decode(errors="replace") for uri in metadata.blobs(7)]
            _apply_workspaces(uris, thread)
            thread.created = epoch(metadata.message(2).number(1))
            thread.subagent_of = metadata.text(5) or thread.subagent_of
        # A rewind adds a reference to the conversation itself.
        for reference in records("parent_references"):
            if reference.text(6) not in ("", thread.session_id):
                thread.forked_from = reference.text(6)


def apply_annotation(path: str, thread: Thread) -> None:
    """The file is a protobuf message in text format."""
    text = read_small_text(path)
    if title := re.search(r'\btitle: *"((?:[^"\\]|\\.)*)"', text):
        thread.name = re.sub(r"(?:\\[0-3][0-7]{2})+|\\(.)", _unescape, title[1]) or None
    thread.archived = bool(re.search(r"\barchived: *true", text))


def _unescape(escape: re.Match[str]) -> str:
    if escape[1]:
        return " " if escape[1] in "nrt" else escape[1]
    return decode(escape[0], "unicode_escape").encode("latin-1").decode(errors="replace")


class Clues:
    def __init__(self, home: str) -> None:
        self.inputs: dict[str, list[_LoggedInput]] = defaultdict(list)
        """Those that were logged without an id, by their text."""
        history = stamp_of(os.path.join(home, HISTORY))
        with suppress(*READ_ERRORS):
            for line in read_lines(history.path, _LoggedInput) if history else ():
                if not line.conversationId:
                    self.inputs[line.display.strip()].append(line)
        conversations = reversed(names_in(os.path.join(home, "brain")))
        self.parents = {
            child: name for name in conversations for child in _subagents(transcript_of(home, name)) - {name}
        }


def apply_unlisted(home: str, prompt: Message, thread: Thread) -> None:
    """For a conversation that no file lists by id. Its first prompt was either logged without one, or a parent's."""
    clues = CLUES[home] = CLUES.get(home) or Clues(home)
    for line in clues.inputs.get(prompt.text, ()):
        if abs((epoch(line.timestamp) or 0) - (prompt.time or 0)) < _SAME_PROMPT_SECONDS:
            thread.directory = line.workspace or None
            return
    thread.subagent_of = clues.parents.get(thread.session_id)


@lru_cache(maxsize=4096)
def _subagents(transcript: Stamp | None) -> set[str]:
    """The ids of the conversations that this one started."""
    children: set[str] = set()
    with suppress(*READ_ERRORS):
        if transcript and file_contains(transcript.path, b'"invoke_subagent"'):
            is_invoking = False
            for step in read_lines(transcript.path, Step):
                if step.type == "PLANNER_RESPONSE":
                    is_invoking = any(call.name == "invoke_subagent" for call in step.tool_calls or ())
                elif is_invoking and step.source == "MODEL":
                    children.update(re.findall(r'"conversationId":\s*"([^"]+)"', step.content or ""))
    return children
