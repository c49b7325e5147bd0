"""Qwen Code: `projects/<slug>/chats/<id>.jsonl`. Early versions wrote Gemini CLI's older format."""

import os
from collections.abc import Iterator, Mapping

from index.agents.base import Command, Resume, ResumeRequest, SharedData, TerminalAgent, Unavailable
from index.hashes import path_slug
from index.transcripts.events import Source, Tools
from index.transcripts.files import Scan, plain_name

_SESSIONS_VARIABLE = "QWEN_RUNTIME_DIR"


class Qwen(TerminalAgent):
    name = "qwen"
    aliases = ("qwen-code",)
    label = "Qwen Code"
    transcript_folders = ("projects",)
    program = "qwen"
    resume_template = "--resume {id}"
    fork_template = "--resume {id} --fork-session"
    home_variable: str = "QWEN_HOME"
    usual_home = ".qwen"
    tools = Tools(
        read=("read_file",),
        output_folder="[0-9a-f]{64}",  # The project's, in `tmp`.
        write=("write_file", "edit", "replace", "notebook_edit"),
        takes_line_end=True,
        subagent=("agent", "task"),
        question="ask_user_question",
        answer=r"(?ms)^\*\*[^\n]*?\*\*: (.*?)\s*(?=^\*\*|\Z)",
    )
    skip_permissions_flags = ("--yolo", "-y", "yolo")
    prompt_flags = ("-i",)
    resumes_anywhere = False
    session_variables = ("QWEN_CODE_SESSION_ID",)

    def default_homes(self, environ: Mapping[str, str]) -> list[str]:
        moved = environ.get(_SESSIONS_VARIABLE)
        return [os.path.expanduser(home) for home in ([moved] if moved else super().default_homes(environ))]

    def home_environment(self, home: str) -> dict[str, str]:
        # Moving only the sessions keeps the person's login and settings. The usual home needs both unset.
        names = [_SESSIONS_VARIABLE, self.home_variable] if self.is_default_home(home, {}) else [_SESSIONS_VARIABLE]
        return dict.fromkeys(names, home)

    def discover(self, home: str, shared: SharedData, scan: Scan) -> Iterator[Source]:
        for project in scan.folder(os.path.join(home, "projects"))[1].values():
            for folder in ("chats", "subagents"):
                for stamp in scan.tree(os.path.join(project, folder), ".jsonl"):
                    # Files such as `<id>.ledger.jsonl` belong to a session and are none themselves.
                    if folder == "subagents" or plain_name(stamp.path).count(".") == 1:
                        yield Source(stamp.path, (stamp,))
        for project in scan.folder(os.path.join(home, "tmp"))[1].values():
            for stamp in scan.folder(os.path.join(project, "chats"), ".json")[0].values():
                yield Source(stamp.path, (stamp,))

    def read_access(self, path: str) -> Command:
        return Command([f"--include-directories={os.path.dirname(path)}"])

    def has_unknown_format(self, source: Source) -> bool:
        if plain_name(source.path).endswith(".json"):
            from index.agents.gemini import AGENT as GEMINI

            return GEMINI.has_unknown_format(source)
        return super().has_unknown_format(source)

    def place_for_copy(self, names: list[str], home: str, directory: str | None) -> list[str] | None:
        """The client also checks the directory in the transcript, so that has to be the same here."""
        return names if directory and path_slug(directory) == path_slug(names[1]) else None

    def resume(self, request: ResumeRequest) -> Resume:
        if is_archived(request.path):
            return Unavailable("it is archived; unarchive it in Qwen Code first")
        return super().resume(request)


def is_archived(path: str) -> bool:
    return os.path.dirname(path).endswith(os.path.join("chats", "archive"))


AGENT = Qwen()
