"""Hands the terminal to the agent, after settling whatever stands in the way."""

import os
import shutil
import signal
import sys
from typing import NoReturn

import msgspec

from claude_find.app import History
from claude_find.errors import UserError
from claude_find.records import Records
from claude_find.resume.command import AgentCommand, ResumeOptions, agent_command
from claude_find.term import shell
from claude_find.term.terminal import ask, is_interactive, tell
from index.agents import AGENTS
from index.sessions.catalog import Session


def command_line(session: Session, history: History, options: ResumeOptions) -> str:
    """The line that resumes the session, or an error that says why there is none."""
    records = Records(history)
    if reason := records.why_not_resumable(session):
        raise UserError("cannot_resume", f"This session cannot be resumed: {reason}. Try claude-find show {session.id}")
    line = records.resume_command(session, options)
    if line is None:
        label = AGENTS[session.agent].label
        raise UserError("cannot_resume", f"{label} cannot fork from the command line. Resume without --fork.")
    return line


def resume(session: Session, history: History, options: ResumeOptions) -> int:
    """Does not return once the agent starts. In the demo or inside an agent, it prints the command instead."""
    line = command_line(session, history, options)
    if history.is_demo or history.callers:
        tell("In the demo, nothing is started. It would run:" if history.is_demo else "Run this in your own terminal:")
        print(line)
        return 0
    agent, records = AGENTS[session.agent], Records(history)
    command = agent_command(session, options, history.config.agent_args)
    assert command
    name = command.arguments[0]
    program = shutil.which(name)
    if not program:
        raise UserError("cannot_resume", f"There is no `{name}` on PATH. Install {agent.label}, then run: {line}")
    if records.is_live(session) and not options.fork:
        options = msgspec.structs.replace(options, fork=_wants_fork())
    command = agent_command(session, options, history.config.agent_args)
    assert command
    if program.lower().endswith((".cmd", ".bat")) and not all(map(shell.is_safe_for_cmd, command.arguments)):
        raise UserError("cannot_resume", f"{program} is run by cmd, which would act on a character in: {line}")
    command.directory = _settle_directory(session, options)
    if not os.path.exists(session.path):
        from claude_find.keep.restore import restore

        restore(session, history.archive)
        tell(f"Put the kept copy back at {session.path}")
    return _replace_process(os.path.abspath(program), command)


def _wants_fork() -> bool:
    if not is_interactive():
        tell("This session is open elsewhere. To continue in a copy instead, add --fork.")
        return False
    return _choose("This session is open elsewhere.", {"f": "fork it", "r": "resume it anyway"}) == "f"


def _settle_directory(session: Session, options: ResumeOptions) -> str | None:
    """Where to start the agent. None: here."""
    agent, directory = AGENTS[session.agent], session.directory
    can_start_here = agent.resumes_anywhere or options.fork
    if not directory and not can_start_here:
        detail = f"{agent.label} resumes a session only from its own directory, and none is recorded."
        raise UserError("cannot_resume", f"{detail} Run this from that directory, or add --fork.")
    if not directory or os.path.isdir(directory):
        return directory
    gone = f"The session's directory is gone: {directory}"
    if not options.recreate_dir:
        if not is_interactive():
            raise UserError("cannot_resume", f"{gone}. Add --recreate-dir to create it and resume there.")
        if _choose(gone, {"r": "recreate it"} | ({"h": "resume from here"} if can_start_here else {})) == "h":
            return None
    if not os.path.isabs(directory):
        raise UserError("cannot_resume", f"{directory} is not a path on this system, so it cannot be created.")
    try:
        os.makedirs(directory, exist_ok=True)
    except OSError as error:
        raise UserError("cannot_resume", f"Cannot create {directory}: {error.strerror}.") from error
    return directory


def _choose(situation: str, choices: dict[str, str]) -> str:
    tell(situation)
    question = ", ".join(f"[{key}] {meaning}" for key, meaning in (choices | {"q": "quit"}).items()) + ":"
    while (answer := ask(question)[:1]) not in choices:
        pass
    return answer


def _replace_process(program: str, command: AgentCommand) -> NoReturn:
    """The index's lock is close-on-exec, and a merge that is cut short is taken up by the next refresh."""
    environment = {name: value for name, value in os.environ.items() if name not in command.unset} | command.variables
    sys.stdout.flush()
    try:
        if command.directory:
            os.chdir(command.directory)
            environment["PWD"] = os.path.abspath(command.directory)
        if os.name == "nt":
            import subprocess

            signal.signal(signal.SIGINT, signal.SIG_IGN)
            raise SystemExit(subprocess.call([program, *command.arguments[1:]], env=environment))
        # Python ignores these two, and a program inherits that.
        for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored, signal.SIG_DFL)
        os.execve(program, command.arguments, environment)
    except OSError as error:
        raise UserError("cannot_resume", f"Cannot start {program} in {command.directory}: {error.strerror}.") from error
