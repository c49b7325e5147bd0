"""A project whose folder has moved."""

import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from claude_find.folders import cache_folder, config_file, data_folder
from claude_find.user_data import UserDataFile
from tests.claude_find.resume.test_resume import SAMPLES, copy_home
from tests.support.cli import run_process


@pytest.fixture
def storefront(home):
    """What `shop` was renamed to."""
    (home / "storefront/api").mkdir(parents=True)
    return home / "storefront"


@pytest.fixture
def directory_of(cli):
    return lambda transcript: Path(cli("resolve", transcript.id).json["directory"])


def exclude(pattern):
    Path(config_file()).parent.mkdir(parents=True, exist_ok=True)
    Path(config_file()).write_text(f'exclude_projects = ["{pattern}"]')


@pytest.mark.parametrize(("named", "given"), [(0, ""), (1, "api"), (1, "")])
def test_a_move_holds_for_the_whole_project(cli, agents, session, home, storefront, directory_of, named, given):
    sessions = [session(home / folder).turn("hello") for folder in ("shop", "shop/api", "shop-admin")]
    assert run_process("resume", sessions[named].id, "--dir", storefront / given).code == 0
    assert agents.start["cwd"] == str(storefront / given)
    assert list(map(directory_of, sessions)) == [storefront, storefront / "api", home / "shop-admin"]
    assert (
        cli("resolve", sessions[0].id).json["resume_command"] == f"cd {storefront} && claude --resume {sessions[0].id}"
    )


def test_filters_know_the_project_by_both_paths(cli, find, session, home, storefront, monkeypatch):
    old, new = session(home / "shop").turn("hello").write(home / "shop/cart.py"), session(storefront).turn("hello")
    session(home / "blog").turn("hello")
    cli("resume", old.id, "--dir", storefront, "--print")
    monkeypatch.chdir(storefront)
    for option in (["--here"], ["--project", "shop"], ["--project", storefront]):
        assert set(find(*option)) == {old.id, new.id}
    assert find("--file", storefront / "cart.py") == [old.id]


@pytest.mark.parametrize("pattern", ["shop", "storefront", "~/shop", "~/storefront"])
def test_either_path_excludes_the_project(cli, find, session, home, storefront, pattern):
    old, other = session(home / "shop").turn("quokka"), session(home / "blog").turn("hello")
    session(storefront).turn("quokka")
    exclude(pattern)
    cli("resume", old.path, "--dir", storefront, "--print")
    assert find() == [other.id]
    assert b"quokka" not in (Path(cache_folder()) / "session-index.json").read_bytes()
    file = Path(UserDataFile(data_folder()).path)
    file.write_text("{")
    assert find() == [other.id]
    Path(f"{file}.bak").unlink()
    assert cli("search", "--no-llm", "--json").json["error"] == "bad_user_data"


def test_a_move_into_an_excluded_folder_is_pointed_out_and_can_be_undone(cli, find, session, home, storefront):
    transcript = session(home / "shop").turn("quokka")
    exclude("~/storefront")
    assert "exclude_projects" in cli("resume", transcript.id, "--dir", storefront, "--print").err
    assert find() == []
    assert "--forget-move" in cli("doctor", transcript.id).out
    assert cli("resume", transcript.id, "--forget-move").code == 0
    assert find() == [transcript.id]


def test_moves_chain_go_back_and_can_be_undone(cli, session, home, storefront, directory_of):
    transcript, current = session(home / "shop").turn("hello"), storefront
    for name in ("storefront", "store", "shop", "mall"):
        current = current.rename(home / name)
        cli("resume", transcript.id, "--dir", current, "--print")
        assert directory_of(transcript) == current
    current = current.rename(home / "store")
    assert directory_of(transcript) == current
    shutil.rmtree(current)
    for name in ("store", "storefront", "shop"):
        assert cli("resume", transcript.id, "--forget-move").code == 0
        assert directory_of(transcript) in (home / name, home / "shop")
    assert directory_of(transcript) == home / "shop"
    assert cli("resume", transcript.id, "--forget-move").code == 1


def test_a_new_project_at_the_old_path_stays_there(cli, find, session, home, storefront, directory_of):
    old = session(home / "shop").turn("hello")
    cli("resume", old.id, "--dir", storefront, "--print")
    (home / "shop").mkdir()
    new = session(home / "shop", at=datetime.now(UTC) + timedelta(seconds=1)).turn("hello")
    assert (directory_of(old), directory_of(new)) == (storefront, home / "shop")
    assert find("--project", home / "shop") == [new.id]


def test_another_folder_is_not_remembered_while_the_old_one_exists(cli, session, home, storefront, directory_of):
    transcript = session(storefront).turn("hello")
    assert cli("resume", transcript.id, "--dir", home / "bin", "--print").out.startswith(f"cd {home}/bin && ")
    assert directory_of(transcript) == storefront
    assert cli("resume", transcript.id, "--dir", home / "nowhere", "--print").code == 2


def test_the_printed_command_asks_before_it_creates_the_folder(cli, session, home):
    transcript = session(home / "shop").turn("hello")
    run = cli("resume", transcript.id, "--print")
    assert run.out == f"claude-find resume {transcript.id}\n"
    assert "--dir PATH" in run.err


def test_a_removed_worktree_suggests_its_repository_without_excluding_it(cli, find, session, storefront):
    gone, main = session(storefront / ".claude/worktrees/spike").turn("hello"), session(storefront).turn("hello")
    assert f"--dir {storefront}." in cli("resume", gone.id, "--print").err
    cli("resume", gone.id, "--dir", storefront, "--print")
    exclude("spike")
    assert find() == [main.id]


@pytest.mark.parametrize("answers", [["1"], ["m", "~/nowhere", "~/storefront"]])
def test_the_prompt_takes_the_current_folder_or_a_path(
    terminal, agents, session, home, storefront, directory_of, monkeypatch, answers
):
    transcript = session(home / "shop").turn("hello")
    monkeypatch.chdir(storefront)
    terminal.start("resume", transcript.id).wait_for("[1] it is now", "Which?")
    for answer in answers:
        terminal.type(answer, "Enter")
    assert terminal.exit_code() == 0
    assert (agents.start["cwd"], directory_of(transcript)) == (str(storefront), storefront)


def test_a_session_that_its_agent_cannot_move_is_handed_over_in_the_new_folder(cli, agents, home, storefront):
    copy_home("opencode", home / ".local/share/opencode", home)
    refused = cli("resume", SAMPLES["opencode"], "--dir", storefront, "--print")
    assert refused.code == 1
    assert "--in opencode" in refused.err
    assert run_process("resume", SAMPLES["opencode"], "--in", "opencode").code == 0
    assert agents.start["cwd"] == str(storefront)


@pytest.mark.parametrize(("agent", "argument"), [("gemini", "--session-file"), ("codex", "--cd")])
def test_an_agent_that_is_tied_to_the_old_folder_is_told_otherwise(agents, home, storefront, agent, argument):
    copy_home(agent, home / f".{agent}", home)
    assert run_process("resume", SAMPLES[agent], "--dir", storefront).code == 0
    assert argument in agents.start["argv"]
    assert agents.start["cwd"] == str(storefront)
