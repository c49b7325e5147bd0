"""What holds for every agent, and that the contract can describe an editor's agent."""

import os
import sys

import pytest

from index.agents import AGENTS
from index.agents.base import Command, ResumeRequest, TerminalAgent, Unavailable, app_data_folder
from tests.index.agents import readers

TERMINAL_AGENTS = [name for name, agent in AGENTS.items() if isinstance(agent, TerminalAgent)]


@pytest.mark.parametrize("name", readers.SAMPLED_AGENTS)
def test_ids_have_the_declared_shape(name):
    assert [
        session_id
        for session_id, session in readers.expected_sessions(name).items()
        if not session.get("subagent_of") and AGENTS[name].as_id(session_id) != session_id
    ] == []


@pytest.mark.parametrize("name", TERMINAL_AGENTS)
def test_an_id_is_never_passed_as_an_option(name):
    assert isinstance(AGENTS[name].resume(ResumeRequest("--yolo", "/s.jsonl")), Unavailable)


@pytest.mark.parametrize("argv", ["claude --", "codex --", "gemini -i", "opencode --prompt", "pi", "copilot -i"])
def test_starting_with_a_prompt(argv):
    assert AGENTS[argv.split()[0]].start("Go on.") == Command([*argv.split(), "Go on."])


@pytest.mark.parametrize(
    ("platform", "environ", "folder"),
    [
        ("darwin", {"XDG_CONFIG_HOME": "/x"}, "~/Library/Application Support/Code"),
        ("linux", {}, "~/.config/Code"),
        ("linux", {"XDG_CONFIG_HOME": "/x"}, "/x/Code"),
        ("win32", {"APPDATA": "/roaming"}, "/roaming/Code"),
    ],
)
def test_app_data_differs_by_system(monkeypatch, platform, environ, folder):
    monkeypatch.setattr(sys, "platform", platform)
    assert app_data_folder(environ, "Code") == os.path.expanduser(folder)
