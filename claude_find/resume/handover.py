"""Starts a new session, of any agent, from a brief of an old one."""

import glob
import os
import shutil
import tempfile
import time

from claude_find.app import App
from claude_find.errors import UserError
from claude_find.resume.brief import make_brief
from claude_find.resume.launch import choose, replace_process, runs_in_cmd, settle_directory
from claude_find.resume.plan import ResumeOptions, own_line
from claude_find.term import shell
from claude_find.term.terminal import tell
from index.agents import AGENTS
from index.agents.base import Agent, Command
from index.fs import open_private
from index.library import Session, agent_name
from index.transcripts.machine_text import Handover

# The program of each agent that can be started with a prompt.
_PROGRAMS = {name: command.argv[0] for name, agent in AGENTS.items() if (command := agent.start(""))}

_BRIEF_FOLDER_PREFIX = "claude-find-brief-"
_BRIEF_LIFE_SECONDS = 86_400


def receiving_agent(typed: str) -> Agent:
    agent = AGENTS[agent_name(typed)]
    if agent.name not in _PROGRAMS:
        detail = f"{agent.label} cannot be started with a prompt. Use {', '.join(_PROGRAMS)}."
        raise UserError("bad_argument", f"{detail} With --print, you get a brief to paste anywhere.")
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
    command = _start_with(brief, session, agent, arguments, options.skip_permissions)
    size = f"{len(brief):,} characters, secrets masked"
    tell(f"Starting {agent.label} in {directory or 'this folder'} with a brief of '{session.headline}' ({size}).")
    return replace_process(os.path.abspath(program), command, directory)


def _start_with(brief: str, session: Session, agent: Agent, arguments: list[str], skip_permissions: bool) -> Command:
    """Except on Windows, other users can read a program's arguments. So the brief goes in a file."""
    prompt, access = brief, Command([])
    if os.name != "nt":
        path = _save(brief)
        opening = Handover(session.agent, session.id, f"{AGENTS[session.agent].label} session").text
        prompt = f"{opening}\nRead all of {path}, which is its brief, and do as its second line says."
        access = agent.read_access(path)
    command = agent.start(prompt, [*arguments, *access.argv], skip_permissions)
    assert command
    # What the person has set may forbid more, and must stand.
    command.variables |= {name: value for name, value in access.variables.items() if name not in os.environ}
    return command


def _save(brief: str) -> str:
    """In an owner-only folder. Nothing of ours runs once the agent has read it, so a later hand-over removes it."""
    for folder in glob.glob(os.path.join(glob.escape(tempfile.gettempdir()), f"{_BRIEF_FOLDER_PREFIX}*")):
        if os.lstat(folder).st_mtime < time.time() - _BRIEF_LIFE_SECONDS:
            shutil.rmtree(folder, ignore_errors=True)
    path = os.path.join(os.path.realpath(tempfile.mkdtemp(prefix=_BRIEF_FOLDER_PREFIX)), "brief.md")
    with open(path, "x", encoding="utf-8", opener=open_private) as file:
        file.write(brief)
    return path


def _ask_for_agent(session: Session) -> Agent:
    installed = [AGENTS[name] for name, program in _PROGRAMS.items() if shutil.which(program)]
    if not installed:
        advice = f"For a brief to paste: {own_line(session, ResumeOptions())} --in claude --print"
        raise UserError("cannot_resume", f"No agent that takes a prompt is on PATH. {advice}")
    labels = {str(number): agent.label for number, agent in enumerate(installed, 1)}
    answer = choose(f"Start a new session with a brief of '{session.headline}' in:", labels)
    return installed[int(answer) - 1]
