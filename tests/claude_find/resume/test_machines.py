"""`[machines]`: copies of other machines' home folders."""

import json
import os
import shutil
import sqlite3
import time
from pathlib import Path

import pytest

from claude_find.app import App
from claude_find.settings import GeneralOptions, load_settings
from claude_find.show.reader import reading_command
from index.agents import AGENTS
from tests.support import SAMPLE_HOMES
from tests.support.cli import run_process
from tests.support.standin_api import Text
from tests.support.transcripts import Transcript


@pytest.fixture
def configure(home, tmp_path):
    def write(text=""):
        path = home / ".config" / "claude-find" / "config.toml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f'{text}\n[machines]\nlaptop = "{tmp_path / "laptop"}"\nthis = "~"\n')

    return write


@pytest.fixture
def laptop(tmp_path, configure):
    configure()
    (tmp_path / "laptop").mkdir()
    return tmp_path / "laptop"


@pytest.fixture
def remote(laptop):
    return lambda directory="/Users/ann/work/shop": Transcript(laptop / ".claude", directory).turn("the pelican queue")


@pytest.fixture
def listed(cli):
    return lambda: cli("search", "--no-llm", "--json", "--limit", "1000", "").json["results"]


def snapshot(folder):
    """Not the ctime: run as root, SQLite sets the owner of a log that it opens to the one it already has."""
    return {
        path: (path.stat().st_mtime_ns, path.stat().st_mode, path.is_file() and path.read_bytes())
        for path in (folder, *folder.rglob("*"))
    }


def test_a_row_names_the_machine_whose_sessions_are_never_live_expiring_or_kept(remote, laptop, listed, cli):
    transcript = remote()
    os.utime(transcript.path, (time.time() - 29 * 86_400,) * 2)
    (laptop / ".claude" / "sessions").mkdir()
    (laptop / ".claude" / "sessions" / "1.json").write_text(
        json.dumps({"pid": os.getpid(), "sessionId": transcript.id})
    )
    (found,) = listed()
    assert (found["machine"], found["live"], found["resumable"]) == ("laptop", False, True)
    assert found["resume_command"] == f"claude-find resume {transcript.id}"
    assert "[laptop]" in cli("timeline", "--since", "2026-01-01").out
    assert cli("doctor", "--json").json["expiring"]["sessions"] == 0
    assert cli("keep", "--json").json["copied"] == 0


def test_a_folder_of_another_machine_is_not_called_gone(remote, cli, agents):
    transcript = remote()
    said = [run_process("resume", transcript.id).err, cli("resume", transcript.id, "--print").err]
    for text in (*said, cli("doctor", transcript.id).out):
        assert "directory is not on this machine: /Users/ann/work/shop" in text
    assert "gone" not in cli("timeline").out


def test_resuming_copies_it_to_where_the_agent_looks(remote, laptop, home, agents, listed):
    transcript = remote()
    output = transcript.path.with_suffix("") / "tool-results" / "big.txt"
    output.parent.mkdir(parents=True)
    output.write_text("output")
    os.utime(transcript.path, (0, 0))
    (shop := home / "work" / "shop").mkdir(parents=True)
    before = snapshot(laptop)
    assert f"--dir {shop}" in run_process("resume", transcript.id).err
    assert run_process("resume", transcript.id, "--dir", shop).code == 0
    assert (agents.start["argv"], agents.start["cwd"]) == (["claude", "--resume", transcript.id], str(shop))
    assert "CLAUDE_CONFIG_DIR" not in agents.start["env"]
    copy = Transcript(home / ".claude", shop, transcript.id).path
    assert copy.read_bytes() == transcript.path.read_bytes()
    assert copy.stat().st_mtime > time.time() - 86_400
    assert (copy.with_suffix("") / "tool-results" / "big.txt").read_text() == "output"
    assert [(found["machine"], found["directory"]) for found in listed()] == [(None, str(shop))]
    assert run_process("resume", transcript.path).code == 0
    assert "CLAUDE_CONFIG_DIR" not in agents.starts[-1]["env"]
    assert snapshot(laptop) == before


def test_the_local_copy_wins_unless_the_other_has_gone_further(remote, laptop, home, listed, cli):
    transcript = remote(home)
    shutil.copytree(laptop / ".claude", home / ".claude")
    assert [found["machine"] for found in listed()] == [None]
    transcript.turn("and the albatross worker")
    before = snapshot(home / ".claude")
    assert [(found["machine"], found["turns"]) for found in listed()] == [("laptop", 2)]
    assert "gone further on laptop" in cli("resume", transcript.id).err
    assert snapshot(home / ".claude") == before


def test_logged_prompts_never_stand_for_a_transcript_on_another_machine(remote, laptop, home, listed):
    transcript = remote()
    for folder, session_id in ((home, transcript.id), (laptop, "7cc267ed")):
        (folder / ".claude").mkdir(exist_ok=True)
        (folder / ".claude" / "history.jsonl").write_text(json.dumps({"display": "hello", "sessionId": session_id}))
    assert [(found["machine"], found["prompts_only"]) for found in listed()] == [("laptop", False), ("laptop", True)]


@pytest.mark.parametrize("other_home", ["/Users/ann", "/home/ann", "C:\\Users\\Ann", "/root", "/data/people/ann"])
def test_an_exclusion_holds_under_the_other_home(remote, configure, listed, home, other_home, cli):
    separator = "\\" if "\\" in other_home else "/"
    excluded = remote(separator.join([other_home, "Clients", "acme", "app"]))
    allowed = remote(separator.join([other_home, "Clients", "acme-rival"]))
    configure('exclude_projects = ["~/clients/acme"]')
    assert [found["session_id"] for found in listed()] == [allowed.id]
    assert excluded.id not in (home / ".cache" / "claude-find" / "session-index.json").read_text()
    assert "unused_exclusion" not in cli("doctor", "--json").out


