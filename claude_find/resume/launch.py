"""Hands the terminal to the agent, after settling whatever stands in the way."""

import contextlib
import os
import shutil
import signal
import sys
from typing import NoReturn

from msgspec.structs import replace

from claude_find.app import App
from claude_find.errors import UserError
from claude_find.folders import absolute
from claude_find.resume.copies import bring_here, is_in_place
from claude_find.resume.moves import directory_state, likely_directories, use_directory
from claude_find.resume.plan import Launch, NoLaunch, ResumeOptions, handover_line, plan_resume
from claude_find.status import SessionStatus
from claude_find.term import shell
from claude_find.term.terminal import ask, ask_verbatim, is_interactive, tell
from index.agents import AGENTS
from index.agents.base import Command
from index.library import Session
from index.projects import current_directory


def require_launch(session: Session, status: SessionStatus, options: ResumeOptions) -> Launch:
    plan = plan_resume(session, status, options)
    if isinstance(plan, Launch):
        return plan
    if options.fork and not isinstance(plan_resume(session, status, replace(options, fork=False)), NoLaunch):
        raise UserError("cannot_resume", f"{plan.reason}. Resume without --fork.")
    advice = f"Read it with claude-find show {session.id}"
    if not session.prompts_only:  # That reason names the hand-over itself.
        advice += f", or carry on in a new session: {handover_line(session)}"
    raise UserError("cannot_resume", f"This session cannot be resumed: {plan.reason}. {advice}")


def resume(session: Session, app: App, options: ResumeOptions) -> int:
    """Does not return once the agent starts. In the demo or inside an agent, it prints the command instead."""
    status = SessionStatus(app)
    launch = require_launch(session, status, options)
    if app.settings.is_demo or app.settings.is_inside_agent:
        in_demo = "In the demo, nothing is started. It would run:"
        tell(in_demo if app.settings.is_demo else "Run this in your own terminal:")
        print(launch.text)
        return 0
    program = _find_program(launch, session)
    if status.is_live(session) and not options.fork and _wants_fork():
        options = replace(options, fork=True)
        launch = require_launch(session, status, options)
    agent = AGENTS[session.agent]
    can_start_here = agent.resumes_anywhere or (options.fork and agent.forks_anywhere)
    if not (options.dir or session.directory or can_start_here or launch.instruction):
        detail = f"{agent.label} resumes a session only from its own directory, and none is recorded."
        raise UserError("cannot_resume", f"{detail} Name it with --dir PATH.")
    directory = settle_directory(session, app, options, can_start_here) if launch.needs_directory else None
    launch = require_launch(session, SessionStatus(app), replace(options, dir=directory))
    if launch.is_forced_fork:
        tell(f"{agent.label} resumes a session only in the folder where it began, so this continues in a copy.")
    if not is_in_place(session):
        bring_here(session, app, directory)
    if launch.instruction:
        tell(launch.instruction)
    return replace_process(program, launch.command, directory)


def _find_program(launch: Launch, session: Session) -> str:
    name, label = launch.command.argv[0], AGENTS[session.agent].label
    program = shutil.which(name)
    if not program and launch.instruction:  # An editor is often installed without its shell command.
        where = f", at {session.directory}" if session.directory and launch.needs_directory else ""
        detail = f"There is no `{name}` on PATH, so open the app yourself{where}.\n{launch.instruction}"
        raise UserError("cannot_resume", f"{detail}\nOr carry on in a terminal: {handover_line(session)}")
    if not program:
        raise UserError("cannot_resume", f"There is no `{name}` on PATH. Install {label}, then run: {launch.text}")
    if runs_in_cmd(program) and not all(map(shell.is_safe_for_cmd, launch.command.argv)):
        raise UserError("cannot_resume", f"{program} is run by cmd, which would act on a character in its arguments.")
    return os.path.abspath(program)


def runs_in_cmd(program: str) -> bool:
    """As the shims that npm installs on Windows do."""
    return program.lower().endswith((".cmd", ".bat"))


