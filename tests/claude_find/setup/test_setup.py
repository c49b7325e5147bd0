import argparse
import contextlib
import json
import os
import pty
import select
import shutil
import subprocess
import sys
import time
import tomllib

import pytest
import yaml

from claude_find.errors import UserError
from claude_find.setup.agents import set_up_mcp, set_up_skill
from claude_find.setup.shells import SHELLS, set_up_completions

ALL = ["claude", "codex", "gemini"]
CODEX_WAITS = "mcp_optional_startup_grace_ms = 10000 # added by claude-find setup\n"
SETTINGS = {"claude": ".claude.json", "codex": ".codex/config.toml", "gemini": ".gemini/settings.json"}


@pytest.fixture(autouse=True)
def command(program, monkeypatch):
    path = str(program("claude-find", ""))
    monkeypatch.setattr(sys, "argv", [path])
    return path


@pytest.fixture
def parser():
    parser = argparse.ArgumentParser(prog="claude-find")
    commands = parser.add_subparsers()
    search = commands.add_parser("search", help="find a session")
    search.add_argument("query", nargs="*")
    search.add_argument("--no-llm", action="store_true", help="don't call a model [100%% local]")
    search.add_argument("--mode", choices=["lexical", "semantic"])
    commands.add_parser("timeline", help="list sessions")
    commands.add_parser("show", help="read a session").add_argument("-o", metavar="FILE")
    commands.add_parser("setup", help="install").add_argument("what", choices=["skill", "completions"])
    return parser


