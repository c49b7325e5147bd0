"""What holds for every agent, and that the contract can describe an editor's agent."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from index.agents import AGENTS
from index.agents.base import Command, ResumeRequest, TerminalAgent, Unavailable, app_data_folder
from tests.support import SAMPLE_HOMES, readers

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


COMMAND_WITH_AN_EDITOR = """
import sys
from index.agents import AGENTS
from index.agents.base import Agent, Command, OpenApp, app_data_folder

class Editor(Agent):
    name, label = "some-editor", "Some Editor"
    discover, parser = AGENTS["copilot"].discover, "index.agents.copilot.parser"

    def default_homes(self, environ):
        return [app_data_folder(environ, build) for build in ("Editor", "Editor Insiders")]

    def resume(self, request):
        return OpenApp(Command(["edit", request.directory]), "Pick it in the chat history.")

AGENTS[Editor.name] = Editor()
from claude_find.cli.main import run
sys.exit(run(sys.argv[1:]))
"""


def test_an_editors_agent_needs_no_code_elsewhere(home):
    def run(*arguments):
        command = [sys.executable, "-P", "-c", COMMAND_WITH_AN_EDITOR, *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=False).stdout

    second_home = shutil.copytree(SAMPLE_HOMES / "copilot", app_data_folder({}, "Editor Insiders"))
    results = json.loads(run("timeline", "--json"))["results"]
    assert {(result["agent"], result["home"]) for result in results} == {("some-editor", second_home)}
    assert "Pick it in the chat history" in run("doctor", results[0]["session_id"])
    assert json.loads(run("timeline", "--json", "--some-editor-home", str(home)))["results"] == []
