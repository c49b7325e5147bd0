"""How a session can be reopened, or why it cannot. The record, the preview, `doctor` and the launch all read this."""

import os

from msgspec import Struct

from claude_find.status import SessionStatus
from claude_find.term import shell
from index.agents import AGENTS
from index.agents.base import Command, OpenApp, ResumeRequest, Unavailable
from index.library import Session


class ResumeOptions(Struct, frozen=True):
    fork: bool = False
    recreate_dir: bool = False
    skip_permissions: bool = False
    agent_arg: tuple[str, ...] = ()


class Launch(Struct):
    """A command that resumes the session, or that opens its editor."""

    command: Command
    line: str
    """Does the same when pasted into a shell."""
    needs_restore: bool
    """The transcript must first be put back from its kept copy."""
    instruction: str | None = None
    """What to do once the editor is open. None if the command itself resumes the session."""

    @property
    def text(self) -> str:
        return f"{self.line}\n{self.instruction}" if self.instruction else self.line


class NoLaunch(Struct):
    reason: str

    @property
    def text(self) -> str:
        return f"Cannot be resumed: {self.reason}."


def plan_resume(session: Session, status: SessionStatus, options: ResumeOptions) -> Launch | NoLaunch:
    if session.subagent_of:
        return NoLaunch("it is a subagent's thread, and the session that started it is gone")
    settings = status.app.settings
    request = ResumeRequest(
        session.id,
        session.path,
        home=None if settings.is_demo else session.home_path,
        directory=session.directory,
        workspace=session.workspace,
        title=session.title,
        resumable=session.is_resumable,
        fork=options.fork,
        skip_permissions=options.skip_permissions,
        extra_arguments=[*settings.config.agent_args.get(session.agent, ()), *options.agent_arg],
    )
    way = AGENTS[session.agent].resume(request)
    if isinstance(way, Unavailable):
        return NoLaunch(way.reason)
    command, instruction = (way.command, way.instruction) if isinstance(way, OpenApp) else (way, None)
    if not command:
        return NoLaunch(f"no command reopens it. {instruction}".removesuffix("."))
    has_transcript = os.path.exists(session.path)
    if has_transcript and session.home.mirrors:
        return NoLaunch(
            f"its transcript has been emptied, and is in the way of the kept copy; move {session.path} away"
        )
    if not has_transcript and not status.is_kept(session):
        return NoLaunch("its transcript is gone and was not kept")
    is_gone = status.directory_is_gone(session)
    line = shell.command_line(command.argv, session.directory, command.variables, command.unset)
    if is_gone or not has_transcript or not line:
        line = _own_line(session, options, recreate_dir=is_gone)
    return Launch(command, line, needs_restore=not has_transcript, instruction=instruction)


def _own_line(session: Session, options: ResumeOptions, recreate_dir: bool) -> str:
    """A `claude-find resume` line, for when something has to be done before the agent can start."""
    by_path = not session.is_listed and session.path.isprintable()
    words = ["claude-find", "resume", session.path if by_path else session.id]
    switches = {"--recreate-dir": recreate_dir, "--fork": options.fork, "--skip-permissions": options.skip_permissions}
    words += [flag for flag, is_on in switches.items() if is_on]
    words += [f"--agent-arg={argument}" for argument in options.agent_arg]
    # The line may be pasted into this environment or into a fresh one.
    home, agent = session.home_path, AGENTS[session.agent]
    is_implied = agent.is_default_home(home, {}) and agent.is_default_home(home, os.environ)
    if not is_implied and session.is_listed and home.isprintable():
        words += [f"--{session.agent}-home", home]
    return shell.join(words)
