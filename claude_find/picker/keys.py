"""The one table of the picker's actions: the keys, the menu and the footer all come from it.

Few actions have a key. fzf's own keys for editing and moving stay as they are, Alt does not work on a Mac by default,
and an editor's terminal takes many of the rest.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from claude_find.picker import actions
from claude_find.picker.view import Choice, Menu, Reaction, Target, confirmation, key_label

MENU_KEY = "ctrl-x"
BACK_KEYS = ("esc", "shift-tab")

_LEGEND = """\
Shift-↑↓, ^V and the wheel scroll the preview. Esc goes back.
12t: turns. [live]: open elsewhere. [gone]: no folder.
[kept]: copied. [prompts]: only those are left. [withheld]: from Claude.
[arch]: archived. [automated], [subagent]: nobody typed in it.
n/a: ruled out by Claude. ?: a guess by meaning.
Filters: project: agent: since:7d until: during: branch: file: not:"""


def _has_row(target: Target) -> bool:
    return bool(target.row)


def _in_the_list(target: Target) -> bool:
    return target.listed == "results"


def _on_a_row(target: Target) -> bool:
    return target.listed != "turns" and _has_row(target)


def _went_on(target: Target) -> bool:
    return target.listed != "thread" and _has_row(target) and target.session.latest is not target.session


def _has_edits(target: Target) -> bool:
    return bool(target.turn.wrote if target.turn else target.row and target.session.wrote())


class Action(NamedTuple):
    label: str
    about: str | Callable[[Target], str]
    run: Callable[[Target], Reaction]
    applies: Callable[[Target], object] = _has_row
    key: str = ""
    hint: str = ""
    """With one, the footer names its key."""
    confirm: bool = False
    """For what lasts or downloads."""


ACTIONS = (
    Action("Copy the prompt", actions.prompt_of, actions.copy_prompt, actions.prompt_of),
    Action("Copy the reply", actions.reply_of, actions.copy_reply, actions.reply_of),
    Action("Copy a command or a code block", "Lists this turn's.", actions.choose_code, lambda target: target.turn),
    Action("Resume", "In the session's folder.", actions.resume, key="enter", hint="resume"),
    Action("List its turns", "To read, search and copy from.", actions.open_turns, _on_a_row, key="tab", hint="turns"),
    Action("Read it", "The session or the turn, in the pager, at the match.", actions.read, key="ctrl-o", hint="read"),
    Action("Go to where the work went on", "Its latest session.", actions.open_thread, _went_on, key="ctrl-t"),
    Action("See its changes", "Its edits, as diffs.", actions.read_changes, _has_edits),
    Action("Get a file back", "Read or restore a file as the session left it.", actions.choose_file, _has_edits),
    Action("Fork", "Continue in a copy, and leave the session as it is.", partial(actions.resume, fork=True)),
    Action("Hand over to another agent", "A new session starts from a brief of this one.", actions.hand_over),
    Action("Copy the resume command", "To paste into another terminal.", actions.copy_resume_command),
    Action(
        "Copy the matching shell command", "With no query, the last that it ran.", actions.copy_shell_command, _on_a_row
    ),
    Action("Pin or unpin", "A pinned session leads the list, and a copy of it is kept.", actions.toggle_pin),
    Action(
        "Ask Claude to rank these",
        "Sends the query and masked excerpts. If Claude has answered already, sorts the rows into its order.",
        actions.rerank,
        lambda target: _in_the_list(target) and target.state.claude,
        key="ctrl-r",
        hint="re-rank",
    ),
    Action(
        "Answer it as a question",
        "Leaves the picker, and sends Claude the turns that best match what you typed, masked. As claude-find ask.",
        actions.ask,
        lambda target: _in_the_list(target) and not target.state.search.ranking.is_listing,
        key="ctrl-s",
    ),
    Action(
        "Only this project",
        "The current folder's, with its subfolders and worktrees.",
        actions.toggle_project,
        lambda target: _in_the_list(target) and not target.state.only_this_project,
    ),
    Action(
        "All projects",
        "",
        actions.toggle_project,
        lambda target: _in_the_list(target) and target.state.only_this_project,
    ),
    Action("Only one agent, or all", "Lists those that have sessions here.", actions.choose_agent, _in_the_list),
    Action(
        "Keep copies of all sessions",
        "Copies every transcript, now and from now on, to where the agents' clean-up cannot reach. "
        "To stop: claude-find keep --auto off",
        actions.turn_on_keeping,
        lambda target: target.state.offers_keeping,
        confirm=True,
    ),
    Action(
        "Turn on search by meaning",
        "Downloads a 23 MB model from huggingface.co, once, and runs it on this machine. "
        "To stop: claude-find index --no-semantic",
        actions.turn_on_semantic,
        lambda target: target.app.can_offer_semantic,
        confirm=True,
    ),
    Action("Hide or show the preview", "", actions.toggle_preview, lambda _: True, key="ctrl-/"),
    Action("Other keys, marks and filters", _LEGEND, lambda _: "", lambda _: True),
)
BOUND_KEYS = {*(action.key for action in ACTIONS if action.key), MENU_KEY, *BACK_KEYS, "double-click"}


def choices(target: Target) -> list[Choice]:
    """What can be done with the target, and the menu that lists it."""
    found = [_choice(action, target) for action in ACTIONS if action.applies(target)]
    heading = target.row.session.headline if target.row else "No session is selected."
    heading = f"Turn {target.turn.number} of: {heading}" if target.turn else heading
    return [*found, Choice("", lambda: Menu(heading, found), key=MENU_KEY)]


def hints(target: Target | None) -> list[str]:
    """The keys that the footer names. The last is always shown."""
    if not target:
        return ["enter choose", "type to narrow", "esc back"]
    if target.listed == "turns":
        return ["enter resume", "^O read", "^V scroll", "esc back", "^X copy, and more"]
    # Those for a row are named with or without one, so that the footer keeps still.
    named = [a for a in ACTIONS if a.hint and (a.applies in (_has_row, _on_a_row) or a.applies(target))]
    keys = [*(f"{key_label(action.key)} {action.hint}" for action in named), f"{key_label(MENU_KEY)} all actions"]
    return ["esc back", *keys] if target.listed == "thread" else keys


def _choice(action: Action, target: Target) -> Choice:
    about = action.about if isinstance(action.about, str) else action.about(target)
    choice = Choice(action.label, partial(action.run, target), about, action.key)
    return choice._replace(run=partial(confirmation, choice)) if action.confirm else choice