@pytest.mark.parametrize("app_data", [".config", "Library/Application Support", "AppData/Roaming"])
def test_an_editors_chats_are_found_for_each_system_and_handed_over(laptop, listed, cli, app_data):
    shutil.copytree(SAMPLE_HOMES / "vscode", laptop / app_data / "Code" / "User")
    found = listed()[0]
    assert (found["agent"], found["machine"], found["resumable"]) == ("vscode", "laptop", False)
    assert f"claude-find resume {found['session_id']} --in" in cli("resume", found["session_id"]).err


def test_nothing_on_a_machine_is_written_not_even_beside_a_database(laptop, listed, cli, tmp_path, home, agents):
    for name, agent in AGENTS.items():
        shutil.copytree(SAMPLE_HOMES / name, agent.homes_under(str(laptop))[0], dirs_exist_ok=True)
    # As a sync leaves a database that was in use: with its log, and with or without the log's index.
    for name, suffixes in (("opencode", ("", "-wal")), ("kilo", ("", "-wal", "-shm"))):
        synced = next(Path(AGENTS[name].homes_under(str(laptop))[0]).glob("*.db"))
        in_use = sqlite3.connect(shutil.copy(synced, tmp_path / f"{name}.db"))
        in_use.executescript("PRAGMA journal_mode = WAL; CREATE TABLE later (x)")
        for suffix in suffixes:
            shutil.copy(tmp_path / f"{name}.db{suffix}", f"{synced}{suffix}")
        in_use.close()
    before = snapshot(laptop)
    by_agent = {found["agent"]: found for found in listed() if found["directory"] and not found["prompts_only"]}
    assert {"opencode", "kilo", "codex", "cursor"} <= set(by_agent)
    for found in by_agent.values():
        assert cli("show", found["session_id"], "--agent", found["agent"]).code == 0
    assert [cli(*arguments).code for arguments in (["doctor"], ["keep"], ["index", "--full"])] == [0, 0, 0]
    copied = ("codex", "gemini", "pi", "copilot", "droid")
    for name in copied:
        assert run_process("resume", by_agent[name]["session_id"], "--dir", home).code == 0
    assert str(laptop) not in json.dumps(agents.starts)
    assert {(found["agent"], found["session_id"]) for found in listed() if not found["machine"]} >= {
        (name, by_agent[name]["session_id"]) for name in copied
    }
    assert snapshot(laptop) == before


def test_neither_an_export_nor_the_reader_treats_it_as_a_local_home(remote, laptop, cli):
    transcript = remote()
    assert "on laptop" in cli("show", transcript.id, "--output", laptop / ".claude" / "out.md").err
    app = App(load_settings(GeneralOptions()))
    app.refresh()
    assert str(laptop) not in reading_command(app, app.library.sessions[0], "pelican")


def test_a_folder_that_is_not_mounted_is_reported(remote, laptop, cli):
    assert "holds no agent's home" in cli("search", "--no-llm", "pelican").err
    transcript = remote()
    assert "Machine" not in cli("search", "--no-llm", "pelican").err
    shutil.rmtree(laptop / ".claude")
    found = cli("search", "--no-llm", "--json", "pelican")
    assert (found.ids, "Is it mounted?" in found.err) == ([transcript.id], True)
    assert "out of reach" in cli("resume", transcript.id).err
    assert "Is it mounted?" in cli("doctor").out


def test_doctor_points_out_copied_and_unread_homes(home, configure, remote, laptop, cli, listed):
    def findings():
        return [f["code"] for f in cli("doctor", "--json").json["findings"] if f["code"].startswith("home_")]

    remote()
    Transcript(home / ".claude-work").turn("the albatross worker")
    (home / ".claude-code-router").mkdir()
    assert findings() == ["home_not_read"]
    configure(f'[homes]\nclaude = ["~/.claude-work", "{laptop}/.claude"]')
    assert findings() == ["home_is_copy"]
    assert {found["machine"] for found in listed()} == {None, "laptop"}
    (home / ".claude-work" / ".claude.json").write_text("{}")
    assert findings() == []


@pytest.mark.real_client
@pytest.mark.parametrize("name", ["shop", "café 🛒", "long-" * 45])
def test_the_real_client_continues_a_copied_session(real_client, resumed_client, laptop, home, name):
    (there := home / "there").mkdir()
    (here := home / name).mkdir()
    real_client.log_in()
    real_client.api.script(Text("The albatross queue overflows."), Text("OK."))
    assert real_client.run("-p", stdin="why does the pelican webhook fail", cwd=there).returncode == 0
    (original,) = real_client.transcripts()
    (laptop / ".claude").mkdir()
    shutil.move(home / ".claude" / "projects", laptop / ".claude")
    there.rmdir()
    before = snapshot(laptop)
    resumed = run_process("resume", original.stem, "--dir", here, "--agent-arg=-p", "--agent-arg=hello")
    assert resumed.out.strip() == "OK."
    assert all(map(real_client.api.requests[-1].holds, ("pelican", "albatross", "hello")))
    assert real_client.run("-p", stdin="a new session", cwd=here).returncode == 0
    assert len({path.parent for path in real_client.transcripts()}) == 1
    assert snapshot(laptop) == before
