"""An answer on the screen: its citations or else the best turns, and the keys that open them."""

import subprocess
import sys
from itertools import accumulate

from claude_find.app import App
from claude_find.ask.answer import Answer, Asker, Question, size_in_prompt
from claude_find.ask.sources import SourceTurn, excerpted
from claude_find.errors import FAILED
from claude_find.resume.plan import ResumeOptions, own_line, plan_resume
from claude_find.search.consent import ask_about_other_agents
from claude_find.status import SessionStatus
from claude_find.term.formats import turn_and_time, wrapped
from claude_find.term.terminal import Paint, is_interactive, output_columns, read_key, tell
from index.agents import AGENTS
from index.library import Notice
from index.text.plain import one_line

_TURNS_ON_A_TERMINAL, _TURN_CHARS_ON_A_TERMINAL = 3, 650
# Agents cut a command's output at about 30,000 characters, and each turn comes with two commands.
_ROOM_FOR_A_READER = 22_000
_INDENT = " " * 4
_WIDEST_TEXT = 110


def best_turns_only(question: Question, app: App, for_script: bool = False) -> Answer:
    """With no model. A script gets the turns that Claude would."""
    answer = question.recall(question.room if for_script else _ROOM_FOR_A_READER, size_in_prompt, [])
    if app.settings.is_demo or app.settings.is_inside_agent:
        cause = f"{'The demo' if app.settings.is_demo else 'Inside an agent, ask'} calls no model without --llm"
    else:
        cause = "The model is off (--no-llm, or llm = false)"
    if answer.sources:
        answer.notices.append(Notice(f"{cause}, so these are the best turns."))
    return answer


def present(question: Question, app: App, asker: Asker | None) -> int:
    """Answers it for a person. Returns the exit code, unless they resume a session."""
    if asker:
        ask_about_other_agents(app)
    answer = asker.answer(question) if asker else best_turns_only(question, app)
    status, paint = SessionStatus(app), Paint.for_stream(sys.stdout)
    if answer.text:
        app.tell(answer.notices)
        entries = [(citation.source, f"“{one_line(citation.quote)}”") for citation in answer.citations]
        print("\n".join(paint(line, "bold") for line in _lines(answer.text, 0)), end="\n\n")
    elif sys.stdout.isatty():
        best = [source for source in answer.sources if source.turn.score][:_TURNS_ON_A_TERMINAL]
        entries = [(source, excerpted(source.turn, _TURN_CHARS_ON_A_TERMINAL).text) for source in best]
    else:
        sizes = accumulate(len(source.text) for source in answer.sources)
        sources = zip(answer.sources, sizes, strict=True)
        entries = [(source, source.text) for source, size in sources if size <= _ROOM_FOR_A_READER]
    for number, (source, text) in enumerate(entries, 1):
        print(_entry(number, source, text, status, paint), end="\n\n", flush=True)
    # With no answer they come last, where they do not scroll away.
    app.tell(answer.notices)
    if entries and any(notice.code == "rerank_failed" for notice in answer.notices) and not answer.text:
        tell("No answer was written, so these are the closest turns.")
    if entries and is_interactive() and not app.settings.is_inside_agent:
        return _follow_keys([source for source, _ in entries], app)
    return 0 if entries else FAILED


def _entry(number: int, source: SourceTurn, text: str, status: SessionStatus, paint: Paint) -> str:
    session, turn = source.session, source.turn
    facts = [
        paint(one_line(source.project), "project"),
        paint(AGENTS[session.agent].label, "agent"),
        turn_and_time(turn.number, turn.time or session.last_active, " · "),
    ]
    heading = f"{paint(f'[{number}]', 'bold')} {one_line(source.title)} · {' · '.join(filter(None, facts))}"
    said = [paint.highlight(line, turn.matcher.spans(line)) for line in _lines(text, len(_INDENT)) if line.strip()]
    show = " ".join([own_line(session, ResumeOptions(), "show"), *_show_options(source)])
    if status.app.settings.is_demo:
        show = " ".join(["claude-find show", session.id, *_show_options(source), "--demo"])
    ways = [paint(line, "dim") for line in (show, plan_resume(session, status, ResumeOptions()).text)]
    return f"\n{_INDENT}".join([heading, *said, *ways])


def _lines(text: str, indent: int) -> list[str]:
    """A pipe gets whole lines, so that they can be searched and quoted."""
    return (
        list(wrapped(text, min(output_columns(), _WIDEST_TEXT) - indent)) if sys.stdout.isatty() else text.split("\n")
    )


def _show_options(source: SourceTurn) -> list[str]:
    return ["--turn", str(source.turn.number)] if source.turn.number else []


def _follow_keys(sources: list[SourceTurn], app: App) -> int:
    from claude_find.resume.launch import resume
    from claude_find.show.reader import reading_words

    by_key, chosen = {str(number): source for number, source in enumerate(sources, 1)}, "1"
    digits = f"1-{len(sources)} read that turn" if len(sources) > 1 else "1 read the turn"
    while True:
        tell(f"{digits}   r resume [{chosen}]   any other key quits")
        key = read_key()
        if key == "r":
            return resume(by_key[chosen].session, app, ResumeOptions())
        if key not in by_key:
            return 0
        chosen, source = key, by_key[key]
        at = f"--at={one_line(source.turn.matcher.text)}"
        subprocess.run(reading_words(app, source.session, at, *_show_options(source)), check=False)
