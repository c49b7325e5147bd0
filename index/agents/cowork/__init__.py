"""Cowork, in Claude Desktop: a record for each session, and beside it a folder with a private Claude Code home."""

import os
import sys
from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from index.agents.base import Agent, Command, OpenApp, Resume, ResumeRequest, SharedData, Unavailable
from index.agents.claude import AGENT as CLAUDE
from index.agents.claude.desktop import COWORK_FOLDER, WINDOWS_PACKAGE, data_folders, organisation_folders
from index.transcripts.events import Source, Stamp
from index.transcripts.files import Scan, plain_name, stamp_of

AUDIT_LOG = "audit.jsonl"
VM_FOLDER = "/sessions/"
_PREFIX = "local_"
_SHORT_ID_CHARS = 8


class Cowork(Agent):
    name = "cowork"
    label = "Cowork"
    transcript_folders = (COWORK_FOLDER,)
    id_characters = "0123456789abcdef-local_"
    tools = replace(CLAUDE.tools, scratch_files=f"^{VM_FOLDER}")

    def default_homes(self, environ: Mapping[str, str]) -> list[str]:
        return data_folders(environ)

    def discover(self, home: str, shared: SharedData, scan: Scan) -> Iterator[Source]:
        for organisation in organisation_folders(os.path.join(home, COWORK_FOLDER), scan):
            for folder in (organisation, os.path.join(organisation, "agent")):
                yield from _sessions_in(folder, scan)

    def has_unknown_format(self, source: Source) -> bool:
        """The parser reports this itself, since the record can give events when a transcript gives none."""
        return False

    def resume(self, request: ResumeRequest) -> Resume:
        """No command or link opens one session."""
        if request.fork:
            return Unavailable("Cowork cannot fork from the command line")
        instruction = f'In Claude Desktop, open Cowork and pick "{request.title}".'
        return OpenApp(_launcher(request.home), instruction, needs_directory=False)


def _launcher(home: str | None) -> Command | None:
    if sys.platform == "darwin":
        return Command(["open", "-a", "Claude"])
    if sys.platform == "win32":
        is_packaged = WINDOWS_PACKAGE in (home or "")
        return Command(["explorer", f"shell:AppsFolder\\{WINDOWS_PACKAGE}!Claude"]) if is_packaged else None
    return Command(["claude-desktop"])


def _sessions_in(parent: str, scan: Scan) -> Iterator[Source]:
    """`Source.key` is the app's id for the session. Either the record or the folder can be missing."""
    files, folders = scan.folder(parent, ".json")
    records = {name.removesuffix(".json"): stamp for name, stamp in files.items() if name.startswith(_PREFIX)}
    folders.pop("agent", None)
    for session_id, record in records.items():
        short_id = session_id.rpartition("_")[2][:_SHORT_ID_CHARS]
        name = next((name for name in (session_id, _PREFIX + short_id, short_id) if name in folders), session_id)
        folders.pop(name, None)
        yield from _session(os.path.join(parent, name), record, session_id, scan)
    for folder in folders.values():
        yield from _session(folder, None, "", scan)


def _session(folder: str, record: Stamp | None, session_id: str, scan: Scan) -> Iterator[Source]:
    """The folder also holds the person's files and a login, so only `.claude/projects` is listed."""
    transcripts: list[Stamp] = []
    subagents: list[Stamp] = []
    for project in scan.folder(os.path.join(folder, ".claude", "projects"))[1].values():
        files, subfolders = scan.folder(project, ".jsonl")
        for name, stamp in files.items():
            (subagents if name.startswith("agent-") else transcripts).append(stamp)
        for subfolder in subfolders.values():
            subagents += scan.tree(os.path.join(subfolder, "subagents"), ".jsonl")
    transcripts.sort(key=lambda stamp: -stamp.mtime_ns)
    audit_log = None if transcripts else stamp_of(os.path.join(folder, AUDIT_LOG))
    if not record:
        session_id = plain_name(transcripts[-1].path if transcripts else folder).removesuffix(".jsonl")
    if stamps := tuple(filter(None, (*transcripts, audit_log, record))):
        yield Source(stamps[0].path, stamps, session_id)
        for stamp in subagents:
            if plain_name(stamp.path).startswith("agent-"):
                yield Source(stamp.path, (stamp,), session_id)


AGENT = Cowork()
