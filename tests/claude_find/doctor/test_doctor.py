import json
import os
import shutil
import time
from pathlib import Path

import pytest

from claude_find import folders
from tests.support.transcripts import Transcript


@pytest.fixture
def shop(session, home, claude):
    (home / "shop").mkdir()
    return session(home / "shop").turn("the pelican webhook drops its retries")


@pytest.fixture
def report(cli):
    return lambda *arguments: cli("doctor", "--json", *arguments).json


@pytest.fixture
def codes(cli):
    """Of the findings about REF. The prose must say the same."""

    def diagnose(*arguments):
        as_json, as_prose = cli("doctor", "--json", *arguments), cli("doctor", *arguments)
        assert (as_json.code, as_prose.code) == (0, 0)
        findings = [finding for result in as_json.json["results"] for finding in result["findings"]]
        assert all(finding["detail"] in as_prose.out for finding in findings)
        return [finding["code"] for finding in findings]

    return diagnose


def configure(text):
    config = Path(folders.config_file())
    config.parent.mkdir(parents=True, exist_ok=True)
    config.write_text(text)


def aged(transcript, days):
    os.utime(transcript.path, (time.time() - days * 86_400,) * 2)
    return transcript


def add_subagent(transcript, name):
    path = transcript.path.with_suffix("") / "subagents" / f"{name}.jsonl"
    path.parent.mkdir(parents=True)
    path.write_bytes(transcript.line("user", "look around", isSidechain=True))
    return path


def test_a_healthy_setup_has_nothing_to_fix_and_calls_no_model(cli, report, shop, claude, home):
    facts = report()
    assert facts["sessions"] == {"total": 1, "by_agent": {"claude": 1}}
    assert [(at["path"], at["sessions"]) for at in facts["homes"] if at["exists"]] == [(str(home / ".claude"), 1)]
    assert (facts["index"]["state"], facts["index"]["bytes"] > 0) == ("current", True)
    assert (facts["rerank"]["route"], facts["picker"]["fzf"], facts["findings"]) == ("subscription", True, [])
    assert facts["semantic"] == {"on": False, "pending": 0}
    assert "Nothing to fix." in cli("doctor").out
    assert claude.calls == []


def test_an_empty_machine_is_still_reported(cli):
    run = cli("doctor", "--json")
    assert run.code == 0
    assert [finding["code"] for finding in run.json["findings"]] == ["no_history", "no_login"]


def test_the_demo_asks_for_no_login(cli, claude):
    assert "Nothing to fix." in cli("doctor", "--demo").out
    assert claude.runs == []


def test_sessions_without_vectors_are_counted(report, shop):
    Path(folders.data_folder()).mkdir(parents=True)
    Path(folders.data_folder(), "semantic-on").touch()
    assert report()["semantic"] == {"on": True, "pending": 1}


def test_an_fzf_that_cannot_run_is_reported(report, shop, monkeypatch):
    monkeypatch.setenv("TERM", "dumb")
    assert [finding["code"] for finding in report()["findings"]] == ["no_fzf"]


def test_everything_skipped_is_counted(cli, report, shop, session):
    shop.raw(b"{broken\n{broken\n")
    add_subagent(shop, "agent-used")
    add_subagent(session(), "agent-orphan")
    session().record(type="mode")
    session("/elsewhere", shop.id).turn("a duplicate")
    session("/work/secret").turn("private")
    assert report()["sessions"]["total"] == 3  # A subagent without its parent is one of them.
    configure('exclude_projects = ["secret"]')
    os.mkfifo(pipe := shop.path.with_name("\x1b[31mpipe.jsonl"))

    assert report()["skipped"] == {
        "files": [{"path": str(pipe), "reason": "not a regular file"}],
        "lines": [{"path": str(shop.path), "reason": "damaged line", "count": 2}],
        "stubs": 1,
        "duplicates": 1,
        "orphan_subagents": 0,
        "excluded": 2,
        "deleted": 0,
    }
    prose = cli("doctor").out
    assert "2 × damaged line" in prose
    assert "\x1b" not in prose
    assert "secret" not in prose


