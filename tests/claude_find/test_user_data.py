"""The file of pins, notes and moves loses nothing."""

import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from claude_find.folders import cache_folder, data_folder
from claude_find.user_data import UserDataFile
from tests.support.cli import run_process

VERSION_1 = Path(__file__).parent.parent / "released/user-data-v1.json"
WRITER = """
import sys
from claude_find.folders import data_folder
from claude_find.user_data import UserDataFile
from index.library import Pin

for number in range(15):
    with UserDataFile(data_folder()).editing() as data:
        data.pins.append(Pin("claude", f"{sys.argv[1]}-{number}"))
"""


@pytest.fixture
def file():
    return Path(UserDataFile(data_folder()).path)


def pinned_ids():
    return {pin.session_id for pin in UserDataFile(data_folder()).read().pins}


@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf"])
def test_version_1_opens_whole_with_or_without_a_cache(cli, session, file, start):
    transcript = session(session_id="1b6f0c52-7d3e-4a91-8c44-5e2a9f10d7b3").turn("hello")
    file.parent.mkdir(parents=True)
    file.write_bytes(start + VERSION_1.read_bytes())
    for _ in range(2):
        record = cli("resolve", transcript.id).json
        assert (record["pinned"], record["annotation"]) == (True, "the design we agreed on")
        assert record["directory"] == "/work/storefront"
        shutil.rmtree(cache_folder())


def test_writers_at_once_lose_nothing():
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, name]) for name in "abc"]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert len(pinned_ids()) == 45


def test_a_killed_writer_leaves_the_file_as_it_was_and_no_litter(cli, session, file):
    first, second = session().turn("hello"), session().turn("goodbye")
    cli("pin", first.id)
    killed = f"import os\nos.replace = lambda *_: os.kill(os.getpid(), 9)\n{WRITER}"
    assert subprocess.run([sys.executable, "-c", killed, "a"], check=False).returncode == -signal.SIGKILL
    assert pinned_ids() == {first.id}
    cli("pin", second.id)
    assert pinned_ids() == {first.id, second.id}
    assert not list(file.parent.rglob("*.tmp"))


def test_a_full_disk_leaves_the_file_as_it_was(cli, session, file, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # The limit would cut those files short too.
    transcript = session().turn("hello")
    cli("pin", transcript.id, "--note", "first")
    before = file.read_bytes()
    run = run_process(
        "pin", transcript.id, "--note", "second", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))
    )
    assert (run.code, file.read_bytes()) == (1, before)
    assert "Cannot save" in run.err


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "damaged"),
        (b'{"version": 1, "pins": [{"agent', "damaged"),
        (b'{"version": 1, "pins": [{"agent": "\xff", "session_id": "a"}]}', "damaged"),
        (b'{"version": 1, "tags": []}', "damaged"),
        (b'{"version": 2, "pins": {}}', "newer"),
    ],
)
def test_a_damaged_or_newer_file_is_reported_and_never_overwritten(cli, session, file, content, cause):
    transcript = session().turn("flaky webhook")
    cli("pin", transcript.id)
    file.write_bytes(content)
    search = cli("search", "--no-llm", "--json", "webhook")
    assert search.ids == [transcript.id]
    assert cause in search.out + search.err
    for command in (["pin", transcript.id], ["resume", transcript.id, "--dir", "."]):
        refused = cli(*command, "--json")
        assert (refused.code, refused.json["error"]) == (1, "bad_user_data")
        assert str(file) in refused.json["detail"]
    assert file.read_bytes() == content


def test_doctor_reports_a_damaged_file(cli, session, file):
    cli("pin", session().turn("hello").id)
    file.write_text("{")
    (detail,) = [each["detail"] for each in cli("doctor", "--json").json["findings"] if each["code"] == "bad_user_data"]
    assert "is damaged" in detail


def test_a_file_that_was_moved_away_comes_back_from_its_backup(cli, session, file):
    first, second = session().turn("one"), session().turn("two")
    cli("pin", first.id)
    file.unlink()
    assert "Restored your pins" in cli("pin", second.id).err
    assert pinned_ids() == {first.id, second.id}
