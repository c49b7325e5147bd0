"""What `doctor` reports, and its text form. Scripts read these shapes as JSON, so fields may only be added."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal, TypeAlias

from msgspec import UNSET, Struct, UnsetType

from claude_find.term.formats import short_path
from claude_find.term.terminal import Paint
from index.agents import AGENTS
from index.text.plain import one_line

_LABEL_COLUMNS = 10

FindingCode: TypeAlias = Literal[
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
    code: FindingCode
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


class Section(Struct):
    """One part of the report on the whole setup."""

    label: str
    facts: object
    """For the JSON."""
    lines: list[str]
    findings: list[Finding] = []


def report_lines(sections: Iterable[Section], findings: list[Finding], paint: Paint) -> Iterator[str]:
    for section in sections:
        for position, line in enumerate(section.lines):
            yield paint(("" if position else section.label).ljust(_LABEL_COLUMNS), "bold") + one_line(line)
    yield ""
    yield from _findings(findings, paint) if findings else [paint("Nothing to fix.", "good")]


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