def test_expiry_goes_by_mtime_setting_and_copy(cli, report, session, home, claude):
    _, soon, _ = (aged(session().turn("hello"), days) for days in (22, 25, 31))
    facts = report()
    assert facts["expiring"] == {"within_days": 7, "sessions": 2, "kept": 0}
    assert "cleanupPeriodDays" in facts["findings"][0]["fix"]

    cli("keep")
    assert report()["expiring"] == {"within_days": 7, "sessions": 0, "kept": 2}
    aged(soon.turn("not in the copy"), 24)
    assert report()["expiring"]["sessions"] == 1
    (home / ".claude" / "settings.json").write_text('{"cleanupPeriodDays": 365}')
    assert report()["expiring"]["sessions"] == 0


def test_copies_from_a_home_that_is_not_read_are_pointed_out(cli, report, codes, shop, home):
    old = Transcript(home / "old").turn("hello")
    cli("keep", "--claude-home", home / "old")
    shutil.rmtree(home / "old")
    (finding,) = report()["findings"]
    assert f"--claude-home {home / 'old'}" in finding["fix"]
    assert codes(old.id) == ["home_not_read"]
    assert codes(old.id, "--claude-home", home / "old") == ["directory_gone", "only_kept"]


def test_a_sound_session_gets_its_command(cli, codes, shop):
    assert codes(shop.id) == codes(shop.path) == []
    assert f"cd {shop.directory} && claude --resume {shop.id}" in cli("doctor", shop.id[:8]).out


def test_what_stands_in_the_way_of_resuming(codes, shop, home):
    (home / "shop").rmdir()
    (home / "bin" / "claude").unlink()
    (home / ".claude" / "sessions").mkdir()
    (home / ".claude/sessions/1.json").write_text(json.dumps({"pid": os.getpid(), "sessionId": shop.id}))
    aged(shop.raw(b"{broken\n"), 29)
    assert codes(shop.id) == ["directory_gone", "agent_missing", "open_elsewhere", "expiring", "damaged"]


def test_an_old_format(codes, sample_home):
    sample_home("codex")
    assert codes("06444aba") == ["not_resumable"]


def test_a_stub(codes, session):
    stub = session().record(type="mode")
    assert codes(stub.id) == codes(stub.path) == ["stub"]


def test_a_subagent_names_its_parent(report, codes, shop):
    path = add_subagent(shop, "agent-abc123")
    assert codes("agent-abc123") == codes(path) == ["subagent"]
    assert report("agent-abc123")["results"][0]["record"]["session_id"] == shop.id


def test_a_duplicate(report, codes, shop, session):
    twin = session("/elsewhere", shop.id).turn("a duplicate")
    assert codes(shop.id) == codes(twin.path) == ["duplicate"]
    assert report(twin.path)["results"][0]["record"]["session_file"] == str(shop.path)


def test_files_that_cannot_be_read(codes, session, home):
    pipe = session()
    os.mkfifo(pipe.path)
    assert codes(pipe.id) == codes(pipe.path) == ["unreadable"]
    garbled = home / ".gemini/tmp/shop/chats/session-2026-01-01T00-00-04a7ba73.json"
    garbled.parent.mkdir(parents=True)
    garbled.write_text("not JSON")
    assert "unreadable" in codes("04a7ba73-6033-4442-bf1c-fbe990e7ec69")


def test_an_excluded_session_by_id_name_or_path(codes, shop):
    shop.named("webhooks")
    configure('exclude_projects = ["shop"]')
    assert codes(shop.id) == codes("webhooks") == codes(shop.path) == ["excluded"]


def test_a_session_in_another_home_or_in_none(report, codes, shop, home):
    other = Transcript(home / ".claude-work").turn("hello")
    assert codes(other.id) == codes(other.path) == ["home_not_read"]
    assert f"--claude-home {home / '.claude-work'}" in report(other.id)["results"][0]["findings"][0]["fix"]
    loose = other.path.rename(home / "loose.jsonl")
    assert f"resume {loose}" in report(loose)["results"][0]["findings"][0]["fix"]


