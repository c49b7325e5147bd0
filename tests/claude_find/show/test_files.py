"""`show --file` and `--diff`."""

import os
import shutil
import subprocess

import pytest

from tests.support.cli import run_process

PATCH = shutil.which("patch")
SECRET = "sk-ant-" + "a1B2" * 10
DRAFT = "# Spec  \n\ttabbed\x0c\x1b[1m\n" + "".join(f"line {number}\n" for number in range(20)) + "naïve end"
FINAL = DRAFT.replace("line 3\n", "third\n").replace("line 15", "fifteenth")


@pytest.fixture
def spec(session, home):
    transcript = session(home).user("Draft it").write(home / "docs/spec.md", DRAFT)
    transcript.user("Reword").edit(home / "docs/spec.md", "line 3\n", "third\n")
    transcript.edit(home / "docs/spec.md", "line 4", "refused", failed=True)
    return transcript.user("Again").edit(home / "docs/spec.md", "line 15", "fifteenth")


def test_a_file_comes_back_exactly_as_it_was_left_or_as_of_a_turn(cli, spec):
    assert cli("show", spec.id, "--file", "spec.md") == (0, FINAL, "")
    assert cli("show", spec.id, "--file", "docs/spec.md", "--turn", 1).out == DRAFT
    document = cli("show", spec.id, "--file", "spec.md", "--json").json
    assert (document["content"], document["complete"]) == (FINAL, True)


def test_saving_replaces_no_file_and_takes_no_format_from_the_name(cli, spec, home):
    assert cli("show", spec.id, "--file", "spec.md", "-o", "spec.json").code == 0
    run = cli("show", spec.id, "--file", "spec.md", "--turn=1", "-o", "spec.json")
    assert (run.code, "exists" in run.err) == (1, True)
    assert (home / "spec.json").read_bytes() == FINAL.encode()


def test_a_person_is_asked_before_a_file_is_replaced(terminal, spec, home):
    (home / "mine.md").write_text("mine")
    terminal.start("show", spec.id, "--file", "spec.md", "-o", "mine.md").wait_for("Replace it?")
    terminal.type("y", "Enter")
    assert (terminal.exit_code(), (home / "mine.md").read_bytes()) == (0, FINAL.encode())


@pytest.mark.parametrize(
    ("mishap", "said"),
    [
        (lambda spec, path: spec.edit(path, "not there", "x"), "an edit in turn 3 does not apply"),
        (lambda spec, path: spec.tool("Bash", {"command": "sed -i s/a/b/ docs/spec.md"}), "sed -i"),
        (lambda spec, path: spec.tool("Bash", {"command": "echo more >> docs/spec.md"}), "may have changed it"),
    ],
)
def test_it_says_when_the_file_may_be_incomplete(cli, spec, home, mishap, said):
    spec.tool("Bash", {"command": "wc -l docs/spec.md > /dev/null"})
    assert cli("show", spec.id, "--file", "spec.md", "--json").json["complete"]
    mishap(spec, home / "docs/spec.md")
    run = cli("show", spec.id, "--file", "spec.md", "--json")
    assert (run.json["content"], run.json["complete"], said in run.err) == (FINAL, False, True)


def test_the_clients_own_record_gives_the_start_and_without_one_nothing_is_guessed(cli, session):
    transcript = session().user("Fix").edit("/work/shop/a.py", "1", "2", before="x = 1\n")
    transcript.edit("/work/shop/b.py", "3", "4")
    assert cli("show", transcript.id, "--file", "a.py").out == "x = 2\n"
    run = cli("show", transcript.id, "--file", "b.py", "--json")
    assert (run.code, run.json["content"], run.json["complete"], "--diff" in run.err) == (1, None, False, True)
    assert "(line numbers unknown)\n-3\n+4\n" in cli("show", transcript.id, "--file", "b.py", "--diff").out


