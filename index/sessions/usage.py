"""Totals of tokens and tool calls, in which each call counts once however many forks hold a copy of it."""

import time
from collections import Counter
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from index.projects import project_root
from index.sessions.catalog import Catalog
from index.sessions.filters import Filters
from index.sessions.session import Session
from index.store.fulltext import FullText
from index.transcripts.events import ToolUse, Usage

TOKEN_PARTS = ("input", "cache_read", "cache_write", "output")
UNKNOWN = "(unknown)"


class UsageRow(Struct):
    key: str
    parts: Counter[str] = msgspec.field(default_factory=Counter)
    """Tokens by `TOKEN_PARTS`, or tool calls by tool."""
    calls: int = 0
    sessions: set[tuple[str, str]] = set()

    @property
    def total(self) -> int:
        return self.parts.total()

    def tokens(self) -> dict[str, int]:
        return {part: self.parts[part] for part in TOKEN_PARTS}


def totals(measure: str, group_by: str, catalog: Catalog, text: FullText, filters: Filters) -> list[UsageRow]:
    """Of `tokens` or `tools`, by `day`, `project`, `agent`, `model` or `tool`. Days in order, else largest first."""
    rows: dict[str, UsageRow] = {}
    for session, call, moment in _chosen_calls(measure, catalog, text, filters):
        key = _key(group_by, session, call, moment) or UNKNOWN
        if key not in rows:
            rows[key] = UsageRow(key)
        row = rows[key]
        row.calls += 1
        row.sessions.add(session.key)
        if isinstance(call, ToolUse):
            row.parts[call.tool or UNKNOWN] += 1
        else:
            for part in TOKEN_PARTS:
                row.parts[part] += getattr(call, part)
    return sorted(rows.values(), key=lambda row: (0 if group_by == "day" else -row.total, row.key))


def _chosen_calls(
    measure: str, catalog: Catalog, text: FullText, filters: Filters
) -> Iterator[tuple[Session, Usage | ToolUse, float]]:
    """Time is judged call by call. Sessions that the other filters leave out are still read, to claim their calls."""
    at_any_time = msgspec.structs.replace(filters, since=None, until=None, during=())
    chosen = set(at_any_time.apply(catalog.sessions, with_hidden=True))
    claimed: dict[str, set[tuple[str, int | str]]] = {session.agent: set() for session in chosen}
    for session in sorted((s for s in catalog.sessions if s.agent in claimed), key=_claim_order):
        for call in _calls_in(session, measure, text):
            # A gateway may give different calls one id.
            identity = call.call_id, call.tool if isinstance(call, ToolUse) else call.total
            if identity not in claimed[session.agent]:
                claimed[session.agent].add(identity)
                moment = call.time or session.last_active
                if session in chosen and filters.includes_time(moment):
                    yield session, call, moment


def _calls_in(session: Session, measure: str, text: FullText) -> Iterator[Usage | ToolUse]:
    for thread in session.threads:
        call_logs = [text.call_log(thread.entry.number, at) for at in thread.entry.call_log_passages]
        if measure == "tokens":
            last_reports = {call.call_id: call for call_log in call_logs for call in call_log.model_calls}
            yield from (call for call in last_reports.values() if call.total)
        else:
            yield from {call.call_id: call for call_log in call_logs for call in call_log.tool_calls}.values()


def _claim_order(session: Session) -> tuple[int, float, float, str]:
    """Ancestors before their forks. Of forks whose parent is gone, the oldest gets the calls that they share."""
    lineage = [session, *session.ancestors()]
    generation = len(lineage) + bool(lineage[-1].entry.thread.forked_from)
    return generation, session.started, session.last_active, session.id


def _key(group_by: str, session: Session, call: Usage | ToolUse, moment: float) -> str | None:
    if group_by == "day":
        return time.strftime("%Y-%m-%d", time.localtime(moment))
    if group_by == "project":
        return session.directory and (project_root(session.directory) or session.directory)
    if group_by == "agent":
        return session.agent
    return call.tool if group_by == "tool" and isinstance(call, ToolUse) else call.model
