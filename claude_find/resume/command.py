"""The command that reopens a session."""

import argparse
import os

from msgspec import Struct

from claude_find.term import shell
from index.agents import AGENTS
from index.sessions.catalog import Session


class ResumeOptions(Struct, frozen=True):
    fork: bool = False
    recreate_dir: bool = False
    skip_permissions: bool = False
    agent_args: tuple[str, ...] = ()

    @classmethod
    def from_args(cls, args: argparse.Namespace) -> "ResumeOptions":
        return cls(args.fork, args.recreate_dir, args.skip_permissions, tuple(args.agent_arg or ()))


class AgentCommand(Struct):
    directory: str | None
    arguments: list[str]
    variables: dict[str, str]
    unset: list[str]

    def as_shell_line(self) -> str | None:
        return shell.command_line(self.arguments, self.directory, self.variables, self.unset)


def is_safe_id(session_id: str) -> bool:
    return session_id.isprintable() and not session_id.startswith("-")


def agent_command(
    session: Session, options: ResumeOptions, configured: dict[str, list[str]], ignore_home: bool = False
) -> AgentCommand | None:
    """None when asked for a fork that the agent cannot make."""
    agent = AGENTS[session.agent]
    resuming = agent.resume_arguments(session.id, session.path, options.fork)
    if resuming is None:
        return None
    extra = [*configured.get(agent.name, ()), *options.agent_args]
    if options.skip_permissions and agent.skip_permissions_flag and agent.skip_permissions_flag not in extra:
        extra.append(agent.skip_permissions_flag)
    command = AgentCommand(session.directory, [agent.name, *resuming, *extra], {}, [])
    if ignore_home:
        return command
    home = session.home_path
    if not _same_folder(home, agent.default_home({})):
        command.variables = agent.home_environment(home)
    elif not _same_folder(home, agent.default_home(os.environ)):
        # Naming the usual home is not the same as leaving it unnamed: Claude Code then looks elsewhere for its login.
        command.unset = [name for name in agent.home_environment(home) if name in os.environ]
    return command


def own_command(session: Session, options: ResumeOptions, recreate_dir: bool) -> str:
    """For when something has to be done before the agent can start."""
    is_in_no_home = session.place < 0
    words = ["claude-find", "resume", session.path if is_in_no_home and session.path.isprintable() else session.id]
    switches = {"--recreate-dir": recreate_dir, "--fork": options.fork, "--skip-permissions": options.skip_permissions}
    words += [flag for flag, is_on in switches.items() if is_on]
    words += [f"--agent-arg={argument}" for argument in options.agent_args]
    # The line may be pasted into this environment or into a fresh one.
    home, agent = session.home_path, AGENTS[session.agent]
    is_implied = _same_folder(home, agent.default_home({})) and _same_folder(home, agent.default_home(os.environ))
    if not is_implied and not is_in_no_home and home.isprintable():
        words += [f"--{session.agent}-home", home]
    return shell.join(words)


def _same_folder(one: str, other: str) -> bool:
    return one == other or os.path.realpath(one) == os.path.realpath(other)
