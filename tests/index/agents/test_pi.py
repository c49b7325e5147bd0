import json
import shutil

import pytest

from index.agents.base import Caller
from index.agents.pi import Pi
from tests.support import readers

pi = Pi()

CELERY = "01a2aba7-45d5-757b-8db7-b6930be1c9f9"


def entry(role, content, **fields):
    return {"type": "message", "message": {"role": role, "content": content}, **fields}


@pytest.fixture
def session(home):
    header = {"type": "session", "id": "s", "cwd": "/work"}
    return lambda *entries: readers.read_records(pi, home / "s.jsonl", [header, *entries])


@pytest.fixture
def sample(sample_home):
    return sample_home("pi")


@pytest.mark.parametrize("check", readers.HOME_CHECKS)
def test_sample_home(sample, check):
    check(pi, sample)


def test_damage_costs_no_turn(sample):
    readers.check_damage_costs_no_turn(pi, sample, CELERY)


def test_shell_escapes_and_summaries(sample):
    escape, _, summary = readers.read_home(pi, sample)[CELERY].said[-3:]
    assert (escape, summary[0]) == (("user", "local", "!echo local-shell-output"), "summary")


def test_the_first_format_has_no_tree(session):
    assert session(entry("user", "one"), entry("user", "two")).typed() == ["one", "two"]


@pytest.mark.parametrize("parent", ["lost", 7, "b"])
def test_a_broken_link_abandons_nothing(session, parent):
    found = session(entry("user", "one", id="a", parentId=None), entry("user", "two", id="b", parentId=parent))
    assert found.typed() == ["one", "two"]


def test_going_back_to_the_start_abandons_everything(session):
    assert session(
        entry("user", "one", id="a", parentId=None), entry("user", "two", id="b", parentId=None)
    ).typed() == ["two"]


def test_a_skill_reads_as_its_command(session):
    found = session(entry("user", '<skill name="pdf" location="/s">\nLong body\n</skill>\n\nmerge these'))
    assert found.said == [("user", "command", "/skill:pdf merge these")]


def test_writes_are_noted_and_thinking_is_not(session):
    calls = [{"type": "toolCall", "name": name, "arguments": {"path": f"{name}.md"}} for name in ("read", "edit")]
    found = session(entry("assistant", [{"type": "thinking", "thinking": "hm"}, *calls]))
    assert (found.wrote, found.said) == (["edit.md"], [("tool", "call", "read.md"), ("tool", "call", "edit.md")])


def test_the_session_folder_variable_serves_the_default_home_only(sample, home, monkeypatch):
    shutil.move(sample / "sessions/--home-pat-work-shop--", home / "flat")
    monkeypatch.setenv("PI_CODING_AGENT_SESSION_DIR", "~/flat")
    assert len(readers.discover(pi, sample)) == 5
    assert readers.discover(pi, home / "other") == []


def test_the_session_folder_setting(sample, home):
    shutil.move(sample / "sessions/--home-pat-work-shop--", home / "flat")
    (sample / "settings.json").write_text(json.dumps({"sessionDir": str(home / "flat")}))
    assert len(readers.discover(pi, sample)) == 5


def test_resuming_goes_by_path(home):
    assert pi.resume_arguments("s", "/s.jsonl", fork=False) == ["--session", "/s.jsonl"]
    assert pi.resume_arguments("s", "-s.jsonl", fork=True) == ["--fork", str(home / "-s.jsonl")]


def test_caller():
    assert pi.caller({"PI_SESSION_ID": "s"}) == Caller("pi", "s")
    assert pi.caller({"PI_CODING_AGENT_DIR": "/x"}) is None


def test_a_failed_write_wrote_nothing(session):
    calls = [{"type": "toolCall", "id": name, "name": "write", "arguments": {"path": name}} for name in "ab"]
    failure = {"type": "message", "message": {"role": "toolResult", "toolCallId": "a", "isError": True}}
    assert session(entry("assistant", calls), failure).wrote == ["b"]


def test_the_summary_of_an_abandoned_branch_is_read(session):
    assert session({"type": "branch_summary", "summary": "Tried Redis."}).said == [("summary", "text", "Tried Redis.")]
