"""The demo's content as it is written in `projects/`: one TOML file for each project, named after it."""

import datetime
import hashlib
import posixpath
import uuid
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from claude_find.demo import PROJECTS_FOLDER

_CODE_FOLDER = "/home/demo/code"


class Tool(Struct, forbid_unknown_fields=True):
    """One of: `run` or `read` with `output`, `write` with `content`, `edit` with `old` and `new`."""

    run: str = ""
    read: str = ""
    write: str = ""
    edit: str = ""
    output: str = ""
    content: str = ""
    old: str = ""
    new: str = ""

    @property
    def path(self) -> str:
        return self.read or self.write or self.edit

    @property
    def result(self) -> str:
        return f"Saved {self.path}" if self.write or self.edit else self.output


class Turn(Struct, forbid_unknown_fields=True):
    prompt: str
    reply: str
    tools: list[Tool] = []


class Fork(Struct, forbid_unknown_fields=True):
    """Claude Code only: the session starts as a copy of the first turns of another in the same project."""

    of: str
    after_turns: int


class Session(Struct, forbid_unknown_fields=True):
    key: str
    """Unique in its project. The session's id is derived from it."""
    days_ago: int
    at: datetime.time
    turns: list[Turn]
    agent: Literal["claude", "codex", "gemini", "pi"] = "claude"
    title: str | None = None
    """As the agent would have generated it. Pi generates none."""
    name: str | None = None
    """As the person would have chosen it. Gemini has none."""
    branch: str = "main"
    fork: Fork | None = None
    project: str = ""
    """Filled in from the file's name."""

    @property
    def id(self) -> str:
        return stable_id(self.project, self.key)

    @property
    def directory(self) -> str:
        return posixpath.join(_CODE_FOLDER, self.project)

    def absolute(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self.directory, path))


class _Project(Struct, forbid_unknown_fields=True):
    sessions: list[Session]


def stable_id(*parts: object) -> str:
    """A UUID that looks random and is the same on every run."""
    return str(uuid.UUID(bytes=hashlib.sha256(repr(parts).encode()).digest()[:16], version=4))


def load_sessions() -> list[Session]:
    return [
        msgspec.structs.replace(session, project=path.stem)
        for path in sorted(Path(PROJECTS_FOLDER).glob("*.toml"))
        for session in msgspec.toml.decode(path.read_bytes(), type=_Project).sessions
    ]
