"""Search results as `--print` lists them."""

from typing import TYPE_CHECKING

from claude_find.records import Records
from claude_find.resume.command import ResumeOptions
from claude_find.search.pipeline import Placed
from claude_find.term.formats import ago, short_path
from claude_find.term.terminal import Paint
from claude_find.views.rows import headline
from index.projects import project_label
from index.text.plain import one_line

if TYPE_CHECKING:
    from index.ranking.results import Results

_INDENT = " " * 5


def score_text(item: Placed, results: "Results") -> str:
    return ("" if results.is_listing else "n/a" if item.score is None else str(item.score)).rjust(3)


def file_line(path: str, records: Records, paint: Paint, base: str | None = None) -> str:
    state = paint("(exists)", "good") if records.file_exists(path) else paint("(no longer exists)", "warning")
    return f"{paint(short_path(path, base), 'bold')} {state}"


def result_block(item: Placed, results: "Results", records: Records, options: ResumeOptions, paint: Paint) -> str:
    session, why = item.result.session, item.result.explain()
    marks = [f"[{mark}]" for mark in records.marks(session) + ["guess by meaning"] * item.result.is_guess]
    facts = [
        paint(session.agent, "agent"),
        ago(session.last_active),
        paint(one_line(project_label(session.directory)), "project"),
        paint(" ".join(marks), "dim"),
    ]
    title = f"{paint(headline(session), 'bold')}  {' · '.join(filter(None, facts))}"
    files = [file_line(path, records, paint) for path in why.files]
    lines = [*files, title] if results.asks_for_files else [title, *files]
    for excerpt in why.excerpts[:1]:
        spans = item.result.highlights(excerpt.text)
        lines.append(f"{paint(speaker(excerpt.role) + ':', 'dim')} {paint.highlight(excerpt.text, spans)}")
    if item.reason:
        lines.append(f"{paint('Claude:', 'dim')} {item.reason}")
    if why.unmatched_words and not item.result.is_guess:
        lines.append(paint(f"not in this session: {one_line(', '.join(why.unmatched_words), 100)}", "dim"))
    lines.append(records.resume_command(session, options) or records.explain_no_command(session))
    return f"{paint(score_text(item, results), 'bold')}  " + f"\n{_INDENT}".join(lines)


def speaker(role: str) -> str:
    return {"user": "you", "assistant": "agent"}.get(role, role)
