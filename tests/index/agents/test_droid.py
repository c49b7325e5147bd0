import json

import pytest

from index.agents.base import ResumeRequest, Unavailable
from index.agents.droid import AGENT as droid
from tests.support import readers

RETRY = "0de9aab2-cec2-4f02-9256-7488d81ce6f3"
HEADER = {"type": "session_start", "id": "s", "title": "New Session", "cwd": "/shop"}


@pytest.fixture
def sample(sample_home):
    return sample_home("droid")


def message(role, *blocks, **fields):
    content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
    return {"type": "message", "message": {"role": role, "content": content, **fields}}


@pytest.mark.parametrize("check", readers.HOME_CHECKS)
def test_sample_home(sample, check):
    check(droid, sample)


def test_damage_costs_no_turn(sample):
    readers.check_damage_costs_no_turn(droid, sample, RETRY)


def test_only_typed_text_is_the_persons(tmp_path):
    records = [
        HEADER | {"lastCwd": "/blog"},
        message("user", "<system-reminder>context</system-reminder>", "one"),
        message("user", "hook ran", visibility="user_only"),
        message("user", "Request interrupted by user"),
        {"type": "compaction_state", "summaryText": "So far."},
    ]
    found = readers.read_records(droid, tmp_path / "s.jsonl", records)
    assert found.said == [("user", "text", "one"), ("summary", "text", "So far.")]
    assert (found.thread.directory, found.thread.generated_title) == ("/blog", None)


@pytest.mark.parametrize(("is_error", "wrote"), [(False, ["/a.py"]), (True, [])])
def test_a_failed_edit_wrote_nothing(tmp_path, is_error, wrote):
    call = message("assistant", {"type": "tool_use", "id": "c", "name": "Edit", "input": {"file_path": "/a.py"}})
    result = message("user", {"type": "tool_result", "tool_use_id": "c", "is_error": is_error, "content": "…"})
    assert readers.read_records(droid, tmp_path / "s.jsonl", [HEADER, call, result]).wrote == wrote


def test_archiving_changes_only_the_settings(sample, cli):
    assert not cli("resolve", "--agent", "droid", "--json", RETRY).json["archived"]
    next(sample.rglob(f"{RETRY}.settings.json")).write_text(json.dumps({"archivedAt": "2026-12-25T15:00:00Z"}))
    assert cli("resolve", "--agent", "droid", "--json", RETRY).json["archived"]


def test_resuming():
    command = droid.resume(ResumeRequest(RETRY, "", home="/d/.factory", fork=True, skip_permissions=True))
    assert command.argv == ["droid", "--fork", RETRY, "--auto", "high"]
    assert droid.default_home(command.variables) == "/d/.factory"
    assert isinstance(droid.resume(ResumeRequest(RETRY, "", home="/d/backup")), Unavailable)
