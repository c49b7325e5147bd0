import errno
import json
import os
import shutil
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest

from claude_find import folders
from index.fs import draft_in
from index.zstd import zstd
from tests.support.cli import COMMAND, run_process
from tests.support.transcripts import Transcript

WITH_SUBAGENTS = "d552c773-25d7-4fd1-941a-f36e3c83b993"
GEMINI_WITH_SUBAGENT = "04a7ba73-6033-4442-bf1c-fbe990e7ec69"


@pytest.fixture
def kept(home):
    return Path(folders.data_folder(), "kept")


@pytest.fixture
def shop(session, home):
    (home / "shop").mkdir()
    return session(home / "shop").turn("the pelican webhook drops its retries")


@pytest.fixture
def resume(program):
    for agent in ("claude", "gemini"):
        program(agent, "print('started')")
    return lambda *arguments: run_process("resume", *arguments)


def unpacked(path):
    return zstd.decompress(path.read_bytes())


def copy_of(kept, transcript):
    (copy,) = (kept / "v1" / "claude").rglob(f"{transcript.id}.jsonl.zst")
    return copy


def versions(kept):
    return sorted(map(unpacked, (kept / "v1" / "versions").rglob("*.zst")))


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def exclude(project):
    config = Path(folders.config_file())
    config.parent.mkdir(parents=True, exist_ok=True)
    config.write_text(f'exclude_projects = ["{project}"]')


def make_old(path):
    os.utime(path, (time.time() - 40 * 86_400,) * 2)


def test_nothing_is_kept_until_asked_for(cli, shop, kept):
    assert cli("resolve", shop.id).json["kept"] is False
    assert cli("keep", "--list").code == 1
    assert cli("keep", "--auto", "off").code == 0
    assert not kept.exists()


def test_a_deleted_session_outlives_the_cache_and_the_home(cli, shop, home):
    assert cli("keep", "--json").json["copied"] == 1
    assert cli("keep", "--json").json["copied"] == 0
    shutil.rmtree(home / ".claude")
    shutil.rmtree(folders.cache_folder())

    (record,) = cli("keep", "--list", "--json").json["results"]
    assert (record["session_id"], record["only_kept"]) == (shop.id, True)
    assert record["resume_command"] == f"claude-find resume {shop.id}"
    assert "pelican webhook drops its retries [only kept]" in cli("keep", "--list").out


def test_a_deleted_session_is_searched_and_shown(cli, find, shop):
    cli("keep")
    shop.path.unlink()
    assert find("pelican") == [shop.id]
    assert "pelican" in cli("show", shop.id).out


def test_copies_are_private_and_say_whose_they_are(cli, sample_home, kept):
    original = sample_home("claude")
    sample_home("codex")
    before = contents(original)
    cli("keep", "--auto", "on")

    modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in (kept, *kept.rglob("*"))}
    assert modes == {(True, 0o700), (False, 0o600)}
    (label,) = kept.rglob("home.json")
    assert json.loads(label.read_text()) == {"format": 1, "agent": "claude", "home": str(original)}
    assert contents(original) == before


def test_every_sample_session_reads_the_same_from_its_copy(cli, sample_home):
    def summary():
        fields = ("session_id", "name", "title", "directory", "turns", "last_active", "home")
        return [[record[field] for field in fields] for record in cli("timeline", "--json").json["results"]]

    claude, gemini = sample_home("claude"), sample_home("gemini")
    before = summary()
    cli("keep")
    shutil.rmtree(claude / "projects")
    shutil.rmtree(gemini / "tmp")
    assert summary() == before


def test_resuming_puts_back_every_file_private_and_fresh(cli, shop, resume):
    project = shop.path.parent
    for name, text in {"tool-results/a.txt": "output", "subagents/agent-a.meta.json": "{}", "empty": ""}.items():
        (project / shop.id / name).parent.mkdir(parents=True, exist_ok=True)
        (project / shop.id / name).write_text(text)
    (project / shop.id / "subagents/agent-a.jsonl").write_bytes(shop.line("user", "look", isSidechain=True))
    make_old(shop.path)
    before, old = contents(project), shop.path.stat().st_mtime
    cli("keep")
    shutil.rmtree(project)

    assert resume(shop.id).out == "started\n"
    assert contents(project) == before
    assert shop.path.stat().st_mtime > old + 30 * 86_400
    assert {stat.S_IMODE(path.stat().st_mode) for path in (project, *project.rglob("*"))} == {0o700, 0o600}


