"""How the picker looks: fzf's layout and keys, the rows and the preview."""

import os
import textwrap
from collections.abc import Iterator

from claude_find.picker.fzf import asking
from claude_find.resume.plan import ResumeOptions, plan_resume
from claude_find.search.ranking import Row
from claude_find.status import SessionStatus
from claude_find.term.formats import ago, cells, counted, local_time, short_path
from claude_find.term.terminal import Paint
from claude_find.views.results import file_line, score_text, speaker
from claude_find.views.rows import session_row
from index.agents import AGENTS
from index.library import Session
from index.text.plain import one_line

STATUS_LINES = 2
RELOAD = "reload-sync:"

# From this width the preview is beside the list, and below it under the list.
_SIDE_BY_SIDE_COLUMNS = 140
_PREVIEW_PERCENT = 42
_COLOURS = "base16,fg+:-1:bold,bg+:-1,gutter:-1,pointer:1,prompt:6,header:-1,footer:-1:dim,border:-1:dim,query:-1"
# fzf's colourless theme leaves the footer black, which cannot be read on a dark terminal.
_NO_COLOURS = "bw,footer:-1"
_OPENING_CHARS = 320
_FILES_SHOWN = 6


def fzf_options(query: str, can_rerank: bool, offers_semantic: bool) -> list[str]:
    keys = ["enter resume", "^F fork", "^O read", "^Y copy", "^A this project/all"]
    if can_rerank:
        keys.append("^R re-rank")
    if offers_semantic:
        keys.append("^S meaning")
    # An empty list may only be behind the typing.
    accept = f'accept-non-empty+transform:[ "$FZF_MATCH_COUNT" -gt 0 ] || {{ {asking("accept")}; }}'
    bindings = [
        f"enter:print(resume)+{accept}",
        "double-click:print(resume)+accept-non-empty",
        f"ctrl-f:print(fork)+{accept}",
        f"change:first+{RELOAD}{asking('list')}",
        f"resize:{RELOAD}{asking('update')}",
        f"ctrl-a:first+{RELOAD}{asking('scope')}",
        f"ctrl-r:first+{RELOAD}{asking('rerank')}",
        f"ctrl-s:{RELOAD}{asking('semantic')}",
        f"ctrl-y:{RELOAD}{asking('copy', '{1}')}",
        f'ctrl-o:execute:page=$({asking("read", "{1}")}) && eval "$page"',
    ]
    threshold = _SIDE_BY_SIDE_COLUMNS * _PREVIEW_PERCENT // 100
    return [
        *("--disabled", "--ansi", "--no-multi", "--layout=reverse", "--info=hidden", "--no-separator", "--no-hscroll"),
        *("--delimiter=\t", "--with-nth=2..", "--accept-nth=1", "--print-query", "--gutter= ", "--ellipsis=…"),
        *("--prompt=find> ", f"--query={query}", f"--header-lines={STATUS_LINES}"),
        *(f"--footer={'  '.join(keys)}", "--footer-border=none", f"--preview={asking('preview', '{1}')}"),
        f"--preview-window=right,{_PREVIEW_PERCENT}%,wrap,noinfo,border-left,<{threshold}(down,50%,border-top)",
        "--wrap-sign=",
        f"--color={_NO_COLOURS if os.environ.get('NO_COLOR') else _COLOURS}",
        *(f"--bind={binding}" for binding in bindings),
    ]


def list_columns(screen_columns: int) -> int:
    preview_columns = screen_columns * _PREVIEW_PERCENT // 100 if screen_columns >= _SIDE_BY_SIDE_COLUMNS else 0
    return screen_columns - preview_columns - 4


def row_text(row: Row, with_score: bool, status: SessionStatus, paint: Paint, columns: int) -> str:
    marks = status.marks(row.session)
    if not with_score:
        return session_row(row.session, marks, paint, columns)
    score = score_text(row) + ("?" if row.hit and row.hit.is_guess else " ")
    if row.score is None:
        return paint(f"{score} {session_row(row.session, marks, Paint(styled=False), columns - 5)}", "dim")
    return f"{paint(score, 'bold')} {session_row(row.session, marks, paint, columns - 5)}"


class Preview:
    def __init__(self, status: SessionStatus, options: ResumeOptions, paint: Paint, columns: int) -> None:
        self._status, self._options, self._paint = status, options, paint
        self._columns = max(columns - 1, 20)

    def of(self, row: Row, with_match: bool) -> str:
        session, paint, wrote = row.session, self._paint, row.session.wrote()
        files = [short_path(path, session.directory) for path in wrote[:_FILES_SHOWN]]
        if len(wrote) > _FILES_SHOWN:
            files.append(f"and {len(wrote) - _FILES_SHOWN} more")
        last_turn = self._said("you", one_line(session.last_prompt, _OPENING_CHARS // 2))
        sections = {
            "Why it matched": list(self._why(row)) if with_match else [],
            "How it started": self._said("you", one_line(session.first_prompt, _OPENING_CHARS)),
            "Where it left off": last_turn + self._said("agent", one_line(session.last_reply, _OPENING_CHARS)),
            "Files written": self._wrap(", ".join(files)),
            "Resume": [plan_resume(session, self._status, self._options).text],
        }
        lines = [paint(line, "bold") for line in self._wrap(session.headline)]
        lines += [paint(line, "dim") for line in self._wrap(" · ".join(filter(None, _facts(session))))]
        for heading, body in sections.items():
            lines += ["", paint(heading, "project"), *body] if body else []
        return "\n".join(lines) + "\n"

    def _why(self, row: Row) -> Iterator[str]:
        if not (hit := row.hit):
            return
        explanation = hit.explain()
        yield from (file_line(path, self._status, self._paint, row.session.directory) for path in explanation.files)
        yield from self._said("Claude", row.reason or "")
        yield from self._said("found by searching for", row.found_by or "")
        if hit.is_guess:
            yield from self._wrap("A guess by meaning: none of the query's words is in it.")
        for excerpt in explanation.excerpts:
            label, *_ = lines = self._wrap(f"{speaker(excerpt.role)}: {excerpt.text}")
            lines[0] = label.partition(":")[2]
            lines = [self._paint.highlight(line, hit.highlights(line)) for line in lines]
            yield from [self._paint(f"{speaker(excerpt.role)}:", "dim") + lines[0], *lines[1:]]
        if explanation.unmatched_words and not hit.is_guess and not row.found_by:
            yield from self._said("not in it", one_line(", ".join(explanation.unmatched_words), 100))

    def _said(self, who: str, text: str) -> list[str]:
        lines = self._wrap(f"{who}: {text}") if text else []
        return [self._paint(f"{who}:", "dim") + line[len(who) + 1 :] for line in lines[:1]] + lines[1:]

    def _wrap(self, text: str) -> list[str]:
        """Wide characters narrow the measure; fzf wraps whatever still sticks out."""
        width = self._columns * len(text) // max(cells(text), len(text), 1)
        return textwrap.wrap(text, max(width, 12), break_on_hyphens=False)


def _facts(session: Session) -> list[str | None]:
    branch = session.branch
    return [
        AGENTS[session.agent].label,
        f"{local_time(session.last_active)} ({ago(session.last_active)})",
        counted(session.turns, "turn"),
        session.directory and short_path(session.directory),
        branch and f"branch {branch}",
    ]