def test_a_subagents_edits_count_in_the_turn_that_ran_it(cli, spec, session, home):
    spec.user("Delegate").tool("Task", {"prompt": "Retitle"})
    helper = session(home, session_id=spec.id, at=spec.time)
    helper.path = spec.path.with_suffix("") / "subagents/agent-a1.jsonl"
    helper.path.parent.mkdir(parents=True)
    helper.user("Retitle", isSidechain=True, agentId="a1").edit(home / "docs/spec.md", "Spec", "Plan")
    assert cli("show", spec.id, "--file", "spec.md").out == FINAL.replace("Spec", "Plan")
    assert cli("show", spec.id, "--file", "spec.md", "--turn=3").out == FINAL


def test_a_path_that_fits_none_or_several_lists_them(cli, session):
    transcript = session().user("Go").write("/work/shop/a/x.md").write("/work/shop/b/x.md")
    several, none = cli("show", transcript.id, "--file", "x.md"), cli("show", transcript.id, "--file", "y.md")
    assert (several.code, none.code) == (2, 1)
    assert several.err.endswith("\n  a/x.md\n  b/x.md\n")
    assert none.err.endswith("\n  a/x.md\n  b/x.md\n")


def test_a_file_with_a_secret_is_never_silently_masked(cli, session, home):
    ref = session().user("Set up").write("/work/shop/.env", f"KEY={SECRET}\n").id
    for form in ([], ["--json"]):
        run = cli("show", ref, "--file", ".env", *form)
        assert (run.code, "KEY" in run.out, "-o FILE" in run.err) == (1, False, True)
    assert cli("show", ref, "--file", ".env", "--no-redact").out == f"KEY={SECRET}\n"
    assert cli("show", ref, "--file", ".env", "--redact")[1:] == (
        "KEY=[secret]\n",
        "Masked 1 possible secret. --no-redact gives the text as it is.\n",
    )
    cli("show", ref, "--file", ".env", "-o", "env")
    assert (home / "env").read_text() == f"KEY={SECRET}\n"
    assert SECRET not in cli("show", ref, "--diff").out


@pytest.mark.parametrize("shape", ["mysql -u me \\\n -p{}\n", "-----BEGIN RSA PRIVATE KEY-----\n{}\n"])
@pytest.mark.parametrize("option", ["--diff", "--tools"])
def test_a_diffs_signs_hide_no_secret_from_the_mask(cli, session, shape, option):
    transcript = session().user("Rotate").edit("/work/a", shape.format("otter77heron"), shape.format("walrus42narwhal"))
    text = cli("show", transcript.edit("/work/b", shape.format("otter77heron"), "gone").id, option).out
    assert ("otter77" in text, "walrus42" in text, "+gone" in text) == (False, False, True)


def test_a_search_for_a_lost_file_gives_the_line_that_gets_it_back(cli, spec):
    line = f"claude-find show {spec.id} --file docs/spec.md"
    assert line in cli("--no-llm", "file:spec.md").out
    assert cli(*line.split()[1:]).out == FINAL


@pytest.mark.skipif(not PATCH, reason="patch is not installed")
def test_the_diffs_apply_in_order(cli, spec, home):
    subprocess.run([PATCH, "-p1"], input=cli("show", spec.id, "--diff").out.encode(), check=True)
    assert (home / "docs/spec.md").read_bytes() == FINAL.encode()


def test_a_turns_diff_has_the_lines_around_the_change(cli, spec):
    assert cli("show", spec.id, "--diff", "--turn", 2).out == (
        "# turn 2\n--- a/docs/spec.md\n+++ b/docs/spec.md\n@@ -3,7 +3,7 @@\n"
        " line 0\n line 1\n line 2\n-line 3\n+third\n line 4\n line 5\n line 6\n"
    )


def test_tool_calls_show_edits_as_diffs(cli, spec):
    assert "-line 3\n+third\n```" in cli("show", spec.id, "--tools").out
    assert '<span class="good">+third</span>' in cli("show", spec.id, "--tools", "--format=html").out


