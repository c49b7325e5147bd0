"""What Cursor, VS Code and Cline share: where editors keep their data, their workspaces, and opening them."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from index.agents.editors import apply_workspace, local_path
from index.transcripts.events import Thread
from tests.support import SAMPLE_HOMES

APP_DATA = {"darwin": "Library/Application Support", "linux": ".config", "win32": "AppData/Roaming"}


@pytest.mark.parametrize("platform", APP_DATA)
@pytest.mark.parametrize(
    ("sample", "place", "count"),
    [
        ("cursor", "{}/Cursor/User", 4),
        ("cursor-cli", ".cursor", 4),
        ("vscode", "{}/Code/User", 3),
        ("vscode", "{}/Code - Insiders/User", 3),
        ("vscode", "{}/VSCodium/User", 3),
        ("vscode", ".vscode-server/data/User", 3),
        ("cline", ".cline/data", 3),
        ("cline-tasks", "{}/Code/User/globalStorage", 2),
        ("cline-tasks", "{}/Cursor/User/globalStorage", 2),
        ("cline-tasks", "{}/Windsurf/User/globalStorage", 2),
        ("cline-tasks", ".cursor-server/data/User/globalStorage", 2),
    ],
)
def test_found_with_no_configuration(home, find, monkeypatch, platform, sample, place, count):
    shutil.copytree(SAMPLE_HOMES / sample, home / place.format(APP_DATA[platform]))
    monkeypatch.setattr("index.agents.base.sys", type("System", (), {"platform": platform}))
    assert len(find("--agent", sample.partition("-")[0])) == count


@pytest.mark.parametrize(
    ("variable", "sample", "place", "count"),
    [
        ("CURSOR_DATA_DIR", "cursor-cli", "", 4),
        ("CURSOR_CONFIG_DIR", "cursor-cli", "", 4),
        ("XDG_CONFIG_HOME", "cursor-cli", "cursor", 4),
        ("VSCODE_PORTABLE", "vscode", "user-data/User", 3),
        ("CLINE_DIR", "cline", "data", 3),
        ("CLINE_DATA_DIR", "cline", "", 3),
        ("CLINE_SESSION_DATA_DIR", "cline/sessions", "", 3),
    ],
)
def test_variables_move_a_home(home, find, monkeypatch, variable, sample, place, count):
    shutil.copytree(SAMPLE_HOMES / sample, home / "moved" / place)
    monkeypatch.setenv(variable, str(home / "moved"))
    assert len(find()) == count


@pytest.mark.parametrize(
    ("uri", "path"),
    [
        ("file:///home/dev/my%20caf%C3%A9%23", "/home/dev/my café#"),
        ("file:///c%3A/Users/dev/shop", "c:\\Users\\dev\\shop"),
        ("file://wsl.localhost/Ubuntu/shop", "\\\\wsl.localhost\\Ubuntu\\shop"),
        ({"scheme": "file", "path": "/C:/shop"}, "C:\\shop"),
        ({"fsPath": "c:\\shop", "path": "/c:/shop"}, "c:\\shop"),
        ("vscode-remote://ssh-remote%2Bbox/srv/shop", None),
        ({"scheme": "vscode-remote", "fsPath": "/srv/shop", "path": "/srv/shop"}, None),
        ({"path": 7}, None),
        (None, None),
    ],
)
def test_uris(uri, path):
    assert local_path(uri) == path


@pytest.mark.parametrize(
    ("content", "directory"),
    [
        ('{"folders": [\n// {"path": "old"},\n{"name": "API", "path": "../api"}, {"path": "web"},]}', "api"),
        ('{"folders": [{"path": "."}]}', "work"),
        (None, "work"),
    ],
)
def test_a_multi_root_workspace_is_in_its_first_folder(home, content, directory):
    workspace = home / "work" / "all.code-workspace"
    workspace.parent.mkdir()
    if content:
        workspace.write_text(content)
    (home / "workspace.json").write_text(json.dumps({"workspace": workspace.as_uri()}))
    apply_workspace(str(home / "workspace.json"), thread := Thread())
    assert (thread.directory, thread.workspace) == (str(home / directory), workspace.as_uri())


def enter(*arguments):
    command = [sys.executable, "-m", "claude_find", "resume", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("place", "command", "opened", "argument"),
    [
        ("Code", "code", {"folder": "file://HOME"}, "HOME"),
        ("VSCodium", "codium", {"folder": "file://HOME"}, "HOME"),
        ("Code - Insiders", "code-insiders", {}, "--new-window"),
        ("Code", "code", {"folder": "vscode-remote://wsl%2Bu/srv"}, "--folder-uri=vscode-remote://wsl%2Bu/srv"),
        ("Code", "code", {"workspace": "file://HOME/a.code-workspace"}, "--file-uri=file://HOME/a.code-workspace"),
    ],
)
def test_enter_opens_the_chats_workspace(home, agents, program, place, command, opened, argument):
    user = shutil.copytree(SAMPLE_HOMES / "vscode", home / ".config" / place / "User")
    for path in user.glob("workspaceStorage/*/workspace.json"):
        path.write_text(json.dumps(opened).replace("HOME", str(home)))
    program(command, agents.source)
    assert 'pick "Webhook retry helper"' in enter("6654c734").stderr
    assert agents.start["argv"] == [command, argument.replace("HOME", str(home))]


def test_an_editor_chat_is_never_given_to_cursors_cli(sample_home, agents, program):
    sample_home("cursor")
    sample_home("cursor-cli")
    without_command = enter("0a3d7213")
    assert without_command.returncode == 1
    assert 'pick "Regex for postcodes"' in without_command.stderr
    program("cursor", agents.source)
    assert "only be forked inside Cursor" in enter("0a3d7213", "--fork").stderr
    assert enter("0a3d7213").returncode == 0
    assert agents.start["argv"] == ["cursor", "--new-window"]


def test_a_task_opens_in_the_editor_that_hosts_it(home, agents, program):
    storage = shutil.copytree(SAMPLE_HOMES / "cline-tasks", home / ".config/Windsurf/User/globalStorage")
    for path in storage.rglob("history_item.json"):
        path.write_text(path.read_text().replace("/home/dev/work/blog", str(home)))
    program("windsurf", agents.source)
    assert "In Windsurf, open Roo Code's history and pick \"Why does" in enter("7c92cf1e").stderr
    assert agents.start["argv"] == ["windsurf", str(home)]


@pytest.mark.parametrize(
    ("sample", "session_id", "argv"),
    [
        ("cline", "1798210161276_kph10", "cline --id"),
        ("cursor-cli", "b637b17a-f08a-4ed8-850c-18cccde915da", "cursor-agent --resume"),
    ],
)
def test_enter_resumes_a_cli_session_in_its_directory(home, sample_home, agents, sample, session_id, argv):
    from index.hashes import path_md5

    folder, project = sample_home(sample), home / "project"
    project.mkdir()
    for path in folder.rglob(f"{session_id}/*.json"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"cwd": str(project)}))
    for path in list(folder.glob(f"chats/*/{session_id}")):
        os.renames(path, folder / "chats" / path_md5(str(project)) / session_id)
    assert enter(session_id).returncode == 0
    assert (agents.start["argv"], agents.start["cwd"]) == ([*argv.split(), session_id], str(project))


@pytest.mark.parametrize("agent", ["vscode", "cursor"])
@pytest.mark.parametrize(
    "opened",
    [
        {"folder": "vscode-remote://ssh-remote%2Bbox/home/me/clients/acme/api"},
        {"folder": "vscode-remote://wsl%2Bubuntu/mnt/c/Users/me/clients/Acme"},
        {"folder": "vscode-remote://dev-container%2BPATH_HEX/workspaces/app"},
        {"folder": "vscode-remote://dev-container%2BJSON_HEX@ssh-remote%2Bbox/workspaces/app"},
        {"workspace": "vscode-remote://ssh-remote%2Bbox/home/me/clients/acme/all.code-workspace"},
        {"workspace": "file://HOME/all.code-workspace"},
    ],
)
def test_an_exclusion_holds_for_any_folder_that_a_window_had_open(home, sample_home, cli, find, agent, opened):
    acme = str(home / "clients" / "acme")
    (home / "all.code-workspace").write_text('{"folders": [{"path": "tools"}, {"path": "clients/acme"}]}')
    text = json.dumps(opened).replace("HOME", str(home)).replace("PATH_HEX", acme.encode().hex())
    text = text.replace("JSON_HEX", json.dumps({"hostPath": acme}).encode().hex())
    user = sample_home(agent)
    in_shop = set(find("--project", "shop"))
    nowhere = {each["session_id"] for each in cli("timeline", "--json").json["results"] if not each["directory"]}
    for path in user.glob("workspaceStorage/*/workspace.json"):
        if "shop" in path.read_text():
            path.write_text(text)
    everything = set(find())
    config = home / ".config" / "claude-find" / "config.toml"
    config.parent.mkdir()
    config.write_text('exclude_projects = ["~/clients/acme"]')
    assert in_shop
    assert set(find()) == everything - in_shop - nowhere
    assert "unused_exclusion" not in cli("doctor", "--json").out
    assert "It worked in an excluded project" in cli("doctor", min(in_shop)).out
