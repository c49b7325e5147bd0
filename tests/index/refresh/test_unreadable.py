"""A source that cannot be read keeps its last good sessions, and is reported until it reads again."""

import errno
import os
import subprocess
import sys
from contextlib import contextmanager

import pytest

from index.transcripts.events import Unreadable
from tests.support.readers import run_sql

DATABASES = {"opencode": "opencode.db", "codex": "state_5.sqlite"}

LOCKING_CLIENT = """
import sqlite3, sys
database = sqlite3.connect(sys.argv[1], isolation_level=None)
database.execute("PRAGMA journal_mode = WAL")
database.execute("CREATE TABLE first (x)")
database.execute("PRAGMA locking_mode = EXCLUSIVE")
database.execute("CREATE TABLE second (x)")
print(flush=True)
sys.stdin.read()
database.execute("PRAGMA locking_mode = NORMAL")
database.execute("SELECT * FROM second").fetchall()
database.close()
"""


@contextmanager
def locked(path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", LOCKING_CLIENT, path], **pipes) as client:
        client.stdout.readline()
        yield


@contextmanager
def corrupt(path):
    data = path.read_bytes()
    path.write_bytes(b"junk" * 100)
    yield
    path.write_bytes(data)


@contextmanager
def refused(function, path):
    real = getattr(os, function)

    def refusing(target, *arguments, **options):
        if str(target) == str(path):
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        return real(target, *arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, function, refusing)
        yield


@pytest.fixture
def state(cli, search):
    """The sessions' names by id, the number of notes on a search, and the files that doctor reports."""

    def look():
        found = search()
        files = [file["path"] for file in cli("doctor", "--json").json["skipped"]["files"]]
        return {result["session_id"]: result["name"] for result in found["results"]}, len(found["notes"]), files

    return look


@pytest.mark.parametrize("fault", [locked, corrupt])
@pytest.mark.parametrize("agent", DATABASES)
def test_an_unreadable_database(sample_home, state, monkeypatch, agent, fault):
    monkeypatch.setattr("index.transcripts.sqlite._BUSY_SECONDS", 0)
    database = sample_home(agent) / DATABASES[agent]
    database.with_name("session_index.jsonl").unlink(missing_ok=True)
    names, _, _ = state()
    assert any(names.values())
    with fault(database):
        assert state() == state() == (names, 1, [str(database)])
    assert state() == (names, 0, [])


def test_a_database_that_locks_in_the_middle_of_a_refresh(sample_home, state, find):
    database = sample_home("opencode") / "opencode.db"
    (names, _, _), found = state(), find("resolver")
    run_sql(database, "UPDATE session SET title = 'renamed'")

    def refuse(*_):
        raise Unreadable("database is locked")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("index.agents.opencode.storage.read", refuse)
        assert state() == (names, 1, [str(database)])
        assert find("resolver") == found != []
    assert "renamed" in state()[0].values()


@pytest.mark.parametrize("function", ["open", "scandir"])
def test_an_unreadable_file_or_folder(chat, state, find, function):
    transcript = chat("a walrus here")
    assert find("walrus") == [transcript.id]
    transcript.turn("a narwhal too")
    path = transcript.path if function == "open" else transcript.path.parent
    with refused(function, path):
        assert state() == ({transcript.id: None}, 1, [str(path)])
        assert find("walrus") == [transcript.id]
    assert (find("narwhal"), state()[1:]) == ([transcript.id], (0, []))
