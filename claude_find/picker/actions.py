"""What the actions in `keys.py` do."""

import os
from collections import Counter
from functools import partial
from typing import Any

from msgspec.structs import replace

from claude_find.folders import absolute
from claude_find.picker.view import Choice, Leave, Menu, Page, Target, View, confirmation
from claude_find.resume.plan import Launch, plan_resume
from claude_find.status import SessionStatus
from claude_find.term.formats import counted, short_path
from index.agents import AGENTS
from index.text.plain import one_line, plain

_COPIED_CHARS = 120


def _shown(target: Target, *options: str) -> Page:
    from claude_find.show.reader import reading_command

    return Page(reading_command(target.app, target.session, *options))


def resume(target: Target, fork: bool = False) -> Leave:
    from claude_find.resume import launch

    options = replace(target.state.resuming, fork=target.state.resuming.fork or fork)
    return Leave(partial(launch.resume, target.session, target.app, options))


def hand_over(target: Target) -> Leave:
    from claude_find.resume import handover

    return Leave(partial(handover.hand_over, target.session, target.app, target.state.resuming))


def read(target: Target) -> Page:
    turn = [f"--turn={target.turn.number}", "--tools"] if target.turn and target.turn.number else []
    return _shown(target, f"--at={one_line(target.words)}", *turn)


def open_turns(target: Target) -> View[Any]:
    from claude_find.picker.turns import TurnList

    target.state.cursor_moved = True  # So that the row is in the same place on the way back.
    return TurnList(target)


def open_thread(target: Target) -> View[Any]:
    from claude_find.picker.thread import ThreadList

    target.state.cursor_moved = True
    return ThreadList(target)


def prompt_of(target: Target) -> str:
    return target.turn.prompt if target.turn else ""


def reply_of(target: Target) -> str:
    """Of several replies, the last usually sums up."""
    return "".join(target.turn.replies[-1:]) if target.turn else ""


def copy_prompt(target: Target) -> str:
    return copy(prompt_of(target), "the prompt")


def copy_reply(target: Target) -> str:
    return copy(reply_of(target), "the reply")


def choose_code(target: Target) -> Menu | str:
    """What the agent suggested comes before what it ran, and of each the latest first."""
    from claude_find.show.markdown import code_in

    assert target.turn
    code = [text for reply in reversed(target.turn.replies) for text in code_in(reply)]
    ran = [text for message in reversed(target.turn.messages) if (text := plain(message.command).strip())]
    choices = [
        Choice(sign + one_line(text, _COPIED_CHARS), partial(copy, text, "it"), text)
        for sign, texts in (("", code), ("$ ", ran))
        for text in dict.fromkeys(texts)
    ]
    return Menu("Copy which? A $ marks what was run.", choices) if choices else "This turn has no code and no command."


def read_changes(target: Target) -> Page:
    turn = [f"--turn={target.turn.number}"] if target.turn and target.turn.number else []
    return _shown(target, "--diff", *turn)


def choose_file(target: Target) -> Menu:
    """Those that no longer exist come first."""
    session, status, choices = target.session, SessionStatus(target.app), []
    matched = target.row.hit.explain().files if target.row and target.row.hit else []
    for path in sorted(dict.fromkeys(matched + session.wrote()), key=status.file_exists):
        name = short_path(path, session.directory)
        if not status.file_exists(path):
            place = path if os.path.isdir(os.path.dirname(path)) else absolute(os.path.basename(path))
            about = f"It no longer exists. This writes it, as the session left it, to {short_path(place)}"
            choice = Choice(f"Restore {name}", partial(_restore, target, path, place), about)
            choices.append(choice._replace(run=partial(confirmation, choice)))
        choices.append(Choice(f"Read {name}", partial(_shown, target, f"--file={path}"), "As the session left it."))
    return Menu("Which file?", choices)


def _restore(target: Target, path: str, place: str) -> str:
    from claude_find.show.export import check_destination, save_file
    from claude_find.show.parts import Wanted, select_part

    part = select_part(target.session, target.app, Wanted(file=path), redact=False)
    if not part.amount:
        return " ".join(part.notices)
    check_destination(place, target.session, target.app)
    save_file(place, part.fields["content"], may_ask=False)
    return " ".join([f"Wrote {short_path(place)}.", *part.notices])


def copy_resume_command(target: Target) -> str:
    plan = plan_resume(target.session, SessionStatus(target.app), target.state.resuming)
    return copy(plan.line, "the resume command") if isinstance(plan, Launch) else plan.text


def copy_shell_command(target: Target) -> str:
    from claude_find.show.commands import select_commands

    session, words = target.session, target.words
    found = select_commands(session, target.app.library.matcher(words, session) if words else None)
    if found.commands:
        return copy(found.best_first[0].text, "its command")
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


def ask(target: Target) -> Leave:
    def answer() -> int:
        from claude_find.ask.answer import Asker, Question
        from claude_find.ask.present import present

        app, state = target.app, target.state
        app.refresh()  # The first index may not have been complete.
        question = Question(app, replace(state.search.ranking.request, is_typing=False))
        return present(question, app, Asker(app, state.claude) if state.claude else None)

    return Leave(answer)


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
    from claude_find.keep.copying import turn_on

    app = target.app
    app.notices = [notice for notice in app.notices if notice.code != "expiring"]
    failures = turn_on(app.library, app.archive)
    return " ".join(failures) or "Your sessions are kept, and later ones will be. To stop: claude-find keep --auto off"


def turn_on_semantic(target: Target) -> str:
    target.state.idle.load_model(then=target.state.wake, turn_on=True)
    return ""
