"""Pi: one file for each session, holding a tree of entries whose last line ends the active branch."""

import os
from collections.abc import Iterator

from index.agents.base import SharedData, TerminalAgent
from index.transcripts.events import Source, Tools
from index.transcripts.files import Scan
from index.transcripts.json_lines import read_side_file


class Pi(TerminalAgent):
    name = "pi"
    label = "Pi"
    program = "pi"
    resume_template = "--session {path}"  # By id, Pi finds only the sessions of the current directory.
    fork_template = "--fork {path}"
    home_variable = "PI_CODING_AGENT_DIR"
    usual_home = os.path.join(".pi", "agent")
    can_be_copied = True
    tools = Tools(read=("read",), write=("write", "edit"))
    prompt_flags = ()
    session_variables = ("PI_SESSION_ID",)
    caller_variables = ("PI_CODING_AGENT",)

    def shared_files(self, home: str) -> list[str]:
        return [os.path.join(home, "settings.json")]

    def read_shared_file(self, path: str, shared: SharedData) -> None:
        folder = read_side_file(path, dict).get("sessionDir")
        if isinstance(folder, str) and "\0" not in folder:
            shared.details["sessionDir"] = folder

    def discover(self, home: str, shared: SharedData, scan: Scan) -> Iterator[Source]:
        stamps = list(scan.tree(os.path.join(home, "sessions"), ".jsonl"))
        for folder in self._chosen_folders(home, shared):
            stamps += scan.folder(folder, ".jsonl")[0].values()
        return (Source(stamp.path, (stamp,)) for stamp in stamps)

    def home_of(self, transcript: str) -> str:
        return transcript.rpartition(f"{os.sep}sessions{os.sep}")[0] or self.default_home(os.environ)

    def _chosen_folders(self, home: str, shared: SharedData) -> list[str]:
        """The configured session folders. A relative folder differs by project, and is ignored."""
        folders = [shared.details.get("sessionDir", "")]
        moved = os.environ.get("PI_CODING_AGENT_SESSION_DIR")
        if moved and self.is_default_home(home, os.environ):
            folders.append(moved)
        return [folder for folder in map(os.path.expanduser, folders) if os.path.isabs(folder)]


AGENT = Pi()
