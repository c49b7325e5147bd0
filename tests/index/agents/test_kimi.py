import json
from hashlib import md5

import pytest

from index.agents.kimi import AGENT as kimi
from tests.support import readers

RETRY = "session_70f98440-d5ac-46b5-ac21-a94e37151715"
OLD = "11111111-0000-4000-8000-000000000000"
HEADER = {"type": "metadata", "protocol_version": "1.5"}


@pytest.fixture
def sample(sample_home):
    return sample_home("kimi")


@pytest.fixture
def read(tmp_path):
    return lambda *records: readers.read_records(kimi, tmp_path / "s/agents/main/wire.jsonl", [HEADER, *records])


def prompt(*texts, record="turn.prompt", **origin):
    return {"type": record, "input": [{"type": "text", "text": text} for text in texts], "origin": origin}


def appended(role, text, **fields):
    return {"type": "context.append_message", "message": {"role": role, "content": [{"text": text}], **fields}}


@pytest.mark.parametrize("check", readers.HOME_CHECKS)
def test_sample_home(sample, check):
    check(kimi, sample)


def test_only_typed_text_is_the_persons(read):
    found = read(
        prompt("a skill's text", "one", skillActivations=[{}]),
        prompt("two", record="turn.steer"),
        prompt("task finished", kind="background_task"),
        prompt("a skill's text", kind="skill_activation", trigger="user-slash", skillName="review", skillArgs="cart"),
        appended(
            "user", "<bash-input>\na &amp;&amp; b\n</bash-input>", origin={"kind": "shell_command", "phase": "input"}
        ),
    )
    assert found.said == [
        ("user", "text", "one"),
        ("user", "text", "two"),
        ("user", "command", "/review cart"),
        ("user", "local", "!a && b"),
    ]


def test_undo_counts_prompts_and_slash_skills(read):
    skill = prompt("text", kind="skill_activation", trigger="user-slash", skillName="review")
    undo = {"type": "context.undo", "count": 2}
    found = read(prompt("one"), prompt("two"), prompt("go on", kind="system_trigger"), skill, undo, prompt("three"))
    assert [text for _, _, text in found.said] == ["one", "three"]


@pytest.mark.parametrize(("is_error", "wrote"), [(False, ["a.py"]), (True, [])])
def test_a_failed_edit_wrote_nothing(read, is_error, wrote):
    events = [
        {"type": "tool.call", "toolCallId": "c", "name": "Edit", "args": {"path": "a.py"}},
        {"type": "tool.result", "toolCallId": "c", "result": {"output": "…", "isError": is_error}},
    ]
    assert read(*({"type": "context.append_loop_event", "event": event} for event in events)).wrote == wrote


def test_an_imported_session_holds_its_replies_as_context(read):
    call = {"id": "c", "name": "WriteFile", "arguments": '{"path": "a.py"}'}
    found = read(prompt("one"), appended("user", "one"), appended("assistant", "Done.", toolCalls=[call]))
    assert (found.said[:2], found.wrote) == ([("user", "text", "one"), ("assistant", "text", "Done.")], ["a.py"])


def test_a_rename_changes_only_the_state(sample, cli):
    cli("index")
    path = next(sample.rglob(f"{RETRY}/state.json"))
    path.write_text(path.read_text().replace("webhook-retry", "gecko"))
    assert cli("resolve", "--agent", "kimi", "--json", "gecko").json["session_id"] == RETRY


def test_a_listed_id_goes_beyond_the_prefix_that_all_share(sample, cli):
    assert "session_70f9" in cli("timeline").out
    assert cli("resolve", "--agent", "kimi", "--json", "70F98440").json["session_id"] == RETRY


def test_kimi_cli_sessions_are_listed_until_they_are_imported(sample, home, cli):
    messages = [("TurnBegin", {"user_input": "feed the gecko"}), ("ContentPart", {"type": "text", "text": "Fed."})]
    records = [{"timestamp": 1.78e9, "message": {"type": kind, "payload": payload}} for kind, payload in messages]
    readers.write_lines(home / ".kimi/sessions" / md5(b"/zoo").hexdigest() / OLD / "wire.jsonl", records)
    (home / ".kimi/kimi.json").write_text(json.dumps({"work_dirs": [{"path": "/zoo"}]}))
    (record,) = cli("search", "--no-llm", "--json", "gecko").json["results"]
    assert (record["session_id"], record["directory"], record["resumable"]) == (OLD, "/zoo", False)
    readers.write_lines(sample / f"sessions/wd/ses_{OLD}/agents/main/wire.jsonl", [HEADER, prompt("feed the gecko")])
    assert cli("search", "--no-llm", "--json", "gecko").ids == [f"ses_{OLD}"]