def test_a_gemini_session_comes_back_with_its_subagent_and_project(cli, sample_home, resume, home):
    project = sample_home("gemini") / "tmp" / "shop"
    (project / ".project_root").write_text(str(home))
    wanted = {path: data for path, data in contents(project).items() if "04a7ba73" in str(path) or "root" in path.name}
    cli("keep")
    shutil.rmtree(project)

    assert resume(GEMINI_WITH_SUBAGENT).out == "started\n"
    assert contents(project) == wanted
    assert len(wanted) == 3


def test_restoring_leaves_an_existing_file_alone(cli, shop, resume):
    output = shop.path.with_suffix("") / "tool-results" / "a.txt"
    output.parent.mkdir(parents=True)
    output.write_text("kept")
    cli("keep")
    shop.path.unlink()
    output.write_text("newer")
    assert resume(shop.id).code == 0
    assert output.read_text() == "newer"


@pytest.mark.parametrize("has_links", [True, False])
def test_a_file_that_appears_during_a_restore_stays(tmp_path, monkeypatch, has_links):
    def refuse(*_):
        raise PermissionError

    if not has_links:
        monkeypatch.setattr(os, "link", refuse)
    (tmp_path / "taken").write_text("theirs")
    for name in ("taken", "free"):
        with draft_in(str(tmp_path)) as draft:
            draft.file.write(b"ours")
            draft.publish(str(tmp_path / name), overwrite=False)
    assert [(tmp_path / name).read_text() for name in ("taken", "free")] == ["theirs", "ours"]


def test_a_damaged_copy_is_not_restored(cli, shop, kept, resume):
    cli("keep")
    shop.path.unlink()
    copy = copy_of(kept, shop)
    copy.write_bytes(copy.read_bytes()[:-1])

    run = resume(shop.id)
    assert (run.code, run.out) == (1, "")
    assert "is damaged" in run.err
    assert list(shop.path.parent.iterdir()) == []


def test_a_damaged_copy_is_made_again(cli, shop, kept):
    cli("keep")
    data = bytearray(copy_of(kept, shop).read_bytes())
    data[40] ^= 1
    copy_of(kept, shop).write_bytes(data)
    assert cli("keep", "--json").json["copied"] == 1
    assert unpacked(copy_of(kept, shop)) == shop.path.read_bytes()


def test_a_copy_follows_a_growing_transcript(cli, shop, kept, resume):
    line = shop.line("user", "written in two parts")
    for piece in (b"", line[:30], line[30:], shop.line("assistant", "Done.")):
        shop.raw(piece)
        cli("keep")
        assert unpacked(copy_of(kept, shop)) == shop.path.read_bytes()
    whole = shop.path.read_bytes()
    shop.path.unlink()
    assert cli("resolve", shop.id).json["turns"] == 2
    resume(shop.id)
    assert (shop.path.read_bytes(), versions(kept)) == (whole, [])


