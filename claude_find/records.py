"""Sessions as scripts and MCP clients see them. These shapes are public: later releases only add to them.

A model may read them, so what was said is masked strictly.
"""

from typing import TYPE_CHECKING, Any

from claude_find.resume.plan import Launch, ResumeOptions, plan_resume
from claude_find.status import SessionStatus
from claude_find.term.formats import iso
from index.library import Made, Session
from index.text.secrets import mask_possible, mask_strictly

if TYPE_CHECKING:
    from index.library import Excerpt, Relation


def masked(text: str | None) -> str | None:
    return mask_strictly(text) if text else None


def _indexed(text: str | None) -> str | None:
    """The same for text from the index. Masking it again in full would add a tenth to the time of a search."""
    return mask_possible(text) if text else None


def record(session: Session, status: SessionStatus, options: ResumeOptions | None = None) -> dict[str, Any]:
    plan = plan_resume(session, status, options or ResumeOptions())
    return {
        "agent": session.agent,
        "session_id": session.id,
        "name": _indexed(session.name),
        "title": _indexed(session.title),
        "directory": session.directory,
        "directory_exists": status.directory_exists(session),
        "home": session.home_path,
        "session_file": session.source_path,
        "modified": iso(session.modified),
        "started": iso(session.started),
        "last_active": iso(session.last_active),
        "branch": session.branch,
        "turns": session.turns,
        "archived": session.is_archived,
        "live": status.is_live(session),
        "kept": status.is_kept(session),
        "resumable": isinstance(plan, Launch) or isinstance(plan_resume(session, status, ResumeOptions()), Launch),
        "resume_command": plan.line if isinstance(plan, Launch) else None,
        "forked_from": session.forked_from,
        "pinned": session.is_pinned,
        "annotation": masked(session.annotation),
        "machine": session.machine,
        "prompts_only": session.prompts_only,
        **made_fields(session.made()),
        "open_tasks": list(map(_indexed, session.open_tasks)),
        "unfinished": session.is_unfinished,
        "recap": _indexed(recap.text) if (recap := session.recap) else None,
        "continued_in": later.id if (later := session.continued_in) else None,
    }


def made_fields(made: list[Made]) -> dict[str, Any]:
    return {
        "commits": [each.name for each in made if each.kind == "commit"],
        "pull_requests": [each.name for each in made if each.kind == "pull_request"],
        "made": [
            {"kind": m.kind, "id": m.name, "title": _indexed(m.title), "time": iso(m.time), "turn": m.turn}
            for m in made
        ],
    }


def excerpt_record(excerpt: "Excerpt") -> dict[str, Any]:
    return {"role": excerpt.role, "text": _indexed(excerpt.text), "time": iso(excerpt.time), "turn": excerpt.turn}


def relation_record(relation: "Relation", status: SessionStatus) -> dict[str, Any]:
    added = {"relation": relation.relation, "reason": masked(relation.reason), "came_first": relation.came_first}
    return record(relation.session, status) | added
