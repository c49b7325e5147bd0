import pytest

from index.agents.base import Caller
from index.agents.copilot import Copilot
from tests.support import readers

copilot = Copilot()

OAUTH = "ba6f84ec-8b78-451b-b21f-aea0ed6f761e"
WITH_SUBAGENT = "27cad2e1-054d-4f3a-9163-209c4238b5bd"


def event(kind, **data):
    return {"type": kind, "data": data}


@pytest.fixture
def log(home):
    start = event("session.start", sessionId="s")
    return lambda *events: readers.read_records(copilot, home / "session-state/s.jsonl", [start, *events])


@pytest.fixture
def sample(sample_home):
    return sample_home("copilot")


@pytest.mark.parametrize("check", readers.HOME_CHECKS)
def test_sample_home(sample, check):
    check(copilot, sample)


def test_damage_costs_no_turn(sample):
    readers.check_damage_costs_no_turn(copilot, sample, OAUTH)


def test_continuing_equals_fresh(sample):
    assert readers.check_continuing_equals_fresh(copilot, sample) > 300


def test_a_subagent_speaks_as_the_assistant(sample):
    said = readers.read_home(copilot, sample)[WITH_SUBAGENT].said
    assert ("assistant", "text", "List queries built by concatenation.") in said
    assert ("tool", "report", "Only the search endpoint concatenates.") in said
    assert not [text for _, _, text in said if "exit code" in text]


@pytest.mark.parametrize(
    ("workspace", "name"),
    [
        ("name: 1.10\nuser_named: true", "1.10"),
        ("name: 'a: b'\nuser_named: true", "a: b"),
        ("name: first prompt\nuser_named: false", None),
        ("name: [", None),
        ("- name", None),
    ],
)
def test_a_rename_is_noticed(sample, workspace, name):
    before = set(readers.discover(copilot, sample))
    (sample / "session-state" / OAUTH / "workspace.yaml").write_text(workspace)
    (changed,) = set(readers.discover(copilot, sample)) - before
    thread = readers.read(copilot, changed).thread
    assert (thread.name, thread.directory) == (name, "/home/pat/work/shop")


def test_without_usage_records_the_last_total_counts(log, home):
    totals = [event("session.shutdown", modelMetrics={"m": {"usage": {"inputTokens": count}}}) for count in (10, 25)]
    found = log(*totals)
    assert found.tokens == 25
    assert readers.discover(copilot, home) == [found.source]


def test_only_what_the_person_entered_is_theirs(log):
    found = log(
        event("user.message", content="A skill's body", source="skill-pdf"),
        event("user.message", content="<system_notification>done</system_notification>"),
        event("user.message", content="kept", toolName=[]),
        event("tool.user_requested", arguments={"command": "ls"}),
        event("tool.execution_start", toolCallId="1", toolName="ask_user"),
        event("tool.execution_complete", toolCallId="1", result={"content": "User selected: Postgres"}),
    )
    entered = [(kind, text) for role, kind, text in found.said if role == "user"]
    assert entered == [("text", "kept"), ("local", "!ls"), ("answer", "Postgres")]


def test_writes_are_noted(log):
    found = log(
        event("tool.execution_start", toolName="create", arguments={"path": "a.md"}),
        event("tool.execution_start", toolName="str_replace_editor", arguments={"command": "view", "path": "b.md"}),
        event("tool.execution_start", toolName="apply_patch", arguments="*** Begin Patch\n*** Add File: c.md\n"),
    )
    assert found.wrote == ["a.md", "c.md"]


def test_resuming_cannot_fork():
    assert copilot.resume_arguments("-x", "", fork=False) == ["--resume=-x"]


def test_caller():
    assert copilot.caller({"COPILOT_AGENT_SESSION_ID": "s"}) == Caller("copilot", "s")
    assert copilot.caller({"COPILOT_HOME": "/x"}) is None


def test_a_failed_write_wrote_nothing(log):
    calls = [event("tool.execution_start", toolCallId=name, toolName="edit", arguments={"path": name}) for name in "ab"]
    assert log(*calls, event("tool.execution_complete", toolCallId="a", success=False)).wrote == ["b"]


def shutdown(**tokens):
    return event("session.shutdown", modelMetrics={model: {"usage": {"inputTokens": n}} for model, n in tokens.items()})


REPLY = event("assistant.message", content="Done.", outputTokens=7)


@pytest.mark.parametrize(
    ("events", "tokens"),
    [
        ([shutdown(a=100), shutdown(a=150)], 150),
        ([shutdown(a=100), shutdown(a=20), shutdown(a=30)], 130),
        ([shutdown(a=100, b=5), shutdown(b=10)], 115),
        ([shutdown(a=100), shutdown()], 100),
        ([REPLY, REPLY], 14),
        ([REPLY, shutdown(a=100)], 100),
        ([REPLY, event("session.resume"), REPLY, shutdown(a=100)], 107),
    ],
)
def test_totals_without_usage_records(log, events, tokens):
    assert log(*events).tokens == tokens


def test_the_directory_is_the_latest_of_the_session_itself(log):
    moves = [event("session.resume", context={"cwd": "/a"}), event("session.context_changed", cwd="/b")]
    assert log(*moves, event("session.context_changed", cwd="/c") | {"agentId": "x"}).thread.directory == "/b"
