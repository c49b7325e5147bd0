"""How fzf is set up: its layout, its bindings and the footer."""

import os
import textwrap
from typing import Any

from claude_find.picker import paste
from claude_find.picker.fzf import asking
from claude_find.picker.view import PAINT, View
from index.text.plain import one_line

# From this width the preview is beside the list, and below it under the list.
_SIDE_BY_SIDE_COLUMNS = 140
_COLOURS = "base16,fg+:-1:bold,bg+:-1,gutter:-1,pointer:1,prompt:6,header:-1,footer:-1,border:-1:dim,query:-1"
# fzf's colourless theme leaves the footer black, which cannot be read on a dark terminal.
_NO_COLOURS = "bw,footer:-1"
_NOTICE_LINES = 3


def reload(kind: str) -> str:
    return f"reload-sync({asking(kind)})"


def fzf_options(view: View[Any], footer_text: str, keys: set[str]) -> list[str]:
    """A line of the list is its number, the line of its preview to scroll to, and its text."""
    bindings = [
        "start:unbind(result)",
        f"result:transform({asking('loaded', '{1}')})",
        f"resize:{reload('update')}",
        "ctrl-v:preview-half-page-down",  # A Mac's terminal does not send fzf's Shift-Down.
        # A shell does not go on with a function that was suspended, so its key would not change folder.
        *(["ctrl-z:ignore"] if "CLAUDE_FIND_CD_FILE" in os.environ else []),
        *paste.bindings(on_typing=f"first+{reload('list')}"),
        *(f"{key}:transform({asking('key', '{1}')})" for key in sorted(keys - {*paste.KEYS})),
    ]
    return [
        *("--disabled", "--ansi", "--no-multi", "--layout=reverse", "--info=hidden", "--no-separator", "--no-hscroll"),
        *("--delimiter=\t", "--with-nth=3..", "--gutter= ", "--ellipsis=…", "--wrap-sign="),
        *(f"--prompt={view.prompt}", f"--query={view.query}", "--header-lines=1"),
        *(f"--footer={footer_text}", "--footer-border=none"),
        *(f"--preview={asking('preview', '{1}')}", f"--preview-window={preview_window(view)}"),
        f"--color={_NO_COLOURS if os.environ.get('NO_COLOR') else _COLOURS}",
        *(f"--bind={binding}" for binding in bindings),
    ]


def preview_window(view: View[Any]) -> str:
    beside, under = view.preview_percents
    threshold = _SIDE_BY_SIDE_COLUMNS * beside // 100
    return f"right,{beside}%,wrap,noinfo,border-left,+{{2}},<{threshold}(down,{under}%,border-top)"


def columns(view: View[Any], screen_columns: int) -> tuple[int, int]:
    """Of the list's text and of the preview's."""
    if not view.has_preview or screen_columns < _SIDE_BY_SIDE_COLUMNS:
        return screen_columns - 4, screen_columns - 1
    beside = screen_columns * view.preview_percents[0] // 100
    return screen_columns - beside - 4, beside - 3


def preview_lines(view: View[Any]) -> int:
    size = os.get_terminal_size()  # Not from $LINES, which a resize leaves behind.
    return size.lines if size.columns >= _SIDE_BY_SIDE_COLUMNS else size.lines * view.preview_percents[1] // 100 - 1


def footer(notices: list[str], hints: list[str], width: int) -> str:
    """The first notice, those of the others that fit whole, and as many hints as fit on a line. The last one stays."""
    shown: list[str] = []
    lines: list[str] = []
    for notice in notices:
        wrapped = textwrap.wrap(one_line(" ".join([*shown, notice]), 600), width, break_on_hyphens=False)
        if not shown or len(wrapped) <= _NOTICE_LINES:
            shown, lines = [*shown, notice], wrapped
    while len("  ".join(hints)) > width and len(hints) > 1:
        hints = [*hints[:-2], hints[-1]]
    return "\n".join([*lines, PAINT("  ".join(hints), "dim")])