def test_a_deleted_session_is_known_from_the_prompt_log(codes, shop, home):
    (home / ".claude" / "history.jsonl").write_text(json.dumps({"sessionId": shop.id, "project": shop.directory}))
    shop.path.unlink()
    assert codes(shop.id[:8]) == codes(shop.path) == ["deleted"]


def test_other_versions_are_pointed_out(cli, codes, shop):
    cli("keep")
    shop.path.write_bytes(shop.path.read_bytes().replace(b"pelican", b"buzzard"))
    cli("keep")
    assert codes(shop.id) == ["other_versions"]


def test_a_session_that_was_forgotten_and_then_deleted(cli, codes, shop):
    cli("keep")
    cli("keep", "--forget", shop.id)
    shop.path.unlink()
    assert codes(shop.id) == ["deleted"]


def test_a_folder_that_cannot_be_listed_may_hold_the_session(codes, shop, monkeypatch):
    def scandir(path, real=os.scandir):
        if path == str(shop.path.parent):
            raise PermissionError(13, "Permission denied")
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    assert codes(shop.id) == ["unreadable"]


def test_the_states_of_a_kept_copy(cli, codes, shop):
    cli("keep")
    shop.path.write_bytes(b"")
    assert codes(shop.id) == ["not_resumable"]
    shop.record(type="mode", padding="x" * 2000)
    assert codes(shop.id) == ["stub", "copy_hidden"]
    shop.path.unlink()
    assert codes(shop.id) == codes(shop.path) == ["only_kept"]
    (copy,) = Path(folders.data_folder()).rglob("*.zst")
    copy.write_bytes(copy.read_bytes()[:-1])
    assert codes(shop.id) == ["copy_damaged"]


@pytest.mark.parametrize(
    ("arguments", "code", "error"),
    [
        (["nothing-like-it"], 1, "not_found"),
        (["/no/such/file"], 1, "not_found"),
        (["/"], 1, "not_found"),
        (["notes.txt"], 1, "not_a_session"),
        (["twin", "--agent", "codex"], 1, "not_found"),
        (["twin"], 2, "ambiguous"),
        ([""], 2, "bad_argument"),
        (["--agent", "claude"], 2, "bad_argument"),
    ],
)
def test_a_ref_that_names_no_one_thing(cli, session, home, arguments, code, error):
    (home / "notes.txt").write_text("notes")
    for _ in range(2):
        session().turn("hello").named("twin")
    run = cli("doctor", "--json", *arguments)
    assert (run.code, run.json["error"]) == (code, error)


def test_the_remedy_depends_on_the_file_and_not_on_the_words_of_its_error(cli, session):
    folder = session().turn("hello").path.parent
    os.mkfifo(folder / "pipe.jsonl")
    (folder / "loop.jsonl").symlink_to("loop.jsonl")
    (folder / "dangling.jsonl").symlink_to("nowhere")
    (folder / "packed.jsonl.zst").write_bytes(b"not zstd")

    def remedy(name):
        (result,) = cli("doctor", folder / name, "--json").json["results"]
        return result["findings"][0]["fix"].split()[0]

    names = ["pipe.jsonl", "loop.jsonl", "dangling.jsonl", "packed.jsonl.zst"]
    assert list(map(remedy, names)) == ["Check", "Check", "Restore", "Restore"]


def test_an_editor_without_cline_is_no_home_of_clines(cli, sample_home):
    sample_home("vscode")
    (line,) = [line for line in cli("doctor").out.splitlines() if "Cline" in line]
    assert "Not installed" in line


def test_agents_that_are_not_installed_share_one_line(cli, sample_home):
    sample_home("pi")
    (line,) = [line for line in cli("doctor").out.splitlines() if "Cline" in line or "Codex" in line]
    assert "Not installed: Claude Code, Codex, " in line
    assert " Pi," not in line
    assert "codex" in [home["agent"] for home in cli("doctor", "--json").json["homes"]]
