"""GitHub Copilot CLI: a folder for each session, with a log of events and a small file that holds its name."""

import os
from collections.abc import Iterator

from index.agents.base import SharedData, TerminalAgent
from index.transcripts.events import Event, ReadContext, Source, Tools
from index.transcripts.files import Scan, folder_above, plain_name, stamp_of

_SESSIONS = "session-state"
_EVENTS = "events.jsonl"
_WORKSPACE = "workspace.yaml"


class Copilot(TerminalAgent):
    name = "copilot"
    label = "Copilot CLI"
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
            files, _ = scan.folder(folder, _EVENTS, _WORKSPACE)
            if _EVENTS in files:
                yield Source(files[_EVENTS].path, tuple(files[name] for name in (_EVENTS, _WORKSPACE) if name in files))

    def read(self, source: Source, context: ReadContext) -> Iterator[Event]:
        from index.agents.copilot.parser import read_session

        yield from read_session(source, context)
        if not context.thread.session_id:  # The first event is damaged.
            named = os.path.dirname(source.path) if plain_name(source.path) == _EVENTS else source.path
            context.thread.session_id, context.thread.resumable = plain_name(named).removesuffix(".jsonl"), False

    def source_at(self, path: str) -> tuple[str, Source] | None:
        from index.agents.copilot.parser import is_session

        if not (stamp := stamp_of(path)) or not is_session(stamp.path):
            return None
        workspace = stamp_of(os.path.join(os.path.dirname(path), _WORKSPACE)) if plain_name(path) == _EVENTS else None
        return folder_above(path, _SESSIONS), Source(stamp.path, (stamp, workspace) if workspace else (stamp,))


AGENT = Copilot()
