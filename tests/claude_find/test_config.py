"""The config file, the folders, and which homes are read."""

import os
import shutil
import sys

import pytest

from tests.support import SAMPLE_HOMES
from tests.support.transcripts import Transcript


@pytest.fixture
def config(home, monkeypatch):
    monkeypatch.setenv("CLAUDE_FIND_CONFIG_DIR", str(home / "config"))
    (home / "config").mkdir()
    return home / "config" / "config.toml"


@pytest.fixture
def homes_read(cli, home):
    """Three Claude Code homes have a session each. Gives the names of those that a command lists."""
    for name in (".claude", "a", "b"):
        Transcript(home / name).turn("pelican")
    return lambda *words: {os.path.basename(record["home"]) for record in cli("--json", *words).json["results"]}


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("timeline", {".claude"}),
        ("timeline --claude-home a", {"a"}),
        ("timeline --claude-home=~/a/", {"a"}),
        ("--claude-home a timeline", {"a"}),
        ("timeline --claude-home a --claude-home b", {"a", "b"}),
        ("--claude-home a --claude-home b timeline", {"a", "b"}),
        ("--claude-home a timeline --claude-home b", {"b"}),
        ("--claude-home a timeline --codex-home b", {"a"}),
        ("--claude-home a search --no-llm pelican --claude-home b", {"b"}),
        ("--claude-home a --no-llm pelican --claude-home b", {"a", "b"}),
    ],
)
def test_home_flags(homes_read, words, expected):
    assert homes_read(*words.split()) == expected


def test_the_config_adds_to_the_variable_and_a_flag_replaces_both(homes_read, config, home, monkeypatch):
    config.write_text('[homes]\nclaude = ["~/a"]')
    assert homes_read("timeline") == {".claude", "a"}
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "b"))
    assert homes_read("timeline") == {"a", "b"}
    assert homes_read("timeline", "--claude-home", ".claude") == {".claude"}


def test_homes_under_both_names_of_an_agent_all_count(homes_read, config):
    config.write_text('[homes]\nclaude = ["~/a"]\nclaude-code = ["../b"]')
    assert homes_read("timeline") == {".claude", "a", "b"}


@pytest.mark.parametrize(
    ("agent", "variable", "inside"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", ""),
        ("codex", "CODEX_HOME", ""),
        ("gemini", "GEMINI_CLI_HOME", ".gemini"),
        ("opencode", "XDG_DATA_HOME", "opencode"),
        ("pi", "PI_CODING_AGENT_DIR", ""),
        ("copilot", "COPILOT_HOME", ""),
    ],
)
def test_each_agents_flag_and_variable(cli, home, monkeypatch, agent, variable, inside):
    folder = shutil.copytree(SAMPLE_HOMES / agent, home / "moved" / inside)
    by_flag = cli("timeline", "--json", f"--{agent}-home", folder)
    assert {(record["agent"], record["home"]) for record in by_flag.json["results"]} == {(agent, str(folder))}
    assert cli("timeline", "--json").ids == []
    monkeypatch.setenv(variable, str(home / "moved"))
    assert cli("timeline", "--json").ids == by_flag.ids


def test_one_id_in_two_homes_is_one_record_and_later_turns_count_before_a_living_directory(cli, home):
    def directories():
        run = cli("timeline", "--json", "--claude-home=a", "--claude-home=b")
        return [record["directory"] for record in run.json["results"]]

    gone = Transcript(home / "a", "/no/such/folder").turn("pelican")
    Transcript(home / "b", home, gone.id).turn("pelican")
    assert directories() == [str(home)]
    gone.turn("and more")
    assert directories() == ["/no/such/folder"]


@pytest.mark.parametrize("command", [["search", "pelican"], ["timeline"], ["index"], ["resume", "abcd"]])
@pytest.mark.parametrize("path", ["nowhere", "bin/sh", ""])
def test_a_flag_that_names_no_directory_is_an_error(cli, homes_read, command, path):
    run = cli(*command, "--json", "--codex-home", path)
    assert (run.code, run.json["error"]) == (1, "bad_home")
    assert "--codex-home" in run.err
    assert path in run.err


def test_a_missing_home_in_the_config_is_only_a_note(cli, homes_read, config):
    config.write_text('[homes]\ncodex = ["~/unplugged"]')
    run = cli("timeline", "--json")
    assert (run.code, len(run.ids)) == (0, 1)
    assert "unplugged" in run.err


def test_a_home_that_went_missing_is_searched_from_the_index_with_a_note(cli, find, homes_read, home):
    before = find("pelican", "--claude-home=a")
    (home / "a").rename(home / "unplugged")
    run = cli("--json", "--no-llm", "pelican", "--claude-home=a")
    assert run.ids == before != []
    assert "missing" in run.json["notes"][0]
    assert (run.json["results"][0]["resumable"], run.json["results"][0]["resume_command"]) == (False, None)


def test_defaults_apply_and_flags_beat_them(cli, claude, config, session):
    for number in range(4):
        session().turn(f"pelican {number}")
    claude.scores(s1=50)
    config.write_text('[defaults]\nllm = false\nlimit = 3\ntop = 2\nmodel = "haiku"')
    assert len(cli("--json", "pelican").ids) == 2
    assert len(cli("--json", "pelican", "--top=9").ids) == 3
    assert len(cli("--json", "pelican", "--top=9", "--limit=9").ids) == 4
    assert claude.runs == []
    assert "haiku" in cli("pelican", "--llm").err
    assert "opus" in cli("pelican", "--llm", "--model=opus").err


