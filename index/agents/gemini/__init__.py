"""Gemini CLI: a log of messages for each session, in a folder named after its project or the project's hash."""

import os
import re
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from index.agents.base import Command, McpConfig, Resume, ResumeRequest, SharedData, TerminalAgent, Unavailable
from index.hashes import path_sha256
from index.text.jsonc import blank_comments
from index.transcripts.events import Source, Tools
from index.transcripts.files import Scan, folder_above, plain_name, read_small_text, stamp_of
from index.transcripts.json_lines import decode_object

_PROJECT_ROOT = ".project_root"
_REGISTRY = "projects.json"
_DEFAULT_RETENTION_DAYS = 30.0
_DAYS_IN = {"h": 1 / 24, "d": 1, "w": 7, "m": 30}


class Gemini(TerminalAgent):
    name = "gemini"
    label = "Gemini CLI"
    program = "gemini"
    resume_template = "--resume {id}"
    fork_template = "--session-file {path}"
    home_variable = "GEMINI_CLI_HOME"
    usual_home = ".gemini"
    variable_moves_parent = True
    tools = Tools(
        read=("read_file",),
        output_folder="tool-outputs",
        write=("write_file", "replace", "edit"),
        subagent=("invoke_agent", "delegate_to_agent"),
    )
    skip_permissions_flags = ("--yolo", "-y", "yolo")
    prompt_flags = ("-i",)
    session_variables = ("GEMINI_SESSION_ID",)
    caller_variables = ("GEMINI_CLI",)
    resumes_anywhere = False
    forks_anywhere = True
    retention_setting = '"general": {"sessionRetention": {"enabled": false}} in settings.json'

    def shared_files(self, home: str) -> list[str]:
        return [os.path.join(home, _REGISTRY), os.path.join(home, "trustedFolders.json")]

    def read_shared_file(self, path: str, shared: SharedData) -> None:
        """Directories, by each name that their project's folder may have."""
        listed = _settings(path)
        slugs = _section(listed, "projects") if plain_name(path) == _REGISTRY else dict.fromkeys(listed)
        shared.details |= {path_sha256(directory): directory for directory in slugs}
        shared.details |= {slug: directory for directory, slug in slugs.items() if isinstance(slug, str)}

    def discover(self, home: str, shared: SharedData, scan: Scan) -> Iterator[Source]:
        for project in scan.folder(os.path.join(home, "tmp"))[1].values():
            # The version of the project's own record of its directory, and the directory that the home gives for it.
            root = stamp_of(os.path.join(project, _PROJECT_ROOT))
            detail = f"{root.mtime_ns if root else ''}:{shared.details.get(os.path.basename(project), '')}"
            for stamp in scan.tree(os.path.join(project, "chats"), ".jsonl", ".json"):
                yield Source(stamp.path, (stamp,), detail=detail)

    def home_of(self, transcript: str) -> str:
        project = folder_above(transcript, "chats")
        return folder_above(transcript, "tmp") if os.path.basename(os.path.dirname(project)) == "tmp" else project

    def resume(self, request: ResumeRequest) -> Resume:
        if not request.home or os.path.basename(request.home) == self.usual_home:
            return super().resume(request)
        if request.fork:  # A fork is read from the file, into the client's own home.
            return super().resume(replace(request, home=None))
        return Unavailable(f"Gemini CLI only reads a home named {self.usual_home}; --fork carries on in a copy")

    def read_access(self, path: str) -> Command:
        """Without this it refuses the file. With it, it reads the file and then asks whether to trust the folder."""
        return Command([f"--include-directories={os.path.dirname(path)}"])

    def retention_days(self, home: str, in_desktop_app: bool = False) -> float | None:
        retention = _section(_section(_settings(os.path.join(home, "settings.json")), "general"), "sessionRetention")
        if retention.get("enabled") is False:
            return None
        age = re.fullmatch(r"([0-9]{1,9})([hdwm])", str(retention.get("maxAge")))
        return int(age[1]) * _DAYS_IN[age[2]] if age else _DEFAULT_RETENTION_DAYS

    def companions(self, source: Source) -> list[str]:
        root = stamp_of(project_root(source.path))
        return [root.path] if root else []

    def place_for_copy(self, names: list[str], home: str, directory: str | None) -> list[str] | None:
        if not directory or names[-1] == _PROJECT_ROOT:
            return None
        # For a project that is new to it, the client takes over the folder that is named after the path's hash.
        slug = _section(_settings(os.path.join(home, _REGISTRY)), "projects").get(directory)
        return [names[0], slug if isinstance(slug, str) else path_sha256(directory), *names[2:]]

    def mcp_config(self, home: str) -> McpConfig:
        return McpConfig(os.path.join(home, "settings.json"), "json")


def project_root(transcript: str) -> str:
    return os.path.join(folder_above(transcript, "chats"), _PROJECT_ROOT)


def _settings(path: str) -> dict[str, Any]:
    """One of the client's own JSON files, in which comments are allowed."""
    return decode_object(blank_comments(read_small_text(path)), dict) or {}


def _section(settings: dict[str, Any], key: str) -> dict[str, Any]:
    section = settings.get(key)
    return section if isinstance(section, dict) else {}


AGENT = Gemini()
