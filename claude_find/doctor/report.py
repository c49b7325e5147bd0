"""The shapes of `doctor --json`. Scripts depend on them, so fields may be added and none may change."""

from typing import Any, Literal, TypeAlias

from msgspec import Struct

from claude_find.keep.status import Status

Code: TypeAlias = Literal[
    "stub",
    "subagent",
    "duplicate",
    "unreadable",
    "damaged",
    "excluded",
    "home_not_read",
    "deleted",
    "only_kept",
    "copy_hidden",
    "copy_damaged",
    "other_versions",
    "not_resumable",
    "directory_gone",
    "directory_unknown",
    "agent_missing",
    "open_elsewhere",
    "expiring",
    "no_history",
    "home_missing",
    "index_stale",
    "no_login",
    "no_fzf",
    "unused_exclusion",
    "later_format",
    "keep_failed",
]


class Finding(Struct):
    code: Code
    detail: str
    fix: str | None = None


class Diagnosis(Struct):
    """Of one session, or of one file that is none."""

    agent: str
    session_id: str | None
    path: str | None
    findings: list[Finding]
    record: dict[str, Any] | None = None
    """Of the session that searches show for it: itself, or a subagent's parent."""


class ConfigFile(Struct):
    path: str
    exists: bool


class HomeRead(Struct):
    agent: str
    path: str
    exists: bool
    sessions: int
    retention_days: float | None
    expiring: int


class Sessions(Struct):
    total: int
    by_agent: dict[str, int]


class SkippedFile(Struct):
    path: str
    reason: str


class SkippedLines(Struct):
    path: str
    reason: str
    count: int


class Skipped(Struct):
    files: list[SkippedFile]
    lines: list[SkippedLines]
    stubs: int
    duplicates: int
    orphan_subagents: int
    excluded: int


class IndexState(Struct):
    folder: str
    bytes: int
    state: Literal["current", "busy", "unwritable"]


class Semantic(Struct):
    on: bool
    pending: int


class RerankRoute(Struct):
    on: bool
    auth: str
    route: str | None
    detail: str


class Picker(Struct):
    fzf: bool
    detail: str


class Expiring(Struct):
    within_days: int
    sessions: int
    """Those with no copy of their present state."""
    kept: int


class Report(Struct):
    version: str
    config: ConfigFile
    homes: list[HomeRead]
    sessions: Sessions
    skipped: Skipped
    index: IndexState
    semantic: Semantic
    rerank: RerankRoute
    picker: Picker
    keep: Status
    expiring: Expiring
    findings: list[Finding]
