"""Edits replay a file byte for byte, whichever agent made them."""

import json

import pytest

from index.agents import AGENTS
from index.transcripts.edits import Edit, edits_in_arguments, edits_in_patch
from index.transcripts.events import Source
from index.transcripts.stage import edits_made, with_results
from tests.support import readers

BEFORE = "def a():\n    return 1\n\ndef b():\n    return 1\n"
AFTER = "def a():\n    return 1\n\ndef b():\n    return 'it''s' \n"
OLD, NEW = "b():\n    return 1\n", "b():\n    return 'it''s' \n"
PATCH = "*** Begin Patch\n*** Update File: a.py\n@@ def b():\n-    return 1\n+    return 'it''s' \n*** End Patch"


def replayed(edits, content):
    for edit in edits:
        content = edit.apply(content)
    return content


@pytest.mark.parametrize(
    "arguments",
    [
        {"file_path": "a.py", "old_string": OLD, "new_string": NEW},
        {"filePath": "a.py", "oldString": OLD, "newString": NEW},
        {"command": "str_replace", "path": "a.py", "old_str": OLD, "new_str": NEW},
        {"path": "a.py", "edits": [{"oldText": OLD, "newText": "?"}, {"oldText": "?", "newText": NEW}]},
        {"path": "a.py", "edit": {"old": OLD, "new": NEW}},
        {"TargetFile": "a.py", "ReplacementChunks": [{"TargetContent": OLD, "ReplacementContent": NEW}]},
        {"path": "a.py", "diff": f"------- SEARCH\n{OLD}=======\n{NEW}+++++++ REPLACE"},
        {"path": "a.py", "diff": f"<<<<<<< SEARCH\n:start_line:4\n-------\n{OLD}=======\n{NEW}>>>>>>> REPLACE"},
        {"path": "a.py", "file_text": AFTER},
    ],
)
def test_each_agents_arguments(arguments):
    edits = list(edits_in_arguments(arguments))
    assert ({edit.path for edit in edits}, replayed(edits, BEFORE)) == ({"a.py"}, AFTER)


@pytest.mark.parametrize(
    "arguments",
    [{"code_edit": "x"}, {"new_text": "x", "insert_line": 0}, {"content": "x", "mode": "append"}, {"new_source": "x"}],
)
def test_a_part_is_never_taken_for_the_whole_file(arguments):
    (edit,) = edits_in_arguments({"path": "a.py"} | arguments)
    assert (edit.apply(BEFORE), edit.added_text()) == (None, "x")


@pytest.mark.parametrize(
    ("edit", "before", "after"),
    [
        (Edit("", "replace", "1", "2"), "1 1", "2 1"),
        (Edit("", "replace", "1", "2", replace_all=True), "1 1", "2 2"),
        (Edit("", "replace", "3", "2"), "1 1", None),
        (Edit("", "replace", "", "new"), None, "new"),
        (Edit("", "replace", "a\nb", "a\nc"), "a\r\nb\r\n", "a\r\nc\r\n"),
        (Edit("", "replace", "b", "", takes_line_end=True), "a\nb\nc", "a\nc"),
        (Edit("", "replace", "b", "c", before="a b"), None, "a c"),
        (Edit("", "patch", new="@@\n+end"), "a", "a\nend\n"),
        (Edit("", "patch", new="-a\n+b\n*** End of File"), "a\na\n", "a\nb\n"),
        (Edit("", "patch", new=" a\n\n-b\n+c\n@@\n-b\n+d"), "a \n\nb\nb\n", "a\n\nc\nd\n"),
        (Edit("", "patch", new="-x\n+y"), "a\n", None),
    ],
)
def test_replay(edit, before, after):
    assert edit.apply(before) == after


def test_a_patch_adds_deletes_and_moves():
    patch = "*** Add File: n\n+x\n+\n*** Delete File: d\n*** Update File: a\n*** Move to: b\n@@\n c\n+e\n"
    added, deleted, moved = edits_in_patch(f"*** Begin Patch\n{patch}*** End Patch\n+not a line")
    assert (added, deleted) == (Edit("n", "write", new="x\n\n"), Edit("d", "delete"))
    assert (moved.path, moved.moved_to, moved.added_text(), moved.new_text()) == ("a", "b", "e", "c\ne")


@pytest.mark.parametrize(
    ("name", "given", "path"),
    [
        ("apply_patch", {"input": PATCH}, "a.py"),
        ("exec", {"input": f"const patch = {json.dumps(PATCH)};\nawait tools.apply_patch(patch)"}, "a.py"),
        ("exec", {"input": f"await tools.apply_patch(`{PATCH}`)"}, "a.py"),
        ("shell", {"arguments": json.dumps({"command": ["apply_patch", PATCH], "workdir": "/w"})}, "/w/a.py"),
        ("exec_command", {"arguments": json.dumps({"cmd": f"cd src && apply_patch <<'E'\n{PATCH}\nE"})}, "src/a.py"),
    ],
)
def test_every_way_that_codex_sends_a_patch(tmp_path, name, given, path):
    call = {"type": "response_item", "payload": {"type": "function_call", "name": name} | given}
    (edit,) = readers.read_records(AGENTS["codex"], tmp_path / "rollout-1.jsonl", [call]).edits
    assert (edit.path, edit.apply(BEFORE)) == (path, AFTER)


