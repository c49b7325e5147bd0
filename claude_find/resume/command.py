"""The command that reopens a session."""

import argparse
import os

from msgspec import Struct

from claude_find.term import shell
from index.agents import AGENTS
from index.agents.base import Command, Resume, ResumeRequest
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


def how_to_resume(
    session: Session, options: ResumeOptions, configured: dict[str, list[str]], ignore_home: bool = False
) -> Resume:
    request = ResumeRequest(
        session.id,
        session.path,
        home=None if ignore_home else session.home_path,
        directory=session.directory,
        title=session.title,
        resumable=session.entry.thread.resumable,
        fork=options.fork,
        skip_permissions=options.skip_permissions,
        extra_arguments=[*configured.get(session.agent, ()), *options.agent_args],
    )
    return AGENTS[session.agent].resume(request)


def agent_command(
    session: Session, options: ResumeOptions, configured: dict[str, list[str]], ignore_home: bool = False
) -> AgentCommand | None:
    """None if no command does what `options` ask."""
    how = how_to_resume(session, options, configured, ignore_home)
    return AgentCommand(session.directory, how.argv, how.variables, how.unset) if isinstance(how, Command) else None


def own_command(session: Session, options: ResumeOptions, recreate_dir: bool) -> str:
    """For when something has to be done before the agent can start."""
    is_in_no_home = session.place < 0
    words = ["claude-find", "resume", session.path if is_in_no_home and session.path.isprintable() else session.id]
    switches = {"--recreate-dir": recreate_dir, "--fork": options.fork, "--skip-permissions": options.skip_permissions}
    words += [flag for flag, is_on in switches.items() if is_on]
    words += [f"--agent-arg={argument}" for argument in options.agent_args]
    # The line may be pasted into this environment or into a fresh one.
    home, agent = session.home_path, AGENTS[session.agent]
    is_implied = agent.is_default_home(home, {}) and agent.is_default_home(home, os.environ)
    if not is_implied and not is_in_no_home and home.isprintable():
        words += [f"--{session.agent}-home", home]
    return shell.join(words)
