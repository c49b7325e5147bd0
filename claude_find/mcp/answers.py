"""What each MCP tool answers. The shapes are those of the commands' JSON, with bounded sizes."""

from datetime import datetime
from typing import Any, TypeAlias

from claude_find.app import History
from claude_find.cli.commands.related import relation_record
from claude_find.errors import UserError
from claude_find.records import Records
from claude_find.refs import ambiguous
from claude_find.resume.command import ResumeOptions
from claude_find.search.pipeline import in_local_order, search, search_document, settle_mode
from claude_find.show.messages import json_document, select_messages
from claude_find.term.terminal import to_json
from index.query.filters import add_filter, agent_name, check_length
from index.ranking.request import Request
from index.sessions.catalog import Session
from index.sessions.filters import Filters
from index.sessions.related import related
from index.sessions.resolve import resolve
from index.text.plain import head_and_tail, plain
from index.text.secrets import mask

Answer: TypeAlias = dict[str, Any]

# Codex cuts a reply, and Claude Code warns, at about 10,000 tokens. Ids, paths and CJK take under 3 bytes a token.
MAX_REPLY_BYTES = 27_000
MOST_CANDIDATES = 10
_DETAIL_CHARS = 1000


def filters_from(history: History, callers: frozenset[str], **values: str | None) -> Filters:
    filters = Filters(hidden=history.calling_sessions() | callers)
    for name, value in values.items():
        if value:
            filters = add_filter(filters, name, plain(value), datetime.now())
    return filters


def searched(history: History, query: str, filters: Filters, limit: int) -> Answer:
    results = search(history, Request(query, filters, limit, settle_mode("auto", history)))
    notes = history.notes + [note.text for note in results.notes]
    document = search_document(
        results, in_local_order(results), Records(history), ResumeOptions(), by_claude=False, notes=notes
    )
    return document | {"query": mask(query[:500])}


def resolved(history: History, ref: str, agent: str | None) -> Answer:
    session, matched_by = _one(history, ref, agent)
    return Records(history).of(session) | {"matched_by": matched_by}


def shown(history: History, ref: str, agent: str | None, around: str | None, tools: bool, max_chars: int) -> Answer:
    session, _ = _one(history, ref, agent)
    record = Records(history).of(session)
    while True:
        selection = select_messages(session, tools=tools, around=around or None, max_chars=max_chars, redact=True)
        document = json_document(record, selection)
        # Many short messages are mostly structure, which `max_chars` does not count.
        if len(to_json(document).encode()) <= MAX_REPLY_BYTES or max_chars == 1:
            return document
        max_chars = max(min(max_chars * 2 // 3, MAX_REPLY_BYTES), 1)


def listed(history: History, filters: Filters, limit: int, offset: int) -> Answer:
    sessions, records = filters.apply(history.catalog.sessions), Records(history)
    results = [records.of(session) for session in sessions[offset : offset + limit]]
    return {"total": len(sessions), "notes": history.notes, "results": results}


def related_to(history: History, ref: str, agent: str | None, limit: int, callers: frozenset[str]) -> Answer:
    relations = related(_one(history, ref, agent)[0], history.catalog, limit, history.calling_sessions() | callers)
    records = Records(history)
    return {"results": [relation_record(relation, records) for relation in relations]}


def refusal(error: UserError) -> Answer:
    """An error quotes the argument that caused it, which can be of any length."""
    return error.document | {"detail": head_and_tail(mask(error.detail), _DETAIL_CHARS)}


def bounded_json(answer: Answer) -> str:
    """Drops results from the end until the reply fits, and says so."""
    while len((text := to_json(answer)).encode()) > MAX_REPLY_BYTES and answer.get("results"):
        answer = answer | {"results": answer["results"][:-1], "truncated": True}
    return text


def _one(history: History, ref: str, agent: str | None) -> tuple[Session, str]:
    """Never by path: an agent gets no way into an excluded project, or into a home that is not read."""
    check_length(ref)
    name = None if agent in (None, "", "all") else agent_name(agent or "")
    matches, matched_by = resolve([s for s in history.catalog.sessions if name in (None, s.agent)], ref.strip())
    if not matches:
        raise UserError("not_found", f"No session has the id or name '{mask(ref[:200])}'. Try the search tool.")
    if len(matches) > 1:
        error = ambiguous(history, ref, name, matches[:MOST_CANDIDATES])
        detail = f"{len(matches)} sessions match. Use a session_id from the candidates, which are the newest of them."
        raise UserError("ambiguous", detail, error.exit_code, **error.fields | {"match_count": len(matches)})
    return matches[0], matched_by
