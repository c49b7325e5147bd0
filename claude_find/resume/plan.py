"""How a session can be reopened, or why it cannot. The record, the preview, `doctor` and the launch all read this."""

import os

from msgspec import Struct

from claude_find.resume.copies import is_in_place, local_home, local_path
from claude_find.settings import Settings
from claude_find.status import SessionStatus
from claude_find.term import shell
from index.agents import AGENTS
from index.agents.base import Command, OpenApp, ResumeRequest, TerminalAgent, Unavailable
from index.library import Session
from index.text.plain import one_line, plain
from index.transcripts.files import same_folder


class ResumeOptions(Struct, frozen=True):
    fork: bool = False
    dir: str | None = None
    """An existing folder to resume in, in place of the session's own."""
    recreate_dir: bool = False
    skip_permissions: bool = False
    agent_arg: tuple[str, ...] = ()


class Launch(Struct):
    """A command that resumes the session, or that opens its editor."""

    command: Command
    line: str
    """Does the same when pasted into a shell."""
    instruction: str | None = None
    """What to do once the editor is open. None if the command itself resumes the session."""
    is_forced_fork: bool = False
    """The agent can only open a copy of the session in this folder."""
    needs_directory: bool = True

    @property
    def text(self) -> str:
        return f"{self.line}\n{self.instruction}" if self.instruction else self.line


class NoLaunch(Struct):
    reason: str

    @property
    def text(self) -> str:
        return f"Cannot be resumed: {self.reason}."


def plan_resume(session: Session, status: SessionStatus, options: ResumeOptions) -> Launch | NoLaunch:
    if session.prompts_only:
        return NoLaunch(
            f"its transcript is gone, and only the prompts are left; carry on with {handover_line(session)}"
        )
    if session.subagent_of:
        return NoLaunch("it is a subagent's thread, and the session that started it is gone")
    settings, agent = status.app.settings, AGENTS[session.agent]
    directory, recorded = options.dir or session.directory, session.recorded_directory
    is_elsewhere = bool(recorded and directory and directory != recorded and not same_folder(directory, recorded))
    path, home = session.path, session.home_path
    if session.machine:
        place = _place_on_this_machine(session, settings, directory)
        if isinstance(place, NoLaunch):
            return place
        path, home = place, local_home(session, settings)
    needs_copy = is_elsewhere and not agent.resumes_anywhere and not session.machine
    if needs_copy and not agent.forks_anywhere:
        return NoLaunch(f"{agent.label} resumes it only in the folder where it began, {recorded}")
    request = ResumeRequest(
        session.id,
        path,
        home=None if settings.is_demo else home,
        directory=directory,
        workspace=session.workspace,
        title=session.title,
        resumable=session.is_resumable,
        forkable=session.is_forkable,
        fork=options.fork or needs_copy,
        skip_permissions=options.skip_permissions,
        extra_arguments=[*settings.config.agent_args.get(session.agent, ()), *options.agent_arg],
        is_elsewhere=is_elsewhere,
        has_twin=session.has_twin,
    )
    way = agent.resume(request)
    if isinstance(way, Unavailable):
        return NoLaunch(way.reason)
    command, instruction = (way.command, way.instruction) if isinstance(way, OpenApp) else (way, None)
    if not command:
        return NoLaunch(f"no command reopens it. {instruction}".removesuffix("."))
    has_transcript = os.path.exists(session.path)
    if has_transcript and session.is_kept_copy:
        return NoLaunch(
            f"its transcript has been emptied, and is in the way of the kept copy; move {session.path} away"
        )
    if not has_transcript and not status.is_kept(session):
        return NoLaunch("its transcript is gone and was not kept")
    needs_directory = not isinstance(way, OpenApp) or way.needs_directory
    is_gone = needs_directory and not options.dir and status.directory_is_gone(session)
    line = shell.command_line(command.argv, directory if needs_directory else None, command.variables, command.unset)
    if is_gone or not is_in_place(session) or not line:
        line = own_line(session, options)
    return Launch(command, line, instruction, needs_copy and not options.fork, needs_directory)


def handover_line(session: Session) -> str:
    """To its own agent, if that runs in a terminal and takes a prompt."""
    agent = AGENTS[session.agent]
    takes_brief = isinstance(agent, TerminalAgent) and agent.start("")
    return f"{own_line(session, ResumeOptions())} --in {agent.name if takes_brief else 'claude'}"


def _place_on_this_machine(session: Session, settings: Settings, directory: str | None) -> str | NoLaunch:
    """Where another machine's transcript would be copied to."""
    machine, path = session.machine, local_path(session.path, session, settings, directory)
    if not os.path.exists(session.path):
        return NoLaunch(f"its transcript on {machine} is out of reach; mount {settings.config.machines[machine or '']}")
    if not path:
        label = AGENTS[session.agent].label
        return NoLaunch(f"it is on {machine}, and {label} would not find a copy of it here")
    if session.outdated_copy and os.path.lexists(local := session.outdated_copy.path):
        problem = f"it has gone further on {machine} than here, and no transcript is ever overwritten"
        return NoLaunch(f"{problem}; move {local} away first")
    if os.path.lexists(path):
        return NoLaunch(f"it is on {machine}, and {path} is in the way; move that away first")
    return path


def file_command(session: Session, path: str) -> str:
    """The line that prints a file as the session left it."""
    inside = path.removeprefix(f"{session.directory}/")
    return plain(f"{own_line(session, ResumeOptions(), 'show')} --file {shell.quote(one_line(inside))}")


def own_line(session: Session, options: ResumeOptions, command: str = "resume") -> str:
    """A `claude-find` line, for when something has to be done or asked before the agent can start."""
    by_path = not session.is_listed and session.path.isprintable()
    words = ["claude-find", command, session.path if by_path else session.id]
    switches = {
        "--recreate-dir": options.recreate_dir,
        "--fork": options.fork,
        "--skip-permissions": options.skip_permissions,
    }
    words += [flag for flag, is_on in switches.items() if is_on]
    if options.dir and options.dir.isprintable():
        words += ["--dir", options.dir]
    words += [f"--agent-arg={argument}" for argument in options.agent_arg]
    # The line may be pasted into this environment or into a fresh one.
    home, agent = session.home_path, AGENTS[session.agent]
    is_implied = agent.is_default_home(home, {}) and agent.is_default_home(home, os.environ)
    if not is_implied and session.is_listed and not session.machine and home.isprintable():
        words += [f"--{session.agent}-home", home]
    return shell.join(words)
