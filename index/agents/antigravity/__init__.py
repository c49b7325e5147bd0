"""Antigravity: a transcript for each conversation in `brain/<id>/`, and a database that the client resumes from."""

import os
import sys
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import msgspec

from index.agents.base import Command, OpenApp, Resume, ResumeRequest, SharedData, TerminalAgent, Unavailable
from index.transcripts.events import Event, ReadContext, Source, Stamp, Tools
from index.transcripts.files import Scan, plain_name, stamp_of
from index.transcripts.sqlite import with_log

if TYPE_CHECKING:
    from index.agents.antigravity.metadata import Clues

SUMMARIES = "conversation_summaries.db"
HISTORY = "history.jsonl"
LATEST = os.path.join("cache", "last_conversations.json")
SHORT_TRANSCRIPT = "transcript.jsonl"
_CLI_FOLDER = "antigravity-cli"
# Each is also the name of the program that opens the app. On a Mac there may be no such program.
_APP_FOLDERS = {"antigravity": "Antigravity", "antigravity-ide": "Antigravity IDE"}
_LOGS = os.path.join(".system_generated", "logs")
CLUES: dict[str, "Clues"] = {}
"""By home. They come from all of its files, so they are gathered once each time that it is listed."""


class Antigravity(TerminalAgent):
    name = "antigravity"
    aliases = ("agy",)
    label = "Antigravity"
    program = "agy"
    resume_template = "--conversation {id}"
    home_variable: str = "GEMINI_HOME"
    tools = Tools(
        read=("view_file",),
        write=("write_to_file", "replace_file_content", "multi_replace_file_content"),
        scratch_files=r"[/\\]brain[/\\][0-9a-f-]{36}[/\\]",
    )
    skip_permissions_flags = ("--dangerously-skip-permissions",)
    variable_moves_parent = True
    prompt_flags = ("-i",)

    def default_homes(self, environ: Mapping[str, str]) -> list[str]:
        parent = environ.get(self.home_variable) or os.path.join(os.path.expanduser("~"), ".gemini")
        return [os.path.join(parent, folder) for folder in (_CLI_FOLDER, *_APP_FOLDERS)]

    def shared_files(self, home: str) -> list[str]:
        return [*with_log(os.path.join(home, SUMMARIES)), os.path.join(home, HISTORY), os.path.join(home, LATEST)]

    def read_shared(self, home: str) -> SharedData:
        from index.agents.antigravity.metadata import read_listings

        return read_listings(home)

    def discover(self, home: str, shared: SharedData, scan: Scan) -> Iterator[Source]:
        CLUES.pop(home, None)
        _, folders = scan.folder(os.path.join(home, "brain"))
        stores, _ = scan.folder(os.path.join(home, "conversations"), ".db", ".db-wal", ".pb")
        annotations, _ = scan.folder(os.path.join(home, "annotations"), ".pbtxt")
        for session_id in dict.fromkeys([*folders, *(name.partition(".")[0] for name in stores)]):
            content = transcript_of(home, session_id), stores.get(f"{session_id}.db")
            if not any(content):
                if encrypted := stores.get(f"{session_id}.pb"):
                    scan.encrypted.append(encrypted.path)
                continue
            log = stores.get(f"{session_id}.db-wal")
            # Merely opening a database moves the ctime of its log.
            side_files = log and msgspec.structs.replace(log, ctime_ns=0), annotations.get(f"{session_id}.pbtxt")
            files = tuple(filter(None, (*content, *side_files)))
            yield Source(files[0].path, files, session_id, shared.details.get(session_id, ""))

    def read(self, source: Source, context: ReadContext) -> Iterator[Event]:
        from index.agents.antigravity.parser import read_conversation

        return read_conversation(home_of(source.path), source, context)

    def source_at(self, path: str) -> tuple[str, Source] | None:
        from index.agents.antigravity.steps import is_transcript

        is_database = os.path.basename(os.path.dirname(path)) == "conversations" and path.endswith(".db")
        if not (stamp := stamp_of(path)) or not (is_database or is_transcript(stamp.path)):
            return None
        home = home_of(path)
        for source in self.discover(home, self.read_shared(home), Scan()):
            if source.key in path.removesuffix(".db").split(os.sep):
                return home, source
        return None if is_database else (home, Source(stamp.path, (stamp,), plain_name(path).partition(".")[0]))

    def resume(self, request: ResumeRequest) -> Resume:
        folder = os.path.basename(request.home or _CLI_FOLDER)
        if folder in _APP_FOLDERS:
            program = ["open", "-a", _APP_FOLDERS[folder]] if sys.platform == "darwin" else [folder]
            command = Command([*program, request.directory]) if request.directory else None
            return OpenApp(command, f'In Antigravity, open the past conversations and pick "{request.title}".')
        # Given an id that it cannot find, the client starts a new conversation.
        if folder != _CLI_FOLDER:
            return Unavailable(f"agy only reads a home named {_CLI_FOLDER}")
        if not request.resumable:
            return Unavailable("only its transcript is left, and agy resumes from its database")
        return super().resume(request)


def home_of(path: str) -> str:
    """The home of a transcript or a database."""
    before, found, _ = path.rpartition(f"{os.sep}brain{os.sep}")
    return before if found and _LOGS in path else os.path.dirname(os.path.dirname(path))


def transcript_of(home: str, session_id: str) -> Stamp | None:
    """The full transcript, unless it is smaller than the one whose long fields are cut: then it lags behind."""
    logs = os.path.join(home, "brain", session_id, _LOGS)
    stamps = (stamp_of(os.path.join(logs, name)) for name in ("transcript_full.jsonl", SHORT_TRANSCRIPT))
    return max(filter(None, stamps), key=lambda stamp: stamp.size, default=None)


AGENT = Antigravity()
