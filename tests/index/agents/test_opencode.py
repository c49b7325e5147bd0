import json
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

from index.agents.base import Caller
from index.agents.opencode import OpenCode
from index.transcripts.events import Unreadable
from tests.support import readers

opencode = OpenCode()

GRAPHQL = "ses_d5458b976ffeqdZa1nrdE0Djv2"
HINTS = "ses_d54585f0dffeK7EKsKGSTclQK2"
STORED = "ses_d54542bc0ffeDimrKu0hLfyRik"

RENAMING_CLIENT = """
import sqlite3, sys
database = sqlite3.connect(sys.argv[1], isolation_level=None)
database.execute("PRAGMA journal_mode = WAL")
database.execute("UPDATE session SET title = 'only in the log'")
print(flush=True)
sys.stdin.read()
database.close()
"""


@contextmanager
def running_client(path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", RENAMING_CLIENT, path], **pipes) as client:
        client.stdout.readline()
        yield


@pytest.fixture
def sample(sample_home):
    return sample_home("opencode")


@pytest.fixture
def sql(sample):
    return lambda *statement: readers.run_sql(sample / "opencode.db", *statement)


@pytest.fixture
def with_part(sample, sql):
    """Reads a session after putting `data` in the place of one of its parts."""

    def read(holding, data):
        sql("UPDATE part SET data = ? WHERE session_id = ? AND instr(data, ?)", data, HINTS, holding)
        return readers.read_home(opencode, sample)[HINTS]

    return read


@pytest.mark.parametrize("check", readers.HOME_CHECKS)
def test_sample_home(sample, check):
    check(opencode, sample)


def test_shell_escapes_and_summaries(sample):
    assert readers.read_home(opencode, sample)[HINTS].said[2:] == [
        ("user", "local", "!echo local-shell-output"),
        ("tool", "result", "local-shell-output\n"),
        ("summary", "text", "Auto: type hints"),
    ]


@pytest.mark.parametrize("state", ["open", "closed", "crashed", "copied without its index", "log damaged"])
def test_the_log_is_read_and_no_file_is_touched(sample, state):
    def check(home, name="only in the log"):
        before = readers.files_in(home)
        assert readers.read_home(opencode, home)[GRAPHQL].thread.name == name
        assert readers.files_in(home) == before

    with running_client(sample / "opencode.db"):
        copy = shutil.copytree(sample, sample.with_name("a copy?#%"))
        if state == "open":
            check(sample)
    if state == "closed":
        check(sample)
    elif state == "crashed":
        check(copy)
    elif state != "open":
        (copy / "opencode.db-shm").unlink()
        if state == "log damaged":
            (copy / "opencode.db-wal").write_bytes(b"junk" * 2000)
        check(copy, "graphql-perf" if state == "log damaged" else "only in the log")


def test_credentials_cannot_be_reached_through_a_view(sample, sql):
    source = readers.read_home(opencode, sample)[GRAPHQL].source
    sql("DROP TABLE part")
    sql("CREATE TABLE login (id, message_id, data)")
    sql("CREATE VIEW part AS SELECT * FROM login")
    with pytest.raises(Unreadable, match="prohibited"):
        readers.read(opencode, source)


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE session SET title = 'renamed' WHERE id = ?",
        "UPDATE part SET time_updated = time_updated + 1 WHERE id = (SELECT min(id) FROM part WHERE session_id = ?)",
        "DELETE FROM message WHERE id = (SELECT min(id) FROM message WHERE session_id = ?)",
    ],
)
def test_a_change_marks_only_its_session(sample, sql, change):
    before = set(readers.discover(opencode, sample))
    sql(change, GRAPHQL)
    assert [source.key for source in set(readers.discover(opencode, sample)) - before] == [GRAPHQL]


def test_undone_turns_are_hidden_but_counted(sample, sql):
    ((message_id,),) = sql("SELECT message_id FROM part WHERE session_id = ? AND data LIKE '%Now add%'", GRAPHQL)
    sql("UPDATE session SET revert = ? WHERE id = ?", json.dumps({"messageID": message_id}), GRAPHQL)
    found = readers.read_home(opencode, sample)[GRAPHQL]
    assert (found.typed(), found.tokens) == (["Fix the N+1 queries in the GraphQL product resolver"], 4380)


@pytest.mark.parametrize("data", ["{", "[]", 7, b"\xff", '{"type": "text", "text": 1}'])
def test_a_damaged_part_costs_only_itself(with_part, data):
    found = with_part("Annotate", data)
    assert (found.typed(), sum(found.reading.skipped.values())) == (["Add type hints to @src/cart.py"], 1)


@pytest.mark.parametrize(("stored", "typed"), [(r'"say \"hi\""', 'say "hi"'), ('"a" or "b"', '"a" or "b"')])
def test_only_the_clients_quotes_are_removed(with_part, stored, typed):
    assert with_part("Add type hints", json.dumps({"type": "text", "text": stored})).typed() == [typed]


@pytest.mark.parametrize(("status", "wrote"), [("completed", ["a.md"]), ("error", [])])
def test_writes_are_noted(with_part, status, wrote):
    part = {"type": "tool", "tool": "write", "state": {"status": status, "input": {"filePath": "a.md"}}}
    assert with_part("Annotate", json.dumps(part)).wrote == wrote


def test_a_damaged_database_is_reported_and_spares_the_older_files(sample):
    (sample / "opencode.db").write_bytes(b"junk" * 100)
    (source,) = readers.discover(opencode, sample)
    assert readers.read(opencode, source).thread.session_id == STORED
    assert list(opencode.read_shared(str(sample)).problems) == [str(sample / "opencode.db")]


def test_the_database_wins_over_the_older_files(sample, sql):
    sql("UPDATE session SET id = ? WHERE id = ?", STORED, HINTS)
    assert not [source for source in readers.discover(opencode, sample) if source.files]


@pytest.mark.parametrize("absolute", [False, True])
def test_the_database_variable_serves_the_default_home_only(sample, home, monkeypatch, absolute):
    moved = (sample / "opencode.db").rename(sample / "mine.sqlite")
    monkeypatch.setenv("OPENCODE_DB", str(moved) if absolute else moved.name)
    assert GRAPHQL in readers.read_home(opencode, sample)
    assert readers.discover(opencode, home / "other") == []
    assert opencode.home_environment("/d/opencode")["OPENCODE_DB"] == "/d/opencode/opencode.db"


def test_pointing_the_client_at_a_home():
    assert opencode.default_home({"XDG_DATA_HOME": "/d"}) == "/d/opencode"
    assert opencode.home_environment("/d/opencode") == {"XDG_DATA_HOME": "/d"}
    assert opencode.home_environment("/d/backup") == {"OPENCODE_DB": "/d/backup/opencode.db"}


def test_resuming():
    assert opencode.resume_arguments(GRAPHQL, "", fork=True) == ["--session", GRAPHQL, "--fork"]
    assert set(GRAPHQL) <= set(opencode.id_characters)


def test_caller():
    assert opencode.caller({"OPENCODE": "1"}) == Caller("opencode", None)
    assert opencode.caller({"OPENCODE_DB": "x"}) is None
