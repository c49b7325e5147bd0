"""What each MCP tool answers. The shapes are those of the commands' JSON, with bounded sizes."""

from msgspec.structs import replace

from claude_find.app import App
from claude_find.errors import UserError
from claude_find.mcp.sizing import MAX_REPLY_BYTES, JsonObject, brief_search, brief_timeline, fits, reply_bytes
from claude_find.records import record, relation_record
from claude_find.refs import Ambiguous, find_session
from claude_find.search.pipeline import Search, choose_mode
from claude_find.search.ranking import search_document
from claude_find.search.wordings import merge_wordings
from claude_find.show.parts import Wanted, holds_secrets, select_part
from claude_find.status import SessionStatus
from claude_find.timeline import work_in, work_record
from index.library import Filters, Request, Session
from index.text.plain import head_and_tail, one_line
from index.text.secrets import mask

_MOST_CANDIDATES = 10
_MOST_WORDINGS, _WORDING_CHARS = 3, 300
_DETAIL_CHARS = 1000
_MOST_NOTICES, _NOTICE_CHARS, _NOTICES_BYTES = 3, 200, 1000


def search(app: App, query: str, filters: Filters, limit: int, also: list[str]) -> JsonObject:
    ranking = Search(app, Request(query, filters, limit, choose_mode("auto", app))).ranking
    if wordings := _wordings(also):
        ranking = merge_wordings(app, ranking, wordings)
    return brief_search(search_document(ranking, SessionStatus(app)) | {"query": mask(query[:500])}, limit)


def recall(app: App, text: str, filters: Filters, also: list[str]) -> JsonObject:
    from claude_find.ask.answer import Question

    question, status = Question(app, Request(text, filters, mode=choose_mode("auto", app))), SessionStatus(app)
    if not question.text:
        raise UserError("bad_argument", "Give a question.")
    room = MAX_REPLY_BYTES - _NOTICES_BYTES
    found = question.recall(room, lambda source: reply_bytes(source.with_text(status)) + 1, _wordings(also))
    notices = [one_line(mask(notice.text), _NOTICE_CHARS) for notice in found.notices[:_MOST_NOTICES]]
    return {"turns": [source.with_text(status) for source in found.sources], "notes": notices}


def resolve(app: App, ref: str, agent: str | None) -> JsonObject:
    session, matched_by = _find(app, ref, agent)
    return record(session, SessionStatus(app)) | {"matched_by": matched_by}


def show(app: App, ref: str, agent: str | None, wanted: Wanted) -> JsonObject:
    session = _find(app, ref, agent)[0]
    facts = record(session, SessionStatus(app))
    while True:
        part = select_part(session, app, wanted, redact=True)
        if wanted.is_file and part.masked:
            raise holds_secrets(session, part)
        # Many short messages are mostly structure, which `max_chars` does not count.
        if fits(document := part.document(facts)) or wanted.max_chars == 1:
            return document
        wanted = replace(wanted, max_chars=max((wanted.max_chars or MAX_REPLY_BYTES) * 2 // 3, 1))


def timeline(app: App, filters: Filters, limit: int, offset: int) -> JsonObject:
    work, status = work_in(app.library, filters), SessionStatus(app)
    results = [work_record(each, status, filters) for each in work[offset : offset + limit]]
    return brief_timeline({"total": len(work), "notes": [notice.text for notice in app.notices], "results": results})


def related(app: App, ref: str, agent: str | None, limit: int, hidden: frozenset[str]) -> JsonObject:
    relations, status = app.library.related(_find(app, ref, agent)[0], limit, hidden), SessionStatus(app)
    return {"results": [relation_record(relation, status) for relation in relations]}


def refusal(error: UserError) -> JsonObject:
    """An error quotes the argument that caused it, which can be of any length."""
    answer = error.document | {"detail": head_and_tail(mask(error.detail), _DETAIL_CHARS)}
    if isinstance(error, Ambiguous):
        answer["detail"] = f"{len(error.sessions)} sessions match. Use a session_id from the newest, in candidates."
        answer["candidates"] = error.candidates[:_MOST_CANDIDATES]
    return answer


def _wordings(also: list[str]) -> list[str]:
    return [mask(one_line(wording, _WORDING_CHARS)) for wording in also if wording.strip()][:_MOST_WORDINGS]


def _find(app: App, ref: str, agent: str | None) -> tuple[Session, str]:
    """Never by path: an agent gets no way into an excluded project, or into a home that is not read."""
    return find_session(app, ref, agent or None, "Try the search tool.", by_path=False)
