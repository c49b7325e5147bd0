"""Where each agent is found, how it is reopened, and what is said of data that it cannot read."""

import json
import os
import shutil
import sys

import pytest

from index.agents import AGENTS
from index.agents.base import Command
from tests.support import SAMPLE_HOMES, readers
from tests.support.cli import run_process

CANARY = "CANARY-must-never-be-indexed"
SAME_EVERYWHERE = [
    ("antigravity", ".gemini/antigravity-cli"),
    ("antigravity", ".gemini/antigravity"),
    ("antigravity", ".gemini/antigravity-ide"),
    ("kilo", ".local/share/kilo"),
    ("qwen", ".qwen"),
    ("kimi", ".kimi-code"),
    ("droid", ".factory"),
]


@pytest.mark.parametrize(
    ("platform", "name", "folder"),
    [
        *((platform, *place) for platform in ("linux", "darwin", "win32") for place in SAME_EVERYWHERE),
        ("linux", "cowork", ".config/Claude"),
        ("darwin", "cowork", "Library/Application Support/Claude"),
        ("darwin", "cowork", "Library/Application Support/Claude-3p"),
        ("win32", "cowork", "AppData/Roaming/Claude"),
        ("win32", "cowork", "AppData/Local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude"),
    ],
)
def test_found_without_configuration(home, monkeypatch, platform, name, folder):
    shutil.copytree(SAMPLE_HOMES / name, home / folder)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        homes = AGENTS[name].default_homes(os.environ)
    found = [session_id for path in homes for session_id in readers.read_home(AGENTS[name], path)]
    assert sorted(found) == sorted(readers.expected_sessions(name))


@pytest.mark.parametrize(
    ("name", "argv"),
    [
        ("antigravity", "agy --conversation"),
        ("kilo", "kilo --session"),
        ("qwen", "qwen --resume"),
        ("kimi", "kimi --session"),
        ("droid", "droid --resume"),
    ],
)
def test_resuming_starts_the_agent_in_the_sessions_directory(sample_home, agents, home, name, argv):
    folder = sample_home(name)
    for path, data in readers.files_in(folder).items():
        if path.suffix != ".db":
            path.write_bytes(data.replace(b"/home/dev/work/shop", bytes(home / "bin")))
    if name == "kilo":
        readers.run_sql(folder / "kilo.db", "UPDATE session SET directory = ?", str(home / "bin"))
    elif name == "antigravity":
        (folder / "conversation_summaries.db").unlink()
    session_id = next(iter(readers.expected_sessions(name)))
    assert run_process("resume", session_id).code == 0
    assert (agents.start["argv"], agents.start["cwd"]) == ([*argv.split(), session_id], str(home / "bin"))


@pytest.mark.parametrize(
    ("name", "argv"),
    [("antigravity", "agy -i"), ("kilo", "kilo --prompt"), ("qwen", "qwen -i"), ("droid", "droid")],
)
def test_starting_with_a_prompt(name, argv):
    assert AGENTS[name].start("Go on.") == Command([*argv.split(), "Go on."])


@pytest.mark.parametrize("name", ["kimi", "cowork"])
def test_agents_that_take_no_opening_prompt(name):
    assert AGENTS[name].start("Go on.") is None


@pytest.mark.parametrize("name", ["antigravity", "qwen", "cowork", "kimi", "droid"])
def test_a_change_marks_only_its_session(sample_home, name):
    folder = sample_home(name)
    first, *others = readers.discover(AGENTS[name], folder)
    with open(first.path, "a") as file:
        file.write("{}\n")
    changed, *unchanged = readers.discover(AGENTS[name], folder)
    assert (changed != first, unchanged) == (True, others)


def test_logins_and_settings_are_never_read(sample_home, home, cli, find):
    secret = json.dumps({"type": "user", "token": CANARY})
    names = {"antigravity": "mcp_config.json", "qwen": "oauth_creds.json", "kimi": "mcp.json", "droid": "settings.json"}
    for agent, name in names.items():
        (sample_home(agent) / name).write_text(secret)
    (next(sample_home("cowork").rglob(".claude")) / ".credentials.json").write_text(secret)
    database = sample_home("kilo") / "kilo.db"
    readers.run_sql(database, "DROP TABLE credential")
    readers.run_sql(database, "CREATE TABLE credential AS SELECT ? AS value", CANARY)
    assert find("canary") == []
    assert not any(CANARY in cli("show", "--json", session_id).out for session_id in find("--limit", 100))
    assert not any(CANARY.encode() in data for data in readers.files_in(home / ".cache").values())


@pytest.mark.parametrize("keeps_header", [False, True])
@pytest.mark.parametrize(
    "name", ["claude", "codex", "gemini", "pi", "copilot", "antigravity", "qwen", "cowork", "kimi", "droid"]
)
def test_a_transcript_in_an_unknown_format_is_reported_on_every_run(sample_home, cli, name, keeps_header):
    folder = sample_home(name)
    assert cli("timeline").err == ""
    shutil.rmtree(os.path.expanduser("~/.cache"))
    reads = readers.read_home(AGENTS[name], folder).values()
    path = next(found.source.path for found in reads if found.typed() and found.source.path.endswith(".jsonl"))
    with open(path) as file:
        header = file.readline() if keeps_header and name in ("codex", "gemini", "pi", "kimi", "droid") else ""
    with open(path, "w") as file:
        file.write(header + json.dumps({"v": 9, "turn": {"speaker": "assistant", "words": "Fed."}}) * 99 + "\n")
    for _ in range(2):
        assert "does not know" in cli("timeline").err
        assert os.path.basename(path) in cli("doctor", "--json").out


@pytest.mark.parametrize(
    "path",
    [".claude/projects/-shop/1.db", ".gemini/tmp/shop/chats/session-1.pb", ".codex/sessions/2027/rollout-1.jsonl.gz"],
)
def test_a_home_that_holds_only_another_kind_of_file_is_reported(home, cli, path):
    (home / path).parent.mkdir(parents=True)
    (home / path).write_bytes(b"\x93\x01")
    assert f"{path} (a format that this version of claude-find does not know)" in cli("timeline").err
