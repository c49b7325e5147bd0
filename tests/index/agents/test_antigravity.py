import json
import os

import pytest

from index.agents.antigravity import AGENT as agy
from index.agents.base import Command, OpenApp, ResumeRequest, Unavailable
from index.transcripts.events import Unreadable
from index.transcripts.protobuf import Protobuf
from tests.support import readers

RETRY = "0120a4f9-196a-4f9e-b9f5-23f31f914da7"
CHILD = "e1c80488-853d-46ab-9d6d-ecfe30d8930f"
FEED = "8a9fd7df-da80-4921-bdc4-079f9a528ce8"
NEW = "11111111-0000-4000-8000-000000000000"
START = 1_796_119_200


@pytest.fixture
def sample(sample_home):
    return sample_home("antigravity")


def varint(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def encode(fields):
    data = b""
    for number, value in fields.items():
        if isinstance(value, int):
            data += varint(number << 3) + varint(value)
        else:
            body = encode(value) if isinstance(value, dict) else value.encode()
            data += varint(number << 3 | 2) + varint(len(body)) + body
    return data


def write_database(home, session_id, metadata, steps=(), parent=None):
    path = home / "conversations" / f"{session_id}.db"
    path.parent.mkdir(exist_ok=True)
    readers.run_sql(path, "CREATE TABLE steps (idx, step_type, status, step_payload)")
    for table, record in (("trajectory_metadata_blob", metadata), ("parent_references", {5: 2, 6: parent or ""})):
        readers.run_sql(path, f"CREATE TABLE {table} (id, data)")
        readers.run_sql(path, f"INSERT INTO {table} VALUES ('main', ?)", encode(record))
    for index, (step_type, status, payload) in enumerate(steps):
        readers.run_sql(path, "INSERT INTO steps VALUES (?, ?, ?, ?)", index, step_type, status, encode(payload))
    return path


@pytest.mark.parametrize(
    "check", [readers.check_sample_home, readers.check_compressed_mirror, readers.check_no_bytes_crash]
)
def test_sample_home(sample, check):
    check(agy, sample)


def test_either_transcript_names_its_conversation(sample, cli):
    for path in (sample / "brain" / RETRY).rglob("*.jsonl"):
        assert f"Id: {RETRY}" in cli("show", path).out
        assert "Webhook Retry Helper" in agy.source_at(str(path))[1].detail
    assert agy.source_at(str(sample / "history.jsonl")) is None


def test_a_conversation_with_only_its_database(sample):
    call = {1: "call_1", 2: "write_to_file", 3: json.dumps({"TargetFile": "/my shop/a.py"})}
    steps = [
        (14, 3, {5: {1: {1: START}}, 19: {2: "Plan the sale"}}),
        (15, 3, {5: {1: {1: START + 1}, 9: {2: 500, 3: 5}}, 20: {1: "Planned."}}),
        (14, 3, {5: {1: {1: START + 20}}, 19: {2: "Write it down"}}),
        (15, 3, {5: {1: {1: START + 21}, 9: {2: 800, 3: 50, 5: 200}}, 20: {3: "Thinking.", 7: call}}),
        (132, 7, {5: {1: {1: START + 22}, 4: call}, 31: {2: "permission denied"}}),
    ]
    write_database(sample, NEW, {1: {1: "file:///my%20shop"}, 2: {1: START + 10}}, steps, parent=RETRY)
    found = readers.read_home(agy, sample)[NEW]
    assert (found.typed(inherited=True), found.typed()) == (["Plan the sale"], ["Write it down"])
    assert (found.thread.directory, found.thread.forked_from) == ("/my shop", RETRY)
    assert (found.tokens, found.tool_calls, found.wrote) == (1050, {"write_to_file": 1}, [])
    assert found.said[-1] == ("tool", "result", "permission denied")


def test_the_database_gives_the_directory_and_parent_and_is_needed_to_resume(sample):
    write_database(sample, FEED, {7: "file:///c%3A/work/blog", 5: RETRY})
    found = readers.read_home(agy, sample)
    assert (found[FEED].thread.directory, found[FEED].thread.subagent_of) == ("c:\\work\\blog", RETRY)
    assert (found[FEED].thread.resumable, found[RETRY].thread.resumable) == (True, False)


def test_a_damaged_database_spares_the_transcript(sample):
    write_database(sample, FEED, {}).write_bytes(b"junk" * 100)
    assert readers.read_home(agy, sample)[FEED].typed() == ["Why does the RSS feed fail validation?"]


def test_conversations_that_no_file_lists(sample):
    (sample / "conversation_summaries.db").unlink()
    (sample / "cache" / "last_conversations.json").unlink()
    found = readers.read_home(agy, sample)
    assert found[FEED].thread.directory == "/home/dev/work/blog"
    assert (found[CHILD].thread.subagent_of, found[CHILD].typed()) == (RETRY, [])


def test_a_rename_and_archiving(sample):
    (sample / "annotations").mkdir()
    (sample / "annotations" / f"{FEED}.pbtxt").write_text(r'title:"caf\303\251 \"é\"" archived:true view:{seconds:1}')
    thread = readers.read_home(agy, sample)[FEED].thread
    assert (thread.name, thread.archived) == ('café "é"', True)


def test_plans_and_failed_edits_are_not_written_files(sample):
    targets = [f"{sample}/brain/{NEW}/task.md", "/shop/failed.py", "/shop/a.py"]
    calls = [{"name": "replace_file_content", "args": {"TargetFile": target}} for target in targets]
    results = [{"source": "MODEL", "type": "GENERIC", "status": status} for status in ("DONE", "ERROR", "DONE")]
    path = sample / "brain" / NEW / ".system_generated" / "logs" / "transcript_full.jsonl"
    readers.write_lines(path, [{"source": "MODEL", "type": "PLANNER_RESPONSE", "tool_calls": calls}, *results])
    assert readers.read_home(agy, sample)[NEW].wrote == ["/shop/a.py"]


def test_an_encrypted_conversation_is_reported_unless_it_has_a_transcript(sample, cli):
    (sample / "conversations").mkdir()
    for session_id in (NEW, FEED):
        (sample / "conversations" / f"{session_id}.pb").write_bytes(b"\x93\x01")
    assert ["Encrypted" in cli("timeline").err for _ in range(3)] == [True, True, True]
    assert cli("timeline").err == ""
    report = cli("doctor").out
    assert f"{NEW}.pb" in report
    assert f"{FEED}.pb" not in report


def test_resuming(sample):
    def resume(folder, **options):
        home = os.path.join(sample.parent, folder)
        return agy.resume(ResumeRequest(FEED, "", home=home, directory="/blog", title="Feed", **options))

    assert resume("antigravity-cli") == Command(["agy", "--conversation", FEED])
    assert isinstance(resume("antigravity-cli", resumable=False), Unavailable)
    assert isinstance(resume("backup"), Unavailable)
    assert isinstance(editor := resume("antigravity-ide"), OpenApp)
    assert (editor.command.argv, '"Feed"' in editor.instruction) == (["antigravity-ide", "/blog"], True)


@pytest.mark.parametrize("data", [b"\x0a\x05ab", b"\x08\xff", b"\x0b", b"\x09\x00"])
def test_malformed_protobuf_is_unreadable(data):
    with pytest.raises(Unreadable):
        Protobuf(data)


def test_the_app_opens_on_a_mac_without_a_launcher(monkeypatch):
    monkeypatch.setattr("sys.platform", "darwin")
    way = agy.resume(ResumeRequest("id", "/t.jsonl", "/Users/pat/.gemini/antigravity", "/work"))
    assert way.command.argv == ["open", "-a", "Antigravity", "/work"]
