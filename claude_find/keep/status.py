"""What the archive holds, for `keep` and `doctor` to report."""

import contextlib
import os

from msgspec import Struct

from claude_find.keep.layout import LABEL_FILE, Archive, can_be_kept, files_under
from claude_find.term.formats import counted, short_path, size
from index.agents import AGENTS
from index.library import Home, Library, Origin, Session
from index.transcripts.files import names_in
from index.transcripts.json_lines import read_side_file


class Status(Struct):
    folder: str
    automatic: bool
    sessions: int
    only_kept: int
    """Those of them that the agent has deleted."""
    forgotten: int
    bytes: int

    def in_words(self) -> str:
        rescued = f", {self.only_kept:,} of them deleted by the agent" if self.only_kept else ""
        return f"{counted(self.sessions, 'session')} kept{rescued} ({size(self.bytes)} in {short_path(self.folder)})"


class _Label(Struct):
    home: str = ""


def status_of(library: Library, archive: Archive) -> Status:
    kept = kept_sessions(library, archive)
    forgotten = sum(1 for _ in files_under([os.path.join(archive.root, "forgotten")]))
    only_kept = sum(map(is_only_kept, kept))
    return Status(archive.folder, archive.is_switched_on, len(kept), only_kept, forgotten, bytes_in(archive.folder))


def kept_sessions(library: Library, archive: Archive) -> list[Session]:
    return [session for session in library.sessions if archive.has_copy(session)]


def is_only_kept(session: Session) -> bool:
    return not os.path.exists(session.path)


def all_mirrors(archive: Archive) -> list[Home]:
    """Those of homes that this run does not read too."""
    mirrors = []
    for agent in filter(can_be_kept, AGENTS):
        for name in names_in(os.path.join(archive.root, agent)):
            folder = os.path.join(archive.root, agent, name)
            if home := read_side_file(os.path.join(folder, LABEL_FILE), _Label).home:
                mirrors.append(Home(agent, folder, Origin("kept", kept_from=home)))
    return mirrors


def bytes_in(folder: str) -> int:
    total = 0
    for path in files_under([folder]):
        with contextlib.suppress(OSError):  # Another process may be tidying up.
            total += os.path.getsize(path)
    return total


def retention_advice(agent: str) -> str:
    return f"{AGENTS[agent].label}: set {AGENTS[agent].retention_setting}"
