import json
from hashlib import sha256

import pytest

from index.agents.base import Caller
from index.agents.gemini import Gemini
from tests.support import readers

gemini = Gemini()

KAFKA = "7ed264fb-b3a6-49d8-b6c7-2291364ea5c3"
COMPRESSED = "04a7ba73-6033-4442-bf1c-fbe990e7ec69"
HASHED = "72415d21-beb5-450e-a892-0481ea8c6392"


def message(message_id, kind, content, minute=5, **fields):
    return {"id": message_id, "type": kind, "content": content, "timestamp": f"2026-12-25T06:{minute:02}:00Z", **fields}


@pytest.fixture
def log(home):
    header = {"sessionId": "s", "projectHash": "ab", "startTime": "2026-12-25T06:00:00Z"}
    return lambda *records: readers.read_records(gemini, home / "tmp/p/chats/session-1.jsonl", [header, *records])


@pytest.fixture
def sample(sample_home):
    return sample_home("gemini")


@pytest.mark.parametrize("check", readers.HOME_CHECKS)
def test_sample_home(sample, check):
    check(gemini, sample)


def test_damage_costs_no_turn(sample):
    readers.check_damage_costs_no_turn(gemini, sample, KAFKA)


def test_an_unknown_directory_is_given_as_its_hash(sample):
    assert (
        readers.read_home(gemini, sample)[HASHED].thread.directory_sha256 == sha256(b"/home/pat/work/blog").hexdigest()
    )
    (sample / "trustedFolders.json").write_text('{"/home/pat/work/blog": "TRUST_FOLDER"} // by hand')
    thread = readers.read_home(gemini, sample)[HASHED].thread
    assert (thread.directory, thread.directory_sha256) == ("/home/pat/work/blog", None)


@pytest.mark.parametrize("lost", ["projects.json", "tmp/shop/.project_root"])
def test_either_record_of_the_directory_is_enough(sample, lost):
    (sample / lost).unlink()
    assert readers.read_home(gemini, sample)[KAFKA].thread.directory == "/home/pat/work/shop"


def test_a_kept_copy_needs_the_project_root(sample):
    source = readers.read_home(gemini, sample)[KAFKA].source
    assert gemini.companions(source) == [str(sample / "tmp/shop/.project_root")]


def test_tools_shell_escapes_and_summaries(sample):
    reads = readers.read_home(gemini, sample)
    assert reads[KAFKA].said[-2:] == [
        ("user", "local", "!echo local-shell-output"),
        ("tool", "result", "local-shell-output"),
    ]
    assert reads[COMPRESSED].said[-1] == ("summary", "text", "Earlier work, condensed.")
    said = [said for found in reads.values() for said in found.said]
    assert ("tool", "result", "main.tf") in said
    assert not [text for _, _, text in said if "PGID" in text or "_context>" in text]


def test_the_last_copy_of_a_message_wins(log):
    write = {"id": "1", "name": "write_file", "args": {"file_path": "a.md"}, "status": "scheduled"}
    refused = {"id": "2", "name": "replace", "args": {"file_path": "b.md"}, "status": "cancelled"}
    found = log(
        message("a", "gemini", "Wri", toolCalls=[write]),
        message("a", "gemini", [{"text": "hm", "thought": True}, {"text": "Written."}], toolCalls=[write, refused]),
    )
    assert (found.said[0], found.wrote) == (("assistant", "text", "Written."), ["a.md"])
    assert found.tool_calls == {"write_file": 1, "replace": 1}


def test_a_snapshot_repeats_nothing_but_a_person_may(log):
    snapshot = {"$set": {"messages": [message("renamed", "user", "go on"), message("b", "user", "only here")]}}
    found = log(message("a", "user", "go on"), snapshot, message("c", "user", "go on"))
    assert found.typed() == ["go on", "only here", "go on"]


def test_a_rewind_to_a_lost_message_takes_nothing_back(log):
    assert log(message("a", "user", "kept"), {"$rewindTo": "lost"}).typed() == ["kept"]


def test_injected_text_is_not_typed(log):
    found = log(
        message("a", "user", "System: Please continue."),
        message("b", "user", "Here is the user's editor context as a JSON object. {}"),
        message("c", "user", [{"text": "see @a"}, {"text": "\n--- Content from referenced files ---"}, {"text": "x"}]),
        message("d", "user", [{"text": "go"}, {"text": "<hook_context>branch main</hook_context>"}]),
        message("e", "user", "A long template", displayContent="/plan login"),
    )
    assert found.said == [("user", "text", "see @a"), ("user", "text", "go"), ("user", "command", "/plan login")]


def test_an_imported_session_inherits_its_turns(log):
    found = log(
        message("i", "info", "Imported session from /old.jsonl", minute=10),
        *(message("a", "user", "old"), message("b", "gemini", "x", tokens={"input": 10})),
        *(message("c", "user", "new", minute=11), message("d", "gemini", "y", minute=11, tokens={"input": 3})),
    )
    assert (found.typed(inherited=True), found.typed(), found.tokens) == (["old"], ["new"], 3)


def test_a_field_of_the_wrong_type_costs_only_itself(log):
    assert log(message("a", "user", "kept", tokens="many", model=3)).typed() == ["kept"]


@pytest.mark.parametrize(
    ("retention", "days"),
    [
        ({}, 30),
        ({"enabled": False}, None),
        ({"maxAge": "2w"}, 14),
        ({"maxAge": "12h"}, 0.5),
        ({"maxAge": 3}, 30),
        (1, 30),
    ],
)
def test_retention(home, retention, days):
    settings = json.dumps({"url": "http://x/*", "general": {"sessionRetention": retention}})
    (home / "settings.json").write_text(f"// mine\n/* too */ {settings}")
    assert gemini.retention_days(str(home)) == days


def test_the_variable_names_the_folder_above_the_home():
    assert gemini.home_environment("/data/.gemini/") == {"GEMINI_CLI_HOME": "/data"}
    assert gemini.default_home({"GEMINI_CLI_HOME": "/data"}) == "/data/.gemini"


def test_resuming():
    assert gemini.resume_arguments(KAFKA, "/s.jsonl", fork=False) == ["--resume", KAFKA]
    assert gemini.resume_arguments(KAFKA, "/s.jsonl", fork=True) == ["--session-file", "/s.jsonl"]


def test_caller():
    assert gemini.caller({"GEMINI_CLI": "1"}) == Caller("gemini", None)
    assert gemini.caller({"GEMINI_API_KEY": "x"}) is None


def test_a_reply_that_comes_again_with_more_text_gives_the_rest(log):
    replies = [message("1", "gemini", text) for text in ("Looking.", "Looking. Found it.")]
    found = log(replies[0], message("2", "info", "saved"), replies[1], message("3", "info", "saved"), replies[1])
    assert [text for _, _, text in found.said] == ["Looking.", "Found it."]


@pytest.mark.parametrize(
    ("ending", "typed"),
    [
        ([], ["one"]),
        ([message("b", "gemini", "Partly"), message("c", "error", "API error")], ["one"]),
        ([message("b", "gemini", "Writing.", toolCalls=[{"id": "w", "name": "write_file"}])], ["one"]),
        ([message("b", "gemini", "Done.")], []),
        (
            [message("b", "gemini", "Done."), message("c", "user", "two"), message("d", "info", "Request cancelled.")],
            [],
        ),
    ],
)
def test_a_turn_that_was_cut_short_is_not_rewound(log, ending, typed):
    assert log(message("a", "user", "one"), *ending, {"$rewindTo": "a"}).typed() == typed
