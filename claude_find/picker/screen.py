"""How the picker looks: fzf's layout and keys, the rows, the footer and the help."""

import os
import textwrap
from collections.abc import Iterator
from itertools import zip_longest

from claude_find.picker.fzf import asking
from claude_find.search.ranking import Row
from claude_find.term.formats import fit
from claude_find.term.terminal import Paint
from claude_find.views.results import score_text
from claude_find.views.rows import RowLayout
from index.library import Note
from index.text.plain import one_line

RELOAD = "reload-sync:"
SCORE_COLUMNS = 4
ACTIONS = ("resume", "fork", "handover")
"""What the keys that close the picker print."""

# From this width the preview is beside the list, and below it under the list.
_SIDE_BY_SIDE_COLUMNS = 140
_PREVIEW_PERCENT = 42
_COLOURS = "base16,fg+:-1:bold,bg+:-1,gutter:-1,pointer:1,prompt:6,header:-1,footer:-1,border:-1:dim,query:-1"
# fzf's colourless theme leaves the footer black, which cannot be read on a dark terminal.
_NO_COLOURS = "bw,footer:-1"
_NOTE_LINES = 3
_KEYS = {
    "enter": "resume",
    "^F": "fork",
    "^X": "hand over to another agent",
    "^O": "read at the match",
    "^Y": "copy the resume command",
    "^E": "copy the matching command",
    "^T": "pin or unpin",
    "^G": "help",
    "tab": "next agent",
    "^A": "this project or all",
    "^R": "ask Claude, or sort",
    "^S": "turn on search by meaning",
    "^/": "hide the preview",
    "^D ^B": "scroll the preview",
}
_MARKS = (
    "12t: turns. [live]: open elsewhere. [gone]: no folder. [kept]: copied. "
    "[prompts]: only those are left. n/a: ruled out. ?: a guess by meaning."
)
_HELP_COLUMN = 36


def fzf_options(query: str, footer_text: str) -> list[str]:
    # An empty list may only be behind the typing.
    accept = f'accept-non-empty+transform:[ "$FZF_MATCH_COUNT" -gt 0 ] || {{ {asking("accept")}; }}'
    bindings = [
        f"enter:print(resume)+{accept}",
        "double-click:print(resume)+accept-non-empty",
        f"ctrl-f:print(fork)+{accept}",
        f"ctrl-x:print(handover)+{accept}",
        f"change:first+{RELOAD}{asking('list')}",
        f"resize:{RELOAD}{asking('update')}",
        f"ctrl-a:first+{RELOAD}{asking('scope')}",
        f"tab:first+{RELOAD}{asking('agent')}",
        f"ctrl-r:first+{RELOAD}{asking('rerank')}",
        f"ctrl-s:{RELOAD}{asking('semantic')}",
        f"ctrl-y:{RELOAD}{asking('copy', '{1}')}",
        f"ctrl-e:{RELOAD}{asking('command', '{1}')}",
        f"ctrl-t:{RELOAD}{asking('pin', '{1}')}",
        f"ctrl-k:transform:{asking('up-or-keep')}",
        f'ctrl-o:execute:page=$({asking("read", "{1}")}) && eval "$page"',
        f"ctrl-/:toggle-preview+{RELOAD}{asking('toggle')}",
        "ctrl-d:preview-half-page-down",
        "ctrl-b:preview-half-page-up",
        *(f"{key}:show-preview+transform:{asking('help')}" for key in ("ctrl-g", "f1")),
    ]
    threshold = _SIDE_BY_SIDE_COLUMNS * _PREVIEW_PERCENT // 100
    return [
        *("--disabled", "--ansi", "--no-multi", "--layout=reverse", "--info=hidden", "--no-separator", "--no-hscroll"),
        *("--delimiter=\t", "--with-nth=2..", "--accept-nth=1", "--print-query", "--gutter= ", "--ellipsis=…"),
        *("--prompt=find> ", f"--query={query}", "--header-lines=1"),
        *(f"--footer={footer_text}", "--footer-border=none", f"--preview={asking('preview', '{1}')}"),
        f"--preview-window=right,{_PREVIEW_PERCENT}%,wrap,noinfo,border-left,<{threshold}(down,45%,border-top)",
        "--wrap-sign=",
        f"--color={_NO_COLOURS if os.environ.get('NO_COLOR') else _COLOURS}",
        *(f"--bind={binding}" for binding in bindings),
    ]


def list_columns(screen_columns: int, has_preview: bool) -> int:
    is_beside = has_preview and screen_columns >= _SIDE_BY_SIDE_COLUMNS
    return screen_columns - (screen_columns * _PREVIEW_PERCENT // 100 if is_beside else 0) - 4


def row_texts(rows: list[Row], layout: RowLayout, with_scores: bool, paint: Paint) -> Iterator[str]:
    for position, row in enumerate(rows):
        score = score_text(row) + ("?" if row.hit and row.hit.is_guess else " ")
        if not with_scores:
            yield layout.row(position, paint)
        elif row.score is None:
            yield paint(score + layout.row(position, Paint(styled=False)), "dim")
        else:
            yield paint(score, "bold") + layout.row(position, paint)


def note_text(note: Note) -> str:
    """Where a key does what a note advises, the note offers the key."""
    if note.code == "semantic_hint":
        return "^S turns on search by meaning (downloads 23 MB, once)."
    return f"{note.text}, or ^K now." if note.code == "expiring" else note.text


def footer(notes: list[str], keys: list[str], paint: Paint, columns: int) -> str:
    """The first note, those of the others that fit whole, and as many keys as fit on a line."""
    shown: list[str] = []
    lines: list[str] = []
    for note in notes:
        wrapped = textwrap.wrap(one_line(" ".join([*shown, note]), 600), columns, break_on_hyphens=False)
        if not shown or len(wrapped) <= _NOTE_LINES:
            shown, lines = [*shown, note], wrapped
    while len("  ".join(keys)) > columns:
        keys = keys[:-1]
    return "\n".join([*lines, paint("  ".join(keys), "dim")])


def help_text(paint: Paint, columns: int) -> str:
    entries = [paint(key.ljust(7), "bold") + fit(meaning, _HELP_COLUMN - 7) for key, meaning in _KEYS.items()]
    height = -(-len(entries) // max(columns // _HELP_COLUMN, 1))
    table = zip_longest(*(entries[start : start + height] for start in range(0, len(entries), height)), fillvalue="")
    marks = [paint(line, "dim") for line in textwrap.wrap(_MARKS, max(columns - 1, 20))]
    return "\n".join([*("".join(line).rstrip() for line in table), *marks]) + "\n"
