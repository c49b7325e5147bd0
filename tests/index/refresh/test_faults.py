"""Other processes, kills, damage and disks that refuse."""

import errno
import json
import os
import resource
import shlex
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.checks import held_by_another_process
from tests.support.cli import COMMAND, Run, run_process, without_progress

QUERY = "walrus importer"
SEARCH = ("search", "--no-llm", "--json", QUERY)

# Runs the command, and kills it just before the first audited event of that name with that text in its arguments.
KILLED_AT = """
import os, sys
from claude_find.cli.main import run
name, text, *arguments = sys.argv[1:]
sys.addaudithook(lambda event, details: event == name and text in str(details) and os.kill(os.getpid(), 9))
run(arguments)
"""


@pytest.fixture
def indexed(chat, find):
    """Three sessions, in a cache that has seen one update."""
    transcripts = [chat("a walrus in the importer"), chat("a walrus", "Two walruses."), chat("the importer")]
    find()
    transcripts[2].turn("go on")
    find()
    return transcripts


@pytest.mark.parametrize("warm", [False, True], ids=["no cache", "stale cache"])
def test_eight_searches_at_once_all_answer(chat, find, answers, rebuilt, warm):
    transcript = chat("a walrus in the importer")
    if warm:
        find()
    transcript.turn("go on")
    with ThreadPoolExecutor(8) as pool:
        runs = list(pool.map(lambda _: run_process(*SEARCH), range(8)))
    assert [(run.code, run.ids) for run in runs] == [(0, [transcript.id])] * 8
    assert answers(QUERY) == rebuilt(QUERY)


def test_while_another_process_writes_the_last_good_index_answers(indexed, chat, search, cache):
    chat("a new walrus")
    with held_by_another_process(cache / "refresh.lock"):
        found = search(QUERY)
    assert len(found["results"]) == 3
    assert "last good" in found["notes"][0]
    assert len(search(QUERY)["results"]) == 4


@pytest.mark.parametrize(
    ("event", "text", "options"),
    [
        ("open", ".jsonl", []),
        ("open", ".claude-find-", []),
        ("os.rename", "session-index.json", []),
        ("open", ".jsonl", ["--full"]),
        ("os.rename", "session-index.json", ["--full"]),
        ("os.remove", "text-", ["--full"]),
    ],
)
def test_after_a_kill_the_next_run_equals_a_rebuild(indexed, chat, answers, rebuilt, cache, event, text, options):
    indexed[0].turn("more on the walrus")
    indexed[1].path.unlink()
    added = chat("a new walrus")
    killed = subprocess.run([sys.executable, "-c", KILLED_AT, event, text, "index", *options], check=False, timeout=120)
    assert killed.returncode == -signal.SIGKILL
    added.path.unlink()
    chat("a newer importer")
    assert answers(QUERY) == rebuilt(QUERY)
    assert (len(list(cache.glob("text-*"))), list(cache.glob("*.tmp"))) == (1, [])


def overwrite_unnoticed(path):
    before = path.stat()
    path.write_bytes(b"\xa5" * before.st_size)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


