"""What `doctor` reports, and its text form. Scripts read these shapes as JSON, so fields may only be added."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, Literal, TypeAlias

from msgspec import UNSET, Struct, UnsetType

from claude_find.keep.status import Status
from claude_find.term.formats import counted, short_path, size
from claude_find.term.terminal import Paint
from index.agents import AGENTS
from index.text.plain import one_line

_LABEL_COLUMNS = 10
_FILES_LISTED = 10
_INDEX_STATES = {"current": "up to date", "busy": "being updated by another process", "unwritable": "not writable"}

Code: TypeAlias = Literal[
    "stub",
    "subagent",
    "duplicate",
    "hidden",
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
    "home_is_copy",
    "index_stale",
    "no_login",
    "no_fzf",
    "unused_exclusion",
    "later_format",
    "keep_failed",
    "bad_user_data",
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
    instruction: str | UnsetType = UNSET
    """What to do once the resume command has opened an editor."""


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
    machine: str | None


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
    deleted: int
    """Sessions whose transcript the person removed."""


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


def report_lines(report: Report, paint: Paint) -> Iterator[str]:
    by_agent = ", ".join(f"{agent} {count:,}" for agent, count in report.sessions.by_agent.items())
    index, keep, expiring = report.index, report.keep, report.expiring
    safe = f"; {expiring.kept:,} more, but kept" if expiring.kept else ""
    sections = {
        "Version": [report.version],
        "Config": [short_path(report.config.path) + ("" if report.config.exists else " (none; using the defaults)")],
        "Homes": list(_homes(report.homes)),
        "Sessions": [f"{report.sessions.total:,}" + (f" ({by_agent})" if by_agent else "")],
        "Skipped": list(_skipped(report.skipped)) or ["nothing"],
        "Index": [f"{_INDEX_STATES[index.state]}, {size(index.bytes)} in {short_path(index.folder)}"],
        "Meaning": [_semantic(report.semantic)],
        "Re-rank": [_rerank(report.rerank)],
        "Picker": [report.picker.detail],
        "Keep": [f"automatic keeping is {'on' if keep.automatic else 'off'}"],
        "Expiring": [f"{counted(expiring.sessions, 'session')} within {expiring.within_days} days{safe}"],
    }
    if keep.bytes:
        sections["Keep"].append(keep.in_words())
    for label, lines in sections.items():
        for position, line in enumerate(lines):
            yield paint(("" if position else label).ljust(_LABEL_COLUMNS), "bold") + one_line(line)
    yield ""
    yield from _findings(report.findings, paint) if report.findings else [paint("Nothing to fix.", "good")]


def diagnosis_lines(diagnosis: Diagnosis, paint: Paint) -> Iterator[str]:
    record = diagnosis.record or {}
    is_itself = bool(record) and record["session_id"] == diagnosis.session_id
    title = f": {record['title']}" if is_itself else ""
    yield paint(one_line(f"{AGENTS[diagnosis.agent].label} {diagnosis.session_id or 'file'}{title}"), "bold")
    if diagnosis.path:
        yield paint(short_path(diagnosis.path), "dim")
    yield ""
    yield from _findings(diagnosis.findings, paint) if diagnosis.findings else [paint("All is well.", "good")]
    if is_itself and record["resume_command"]:
        yield from ("", "To resume it:", record["resume_command"])
        if diagnosis.instruction is not UNSET:
            yield one_line(diagnosis.instruction)


def _findings(findings: list[Finding], paint: Paint) -> Iterator[str]:
    for finding in findings:
        yield f"{paint('!', 'warning')} {one_line(finding.detail)}"
        if finding.fix:
            yield f"  {one_line(finding.fix)}"


def _homes(homes: list[HomeRead]) -> Iterator[str]:
    shown = [home for home in homes if home.exists or home.sessions]
    yield from map(_home, shown)
    absent = {home.agent for home in homes} - {home.agent for home in shown}
    if absent:
        yield f"Not installed: {', '.join(agent.label for name, agent in AGENTS.items() if name in absent)}"


def _home(home: HomeRead) -> str:
    where = f" on {home.machine}" if home.machine else ""
    name = f"{AGENTS[home.agent].label}{where}: {short_path(home.path)}"
    if not home.exists:
        return f"{name} (not there; {home.sessions:,} known from before)"
    retention = f", each deleted after {home.retention_days:g} days" if home.retention_days else ""
    return f"{name} ({counted(home.sessions, 'session')}{retention})"


def _skipped(skipped: Skipped) -> Iterator[str]:
    totals = [
        (skipped.stubs, "file", "with no conversation"),
        (skipped.duplicates, "duplicate", "of a session in another file"),
        (skipped.orphan_subagents, "subagent thread", "without a parent"),
        (skipped.excluded, "transcript", "in excluded projects"),
        (skipped.deleted, "session", "that you deleted; claude-find doctor --deleted lists them"),
    ]
    yield from (f"{counted(count, noun)} {why}" for count, noun, why in totals if count)
    by_reason: Counter[str] = Counter()
    for lines in skipped.lines:
        by_reason[lines.reason] += lines.count
    for reason, count in by_reason.most_common():
        first, *rest = (lines.path for lines in skipped.lines if lines.reason == reason)
        others = f" and {counted(len(rest), 'other file')}" if rest else ""
        yield f"{count:,} × {reason}, in {short_path(first)}{others}"
    yield from (f"{short_path(file.path)}: {file.reason}" for file in skipped.files[:_FILES_LISTED])
    if rest_of_files := skipped.files[_FILES_LISTED:]:
        yield f"and {counted(len(rest_of_files), 'more unreadable file')}, which --json lists"


def _semantic(semantic: Semantic) -> str:
    if not semantic.on:
        return "off; claude-find index --semantic turns search by meaning on"
    return f"on; claude-find index has {counted(semantic.pending, 'session')} left to do" if semantic.pending else "on"


def _rerank(rerank: RerankRoute) -> str:
    if not rerank.on:
        return f"off by default. {rerank.detail}"
    return f"by the {rerank.route} route. {rerank.detail}" if rerank.route else "cannot log in"
