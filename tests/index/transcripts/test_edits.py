"""Edits replay a file byte for byte, whichever agent made them."""

import json

import pytest

from index.agents import AGENTS
from index.transcripts.edits import Edit, edits_in_arguments, edits_in_patch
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
