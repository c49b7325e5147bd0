"""Antigravity: a transcript for each conversation in `brain/<id>/`, and a database that the client resumes from."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from index.agents.base import Command, OpenApp, Resume, ResumeRequest, SharedData, TerminalAgent, Unavailable
from index.transcripts.events import Source, Stamp, Tools
from index.transcripts.files import Scan, stamp_of, with_log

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

    def read_shared_file(self, path: str, shared: SharedData) -> None:
        from index.agents.antigravity.metadata import read_listings

        read_listings(path, shared.details)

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
            side_files = stores.get(f"{session_id}.db-wal"), annotations.get(f"{session_id}.pbtxt")
            files = tuple(filter(None, (*content, *side_files)))
            yield Source(files[0].path, files, session_id, shared.details.get(session_id, ""))

    def home_of(self, transcript: str) -> str:
        before, found, _ = transcript.rpartition(f"{os.sep}brain{os.sep}")
        return before if found and _LOGS in transcript else os.path.dirname(os.path.dirname(transcript))

    def source_at(self, path: str) -> tuple[str, Source] | None:
        """Either transcript of a conversation stands for it."""
        named = re.search(r"[/\\]brain[/\\]([^/\\]+)[/\\].+[/\\]transcript(?:_full)?\.jsonl", path)
        chosen = transcript_of(self.home_of(path), named[1]) if named else None
        return super().source_at(chosen.path if chosen else path)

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


def transcript_of(home: str, session_id: str) -> Stamp | None:
    """The full transcript, unless it is smaller than the one whose long fields are cut: then it lags behind."""
    logs = os.path.join(home, "brain", session_id, _LOGS)
    stamps = (stamp_of(os.path.join(logs, name)) for name in ("transcript_full.jsonl", SHORT_TRANSCRIPT))
    return max(filter(None, stamps), key=lambda stamp: stamp.size, default=None)


AGENT = Antigravity()
