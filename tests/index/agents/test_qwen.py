import os

import pytest

from index.agents.base import Caller, ResumeRequest, Unavailable
from index.agents.qwen import AGENT as qwen
from tests.support import readers

RETRY = "5b3b3947-577c-41f3-9905-6d2dcb758e72"


@pytest.fixture
def sample(sample_home):
    return sample_home("qwen")


@pytest.fixture
def read(tmp_path):
    def read_records(*records):
        lines = [{"uuid": str(n), "sessionId": "s", "cwd": "/shop"} | record for n, record in enumerate(records)]
        return readers.read_records(qwen, tmp_path / "s.jsonl", lines)

    return read_records


def said(kind, *parts, **fields):
    parts = [{"text": part} if isinstance(part, str) else part for part in parts]
    return {"type": kind, "message": {"parts": parts}, **fields}


def system(subtype, **payload):
    return {"type": "system", "subtype": subtype, "systemPayload": payload}


@pytest.mark.parametrize("check", readers.HOME_CHECKS)
def test_sample_home(sample, check):
    check(qwen, sample)


def test_only_typed_text_is_the_persons(read):
    found = read(
        said("user", "one", "<qwen:user-prompt-submit-context>hook</qwen:user-prompt-submit-context>"),
        said("user", "[mid-turn] two", subtype="mid_turn_user_message", systemPayload={"displayText": "two"}),
        said("user", "task finished", subtype="notification"),
        said("user", "next step", provenance="goal_runtime"),
        said("assistant", {"text": "hmm", "thought": True}, "Done."),
        system("slash_command", phase="invocation", rawCommand="/review cart", sentToModel=True),
        said("user", "You are a reviewer."),
        said("user", "three"),
    )
    assert [text for _, _, text in found.said] == ["one", "two", "Done.", "/review cart", "three"]


@pytest.mark.parametrize(("parent", "typed"), [("0", ["one", "three"]), (None, ["three"])])
def test_rewound_turns_are_hidden_but_counted(read, parent, typed):
    reply = said("assistant", "ok", usageMetadata={"promptTokenCount": 90, "totalTokenCount": 100})
    rewind = system("rewind") | {"parentUuid": parent}
    found = read(said("user", "one"), said("user", "two"), reply, rewind, said("user", "three"))
    assert ([text for _, _, text in found.said], found.tokens) == (typed, 100)


@pytest.mark.parametrize(("response", "wrote"), [({"output": "ok"}, ["/a.py"]), ({"error": "no match"}, [])])
def test_a_failed_edit_wrote_nothing(read, response, wrote):
    call = said("assistant", {"functionCall": {"id": "c", "name": "edit", "args": {"file_path": "/a.py"}}})
    result = said("tool_result", {"functionResponse": {"id": "c", "name": "edit", "response": response}})
    assert read(call, result).wrote == wrote


def test_a_session_that_moved_resumes_where_it_is_now(read):
    thread = read(said("user", "one"), said("user", "two", cwd="/blog")).thread
    assert (thread.directory, thread.earlier_directories) == ("/blog", ("/shop",))


def test_a_generated_title_is_not_a_name(read):
    thread = read(said("user", "one"), system("custom_title", customTitle="Cart", titleSource="auto")).thread
    assert (thread.name, thread.generated_title) == (None, "Cart")


def test_an_archived_session(sample):
    path = next(sample.rglob(f"{RETRY}.jsonl"))
    os.renames(path, archived := path.parent / "archive" / path.name)
    assert readers.read_home(qwen, sample)[RETRY].thread.archived
    assert isinstance(qwen.resume(ResumeRequest(RETRY, str(archived))), Unavailable)


def test_the_older_format(sample):
    messages = [{"id": "1", "type": "user", "content": "one"}, {"id": "2", "type": "qwen", "content": "Done."}]
    session = {"sessionId": "old", "projectHash": "ab", "messages": messages}
    readers.write_lines(sample / "tmp" / "ab" / "chats" / "session-1.json", [session])
    found = readers.read_home(qwen, sample)["old"]
    assert (found.said, found.thread.resumable) == ([("user", "text", "one"), ("assistant", "text", "Done.")], False)


def test_homes_and_caller():
    assert qwen.default_homes({"QWEN_HOME": "/q"}) == ["/q"]
    assert qwen.default_homes({"QWEN_HOME": "/q", "QWEN_RUNTIME_DIR": "/r"}) == ["/r"]
    assert qwen.resume(ResumeRequest(RETRY, "", home="/r")).variables == {"QWEN_RUNTIME_DIR": "/r"}
    assert qwen.caller({"QWEN_CODE_SESSION_ID": RETRY}) == Caller("qwen", RETRY)
