"""OpenCode 2's tables. OpenCode 2.2.5 wrote the sample; its other tables were dropped."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from index.agents.opencode import AGENT as opencode
from tests.support import SAMPLE_HOMES, readers

RETRY = "ses_d51ffcbf4ffeEzu2FW5cee7SJN"
FORK = "ses_d51ff3bbaffejIHO7UVPMzudPT"
SURVEY = "ses_d51ff0aeaffeT1vzE9XNO3k4zR"
CHILD = "ses_d51fef9fbffecUrwZdWEQ2lpIn"
V1_SESSION = "ses_d5458b976ffeqdZa1nrdE0Djv2"
PROMPTS = ["Add a retry helper for the payment webhook", "Now add exponential backoff"]


@pytest.fixture
def sample(home):
    return shutil.copytree(SAMPLE_HOMES / "opencode-2", home / ".local/share/opencode")


@pytest.fixture
def sql(sample):
    return lambda *statement: readers.run_sql(sample / "opencode.db", *statement)


def test_sample_home(sample):
    found = readers.read_home(opencode, sample)
    assert (found[RETRY].typed(), found[RETRY].tokens) == (PROMPTS, 4200)
    assert (found[RETRY].tool_calls, found[RETRY].wrote) == ({"write": 1, "edit": 1}, ["retry.py"])
    assert ("tool", "result", "File not found: missing.py") in found[RETRY].said
    assert (found[FORK].typed(inherited=True), found[FORK].typed()) == (PROMPTS, ["Try a circuit breaker instead"])
    assert (found[FORK].thread.forked_from, found[FORK].tokens) == (RETRY, 1050)
    assert ("tool", "report", "No unused coupons were found.") in found[SURVEY].said
    assert (found[CHILD].thread.subagent_of, found[CHILD].typed()) == (SURVEY, [])
    assert not any(each.reading.skipped for each in found.values())


def test_other_types_of_message(sample, sql):
    before = set(readers.discover(opencode, sample))
    rows = {
        "synthetic": {"text": "Continue."},
        "skill": {"text": "A skill's text."},
        "shell": {"command": "ls", "output": {"output": "a.py"}},
        "compaction": {"summary": "So far."},
    }
    insert = "INSERT INTO session_message (id, session_id, type, seq, time_created, time_updated, data) VALUES "
    for seq, (kind, data) in enumerate(rows.items(), 100):
        sql(insert + "(?, ?, ?, ?, 1799e9, 1799e9, ?)", kind, RETRY, kind, seq, json.dumps(data))
    (changed,) = set(readers.discover(opencode, sample)) - before
    assert readers.read(opencode, changed).said[-4:] == [
        ("assistant", "text", "I finished that step."),
        ("user", "local", "!ls"),
        ("tool", "result", "a.py"),
        ("summary", "text", "So far."),
    ]


def test_an_upgraded_database_gives_each_session_once(sample, sql):
    old = shutil.copy(SAMPLE_HOMES / "opencode" / "opencode.db", sample.parent / "old.db")
    with closing(sqlite3.connect(sample / "opencode.db", isolation_level=None)) as database:
        database.execute("ATTACH ? AS old", (str(old),))
        for table in ("session", "message", "part"):
            database.execute(f"CREATE TABLE {table} AS SELECT * FROM old.{table}")
    sql("UPDATE session SET id = ? WHERE id = (SELECT min(id) FROM session)", RETRY)
    keys = [source.key for source in readers.discover(opencode, sample)]
    found = readers.read_home(opencode, sample)
    assert (keys.count(RETRY), found[RETRY].typed(), found[RETRY].thread.resumable) == (1, PROMPTS, True)
    assert found[V1_SESSION].typed()
    assert not found[V1_SESSION].thread.resumable


@pytest.mark.parametrize("change", ["CREATE TABLE session_v3 (id)", "UPDATE session_message SET type = 'turn'"])
def test_a_later_format_is_reported(sample, sql, cli, change):
    sql(change)
    assert "does not know" in cli("timeline").err


def test_fork_is_only_passed_to_a_client_that_has_it(sample, cli):
    refused = cli("resume", RETRY, "--fork", "--print")
    assert (refused.code, refused.out) == (1, "")
    assert "Resume without --fork" in refused.err
    assert cli("resume", RETRY, "--print").code == 0