def tree(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def actions(changes):
    return [change.action for change in changes]


@pytest.mark.parametrize("order", [1, -1])
def test_everything_can_be_repeated_and_removed(home, parser, order):
    (home / ".gemini/skills").mkdir(parents=True)
    write(home / ".bashrc", "alias l=ls\n")
    write(home / ".zshrc", "")
    before = tree(home)
    steps = [
        lambda remove: set_up_skill(ALL, remove),
        lambda remove: set_up_mcp(ALL, remove),
        lambda remove: [change for shell in SHELLS for change in set_up_completions(parser, shell, remove)],
    ]
    for remove, expected in [(False, "added"), (False, "unchanged"), (True, "removed"), (True, "unchanged")]:
        for step in steps[:: order if remove else 1]:
            assert set(actions(step(remove))) == {expected}
    created = {home / path: b"" if path.endswith(".toml") else b"{}\n" for path in SETTINGS.values()}
    assert tree(home) == before | created


def test_only_agents_with_a_home_are_set_up_by_default(home):
    with pytest.raises(UserError, match="--agent"):
        set_up_skill(None, remove=False)
    (home / ".codex").mkdir()
    assert [change.target for change in set_up_skill(None, remove=False)] == ["codex"]


def test_an_unsupported_agent_stops_everything(home):
    with pytest.raises(UserError, match="'pi'"):
        set_up_mcp(["claude-code", "pi"], remove=False)
    assert not (home / ".claude.json").exists()


def test_the_agents_variables_move_their_files(home, monkeypatch, command):
    for variable, folder in {"CLAUDE_CONFIG_DIR": "a", "CODEX_HOME": "b", "GEMINI_CLI_HOME": "c"}.items():
        monkeypatch.setenv(variable, str(home / folder))
    set_up_mcp(ALL, remove=False)
    set_up_skill(ALL, remove=False)
    entry = {"command": command, "args": ["mcp"]}
    claude = json.loads((home / "a/.claude.json").read_text())
    assert claude == {"mcpServers": {"claude-find": {**entry, "type": "stdio"}}}
    codex = tomllib.loads((home / "b/config.toml").read_text())["mcp_servers"]["claude-find"]
    assert "CODEX_HOME" in codex.pop("env_vars")
    assert codex == entry
    assert json.loads((home / "c/.gemini/settings.json").read_text()) == {"mcpServers": {"claude-find": entry}}
    for folder in ("a", "b", "c/.gemini"):
        front_matter = next(yaml.safe_load_all((home / folder / "skills/claude-find/SKILL.md").read_text()))
        assert front_matter["name"] == "claude-find"
        assert 0 < len(front_matter["description"]) <= 1024


def test_an_old_skill_is_updated_and_files_beside_it_survive_removal(home):
    set_up_skill(["claude"], remove=False)
    skill = home / ".claude/skills/claude-find/SKILL.md"
    current = skill.read_text()
    skill.write_text(current + "Outdated advice.\n")
    notes = write(skill.with_name("notes.md"), "mine")
    assert actions(set_up_skill(["claude"], remove=False)) == ["updated"]
    assert skill.read_text() == current
    set_up_skill(["claude"], remove=True)
    assert list(skill.parent.iterdir()) == [notes]


def test_what_is_not_ours_is_neither_replaced_nor_removed(home, parser):
    write(home / ".claude/skills/claude-find/SKILL.md", "My own skill.")
    write(home / ".claude.json", '{"mcpServers": {"claude-find": {"command": "node", "args": ["mcp"]}}}')
    write(home / ".codex/config.toml", '[mcp_servers.claude-find]\nurl = "http://localhost"\n')
    write(home / ".local/share/bash-completion/completions/claude-find", "complete -W mine claude-find")
    before = tree(home)
    for remove, expected in [(False, "failed"), (True, "unchanged")]:
        changes = set_up_skill(["claude"], remove) + set_up_mcp(["claude", "codex"], remove)
        assert set(actions(changes + set_up_completions(parser, "bash", remove))) == {expected}
        assert tree(home) == before


@pytest.mark.parametrize(
    ("agent", "text"),
    [
        ("claude", '{"projects": {'),
        ("claude", "[]"),
        ("gemini", '{"mcpServers": null}'),
        ("gemini", "{} /* unclosed"),
        ("codex", "model = "),
        ("codex", "mcp_servers = 3"),
    ],
)
def test_broken_settings_are_left_alone_and_stop_no_other_agent(home, agent, text):
    path = write(home / SETTINGS[agent], text)
    changes = set_up_mcp(ALL, remove=False)
    assert actions(changes) == ["failed" if each == agent else "added" for each in ALL]
    assert "Repair" in changes[ALL.index(agent)].detail
    assert path.read_text() == text


LAYOUTS = [
    ("claude", "{}"),
    ("claude", '{"b":1.10,"a":"caf\\u00e9 שלום","projects":{"/x":{"mcpServers":{}}}}'),
    ("claude", '{\n\t"mcpServers": {\n\t\t"other": {"command": "x"}\n\t},\n\t"z": [1,2]\n}\n'),
    ("gemini", '\ufeff{\r\n    "url": "http://x/*y*/" // why\r\n}\r\n'),
    ("gemini", '// top\n{\n  "mcpServers": { /* a */\n    // none yet {\n  }\n}\n// end'),
    ("gemini", '{\n  "mcpServers": {"other": {}} // a, "b"\n}'),
    ("codex", "# mine\nmodel   = \"x\"  # why\n\n[mcp_servers.other]\ncommand = 'x'\n\n# about\n[tui]\na = 1\n"),
    ("codex", 'model = "x"\r\n'),
    ("codex", '\ufeffmodel = "x"\r\n'),
    ("codex", 'mcp_servers.other.command = "x"\n'),
]


@pytest.mark.parametrize(("agent", "text"), LAYOUTS)
def test_settings_come_back_byte_for_byte(home, command, agent, text):
    path = write(home / SETTINGS[agent], text)
    assert actions(set_up_mcp([agent], remove=False) + set_up_mcp([agent], remove=False)) == ["added", "unchanged"]
    assert command in path.read_text()
    assert actions(set_up_mcp([agent], remove=True)) == ["removed"]
    assert path.read_bytes().decode() == text


def test_the_entry_follows_the_files_indentation(home, command):
    settings = {"z": "é", "mcpServers": {"other": {"command": "x"}}, "a": 1}
    path = write(home / SETTINGS["gemini"], json.dumps(settings, indent=4, ensure_ascii=False))
    set_up_mcp(["gemini"], remove=False)
    settings["mcpServers"]["claude-find"] = {"command": command, "args": ["mcp"]}
    assert path.read_text() == json.dumps(settings, indent=4, ensure_ascii=False)


def test_comments_in_and_around_our_json_entry_outlive_it(home):
    path = write(
        home / SETTINGS["gemini"],
        '{"mcpServers": {\n  // before\n  "claude-find": { // inside\n'
        '    "command": "/old/claude-find", "args": ["mcp"]}, "other": {}}}',
    )
    assert actions(set_up_mcp(["gemini"], remove=True)) == ["removed"]
    assert path.read_text() == '{"mcpServers": {\n  // before\n  // inside\n "other": {}}}'


def test_what_was_added_to_a_toml_file_later_survives_removal(home):
    set_up_mcp(["codex"], remove=False)
    path = home / SETTINGS["codex"]
    later = "# Colours\n[tui]\ntheme = 'dark'\n"
    path.write_text(f"{path.read_text()}\n{later}")
    set_up_mcp(["codex"], remove=True)
    assert path.read_text() == later


@pytest.mark.parametrize(
    ("agent", "text"),
    [
        ("gemini", '{"mcpServers": {"claude-find": {"command": "/old/claude-find", /* ! */ "args": ["mcp", "-q"]}}}'),
        ("codex", '[mcp_servers.claude-find]\ncommand = "/old/claude-find" # !\nargs = ["mcp"]\nenabled = false\n'),
    ],
)
def test_a_moved_program_changes_only_the_command(home, command, agent, text):
    path = write(home / SETTINGS[agent], text)
    assert actions(set_up_mcp([agent], remove=False)) == ["updated"]
    assert path.read_text().removeprefix(CODEX_WAITS) == text.replace("/old/claude-find", command)


@pytest.mark.parametrize("agent", ALL)
def test_a_byte_order_mark_stays_first(cli, home, agent):
    path = write(home / SETTINGS[agent], "\ufeff")
    assert cli("setup", "mcp", "--agent", agent).code == 0
    assert path.read_text().startswith("\ufeff")
    assert "claude-find" in path.read_text()
    assert cli("setup", "mcp", "--agent", agent, "--remove").code == 0
    assert path.read_text() in ("\ufeff", "\ufeff{}\n")


def test_the_draft_of_a_killed_run_is_removed(cli, home):
    draft = write(home / ".claude-find-0123456789ab.tmp", "{")
    cli("setup", "mcp", "--agent", "claude")
    assert not draft.exists()


@pytest.mark.parametrize(
    ("text", "wait"), [("#:schema x\n[tui]\na = 1\n", 10_000), ("mcp_optional_startup_grace_ms = 0\n", 0)]
)
def test_codex_waits_for_the_server_unless_the_person_has_chosen_a_wait(cli, home, text, wait):
    path = write(home / SETTINGS["codex"], text)
    cli("setup", "mcp", "--agent", "codex")
    assert tomllib.loads(path.read_text())["mcp_optional_startup_grace_ms"] == wait
    assert path.read_text().startswith(text.splitlines()[0])
    cli("setup", "mcp", "--agent", "codex", "--remove")
    assert path.read_text() == text


def test_links_and_permissions_are_kept_and_new_settings_are_private(home, command):
    real = write(home / "dotfiles/claude.json", "{}")
    real.chmod(0o640)
    (home / ".claude.json").symlink_to(real)
    set_up_mcp(["claude", "gemini"], remove=False)
    assert (home / ".claude.json").is_symlink()
    assert command in real.read_text()
    assert real.stat().st_mode & 0o777 == 0o640
    assert (home / SETTINGS["gemini"]).stat().st_mode & 0o777 == 0o600


def test_settings_saved_by_the_agent_meanwhile_are_not_overwritten(home, monkeypatch):
    path = write(home / ".claude.json", "{}")
    before = tree(home)
    monkeypatch.setattr(os, "fsync", lambda _: path.write_text('{"new": 1}'))
    assert actions(set_up_mcp(["claude"], remove=False)) == ["failed"]
    assert tree(home) == before | {path: b'{"new": 1}'}


def test_a_full_disk_leaves_everything_as_it_was(home, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    write(home / ".claude.json", "{}")
    before = tree(home)
    monkeypatch.setattr(os, "fsync", fail)
    [change] = set_up_mcp(["claude"], remove=False)
    assert (change.action, change.detail.split(":")[0]) == ("failed", "No space left on device")
    assert tree(home) == before


@pytest.mark.parametrize("line", ["skill --agent pi", "mcp --agent nope", "completions"])
def test_bad_usage_exits_2(cli, line):
    run = cli("setup", *line.split(), "--json")
    assert (run.code, run.json["error"]) == (2, "bad_argument")


def test_the_shell_defaults_to_the_login_shell(parser, monkeypatch):
    with pytest.raises(UserError, match="--shell"):
        set_up_completions(parser, None, remove=False)
    monkeypatch.setenv("SHELL", "/usr/bin/fish")
    assert [change.target for change in set_up_completions(parser, None, remove=False)] == ["fish"]


def test_a_startup_file_keeps_its_own_lines(home, parser):
    zshrc = home / ".zshrc"
    zshrc.write_bytes(b"# caf\xe9\n")
    set_up_completions(parser, "zsh", remove=False)
    installed = zshrc.read_bytes() + b"alias l=ls\n"
    unclosed = installed.replace(b"# <<<", b"#")
    zshrc.write_bytes(unclosed)
    assert actions(set_up_completions(parser, "zsh", remove=True))[-1] == "failed"
    assert zshrc.read_bytes() == unclosed
    zshrc.write_bytes(installed)
    set_up_completions(parser, "zsh", remove=True)
    assert zshrc.read_bytes() == b"# caf\xe9\nalias l=ls\n"


@contextlib.contextmanager
def terminal(shell):
    """An interactive shell, as a function that types a line and waits until a file exists."""
    keyboard, screen = pty.openpty()
    environment = {**os.environ, "PATH": f"{os.environ['PATH']}:{os.defpath}", "TERM": "xterm"}
    process = subprocess.Popen(
        [shell, "-i"], stdin=screen, stdout=screen, stderr=screen, env=environment, preexec_fn=lambda: os.login_tty(0)
    )

    def type_line(line, until_exists):
        os.write(keyboard, f"{line}\n".encode())
        shown, deadline = b"", time.monotonic() + 30
        while not until_exists.exists():
            assert time.monotonic() < deadline, shown
            if select.select([keyboard], [], [], 0.02)[0]:
                shown += os.read(keyboard, 4096)

    try:
        yield type_line
    finally:
        process.kill()
        process.wait()
        os.close(keyboard)
        os.close(screen)


COMPLETIONS = {
    "timel": "timeline",
    "--no-l": "--no-llm",
    "search two words --no-l": "search two words --no-llm",
    "search --mode lex": "search --mode lexical",
    "setup sk": "setup skill",
    "show -o expo": "show -o export.md",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_in_a_new_shell(home, parser, monkeypatch, shell):
    executable = shutil.which(shell, path=os.defpath) or pytest.skip(f"{shell} is not installed")
    monkeypatch.setenv("XDG_DATA_HOME", str(home / "it's data"))
    # Otherwise fish starts indexing the manual pages in the background.
    (home / "it's data/fish/generated_completions").mkdir(parents=True)
    write(home / "export.md", "")
    write(home / "bin/claude-find", '#!/bin/sh\necho "$@" > draft && mv draft ran')
    set_up_completions(parser, shell, remove=False)
    completed = {}
    with terminal(executable) as type_line:
        for typed in COMPLETIONS:
            type_line(f"claude-find {typed}\t", until_exists=home / "ran")
            completed[typed] = (home / "ran").read_text().strip()
            (home / "ran").unlink()
    assert completed == COMPLETIONS


def test_a_home_flag_chooses_where_to_install(cli, home):
    (other := home / "work-claude").mkdir()
    for what in ("skill", "mcp"):
        assert cli("setup", what, "--claude-home", other).code == 0
    assert {path.name for path in other.iterdir()} == {"skills", ".claude.json"}
    assert not list(home.glob(".claude*"))
    assert cli("setup", "skill", "--json", "--claude-home", home / "missing").json["error"] == "bad_home"
