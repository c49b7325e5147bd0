"""`setup keys`, in the real shells."""

import itertools
import json
import os
import shutil

import pytest

from claude_find.setup.shells import SHELLS
from tests.support.cli import COMMAND
from tests.support.scripted_claude import eventually

FOLDER = 'it\'s a "$(shop)" `x` \\ *\nof\n'
AGENT = """
import json, os, termios

modes = termios.tcgetattr(0)[3]
has_terminal = bool(modes & termios.ECHO and modes & termios.ICANON) and os.tcgetpgrp(0) == os.getpgrp()
start = {"cwd": os.getcwd(), "has_terminal": has_terminal, "sees_hook": "CLAUDE_FIND_CD_FILE" in os.environ}
start["typed"] = input("agent> ")
with open(os.path.expanduser("~/agent.json"), "w") as log:
    json.dump(start, log)
"""
NOTE = """
import json, os, sys

with open(os.path.expanduser("~/note.json"), "w") as log:
    json.dump([os.getcwd(), *sys.argv[1:]], log)
"""
STARTUP_FILES = {"bash": ".bashrc", "zsh": ".zshrc", "fish": ".config/fish/config.fish"}
PROMPTS = {"bash": "PS1='ready: '", "zsh": "PS1='ready: '", "fish": "function fish_prompt; echo 'ready: '; end"}
VI_MODES = {"bash": "set -o vi", "zsh": "bindkey -v", "fish": "fish_vi_key_bindings"}


def tree(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def logged(path):
    assert eventually(lambda: path.exists() and path.read_text())
    return json.loads(path.read_text())


@pytest.fixture(params=itertools.product(SHELLS, ["emacs", "vi"]), ids="-".join)
def shell(request, terminal, cli, home, program, session):
    """At its prompt, with the key bound and one session to resume."""
    name, mode = request.param
    executable = shutil.which(name, path=os.defpath) or pytest.skip(f"{name} is not installed")
    (home / "bin/claude-find").symlink_to(COMMAND)
    for tool in ("mktemp", "mkdir"):
        (home / "bin" / tool).symlink_to(shutil.which(tool, path=os.defpath))
    program("claude", AGENT)
    program("note", NOTE)
    (home / FOLDER).mkdir()
    session(home / FOLDER).turn("Count the walruses")
    # Without this folder, fish starts a job that reads every manual page.
    (home / ".local/share/fish/generated_completions").mkdir(parents=True)
    startup = home / STARTUP_FILES[name]
    startup.parent.mkdir(parents=True, exist_ok=True)
    startup.write_text(f"{PROMPTS[name]}\n{VI_MODES[name] if mode == 'vi' else ''}\n")
    if name == "bash":  # Where setup writes on macOS.
        (home / ".bash_profile").symlink_to(startup)
    assert cli("setup", "keys", "--shell", name).code == 0
    terminal.start("-i", program=executable).wait_for("ready:")
    return terminal


def test_the_key_resumes_and_leaves_the_shell_in_the_folder_with_its_line(shell, home):
    shell.type("note ac", "Left")
    shell.wait_for("note ac")
    shell.press("C-]")
    shell.wait_for("Count the walruses")
    shell.press("C-z", "Enter")
    shell.wait_for("agent>")
    shell.type("hello", "Enter")
    expected = {"cwd": str(home / FOLDER), "has_terminal": True, "sees_hook": False, "typed": "hello"}
    assert logged(home / "agent.json") == expected
    shell.wait_until(lambda screen: "note ac" in screen.partition("agent>")[2])
    shell.type("b", "Enter")
    assert logged(home / "note.json") == [str(home / FOLDER), "abc"]
    assert not list(shell.temporary.glob("claude-find*"))


def test_an_agent_ended_by_ctrl_c_still_leaves_the_shell_in_the_folder(shell, home):
    shell.press("C-]")
    shell.wait_for("Count the walruses")
    shell.press("Enter")
    shell.wait_for("agent>")
    shell.press("C-c")
    shell.wait_until(lambda screen: "ready:" in screen.partition("agent>")[2])
    shell.type("note", "Enter")
    assert logged(home / "note.json") == [str(home / FOLDER)]
    assert not list(shell.temporary.glob("claude-find*"))


def test_leaving_the_picker_changes_nothing(shell, home):
    shell.press("C-]")
    shell.wait_for("Count the walruses")
    shell.press("C-c")
    shell.wait_until(lambda screen: "ready:" in screen.partition("claude-find-cd")[2])
    shell.type("note", "Enter")
    assert logged(home / "note.json") == [str(home)]


@pytest.mark.parametrize("name", SHELLS)
@pytest.mark.parametrize("order", [("keys", "completions"), ("completions", "keys")], ids=" then ".join)
def test_keys_and_completions_come_and_go_independently(cli, home, name, order):
    def actions(what, *options):
        return {change["action"] for change in cli("setup", what, "--shell", name, "--json", *options).json["changes"]}

    before = tree(home)
    assert [actions("completions"), actions("keys"), actions("keys")] == [{"added"}, {"added"}, {"unchanged"}]
    assert actions(order[0], "--remove") == {"removed"}
    assert actions(order[1]) == {"unchanged"}
    assert actions(order[1], "--remove") == {"removed"}
    assert tree(home) == before | ({} if name == "fish" else {home / f".{name}rc": b""})
