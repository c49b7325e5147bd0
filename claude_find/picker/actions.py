"""What the actions in `keys.py` do."""

from collections import Counter
from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import replace

from claude_find.app import App
from claude_find.picker.state import PickerState
from claude_find.picker.view import Choice, Leave, Menu, Page, View
from claude_find.resume.plan import Launch, ResumeOptions, plan_resume
from claude_find.search.background import IdleWork
from claude_find.search.ranking import Row
from claude_find.status import SessionStatus
from claude_find.term.formats import counted
from index.agents import AGENTS
from index.library import Session
from index.text.plain import one_line

_COPIED_CHARS = 160


class Target(NamedTuple):
    """What an action acts on."""

    state: PickerState
    options: ResumeOptions
    idle: IdleWork
    view: View[Any]
    row: Row | None

    @property
    def app(self) -> App:
        return self.state.app

    @property
    def session(self) -> Session:
        assert self.row
        return self.row.session

    @property
    def words(self) -> str:
        """Those that found the row, without filters."""
        hit = self.row.hit if self.row else None
        return hit.query.typed if hit and not self.state.search.ranking.is_listing else ""


def resume(target: Target, fork: bool = False) -> Leave:
    from claude_find.resume import launch

    options = replace(target.options, fork=target.options.fork or fork)
    return Leave(partial(launch.resume, target.session, target.app, options))


def hand_over(target: Target) -> Leave:
    from claude_find.resume import handover

    return Leave(partial(handover.hand_over, target.session, target.app, target.options))


def read(target: Target) -> Page:
    from claude_find.show.reader import reading_command

    return Page(reading_command(target.app, target.session, target.words))


def copy_resume_command(target: Target) -> str:
    plan = plan_resume(target.session, SessionStatus(target.app), target.options)
    return copy(plan.line, "the resume command") if isinstance(plan, Launch) else plan.text


def copy_shell_command(target: Target) -> str:
    from claude_find.show.commands import best_command

    session, words = target.session, target.words
    if command := best_command(session, target.app.library.matcher(words, session) if words else None):
        return copy(command, "its command")
    return "No command of this session matches." if words else "This session ran no command."


def copy(text: str, what: str) -> str:
    from claude_find.term import clipboard

    outcome = f"Copied {what}" if clipboard.copy(text) else f"Sent {what} to the terminal's clipboard"
    return f"{outcome}: {one_line(text, _COPIED_CHARS)}"


def toggle_pin(target: Target) -> str:
    from claude_find import pins

    return pins.toggle_pin(target.session, target.app)


def rerank(target: Target) -> str:
    target.state.cursor_moved, target.view.cursor = False, 1
    target.state.ask_claude()
    return ""


def toggle_project(target: Target) -> str:
    target.state.only_this_project = not target.state.only_this_project
    target.view.set_query(target.view.query)
    return ""


def choose_agent(target: Target) -> Menu:
    def narrow(agent: str | None) -> str:
        target.state.only_agent = agent
        target.view.set_query(target.view.query)
        return ""

    counts = Counter(session.agent for session in target.state.in_scope())
    choices = [
        Choice(f"{AGENTS[agent].label} ({counted(count, 'session')})", partial(narrow, agent))
        for agent, count in counts.most_common()
    ]
    return Menu("Whose sessions?", [Choice("All agents", partial(narrow, None)), *choices])


def toggle_preview(target: Target) -> str:
    target.view.has_preview = not target.view.has_preview
    return ""


def turn_on_keeping(target: Target) -> str:
    app = target.app
    app.notes = [note for note in app.notes if note.code != "expiring"]
    failures = [note.text for note in app.turn_on_keeping()]
    return " ".join(failures) or "Your sessions are kept, and later ones will be. To stop: claude-find keep --auto off"


def turn_on_semantic(target: Target) -> str:
    target.idle.load_model(then=target.state.wake, turn_on=True)
    return ""
