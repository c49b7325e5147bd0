import json

import pytest

from index.agents import AGENTS
from index.agents.codex.records import Payload
from index.agents.codex.tool_text import call_message
from index.transcripts.commands import shell_command
from index.transcripts.fields import shell_escape
from tests.support import SAMPLE_HOMES, readers


@pytest.mark.parametrize(
    ("tool", "arguments", "command"),
    [
        ("Bash", {"command": "ls -l\n", "description": "List the files"}, "ls -l"),
        ("exec_command", {"cmd": "make test", "workdir": "/src"}, "make test"),
        ("run_command", {"CommandLine": "npm test", "Cwd": "/src"}, "npm test"),
        ("shell", {"command": ["/bin/bash", "-lc", "ls | wc -l"]}, "ls | wc -l"),
        ("shell", {"command": ["powershell.exe", "-NoProfile", "-Command", "dir; pwd"]}, "dir; pwd"),
        ("shell", {"command": ["git", "commit", "-m", "two words"]}, "git commit -m 'two words'"),
        ("shell", {"command": ["python", "-c", "print(1)"]}, "python -c 'print(1)'"),
        ("run_commands", {"commands": ["pwd", {"command": "echo", "args": ["a b"]}]}, "pwd\necho 'a b'"),
        ("Execute", {"command": "make", "riskLevel": "low"}, "make"),
        ("run_shell_command", {"command": "make", "is_background": False}, "make"),
        ("mcp__workspace__bash", {"command": "pwd"}, "pwd"),
        ("str_replace_editor", {"command": "view", "path": "a.py"}, ""),
        ("SlashCommand", {"command": "/review"}, ""),
        ("BashOutput", {"bash_id": "1"}, ""),
        ("Bash", {"command": 7}, ""),
        ("Bash", None, ""),
    ],
)
def test_the_command_is_as_it_would_be_typed(tool, arguments, command):
    assert shell_command(tool, arguments) == command


def test_a_codex_script_gives_its_commands():
    first, second = json.dumps('grep "a b" .'), "`pwd`"
    script = f'tools.exec_command({{cmd:{first},"workdir":"/a"}}); tools.exec_command({{cmd: {second}}}); text("x")'
    assert call_message(Payload(name="exec", input=script), "exec", None).command == 'grep "a b" .\npwd'


def test_the_persons_own_command_has_no_mark():
    assert [message.command for message in shell_escape("git status", "clean", None)] == ["git status", ""]


@pytest.mark.parametrize("name", ["claude", "codex", "copilot", "cursor", "gemini", "opencode", "pi", "vscode"])
def test_the_samples_that_use_a_shell_have_commands(name):
    reads = readers.read_home(AGENTS[name], SAMPLE_HOMES / name).values()
    assert {message.kind for read in reads for message in read.messages if message.command} - {"local"} == {"call"}
