import json
import shutil
import time
from collections import Counter
from datetime import UTC, datetime

import pytest

from index.agents import AGENTS
from index.store.fulltext import FullText
from index.store.session_index import CacheDamaged
from tests.support import SAMPLE_HOMES

CALL_TOKENS = 15


@pytest.fixture
def stats(cli):
    return lambda *arguments: {row["key"]: row["total"] for row in cli("stats", *arguments, "--json").json["rows"]}


def fork_of(parent, session, directory):
    fork = session(directory, at=parent.time)
    shutil.copyfile(parent.path, fork.path)
    return fork.turn("And another way?")


@pytest.mark.parametrize("agent", AGENTS)
def test_totals_equal_what_the_sample_homes_were_served(agent, cli, sample_home, stats):
    sample_home(agent)
    expected = json.loads((SAMPLE_HOMES / f"{agent}.expected.json").read_text())
    sessions = expected["sessions"].values()
    if agent == "claude":
        tokens = expected["token_total_all_sessions"]
        calls = [session["tool_calls"][scope] for session in sessions for scope in ("own", "subagents")]
    else:
        tokens = sum(session["total_tokens"] or 0 for session in sessions)
        calls = [session["tool_calls"] for session in sessions]
    assert stats("tools") == sum(map(Counter, calls), Counter())
    for group in ("day", "project", "agent", "model"):
        answer = cli("stats", "tokens", "--group-by", group, "--json").json
        parts = [row[part] for row in answer["rows"] for part in ("input", "cache_read", "cache_write", "output")]
        assert answer["total"] == sum(row["total"] for row in answer["rows"]) == sum(parts) == tokens


def test_copied_calls_are_the_parents_even_when_a_filter_leaves_only_the_fork(session, stats):
    parent = session("/work/shop").turn("Plan the cart").tool("Bash", {"command": "ls"})
    fork_of(parent, session, "/work/spike")
    assert stats("tokens", "--group-by", "project") == {"/work/shop": 2 * CALL_TOKENS, "/work/spike": CALL_TOKENS}
    assert stats("tokens", "--group-by", "agent", "--project", "spike") == {"claude": CALL_TOKENS}
    assert stats("tools", "--project", "spike") == {}


def test_forks_of_a_deleted_parent_count_its_calls_once(session, stats):
    parent = session().turn("Plan the cart")
    for directory in ("/work/one", "/work/two"):
        fork_of(parent, session, directory)
    parent.path.unlink()
    assert stats("tokens", "--group-by", "model") == {"claude-test": 3 * CALL_TOKENS}


def test_days_and_time_filters_go_by_each_calls_local_time(session, stats, monkeypatch):
    long = session(at=datetime(2026, 3, 2, 23, tzinfo=UTC)).turn("Start")
    long.time = datetime(2026, 3, 5, 9, tzinfo=UTC)
    long.turn("Go on").turn("Finish")
    monkeypatch.setenv("TZ", "JST-9")
    time.tzset()
    assert list(stats("tokens").items()) == [("2026-03-03", CALL_TOKENS), ("2026-03-05", 2 * CALL_TOKENS)]
    assert stats("tokens", "--until", "2026-03-03") == {"2026-03-03": CALL_TOKENS}
    assert stats("tokens", "--since", "2026-03-04") == {"2026-03-05": 2 * CALL_TOKENS}


def test_a_call_reported_again_in_a_later_call_log_counts_once_by_its_last_report(session, stats, monkeypatch):
    monkeypatch.setattr("index.refresh.builder.CALL_LOG_SIZE", 1)
    long = session()
    for output in (1, 20, 300):
        message = {"id": "msg_1", "model": "claude-test", "content": "On it.", "usage": {"output_tokens": output}}
        long.user("Go on").assistant("", message=message)
    long.turn("Finish")
    assert stats("tokens") == {"2026-03-02": 300 + CALL_TOKENS}


def test_bars_are_to_scale_and_names_are_plain_text(cli, session):
    session().user("Look").tool("Read", {}).tool("Read", {}).tool("Odd\x1b[2J", {})
    _, read, odd, _, total = cli("stats", "tools").out.splitlines()
    assert (read.split()[0], odd.split()[0]) == ("Read", "Odd")
    assert read.count("█") == 2 * odd.count("█") > 0
    assert total == "3 tool calls in 1 session"


def test_tokens_cannot_be_grouped_by_tool(cli):
    run = cli("stats", "tokens", "--group-by", "tool", "--json")
    assert (run.code, run.json["error"]) == (2, "bad_argument")


def test_no_history_is_an_empty_answer(cli):
    run = cli("stats", "tokens", "--json")
    assert (run.code, run.json["total"], run.json["rows"]) == (1, 0, [])
    assert "No sessions found" in run.err


def test_a_damaged_index_is_rebuilt(session, stats, monkeypatch):
    session().turn("Plan the cart")
    call_log = FullText.call_log

    def fail_once(*_):
        monkeypatch.setattr(FullText, "call_log", call_log)
        raise CacheDamaged

    monkeypatch.setattr(FullText, "call_log", fail_once)
    assert stats("tokens") == {"2026-03-02": CALL_TOKENS}