@pytest.mark.parametrize("harm", [lambda data: data[: len(data) // 2], lambda data: data[:-99] + b"\0" * 200 + b"\n"])
def test_a_shorter_or_damaged_transcript_does_not_replace_its_copy(cli, shop, kept, harm):
    whole = shop.turn("a second turn").path.read_bytes()
    cli("keep")
    shop.path.write_bytes(harm(whole))
    assert "its earlier copy stays" in cli("keep").err
    shop.raw(b"\n").record(type="mode")
    cli("keep")
    assert unpacked(copy_of(kept, shop)) == whole
    assert versions(kept) == [shop.path.read_bytes()]


def test_the_copy_stands_in_for_an_emptied_transcript_and_never_replaces_it(cli, find, shop, resume):
    cli("keep")
    shop.path.write_bytes(b"")
    assert find("pelican") == cli("keep", "--list", "--json").ids == [shop.id]
    refused = resume(shop.id)
    assert (refused.code, str(shop.path) in refused.err, shop.path.read_bytes()) == (1, True, b"")
    shop.path.unlink()
    assert resume(shop.id).out.strip() == "started"


def test_a_rewrite_loses_neither_version(cli, shop, kept):
    first = shop.path.read_bytes()
    cli("keep")
    shop.path.write_bytes(first.replace(b"pelican", b"buzzard"))
    cli("keep")
    assert unpacked(copy_of(kept, shop)) == shop.path.read_bytes()
    assert versions(kept) == [first]


def test_a_transcript_that_moved_leaves_no_twin(cli, shop, kept):
    (shop.path.with_suffix("") / "tool-results").mkdir(parents=True)
    (shop.path.with_suffix("") / "tool-results" / "a.txt").write_text("output")
    cli("keep")
    shop.record(type="relocated", relocatedCwd="/gone")
    moved = shop.path.parent.rename(shop.path.parent.with_name("-gone"))
    cli("keep")
    shutil.rmtree(moved)

    assert cli("resolve", shop.id).json["directory"] == "/gone"
    assert sorted(path.name for path in kept.rglob("*.zst")) == sorted(["a.txt.zst", f"{shop.id}.jsonl.zst"])


@pytest.mark.parametrize("step", ["fsync", "replace"])
def test_a_kill_loses_no_copy_and_its_leftovers_go(cli, shop, kept, step):
    cli("keep")
    first = shop.path.read_bytes()
    shop.turn("more")
    cli("timeline")
    kill = f"import os; from claude_find.cli.main import run; os.{step} = lambda *_: os.kill(os.getpid(), 9)"
    assert subprocess.run([sys.executable, "-c", f"{kill}; run(['keep'])"], check=False).returncode == -signal.SIGKILL
    assert unpacked(copy_of(kept, shop)) == first
    assert list(kept.rglob("*.tmp"))

    assert cli("keep", "--json").json["copied"] == 1
    assert not list(kept.rglob("*.tmp"))


def test_a_full_disk_loses_no_copy(cli, shop, kept, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    cli("keep", "--auto", "on")
    before = contents(kept)
    shop.turn("more")
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fail)
        explicit, automatic = cli("keep", "--json"), cli("timeline")
    assert (explicit.code, automatic.code) == (1, 0)
    assert explicit.json["failed"] == [{"path": str(shop.path), "reason": "No space left on device"}]
    assert "No space left" in automatic.err
    assert contents(kept) == before

    cli("timeline")
    assert unpacked(copy_of(kept, shop)) == shop.path.read_bytes()


def test_several_keeps_at_once_copy_each_session_once(cli, session, kept):
    transcripts = [session().turn(f"prompt {number}") for number in range(20)]
    cli("timeline")
    keeps = [subprocess.Popen([COMMAND, "keep", "--json"], stdout=subprocess.PIPE) for _ in range(3)]
    assert sum(json.loads(keep.communicate()[0])["copied"] for keep in keeps) == len(transcripts)
    assert all(unpacked(copy_of(kept, one)) == one.path.read_bytes() for one in transcripts)


def test_automatic_keeping_follows_each_refresh_until_it_is_off(cli, shop, session):
    said = cli("keep", "--auto", "on").err
    assert all(words in said for words in ("only helps while", "cleanupPeriodDays", "sessionRetention"))
    assert cli("resolve", shop.id).json["kept"]
    assert cli("resolve", session().turn("later").id).json["kept"]
    assert cli("keep", "--auto", "off", "--json").json["keep"]["automatic"] is False
    assert not cli("resolve", session().turn("latest").id).json["kept"]


def test_automatic_keeping_loads_no_writer_when_nothing_changed(cli, shop):
    cli("keep", "--auto", "on")
    cli("timeline")
    script = "import sys; from claude_find.cli.main import run; run(['timeline']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "claude_find.keep.copying" in loaded
    assert not {"index.zstd", "fasteners"}.intersection(loaded)


def test_automatic_keeping_does_not_wait_for_another_writer(cli, shop, session, kept):
    from fasteners import InterProcessLock

    cli("keep", "--auto", "on")
    later = session().turn("later")
    with InterProcessLock(kept / "lock"):
        assert not run_process("resolve", later.id).json["kept"]
    assert cli("resolve", later.id).json["kept"]


def test_a_large_transcript_is_not_copied_after_every_turn(cli, shop, kept, monkeypatch):
    monkeypatch.setattr("claude_find.keep.copying._LARGE_BYTES", 100)
    cli("keep", "--auto", "on")
    shop.turn("more")
    cli("timeline")
    assert b"more" not in unpacked(copy_of(kept, shop))
    make_old(copy_of(kept, shop))
    cli("timeline")
    assert b"more" in unpacked(copy_of(kept, shop))


def test_forgetting_lasts_until_it_is_undone(cli, shop, kept):
    cli("keep", "--auto", "on")
    shop.path.write_bytes(shop.path.read_bytes().replace(b"pelican", b"buzzard"))
    cli("keep")
    answer = cli("keep", "--forget", shop.id[:8], "--json").json
    assert (answer["deleted_files"], answer["keep"]["forgotten"]) == (2, 1)

    shutil.rmtree(folders.cache_folder())
    shop.turn("more")
    cli("timeline")
    cli("keep")
    assert not list(kept.rglob("*.zst"))

    os.symlink(COMMAND, Path.home() / "bin" / "claude-find")
    subprocess.run(["sh", "-c", answer["undo_command"]], check=True)
    assert cli("resolve", shop.id).json["kept"]


def test_forgetting_a_deleted_session_leaves_only_what_others_need(cli, sample_home, kept):
    gemini, claude = sample_home("gemini"), sample_home("claude")
    cli("keep")
    shutil.rmtree(gemini / "tmp")
    shutil.rmtree(claude / "projects")
    for session_id in (GEMINI_WITH_SUBAGENT, WITH_SUBAGENTS):
        assert cli("keep", "--forget", session_id, "--json").json["undo_command"] is None
        assert cli("resolve", session_id, "--agent", "all").json["error"] == "not_found"
        assert [path.parent.parent.name for path in kept.rglob(f"*{session_id[:8]}*")] == ["forgotten"]
    assert list(kept.rglob("shop/.project_root.zst"))


def test_an_excluded_project_is_not_kept_and_its_old_copy_can_be_forgotten(cli, shop, session, kept):
    cli("keep")
    exclude("shop")
    session(shop.directory).turn("secret")
    cli("keep")
    assert list(kept.rglob("*.zst")) == [copy_of(kept, shop)]
    assert cli("keep", "--forget", shop.id).code == 0
    assert not list(kept.rglob("*.zst"))


def test_forgetting_reaches_the_copies_from_other_homes(cli, shop, home, kept):
    Transcript(home / "other", session_id=shop.id).turn("the same session")
    cli("keep", "--claude-home", home / "other")
    cli("keep")
    assert cli("keep", "--forget", shop.id, "--json").json["deleted_files"] == 2
    assert not list(kept.rglob("*.zst"))


def test_an_id_cannot_lead_out_of_the_archive(cli, home, kept):
    path = home / ".gemini/tmp/shop/chats/session-1.jsonl"
    path.parent.mkdir(parents=True)
    path.write_text('{"sessionId":"../../../../x","projectHash":"1"}\n{"id":"1","type":"user","content":"hello"}\n')
    cli("keep")
    assert cli("keep", "--forget", path, "--json").json["keep"]["forgotten"] == 1
    assert list(kept.parent.iterdir()) == [kept]


def test_a_later_format_is_refused_and_left_alone(cli, shop, kept):
    cli("keep", "--auto", "on")
    (kept / "v2").mkdir()
    before = contents(kept)
    shop.turn("more")
    for arguments in ([], ["--forget", shop.id], ["--auto", "off"], ["--list"]):
        run = cli("keep", *arguments)
        assert (run.code, "later claude-find" in run.err) == (1, True)
    assert "later claude-find" in cli("timeline").err
    assert contents(kept) == before


@pytest.mark.parametrize(
    "arguments",
    [["--list", "--auto", "on"], ["--forget", ""], ["--agent", "codex"], ["--agent", "x"], ["--demo"], ["--auto", "x"]],
)
def test_bad_usage_changes_nothing(cli, shop, kept, arguments):
    run = cli("keep", "--json", *arguments)
    assert (run.code, run.json["error"]) == (2, "bad_argument")
    assert not kept.exists()
