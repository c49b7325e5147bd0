"""Kimi Code: a folder for each session, with its facts in `state.json` and a log for each agent."""

import os
from collections.abc import Iterator, Mapping

from index.agents.base import Resume, ResumeRequest, SharedData, TerminalAgent, Unavailable
from index.transcripts.events import Source, Stamp, Tools
from index.transcripts.files import Scan, names_in, stamp_of

_LOG = "wire.jsonl"
_STATE = "state.json"
_IMPORTED_PREFIX = "ses_"


class Kimi(TerminalAgent):
    name = "kimi"
    aliases = ("kimi-code",)
    label = "Kimi Code"
    program = "kimi"
    resume_template = "--session {id}"
    home_variable = "KIMI_CODE_HOME"
    usual_home = ".kimi-code"
    id_characters = "0123456789abcdef-session_"
    tools = Tools(
        read=("Read", "ReadFile"),
        output_folder=r"tool-results|tasks(?=.{1,99}output\.log)",
        write=("Write", "Edit", "WriteFile", "StrReplaceFile"),
        subagent=("Agent", "Task"),
        question="AskUserQuestion",
    )
    skip_permissions_flags = ("--auto", "--yolo", "-y")
    resumes_anywhere = False

    def default_homes(self, environ: Mapping[str, str]) -> list[str]:
        """The second is that of kimi-cli, which Kimi Code replaced."""
        older = environ.get("KIMI_SHARE_DIR") or os.path.join(os.path.expanduser("~"), ".kimi")
        return [*super().default_homes(environ), older]

    def discover(self, home: str, shared: SharedData, scan: Scan) -> Iterator[Source]:
        imported = None
        for project in scan.folder(os.path.join(home, "sessions"))[1].values():
            for name, folder in scan.folder(project)[1].items():
                files, subfolders = scan.folder(folder, _LOG, _STATE)
                if "agents" in subfolders:
                    for agent in scan.folder(subfolders["agents"])[1].values():
                        if log := stamp_of(os.path.join(agent, _LOG)):
                            yield _source(log)
                elif _LOG in files:
                    imported = self._imported_ids() if imported is None else imported
                    if _IMPORTED_PREFIX + name not in imported:
                        yield _source(files[_LOG])

    def resume(self, request: ResumeRequest) -> Resume:
        if not request.resumable:
            return Unavailable("it is from kimi-cli; run kimi migrate to import it")
        if request.fork:
            return Unavailable(f"Kimi Code forks in a step of its own: run kimi fork {request.session_id}")
        return super().resume(request)

    def _imported_ids(self) -> set[str]:
        """`kimi migrate` copies the sessions of kimi-cli, and leaves the originals."""
        sessions = os.path.join(self.default_home(os.environ), "sessions")
        projects = (os.path.join(sessions, project) for project in names_in(sessions, "", ""))
        return {name for project in projects for name in names_in(project, _IMPORTED_PREFIX, "")}


def session_folder(log: str) -> str:
    folder = os.path.dirname(log)
    session, name = os.path.split(os.path.dirname(folder))
    return session if name == "agents" else folder


def _source(log: Stamp) -> Source:
    """A rename changes only the state, which is rewritten at every turn and so is not watched for a subagent."""
    is_subagent = os.path.basename(os.path.dirname(log.path)).startswith("agent-")
    state = None if is_subagent else stamp_of(os.path.join(session_folder(log.path), _STATE))
    return Source(log.path, (log, state) if state else (log,))


AGENT = Kimi()