@pytest.mark.parametrize("pattern", ["clients", "/work/clients", "/work/cl*"])
def test_an_excluded_project_is_in_no_answer(cli, find, config, session, pattern):
    secret, other = session("/work/clients/acme").turn("pelican"), session().turn("pelican")
    assert len(find("pelican")) == 2
    config.write_text(f'exclude_projects = ["{pattern}"]')
    assert find("pelican") == cli("timeline", "--json").ids == [other.id]
    assert cli("resolve", secret.id).code == 1


def test_arguments_for_an_agent_come_before_the_typed_ones(cli, config, session, home):
    here = session(home).turn("pelican")
    config.write_text('[agent_args]\nclaude = ["--model", "opus"]\ncodex = ["--search"]')
    assert cli("resume", here.id, "--print", "--agent-arg=--ide").out.endswith(f"{here.id} --model opus --ide\n")


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("colour = true", ["colour", "defaults", "homes"]),
        ("[defaults]\nlimt = 3", ["limt", "limit"]),
        ("[defaults]\nskip_permissions = true", ["skip_permissions"]),
        ("[defaults]\nlimit = 0", ["limit"]),
        ('[defaults]\nllm = "no"', ["llm", "bool"]),
        ("[defaults]\ntimeout = nan", ["timeout"]),
        ('[defaults]\nmode = "psychic"', ["psychic", "lexical"]),
        ('[defaults]\nauth = "magic"', ["magic", "subscription"]),
        ('[homes]\nclippy = ["/x"]', ["clippy", "codex"]),
        ('[homes]\nclaude = "/x"', ["homes", "array"]),
        ('[homes]\nclaude = [""]', ["homes.claude", "not a path"]),
        ('[machines]\nlaptop = ""', ["machines.laptop", "not a path"]),
        ('[homes]\nclaude = ["a\\u0000b"]', ["not a path"]),
        ('[agent_args]\nclaude = ["a\\u0000b"]', ["agent_args"]),
        ('[agent_args]\nclaude = ["--dangerously-skip-permissions"]', ["--skip-permissions"]),
        ('[agent_args]\nclaude = ["--permission-mode=bypassPermissions"]', ["--skip-permissions"]),
        ('[agent_args]\ncodex = ["--yolo"]', ["--skip-permissions"]),
        ('[agent_args]\ncline = ["--yolo"]', ["--skip-permissions"]),
        ('[agent_args]\ncodex = ["-s", "danger-full-access"]', ["--skip-permissions"]),
        ('[agent_args]\ncodex = ["-anever"]', ["--skip-permissions"]),
        ("[agent_args]\ncodex = ['-c', 'approval_policy=\"never\"']", ["--skip-permissions"]),
        ('[agent_args]\ngemini = ["--approval-mode", "yolo"]', ["--skip-permissions"]),
        ('[agent_args]\nopencode = ["--auto"]', ["--skip-permissions"]),
        ('[agent_args]\ncopilot = ["--allow-all"]', ["--skip-permissions"]),
        ("[defaults", ["TOML"]),
        ("[defaults]\nlimit = " + "9" * 5000, ["TOML"]),
        ("# caf\xe9", ["UTF-8"]),
    ],
    ids=lambda value: repr(value)[:50],
)
def test_a_wrong_config_is_an_error_that_names_the_file_and_the_mistake(cli, config, content, named):
    config.write_text(content, encoding="latin-1")
    run = cli("timeline", "--json")
    assert (run.code, run.json["error"]) == (1, "bad_config")
    assert [word for word in [str(config), *named] if word not in run.json["detail"]] == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows_is_read(homes_read, config, encoding):
    config.write_text('[homes]\r\nclaude = ["~/a"]\r\n', encoding=encoding)
    assert homes_read("timeline") == {".claude", "a"}


def test_help_and_the_demo_work_with_a_broken_config(cli, config):
    config.write_text("[broken")
    assert cli("--help").code == cli("--demo", "--print").code == 0


@pytest.mark.skipif(sys.platform != "linux", reason="the folders are Linux's")
def test_the_usual_folders(cli, homes_read, home):
    (home / ".config/claude-find").mkdir(parents=True)
    (home / ".config/claude-find/config.toml").write_text('[homes]\nclaude = ["~/a"]')
    assert homes_read("timeline") == {".claude", "a"}
    assert cli("keep").code == 0
    assert (home / ".cache/claude-find/session-index.json").exists()
    assert list((home / ".local/share/claude-find").rglob("*.zst"))


def test_variables_move_the_folders(cli, session, home, monkeypatch):
    session().turn("pelican")
    monkeypatch.setenv("CLAUDE_FIND_CACHE_DIR", "~/c")
    monkeypatch.setenv("CLAUDE_FIND_DATA_DIR", "d")
    assert cli("keep").code == 0
    assert (home / "c/session-index.json").exists()
    assert {path.name for path in home.iterdir()} == {".claude", "bin", "c", "d"}
