"""Files that 8981fd3 wrote for a user at /home/ada, and a config file with every key that it read."""

import json
import shutil
import tomllib
from pathlib import Path

import msgspec
import pytest

from claude_find import folders
from claude_find.config import load_config
from claude_find.keep.layout import Archive
from tests.support.cli import run_process

RELEASED = Path(__file__).parents[1] / "released"
ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be")
KEPT, FORGOTTEN = "11111111-1111-4111-8111-111111111111", "22222222-2222-4222-8222-222222222222"


@pytest.fixture
def data():
    Path(folders.data_folder()).mkdir(parents=True)
    return Path(folders.data_folder())


def test_kept_copies_are_found_under_their_homes_path(cli, find, data):
    shutil.copytree(RELEASED / "kept", data / "kept")
    assert find("herring", "--claude-home", "/home/ada/.claude") == [KEPT]
    assert "sand eels" in cli("show", KEPT, "--claude-home", "/home/ada/.claude").out
    status = cli("keep", "--list", "--json", "--claude-home", "/home/ada/.claude").json["keep"]
    assert (status["automatic"], status["sessions"], status["forgotten"]) == (True, 1, 1)


def test_kept_copies_are_restored_byte_for_byte(cli, session, program, data, home):
    shutil.copytree(RELEASED / "kept", data / "kept")
    (mirror,) = (data / "kept/v1/claude").iterdir()
    mirror.rename(Archive(str(data)).mirror_of("claude", str(home / ".claude")).path)
    session(session_id=FORGOTTEN).turn("wash the walrus")
    assert cli("keep", "--json").json["copied"] == 0
    program("claude", "")
    assert run_process("resume", KEPT).code == 0
    project = home / ".claude/projects/-"
    assert (project / f"{KEPT}.jsonl").read_bytes() == (RELEASED / "original.jsonl").read_bytes()
    assert (project / KEPT / "tool-results/out.txt").read_text() == "three herrings\n"


@pytest.mark.parametrize("upgraded", [False, True])
def test_what_setup_wrote_is_upgraded_and_undone(cli, program, data, home, monkeypatch, upgraded):
    receipts = (RELEASED / "setup.json").read_text().replace("/home/ada/.local/share/claude-find", str(data))
    (data / "setup.json").write_text(receipts.replace("/home/ada", str(home)))
    (home / ".codex").mkdir()
    codex = Path(shutil.copy(RELEASED / "codex-config.toml", home / ".codex/config.toml"))
    claude = Path(shutil.copy(RELEASED / "claude.json", home / ".claude.json"))
    if upgraded:
        monkeypatch.setattr("claude_find.setup.agents._installed_command", lambda: "/home/ada/bin/claude-find")
        changes = cli("setup", "mcp", "--json").json["changes"]
        assert [change["action"] for change in changes] == ["unchanged", "updated"]
        assert tomllib.loads(codex.read_text())["mcp_optional_startup_grace_ms"] == 10_000
    assert cli("setup", "mcp", "--remove").code == 0
    assert (codex.read_text(), claude.read_text()) == ('# mine\nmodel = "x"\n', "{}")


def test_a_file_that_a_released_setup_created_is_deleted_with_our_lines(cli, data, home):
    cli("setup", "keys", "--shell=zsh")
    receipt = {"created_file": True, "created_folders": [], "undo": None}
    (data / "setup.json").write_text(json.dumps(dict.fromkeys([f"{home}/.zshrc\0keys", f"{data}/setup.json"], receipt)))
    cli("setup", "keys", "--shell=zsh", "--remove")
    assert not (home / ".zshrc").exists()


def test_recorded_aliases_still_exclude_a_session_whose_link_is_gone(find, session, data):
    """d17907f wrote this one."""
    session("/home/ada/current").turn("feed the puffin")
    Path(folders.config_file()).parent.mkdir(parents=True)
    Path(folders.config_file()).write_text('exclude_projects = ["/home/ada/clients/acme"]')
    shutil.copy(RELEASED / "claude-find-aliases.jsonl", data)
    other = session("/home/ada/shop").turn("feed the puffin")
    assert find("puffin") == [other.id]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("mark", "encoding"), [("", "utf-8"), *(("\ufeff", name) for name in ENCODINGS)])
def test_a_config_file_opens_whole_however_it_was_saved(home, mark, encoding, newline):
    text = (RELEASED / "config.toml").read_text()
    (home / "config.toml").write_bytes((mark + text.replace("\n", newline)).encode(encoding))
    config = msgspec.to_builtins(load_config(str(home / "config.toml")))
    for key, expected in tomllib.loads(text.replace("~", str(home))).items():
        assert ({name: config[key][name] for name in expected} if key == "defaults" else config[key]) == expected


def test_a_kept_copy_that_is_cut_short_is_searched_up_to_the_cut(find, data):
    shutil.copytree(RELEASED / "kept", data / "kept")
    (copy,) = data.rglob("*.jsonl.zst")
    copy.write_bytes(copy.read_bytes()[:-100])
    assert find("herring", "--claude-home", "/home/ada/.claude") == [KEPT]