def _wants_fork() -> bool:
    if not is_interactive():
        raise UserError("cannot_resume", "This session is open elsewhere. To continue in a copy, add --fork.")
    return choose("This session is open elsewhere.", {"f": "fork it", "r": "resume it anyway"}) == "f"


def settle_directory(session: Session, app: App, options: ResumeOptions, can_start_here: bool) -> str | None:
    """Where to start the agent, which the person is asked if the session's folder is gone. None: here."""
    directory = options.dir or session.directory
    if not directory or os.path.isdir(directory):
        return directory
    if options.recreate_dir:
        return _recreate(directory)
    if not is_interactive():
        raise UserError("cannot_resume", gone_advice(session, app))
    likely = {str(number): path for number, path in enumerate(likely_directories(session, app), 1)}
    choices = {key: f"it is now {path}" for key, path in likely.items()}
    choices |= {"m": "it moved: type the new path", "r": "recreate it, empty"}
    if can_start_here:
        choices["h"] = "resume from here, this once"
    answer = choose(_where_it_is_not(session), choices)
    if answer == "r":
        return _recreate(directory)
    if answer == "h":
        return current_directory()
    return use_directory(session, app, likely.get(answer) or _ask_for_directory())


def gone_advice(session: Session, app: App) -> str:
    where = "".join(map(shell.quote, likely_directories(session, app)[:1])) or "PATH"
    advice = f"If it moved, add --dir {where}. To start in an empty folder there, add --recreate-dir."
    return f"{_where_it_is_not(session)}. {advice}"


def _where_it_is_not(session: Session) -> str:
    return f"The session's directory is {directory_state(session)}"


def _ask_for_directory() -> str:
    while True:
        typed = ask_verbatim("Its new path:")
        # A folder that is dragged into a terminal arrives quoted, or with its spaces escaped.
        for path in (typed, typed.strip("'\""), typed.replace("\\", "")):
            if path and os.path.isdir(absolute(path)):
                return path
        tell(f"'{typed}' is not a directory. Try again, or q to quit.")


def _recreate(directory: str) -> str:
    if not os.path.isabs(directory):
        raise UserError("cannot_resume", f"{directory} is not a path on this system, so it cannot be created.")
    try:
        os.makedirs(directory, exist_ok=True)
    except OSError as error:
        raise UserError("cannot_resume", f"Cannot create {directory}: {error.strerror}.") from error
    return directory


def choose(situation: str, choices: dict[str, str]) -> str:
    tell(situation)
    for key, meaning in (choices | {"q": "quit"}).items():
        tell(f"  [{key}] {meaning}")
    while True:
        answer = ask("Which?")
        if (key := answer if answer.isdigit() else answer[:1]) in choices:
            return key


def replace_process(program: str, command: Command, directory: str | None) -> NoReturn:
    """The index's lock is close-on-exec, and a merge that is cut short is taken up by the next refresh."""
    environment = {name: value for name, value in os.environ.items() if name not in command.unset} | command.variables
    cd_file = environment.pop("CLAUDE_FIND_CD_FILE", None)
    sys.stdout.flush()
    try:
        if directory:
            environment["PWD"] = os.path.abspath(directory)
            os.chdir(directory)
            if cd_file:  # The shell's key binding made it, and changes to that directory when the agent ends.
                with contextlib.suppress(OSError), open(cd_file, "r+b") as file:
                    file.write(os.fsencode(environment["PWD"]) + b"\0")
        if os.name == "nt":
            import subprocess

            signal.signal(signal.SIGINT, signal.SIG_IGN)
            raise SystemExit(subprocess.call([program, *command.argv[1:]], env=environment))
        # Python ignores these two, and a program inherits that.
        for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored, signal.SIG_DFL)
        os.execve(program, command.argv, environment)
    except OSError as error:
        raise UserError("cannot_resume", f"Cannot start {program} in {directory}: {error.strerror}.") from error