DAMAGE = {
    "deleted": os.unlink,
    "cut short": lambda path: os.truncate(path, path.stat().st_size // 2),
    "overwritten with its old mtime": overwrite_unnoticed,
}


@pytest.mark.parametrize("changed", [False, True], ids=["unchanged home", "changed home"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_to_any_cache_file_is_mended(indexed, search, cache, tmp_path, damage, changed):
    sound = shutil.copytree(cache, tmp_path / "sound")
    if changed:
        indexed[1].turn("more on the walrus")
    expected, wrong = search(QUERY), []
    for kind in sorted({path.name if path.suffix == ".json" else path.suffix for path in sound.rglob("*.*")}):
        shutil.rmtree(cache)
        shutil.copytree(sound, cache)
        for path in cache.rglob(f"*{kind}"):
            DAMAGE[damage](path)
        wrong += [kind] * (search(QUERY) != expected)
    assert wrong == []


@pytest.mark.parametrize(
    "change",
    [
        lambda stored: stored | {"format": stored["format"] + 1},
        lambda stored: stored | {"homes": []},
        lambda stored: stored | {"text_folder": "../../.claude"},
        lambda stored: [stored],
    ],
    ids=["another version", "another shape", "another folder", "no object"],
)
def test_a_foreign_index_is_rebuilt(indexed, search, cache, change):
    expected, path = search(QUERY), cache / "session-index.json"
    stored = json.loads(path.read_text())
    path.write_text(json.dumps(change(stored)))
    assert search(QUERY) == expected
    assert json.loads(path.read_text())["text_folder"] != stored["text_folder"]
    assert json.loads(path.read_text())["format"] == stored["format"]


def test_a_cache_that_cannot_be_made_gives_a_message_and_an_answer(home, chat, cli, monkeypatch):
    transcript = chat("a walrus in the importer")
    (home / "file").touch()
    monkeypatch.setenv("CLAUDE_FIND_CACHE_DIR", str(home / "file" / "cache"))
    run = cli(*SEARCH)
    assert (run.code, run.ids) == (0, [transcript.id])
    assert "Cannot write the index" in run.err
    assert cli("index", "--json").json["error"] == "io_error"


def test_a_write_that_fails_midway_gives_a_message_and_a_current_answer(indexed, chat, cli, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    added = chat("a new walrus")
    monkeypatch.setattr(os, "replace", refuse)
    run = cli(*SEARCH)
    assert added.id in run.ids
    assert "Read-only" in run.err


@pytest.mark.parametrize("room", [0, 1500])
def test_a_full_disk_gives_a_message_and_an_answer(indexed, chat, answers, rebuilt, room):
    added = chat("a new walrus")
    run = run_process(*SEARCH, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    assert (run.code, added.id in run.ids) == (0, True)
    assert "Cannot write the index" in run.err
    assert len(run.err.splitlines()) == 1
    assert answers(QUERY) == rebuilt(QUERY)


def in_read_only_mounts(folders, *arguments):
    """As an agent's sandbox does it. Permissions would not stop a test that runs as root."""
    unshare, mount = (shutil.which(name, path=os.defpath) for name in ("unshare", "mount"))
    if not unshare or subprocess.run([unshare, "-rm", mount, "-V"], capture_output=True, check=False).returncode:
        pytest.skip("needs mount namespaces")
    script = "".join(shlex.join([mount, "--bind", "-o", "ro", str(path), str(path)]) + " && " for path in folders)
    command = [unshare, "-rm", "sh", "-c", script + 'exec "$@"', "sh", COMMAND, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=120, cwd="/proc")
    return Run(done.returncode, done.stdout, without_progress(done.stderr))


@pytest.mark.parametrize("also_read_only", [[], ["/tmp", "/var/tmp"]], ids=["cache", "temporary folders too"])
@pytest.mark.parametrize("is_stale", [False, True], ids=["current", "stale"])
def test_a_read_only_cache_is_searched_with_its_full_text(chat, find, cache, is_stale, also_read_only):
    indexed = chat("an importer", "It was the narwhal.")
    find()
    if is_stale:
        chat("a later narwhal")
    run = in_read_only_mounts([*also_read_only, cache], "search", "--no-llm", "--json", "narwhal")
    assert (run.code, run.ids) == (0, [indexed.id])
    assert "in memory" not in run.err
    assert ("last good index" in run.err) == is_stale


def test_an_old_full_text_that_is_in_use_is_removed_by_a_later_run(indexed, cli, find, cache, monkeypatch):
    def refuse_as_windows_does(path):
        if path.endswith(".store"):
            raise PermissionError
        os.remove(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "unlink", refuse_as_windows_does)
        cli("index", "--full")
    assert len(list(cache.glob("text-*"))) == 2
    find()
    assert len(list(cache.glob("text-*"))) == 1