def copilot_edit(arguments, diff):
    result = {"content": "File /w/a.py updated with changes.", "detailedContent": diff}
    return [
        {"type": "tool.execution_start", "data": {"toolCallId": "1", "toolName": "edit", "arguments": arguments}},
        {"type": "tool.execution_complete", "data": {"toolCallId": "1", "result": result}},
    ]


def gemini_edit(arguments, display):
    call = {"id": "1", "name": "replace", "args": arguments, "result": "Done", "resultDisplay": display}
    return [{"sessionId": "s"}, {"id": "m", "type": "gemini", "toolCalls": [call]}]


def qwen_edit(arguments, display):
    call, response = {"id": "1", "name": "edit", "args": arguments}, {"id": "1", "response": {"output": "Done"}}
    result = {"message": {"parts": [{"functionResponse": response}]}, "toolCallResult": {"resultDisplay": display}}
    return [{"type": "assistant", "message": {"parts": [{"functionCall": call}]}}, {"type": "tool_result"} | result]


def pi_edit(edits, hunk):
    call = {"type": "toolCall", "id": "1", "name": "edit", "arguments": {"path": "/w/a.py", "edits": edits}}
    result = {"role": "toolResult", "toolCallId": "1", "details": {"patch": f"--- /w/a.py\n+++ /w/a.py\n{hunk}"}}
    return [
        {"type": "message", "id": "a", "parentId": None, "message": {"role": "assistant", "content": [call]}},
        {"type": "message", "id": "b", "parentId": "a", "message": result},
    ]


def claude_edit(arguments):
    """As in a subagent's transcript, which has no record of the outcome."""
    call, result = {"type": "tool_use", "id": "1", "name": "Edit", "input": arguments}, {"type": "tool_result"}
    return [
        {"type": "assistant", "message": {"content": [call]}},
        {"type": "user", "message": {"content": [result | {"tool_use_id": "1", "content": "Done"}]}},
    ]


def droid_create(content):
    call = {"type": "tool_use", "id": "1", "name": "Create", "input": {"file_path": "/w/a.py", "content": content}}
    result = {"type": "tool_result", "tool_use_id": "1", "content": "Done"}
    messages = [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
    return [{"type": "message", "message": message} for message in messages]


REMOVE_B = {"file_path": "/w/a.py", "old_string": "b", "new_string": ""}
MOVE_A = [{"oldText": "c", "newText": "a\nc"}, {"oldText": "a\n", "newText": ""}]
END_LINE = [{"oldText": "c", "newText": "c\n"}]
SHOWN = {"filePath": "/w/target-of-a-link.py", "originalContent": "a\nb\nc\n", "newContent": "a\nc\n"}


@pytest.mark.parametrize(
    ("name", "records", "before"),
    [
        ("copilot", copilot_edit(REMOVE_B, "@@ -1,4 +1,3 @@\n a\n-b\n c\n \n"), "a\nb\nc\n"),
        ("copilot", copilot_edit(REMOVE_B, "@@ -1,1 +1,1 @@\n-x\n+a\n@@ -2,1 +2,2 @@\n-a\n+c\n+\n"), "x\na"),
        ("copilot", copilot_edit(REMOVE_B, "@@ -1,2 +1,3 @@\n a\n-bc\n+x\n"), "a\nbc\n"),
        ("gemini", gemini_edit(REMOVE_B | {"old_string": "  b\n"}, SHOWN), None),
        ("qwen", qwen_edit(REMOVE_B, SHOWN), None),
        ("qwen", qwen_edit(REMOVE_B, SHOWN | {"newContent": "a…", "truncatedForSession": True}), "a\nb\nc\n"),
        ("pi", pi_edit(MOVE_A, "@@ -1,2 +1,2 @@\n+a\n c\n-a\n"), "c\na\n"),
        ("pi", pi_edit(END_LINE, "@@ -1,2 +1,2 @@\n a\n-c\n\\ No newline at end of file\n+c\n"), "a\nc"),
        ("claude", claude_edit(REMOVE_B), "a\nb\nc\n"),
        ("droid", droid_create("a\nc"), None),
        ("droid", droid_create("a\nc\n"), None),
    ],
)
def test_an_edit_is_what_the_client_made_of_the_call(tmp_path, name, records, before):
    readers.write_lines(path := tmp_path / "session-1.jsonl", records)
    edits = readers.read(AGENTS[name], Source(str(path), ())).edits
    assert ({edit.path for edit in edits}, replayed(edits, before)) == ({"/w/a.py"}, "a\nc\n")


@pytest.mark.parametrize("name", ["antigravity", "cline", "droid", "kilo", "kimi", "qwen"])
def test_the_sample_homes_written_file(sample_home, name):
    edits = [edit for found in readers.read_home(AGENTS[name], sample_home(name)).values() for edit in found.edits]
    assert {edit.apply(None) for edit in edits if edit.path.endswith("retry.py")} == {
        "def retry(fn, tries=3):\n    return fn()\n"
    }


@pytest.mark.parametrize(("name", "sample"), [("cline", "cline-tasks"), ("cursor", "cursor-cli"), ("vscode", "vscode")])
def test_edits_count_where_a_transcript_records_no_results(sample_home, name, sample):
    for found in readers.read_home(AGENTS[name], sample_home(sample)).values():
        if unanswered := [call for call, result in with_results(found.messages) if call.edits and not result]:
            assert set(map(id, unanswered[0].edits)) <= set(map(id, edits_made(found.messages, None)))
            return
    pytest.fail("The sample has no edit without a result.")
