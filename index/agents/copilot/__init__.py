"""GitHub Copilot CLI: a folder for each session, with a log of events and a small file that holds its name."""

import os
from collections.abc import Iterator

from index.agents.base import Command, SharedData, TerminalAgent
from index.transcripts.events import Source, Tools
from index.transcripts.files import Scan

_SESSIONS = "session-state"
EVENTS = "events.jsonl"
WORKSPACE = "workspace.yaml"


class Copilot(TerminalAgent):
    name = "copilot"
    label = "Copilot CLI"
    transcript_folders = (_SESSIONS,)
    program = "copilot"
    resume_template = "--resume={id}"
    home_variable = "COPILOT_HOME"
    usual_home = ".copilot"
    can_be_copied = True
    tools = Tools(
        read=("view",),
        write=("create", "edit", "str_replace_editor"),
        patch=("apply_patch",),
        subagent=("task", "read_agent"),
        question="ask_user",
        answer=r"(?s)\AUser (?:selected|responded): (.*)",
    )
    skip_permissions_flags = ("--allow-all", "--allow-all-tools", "--yolo")
    prompt_flags = ("-i",)
    session_variables = ("COPILOT_AGENT_SESSION_ID",)
    caller_variables = ("COPILOT_CLI",)

    def discover(self, home: str, shared: SharedData, scan: Scan) -> Iterator[Source]:
        loose_logs, folders = scan.folder(os.path.join(home, _SESSIONS), ".jsonl")
        for stamp in loose_logs.values():
            yield Source(stamp.path, (stamp,))
        for folder in folders.values():
            files, _ = scan.folder(folder, EVENTS, WORKSPACE)
            if EVENTS in files:
                yield Source(files[EVENTS].path, tuple(files[name] for name in (EVENTS, WORKSPACE) if name in files))

    def read_access(self, path: str) -> Command:
        return Command([f"--add-dir={os.path.dirname(path)}"])


AGENT = Copilot()
