"""Turns, results and edits mean the same in the index and in a session's messages."""

import shutil

import pytest

from index.agents import AGENTS
from index.exclusions import Exclusions
from index.refresh.cache import Cache
from index.refresh.homes import Home
from index.sessions.catalog import Catalog
from index.sessions.unindexed import thread_in_file
from index.transcripts.events import ReadContext, Tools, ToolUse
from index.transcripts.fields import tool_call, tool_result
from index.transcripts.stage import Stage, with_results
from tests.support import SECOND_HOMES, readers

SAMPLES = [*AGENTS, *SECOND_HOMES]


@pytest.mark.parametrize("name", SAMPLES)
def test_turn_numbers_agree_everywhere(sample_home, tmp_path, name):
    homes = [Home(name.partition("-")[0], str(sample_home(name)))]
    cache = Cache(str(tmp_path / "cache"), homes, Exclusions())
    cache.refresh()
    cache.settle()
    sessions = Catalog(cache.stored, homes, cache.exclusions).sessions
    assert sessions
    for session in sessions:
        messages, entry = list(session.messages()), session.entry
        prompts = [(message.turn, message.text[:20]) for message in messages if message.is_prompt and message.turn]
        assert [turn for turn, _ in prompts] == list(range(1, session.turns + 1))
        assert max(message.turn for message in messages) == session.turns
        pieces = [piece for row in range(1, entry.passage_count) for piece in cache.full_text().talk(entry.number, row)]
        said = {(message.turn, message.role, message.time) for message in messages}
        assert {(piece.turn or 0, piece.role, piece.time) for piece in pieces} <= said


@pytest.mark.parametrize("name", SAMPLES)
def test_a_refresh_equals_a_rebuild(sample_home, answers, rebuilt, name):
    """The home is indexed while it is empty, and again whenever a fifth of its files has been added."""
    folder = sample_home(name)
    moved = shutil.move(folder, folder.with_name("moved"))
    files = list(readers.files_in(moved))
    for start in range(5):
        for path in files[start::5]:
            (folder / path.relative_to(moved)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, folder / path.relative_to(moved))
        answers()
    assert answers("retry") == rebuilt("retry")


def test_calls_that_share_an_id_get_their_own_results():
    events = [tool_call("a", {}, 1, "0"), tool_result("A", 1, "0"), tool_call("b", {}, 1, "0"), tool_call("c", {}, 1)]
    events += [tool_result("C", 1), tool_result("B", 1, "0", failed=True), tool_call("d", {}, 1)]
    staged = list(Stage().run(events, Tools(), ReadContext()))
    assert len({event.call_id for event in staged if isinstance(event, ToolUse)}) == 4
    pairs = [(call.tool, result and (result.text, result.failed)) for call, result in with_results(events)]
    assert pairs == [("a", ("A", False)), ("b", ("B", True)), ("c", ("C", False)), ("d", None)]


def test_a_sessions_edits_are_those_that_were_made(session):
    chat = session().turn("first").user("second")
    for name, outcome, failed in (("a", {"originalFile": "x = 1\n", "newString": "3"}, False), ("b", {}, True)):
        arguments = {"file_path": f"{name}.py", "old_string": "1", "new_string": "2"}
        chat.raw(chat.line("assistant", [{"type": "tool_use", "id": name, "name": "Edit", "input": arguments}]))
        result = {"type": "tool_result", "tool_use_id": name, "content": "", "is_error": failed}
        chat.user([result], toolUseResult={"filePath": f"{name}.py", "oldString": "1"} | outcome)
    (edit,) = thread_in_file(str(chat.path)).edits()
    assert (edit.path, edit.turn, edit.apply(None)) == ("/work/shop/a.py", 2, "x = 3\n")


def test_a_write_that_fails_after_many_others_does_not_count():
    events = [tool_call("write", {"path": f"{n}.py", "content": ""}, 1, str(n)) for n in range(150)]
    staged = list(Stage().run([*events, tool_result("", 1, "0", failed=True)], Tools(write=("write",)), ReadContext()))
    assert readers.Read(None, None, staged, None).wrote == [f"{n}.py" for n in range(1, 150)]


def test_a_commands_output_is_found_for_an_agent_that_gave_no_ids(sample_home, cli, find):
    sample_home("gemini")
    outputs = [cli("show", key, "--commands", "--around", "main.tf").out for key in find("main.tf")]
    assert any(line.strip() == "ls" for output in outputs for line in output.splitlines())


def test_a_commit_beside_a_run_of_claude_find_is_recorded(session, find):
    command = "claude-find walrus && git commit -m Fix"
    chat = session().user("Commit it").tool("Bash", {"command": command}, "a walrus\n[main 9f3c2ab] Fix")
    commits = [made.name for made in thread_in_file(str(chat.path)).made("commit")]
    assert (commits, find("walrus")) == (["9f3c2ab"], [])


def test_the_brief_counts_turns_as_the_record_does(session):
    from claude_find.resume.brief import make_brief

    chat = session()
    for prompt in ("one", "two"):
        answer = [{"type": "tool_result", "tool_use_id": "q", "content": ""}]
        chat.turn(prompt).user(answer, toolUseResult={"answers": {"Which?": "blue"}}).assistant("Fine.")
    brief = make_brief(thread_in_file(str(chat.path)), "show")
    assert ("Length: 2 turns" in brief, brief.count("blue")) == (True, 2)
