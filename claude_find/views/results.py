"""Search results as `--print` lists them."""

from typing import TYPE_CHECKING

from claude_find.outcome import open_lines
from claude_find.records import masked
from claude_find.resume.plan import Launch, ResumeOptions, file_command, own_line, plan_resume
from claude_find.search.ranking import Ranking, Row
from claude_find.status import SessionStatus
from claude_find.term.formats import ago, short_path, turn_and_time
from claude_find.term.terminal import Look, Paint, for_stdout
from index.library import Session
from index.projects import project_label
from index.text.plain import one_line
from index.text.secrets import mask

if TYPE_CHECKING:
    from index.library import Excerpt

_INDENT = " " * 5
_LINE_CHARS, _TASKS_SHOWN = 160, 5


def score_text(row: Row) -> str:
    if row.withheld and row.score is None:
        return "  –"
    return "n/a" if row.score is None else f"{row.score:3}"


def speaker(role: str) -> str:
    return {"user": "you", "assistant": "agent"}.get(role, role)


def _label(excerpt: "Excerpt") -> str:
    who, when = "ran" if excerpt.is_command else speaker(excerpt.role), turn_and_time(excerpt.turn, excerpt.time)
    return f"{when} · {who}:" if when else f"{who}:"


def _file_line(path: str, session: Session, status: SessionStatus, paint: Paint) -> str:
    name = paint(short_path(path), "bold")
    if status.file_exists(path):
        return f"{name} {paint('(exists)', 'good')}"
    return f"{name} {paint('(no longer exists)', 'warning')}; to get it back: {file_command(session, path)}"


def result_block(row: Row, ranking: Ranking, status: SessionStatus, options: ResumeOptions, paint: Paint) -> str:
    assert row.hit
    assert ranking.results
    session, hit, explanation = row.session, row.hit, row.hit.explain()
    marks = status.marks(session)
    if row.withheld:
        marks.append("withheld from Claude")
    if hit.is_guess:
        marks.append("guess by meaning")
    facts = [
        paint(session.agent, "agent"),
        ago(session.last_active),
        paint(one_line(project_label(session.directory)), "project"),
        paint(" ".join(f"[{mark}]" for mark in marks), "dim"),
    ]
    look: Look = "dim" if row.score is None and not row.withheld else "bold"
    title = f"{paint(session.headline, look)}  {' · '.join(filter(None, facts))}"
    files = [_file_line(path, session, status, paint) for path in explanation.files]
    lines = [*files, title] if ranking.results.asks_for_files else [title, *files]
    if annotation := one_line(masked(session.annotation) or ""):
        lines.append(f"{paint('note:', 'dim')} {paint.highlight(annotation, hit.matcher.spans(annotation))}")
    if hit.wrote:
        lines.append(f"{paint('wrote:', 'good')} {for_stdout(one_line(mask(hit.wrote.line), _LINE_CHARS))}")
    if session.is_unfinished and ranking.request.filters.unfinished:
        lines.append(f"{paint('open:', 'warning')} {for_stdout('; '.join(open_lines(session, _TASKS_SHOWN)))}")
    # A line's writer is shown with the prompt and the agent's reason.
    for excerpt in explanation.excerpts[: 2 if hit.wrote else 1]:
        text = for_stdout(excerpt.text)
        lines.append(f"{paint(_label(excerpt), 'dim')} {paint.highlight(text, hit.matcher.spans(text))}")
    if row.reason:
        lines.append(f"{paint('Claude:', 'dim')} {row.reason}")
    if row.found_by:
        lines.append(paint(f"found by searching for: {row.found_by}", "dim"))
    elif explanation.unmatched_words and not hit.is_guess:
        lines.append(paint(f"not in this session: {one_line(', '.join(explanation.unmatched_words), 100)}", "dim"))
    plan = plan_resume(session, status, options)
    lines.append(plan.text)
    if not isinstance(plan, Launch) or plan.instruction:
        lines.append(one_line(f"To read it: {own_line(session, ResumeOptions(), 'show')}"))
    score = "   " if ranking.is_listing else score_text(row)
    return f"{paint(score, look)}  " + f"\n{_INDENT}".join(lines)
