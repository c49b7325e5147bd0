"""Catches a mistyped command before it becomes a search and a model call."""

from claude_find.app import App
from claude_find.cli.options import COMMANDS, Subcommand
from claude_find.cli.parsing import PROGRAM, fits, search_hint
from claude_find.errors import UserError
from claude_find.term import shell
from index.agents import AGENTS
from index.library import Request

_WITHOUT_A_COMMAND = {"help": "--help", "version": "--version"}
# Where words after a REF were probably meant to go.
_TAKES_THE_REST = {"pin": "--note", "show": "--around"}


def refuse_slip(words: list[str], app: App) -> None:
    if meant := _meant(words[0], words[1:], app):
        detail = f"Did you mean: {PROGRAM} {shell.join(meant)}\n{search_hint(words[0], words[1:])}"
        raise UserError("bad_argument", detail)


def _meant(first: str, rest: list[str], app: App) -> list[str] | None:
    names = [first] if first in COMMANDS else [n for n in (*COMMANDS, *_WITHOUT_A_COMMAND) if _is_near(first, n)]
    if not names:
        return None
    name = names[0]
    if not rest:  # `shop` and `state` are near to commands too.
        return None if first != "version" and _occurs(first, app) else [_WITHOUT_A_COMMAND.get(name, name)]
    if name == "help":
        return next(([name, other] for other in COMMANDS if len(rest) == 1 and _is_near(rest[0], other)), None)
    if name not in COMMANDS or not (command := COMMANDS[name]).most_words <= 1:
        return [name, *rest] if name == "timeline" and fits(name, rest) else None
    own, extra = rest[: int(command.most_words)], rest[int(command.most_words) :]
    if command.words and (choices := command.words.settings.get("choices")):
        if own[0] not in choices:
            return None
    elif own and not _is_ref(own[0], app):
        return None
    if (options := _as_options(extra, command)) is not None:
        return [name, *own, *options]
    if not own or choices:
        return None
    return [name, *own, _TAKES_THE_REST[name], " ".join(extra)] if name in _TAKES_THE_REST else [name, *own]


def _as_options(words: list[str], command: Subcommand) -> list[str] | None:
    """`auto on`, and `on` too, stand for `--auto on`. None unless every word is an option's name or value."""
    options = {flag: option for option in command.groups["options"] for flag in option.flags}
    values = {
        value: flag
        for flag, option in options.items()
        for value in option.settings.get("choices") or (AGENTS if flag == "--agent" else ())
    }
    found: list[str] = []
    remaining = iter(words)
    for word in remaining:
        if option := options.get(flag := f"--{word}"):
            value = next(remaining, "") if option.takes_value else None
            if value == "" or (flag in values.values() and values.get(value or "") != flag):
                return None
            found += filter(None, [flag, value])
        elif word in values:
            found += [values[word], word]
        else:
            return None
    return found


def _is_near(word: str, name: str) -> bool:
    """About one letter added, dropped, changed or swapped."""

    def shortened(text: str) -> set[str]:
        return {text[:at] + text[at + 1 :] for at in range(len(text) + 1)}

    return abs(len(word) - len(name)) <= 1 and not shortened(word.lower()).isdisjoint(shortened(name))


def _is_ref(word: str, app: App) -> bool:
    """A part of a name does not count: it could be any word."""
    app.refresh()
    sessions, matched_by = app.library.resolve(word)
    return matched_by in ("id", "partial-id") or any(session.name == word for session in sessions)


def _occurs(word: str, app: App) -> bool:
    app.refresh()
    results = app.library.search(Request(f'"{word}"', limit=1, is_quick=True))  # Quoted, it is taken as it is.
    return bool(results.hits)
