"""Starts a new session, of any agent, from a brief of an old one."""

import os
import shutil

from claude_find.app import App
from claude_find.errors import BAD_USAGE, UserError
from claude_find.resume.brief import make_brief
from claude_find.resume.launch import choose, replace_process, runs_in_cmd, settle_directory
from claude_find.resume.plan import ResumeOptions, own_line
from claude_find.term import shell
from claude_find.term.terminal import tell
from index.agents import AGENTS
from index.agents.base import Agent
from index.library import Session, agent_name

# The program of each agent that can be started with a prompt.
_PROGRAMS = {name: command.argv[0] for name, agent in AGENTS.items() if (command := agent.start(""))}


def receiving_agent(typed: str) -> Agent:
    agent = AGENTS[agent_name(typed)]
    if agent.name not in _PROGRAMS:
        detail = f"{agent.label} cannot be started with a prompt. Use {', '.join(_PROGRAMS)}."
        raise UserError("bad_argument", f"{detail} With --print, you get a brief to paste anywhere.", BAD_USAGE)
    return agent


def brief_for(session: Session, agent: Agent) -> str:
    """Exactly what that agent would be given."""
    program = shutil.which(_PROGRAMS[agent.name]) or ""
    return make_brief(session, own_line(session, ResumeOptions(), "show"), for_cmd=runs_in_cmd(program))


def hand_over(session: Session, app: App, options: ResumeOptions, agent: Agent | None = None) -> int:
    """Without `agent`, it asks which installed one. Like `resume`, it does not return once the agent starts."""
    agent = agent or _ask_for_agent(session)
    if app.settings.is_demo or app.settings.is_inside_agent:
        in_demo = "In the demo, nothing is started. Add --print to this to see the brief:"
        tell(in_demo if app.settings.is_demo else "Run this in your own terminal:")
        line = own_line(session, options)
        print(f"claude-find resume {session.id} --demo" if app.settings.is_demo else line, "--in", agent.name)
        return 0
    program = shutil.which(_PROGRAMS[agent.name])
    if not program:
        advice = f"Install {agent.label}, or add --print for a brief to paste."
        raise UserError("cannot_resume", f"There is no `{_PROGRAMS[agent.name]}` on PATH. {advice}")
    arguments = [*app.settings.config.agent_args.get(agent.name, ()), *options.agent_arg]
    if runs_in_cmd(program) and not all(map(shell.is_safe_for_cmd, arguments)):
        raise UserError("cannot_resume", f"{program} is run by cmd, which would act on a character in its arguments.")
    directory = settle_directory(session, app, options, can_start_here=True)
    brief = brief_for(session, agent)
    command = agent.start(brief, arguments, options.skip_permissions)
    assert command
    size = f"{len(brief):,} characters, secrets masked"
    tell(f"Starting {agent.label} in {directory or 'this folder'} with a brief of '{session.headline}' ({size}).")
    return replace_process(os.path.abspath(program), command, directory)


def _ask_for_agent(session: Session) -> Agent:
    installed = [AGENTS[name] for name, program in _PROGRAMS.items() if shutil.which(program)]
    if not installed:
        advice = f"For a brief to paste: {own_line(session, ResumeOptions())} --in claude --print"
        raise UserError("cannot_resume", f"No agent that takes a prompt is on PATH. {advice}")
    labels = {str(number): agent.label for number, agent in enumerate(installed, 1)}
    answer = choose(f"Start a new session with a brief of '{session.headline}' in:", labels)
    return installed[int(answer) - 1]
