"""Tells a pressed Enter or Tab from one in pasted text, which fzf takes for the same key.

fzf has no event for a paste, but it holds back its `change` event until the paste has ended. So such a key first only
types a space. If `change` follows at once, the key was pressed, and the space is taken back. Otherwise it stays.
"""

import os

from claude_find.picker.fzf import FzfQuestion, asking

KEYS = ("enter", "tab", "ctrl-j")
"""A pasted line ends in the first or the last, depending on the terminal."""

LONGEST_QUERY = 999
"""fzf holds one character more, and drops what is typed beyond it."""

_ACCEPT_IF_PRESSED = 'change:transform:[ "$FZF_KEY" != enter ] || echo backward-delete-char+accept-non-empty'
PLAIN_OPTIONS = (
    ["--bind=enter:accept-non-empty"]
    if os.name == "nt"
    else ["--with-shell=/bin/sh -c", "--bind=enter:put( )", f"--bind={_ACCEPT_IF_PRESSED}"]
)
"""The same for an fzf that asks this process nothing."""

# Two events that never occur by themselves. `change` triggers whichever is bound.
_TYPED, _PROBED = "jump", "jump-cancel"
_ARM, _DISARM = f"unbind({_TYPED})+rebind({_PROBED})", f"unbind({_PROBED})+rebind({_TYPED})"
# A long paste keeps its start and its end, where a traceback names the error.
_CROWDED_CHARS, _HEAD_CHARS, _TAIL_CHARS = 700, 150, 400
# Each line costs a round trip. Beyond this many, the query is left to fill up.
_MOST_LINES = 500


def bindings(on_typing: str) -> list[str]:
    return [
        f"change:trigger({_TYPED},{_PROBED})",
        f"start:+unbind({_PROBED})",
        f"{_TYPED}:{on_typing}",
        f"{_PROBED}:transform({asking('probed')})",
        *(f"{key}:transform({asking('probe', '{1}')})" for key in KEYS),
    ]


class PasteProbe:
    """Answers the questions of `bindings`, with actions for fzf."""

    def __init__(self) -> None:
        self._waiting: list[FzfQuestion] = []

    def start(self, question: FzfQuestion) -> str:
        self._waiting.append(question)
        query = question.query
        if len(self._waiting) > _MOST_LINES:
            return f"unbind({','.join(KEYS)})"
        if len(self._waiting) > 1 and len(query) > _CROWDED_CHARS:
            return f"change-query:{query[:_HEAD_CHARS].rpartition(' ')[0]} {query[-_TAIL_CHARS:].partition(' ')[2]} "
        return f"{_ARM}+{'end-of-line+backward-delete-char' if len(query) > LONGEST_QUERY else 'put( )'}"

    def finish(self, question: FzfQuestion) -> tuple[FzfQuestion | None, str]:
        """The question of the key, if it was pressed and not pasted, and what fzf is to do first."""
        waiting, self._waiting = self._waiting, []
        if not waiting or question.key not in KEYS:
            return None, f"{_DISARM}+rebind({','.join(KEYS)})+trigger({_TYPED})"
        return waiting[-1], _DISARM if len(waiting[-1].query) > LONGEST_QUERY else f"{_DISARM}+backward-delete-char"
