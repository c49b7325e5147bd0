"""The cache and data folders can be set to a folder that already holds the person's own files."""

import fcntl
import sys

import pytest

from index.semantic.model import ModelUnavailable

THEIRS = (
    *("text-generation-webui/server.py", "text-0123456789ab/meta.json", "session-index.json.bak.tmp"),
    *("vectors/chunks.bin", "vectors/sessions.bin", "demo/homes/claude/notes.md"),
    *("model/tokenizer.json", "model/onnx/model_quantized.onnx", "semantic-on", "setup.json"),
    *("kept/automatic", "kept/v1/incoming/letter.tmp"),
)


@pytest.fixture
def shared(home, monkeypatch):
    folder = home / "projects"
    for name in THEIRS:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text('{"mine": {}}')
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o755)
    monkeypatch.setenv("CLAUDE_FIND_CACHE_DIR", str(folder))
    monkeypatch.setenv("CLAUDE_FIND_DATA_DIR", str(folder))
    return folder


def snapshot(folder):
    return {path: (path.stat().st_mode, path.is_file() and path.read_bytes()) for path in (folder, *folder.rglob("*"))}


def test_no_command_changes_their_files_and_ours_are_owner_only(cli, find, session, shared, monkeypatch):
    def download(folder):
        with open(f"{folder}/tokenizer.json", "w") as file:
            file.write("half")
        raise ModelUnavailable("offline")

    monkeypatch.setattr("index.semantic.state.download", download)
    transcript, before = session().turn("pelican"), snapshot(shared)
    assert find("pelican") == [transcript.id]
    for line in ("index --full", "index --no-semantic", "--demo timeline", "keep", "keep --auto off", "doctor"):
        assert cli(*line.split()).code == 0, line
    assert cli("setup", "skill").code == cli("setup", "skill", "--remove").code == 0
    assert cli("index", "--semantic").code == 1
    assert "move yours away" in cli("keep", "--auto", "on").err
    after = snapshot(shared)
    assert {path: after.get(path) for path in before} == before
    assert [path for path in after.keys() - before if path.parent in before and after[path][0] & 0o077] == []
    assert len(list(shared.glob("text-*"))) == 3


def test_another_programs_session_index_stays_and_the_search_answers(cli, session, shared):
    (shared / "session-index.json").write_text("[1]")
    transcript = session().turn("pelican")
    run = cli("--no-llm", "--json", "pelican")
    assert run.ids == [transcript.id]
    assert "another program's" in run.err
    assert (shared / "session-index.json").read_text() == "[1]"


def test_on_macos_a_kept_copy_is_flushed_from_the_drives_cache(cli, session, shared, monkeypatch):
    session().turn("pelican")
    cli("index")
    calls = []
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda _, command: calls.append(command))
    assert cli("keep").code == 0
    assert set(calls) == {51}
