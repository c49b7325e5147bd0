"""The reports as a person reads them."""

from collections import Counter
from collections.abc import Iterator

from claude_find.doctor.report import Diagnosis, Finding, HomeRead, Report, RerankRoute, Semantic, Skipped
from claude_find.term.formats import counted, short_path, size
from claude_find.term.terminal import Paint
from index.agents import AGENTS
from index.text.plain import one_line

_LABEL_COLUMNS = 10
_FILES_LISTED = 10
_INDEX_STATES = {"current": "up to date", "busy": "being updated by another process", "unwritable": "not writable"}


def report_lines(report: Report, paint: Paint) -> Iterator[str]:
    by_agent = ", ".join(f"{agent} {count:,}" for agent, count in report.sessions.by_agent.items())
    index, keep, expiring = report.index, report.keep, report.expiring
    safe = f"; {expiring.kept:,} more, but kept" if expiring.kept else ""
    sections = {
        "Version": [report.version],
        "Config": [short_path(report.config.path) + ("" if report.config.exists else " (none; using the defaults)")],
        "Homes": list(map(_home, report.homes)),
        "Sessions": [f"{report.sessions.total:,}" + (f" ({by_agent})" if by_agent else "")],
        "Skipped": list(_skipped(report.skipped)) or ["nothing"],
        "Index": [f"{_INDEX_STATES[index.state]}, {size(index.bytes)} in {short_path(index.folder)}"],
        "Meaning": [_semantic(report.semantic)],
        "Re-rank": [_rerank(report.rerank)],
        "Picker": [report.picker.detail],
        "Keep": [f"automatic keeping is {'on' if keep.automatic else 'off'}", *[keep.in_words()] * bool(keep.bytes)],
        "Expiring": [f"{counted(expiring.sessions, 'session')} within {expiring.within_days} days{safe}"],
    }
    for label, lines in sections.items():
        for place, line in enumerate(lines):
            yield paint(("" if place else label).ljust(_LABEL_COLUMNS), "bold") + one_line(line)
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


def _findings(findings: list[Finding], paint: Paint) -> Iterator[str]:
    for finding in findings:
        yield f"{paint('!', 'warning')} {one_line(finding.detail)}"
        if finding.fix:
            yield f"  {one_line(finding.fix)}"


def _home(home: HomeRead) -> str:
    name = f"{AGENTS[home.agent].label}: {short_path(home.path)}"
    if not home.exists:
        return f"{name} (not there{f'; {home.sessions:,} known from before' if home.sessions else ''})"
    retention = f", each deleted after {home.retention_days:g} days" if home.retention_days else ""
    return f"{name} ({counted(home.sessions, 'session')}{retention})"


def _skipped(skipped: Skipped) -> Iterator[str]:
    totals = [
        (skipped.stubs, "file", "with no conversation"),
        (skipped.duplicates, "duplicate", "of a session in another file"),
        (skipped.orphan_subagents, "subagent thread", "without a parent"),
        (skipped.excluded, "transcript", "in excluded projects"),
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