@pytest.mark.parametrize("option", ["--json", "--diff"])
def test_no_form_of_a_file_replaces_one_unasked(cli, spec, home, option):
    (home / "mine.md").write_text("mine")
    assert cli("show", spec.id, "--file", "spec.md", option, "-o", "mine.md").code == 1
    assert (home / "mine.md").read_text() == "mine"


@pytest.mark.skipif(not os.path.exists("/dev/stdout"), reason="there is no /dev/stdout")
def test_a_pipe_named_as_the_output_gets_no_secret(session):
    ref = session().user("Set up").write("/work/shop/.env", f"KEY={SECRET}\n").id
    run = run_process("show", ref, "--file", ".env", "-o", "/dev/stdout")
    assert (run.code, run.out, "possible secret" in run.err) == (1, "", True)


@pytest.mark.parametrize(
    ("command", "is_complete"),
    [
        *((f"git {words}", False) for words in ("reset --hard", "restore .", "checkout -- .", "stash", "clean -fd")),
        ("git -C /work/shop reset -q --hard HEAD~", False),
        ("sed -i 's/a|b/c/;s/d/e/' src/*.py", False),
        ("grep -rl a . | xargs sed -i s/a/b/", False),
        ('for f in src/*; do sed -i s/a/b/ "$f"; done', False),
        *((command, False) for command in ("black .", "uv run isort src", "npx prettier -w .")),
        *((command, False) for command in ("rm src/a.py", "rm -rf ./src/", "git mv src/a.py b.py", "mv src lib")),
        *(
            (f"git {words}", True)
            for words in ("stash list", "checkout -b next", "restore --staged .", "merge-base a b")
        ),
        *(
            (command, True)
            for command in ("rm data.py && cat src/a.py", "rm -f src", "mv b.py src/", "black --check .")
        ),
        ("sed -i s/a/b/ *.md", True),
    ],
)
def test_a_command_that_may_have_changed_the_file_leaves_it_in_doubt(cli, session, command, is_complete):
    transcript = session().user("Go").write("/work/shop/src/a.py").tool("Bash", {"command": command})
    assert cli("show", transcript.id, "--file", "a.py", "--json").json["complete"] == is_complete


def test_an_edit_that_still_waited_for_approval_was_not_made(cli, spec, home):
    arguments = {"file_path": str(home / "docs/spec.md"), "content": "never approved"}
    spec.raw(spec.line("assistant", [{"type": "tool_use", "id": "toolu_1", "name": "Write", "input": arguments}]))
    assert cli("show", spec.id, "--file", "spec.md").out == FINAL
    assert "never approved" not in cli("show", spec.id, "--diff").out


@pytest.mark.parametrize(("total_lines", "content"), [(3, "x = 2\ny = 0\n"), (90, None)])
def test_a_read_gives_the_start_only_if_it_was_of_the_whole_file(cli, session, total_lines, content):
    path, transcript = "/work/shop/a.py", session().user("Fix")
    read = {"filePath": path, "content": "x = 1\ny = 0\n", "startLine": 1, "numLines": 3, "totalLines": total_lines}
    call = {"type": "tool_use", "id": "toolu_1", "name": "Read", "input": {"file_path": path}}
    transcript.raw(transcript.line("assistant", [call]))
    transcript.user([{"type": "tool_result", "tool_use_id": "toolu_1", "content": ""}], toolUseResult={"file": read})
    found = cli("show", transcript.edit(path, "1", "2").id, "--file", "a.py", "--json").json
    assert (found["content"], found["complete"]) == (content, bool(content))


@pytest.mark.parametrize(("failed", "content"), [(False, "rewritten"), (True, FINAL)])
def test_a_result_that_was_written_before_its_call_still_counts(cli, spec, home, failed, content):
    arguments = {"file_path": str(home / "docs/spec.md"), "content": "rewritten"}
    spec.user([{"type": "tool_result", "tool_use_id": "toolu_1", "content": "", "is_error": failed}])
    spec.raw(spec.line("assistant", [{"type": "tool_use", "id": "toolu_1", "name": "Write", "input": arguments}]))
    assert cli("show", spec.id, "--file", "spec.md").out == content
