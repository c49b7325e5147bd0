"""Finds a conversation's title, directory and parent, none of which its transcript holds."""

import os
import re
from codecs import decode
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

import msgspec
from msgspec import Struct

from index.agents.antigravity import CLUES, HISTORY, LATEST, SUMMARIES, transcript_of
from index.agents.antigravity.steps import Step
from index.agents.base import SharedData
from index.agents.editors import local_path, paths_of
from index.transcripts.events import READ_ERRORS, Message, Stamp, Thread
from index.transcripts.fields import epoch
from index.transcripts.files import file_contains, names_in, read_small_text, stamp_of
from index.transcripts.json_lines import read_lines, read_side_file
from index.transcripts.protobuf import Protobuf
from index.transcripts.sqlite import open_database, table_names, text_columns

_SAME_PROMPT_SECONDS = 60


class Listing(Struct, omit_defaults=True):
    """What the home's shared files say about one conversation."""

    title: str = ""
    directory: str | None = None
    parent: str = ""
    folders: list[str] = []
    """All that it had open, on any machine."""


class _LoggedInput(Struct, gc=False):
    display: str = ""
    timestamp: str | float | None = None
    workspace: str = ""
    conversationId: str = ""


def read_listings(home: str) -> SharedData:
    shared = SharedData()
    listings: dict[str, Listing] = defaultdict(Listing)
    if stamp_of(summaries := os.path.join(home, SUMMARIES)):
        with shared.reading(summaries):
            listings.update(_summaries(summaries))
    directories: dict[str, str] = {}
    if history := stamp_of(os.path.join(home, HISTORY)):
        with shared.reading(history.path):
            for line in read_lines(history.path, _LoggedInput):
                directories.setdefault(line.conversationId, line.workspace)
    latest = read_side_file(os.path.join(home, LATEST), dict)
    directories = {str(session_id): directory for directory, session_id in latest.items()} | directories
    for session_id, directory in directories.items():
        listings[session_id].directory = listings[session_id].directory or directory or None
    shared.details = {session_id: msgspec.json.encode(listing).decode() for session_id, listing in listings.items()}
    return shared


def _summaries(path: str) -> dict[str, Listing]:
    table = "conversation_summaries"
    with open_database(path, (table,)) as database:
        columns = text_columns(database, table, "title", "preview", "workspace_uris", "parent_conversation_id")
        rows = database.execute(f"SELECT CAST(conversation_id AS TEXT), {columns} FROM {table}")
        listings = {}
        for session_id, title, preview, workspaces, parent in rows:
            uris = re.findall(r'"(.*?)"', workspaces)
            listings[session_id or ""] = Listing(title or preview, _first_directory(uris), parent, paths_of(*uris))
        return listings


def _first_directory(uris: Iterable[str]) -> str | None:
    return next(filter(None, map(local_path, uris)), None)


def apply_database(path: str, thread: Thread) -> None:
    with open_database(path, ("trajectory_metadata_blob", "parent_references", "sqlite_master")) as database:
        tables = table_names(database)

        def records(table: str) -> list[Protobuf]:
            query = f"SELECT CAST(data AS BLOB) FROM {table} ORDER BY rowid"
            return [Protobuf(data or b"") for (data,) in database.execute(query)] if table in tables else []

        for metadata in records("trajectory_metadata_blob"):
            uris = [workspace.text(1) for workspace in metadata.messages(1)]
            uris += [uri.decode(errors="replace") for uri in metadata.blobs(7)]
            thread.directory = _first_directory(uris) or thread.directory
            thread.add_folders(paths_of(*uris))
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
