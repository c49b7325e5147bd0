"""Open tasks, a turn without its reply, and recaps."""

import json

import pytest

from index.agents.codex.records import Payload
from index.agents.codex.tool_text import call_message
from index.refresh.open_work import OpenWork
from index.transcripts.fields import tool_call, tool_result

TODOS = [{"content": "Write it", "status": "completed"}, {"content": "Test it", "status": "in_progress"}]


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("TodoWrite", {"todos": TODOS}),
        ("todowrite", {"todos": json.dumps(TODOS)}),
        (
            "update_plan",
            {"plan": [{"step": "Write it", "status": "completed"}, {"step": "Test it", "status": "pending"}]},
        ),
        ("write_todos", {"todos": [{"description": "Drop it", "status": "cancelled"}, {"description": "Test it"}]}),
        (
            "manage_todo_list",
            {"todoList": [{"id": 1, "title": "Test it", "description": "x", "status": "not-started"}]},
        ),
        (
            "SetTodoList",
            {"todos": [{"title": "Write it", "status": "done"}, {"title": "Test it", "status": "pending"}]},
        ),
        ("TodoWrite", {"todos": "1. [completed] Write it\n2. [in_progress] Test it"}),
        ("read_file", {"path": "a.py", "task_progress": "- [x] Write it\n- [ ] Test it"}),
    ],
)
def test_the_latest_list_counts_in_every_agents_form(tool, arguments):
    work = OpenWork()
    work.add(tool_call("TodoWrite", {"todos": [{"content": "Stale", "status": "pending"}] * 3}, 1.0, "1"))
    work.add(tool_call(tool, arguments, 2.0, "2"))
    assert [(task.text, task.time) for task in work.tasks.values()] == [("Test it", 2.0)]


def test_codex_keeps_its_list_from_a_script():
    script = 'tools.update_plan({plan:[{step:"A",status:"completed"},\n{"step":"Test it","status":"pending"}]})'
    work = OpenWork()
    work.add(call_message(Payload(name="exec", input=script), 2.0, ""))
    assert [task.text for task in work.tasks.values()] == ["Test it"]


def test_a_merge_changes_only_the_tasks_that_it_names():
    work = OpenWork()
    work.add(tool_call("todo_write", {"todos": [{"id": name, "content": name} for name in "ab"]}, 1.0, "1"))
    work.add(tool_call("todo_write", {"merge": True, "todos": [{"id": "a", "status": "completed"}]}, 2.0, "2"))
    assert [task.text for task in work.tasks.values()] == ["b"]


def test_tasks_go_by_the_number_that_the_client_gave(cli, session):
    transcript = session().user("Move the feed")
    for number, subject in ((7, "Copy the posts"), (8, f"Rotate ghp_{'a1B2c3' * 6}")):
        transcript.tool("TaskCreate", {"subject": subject, "description": "x"}, f"Task #{number} created successfully")
    transcript.tool("TaskUpdate", {"taskId": "7", "status": "completed"})
    transcript.tool("TaskUpdate", {"taskId": "8", "description": "longer"}).assistant("One is left.")
    assert cli("resolve", transcript.id).json["open_tasks"] == ["Rotate [secret]"]
    assert "[unfinished]" in cli("timeline").out
    transcript.tool("TaskUpdate", {"taskId": "8", "status": "deleted"}).assistant("None is left.")
    assert cli("timeline", "--unfinished").code == 1


def test_a_session_that_ends_in_the_middle_of_a_turn_is_unfinished(find, session):
    session().turn("pelican").user("<bash-input>ls</bash-input>")
    session().user("pelican", entrypoint="sdk-cli").tool("StructuredOutput", {"ok": True})
    unanswered, working = session().turn("pelican").user("and now?"), session().turn("pelican").write("/work/a.py")
    assert set(find("pelican", "--unfinished")) == {unanswered.id, working.id}


def test_a_turn_that_was_stopped_after_some_text_is_unfinished(find, session):
    stopped = session().turn("pelican", "First I will").user("[Request interrupted by user]")
    error = {"model": "<synthetic>", "content": [{"type": "text", "text": "API Error: 529"}]}
    failed = session().turn("pelican", "First I will").assistant("", message=error, isApiErrorMessage=True)
    session().turn("pelican").user("[Request interrupted by user]").turn("go on")
    assert set(find("pelican", "--unfinished")) == {stopped.id, failed.id}


def test_a_failed_list_and_another_programs_tasks_do_not_count():
    work = OpenWork()
    work.add(tool_call("TodoWrite", {"todos": TODOS}, 1.0, "1"))
    work.add(tool_call("mcp__todoist__add_tasks", {"tasks": [{"content": "Buy milk"}]}, 2.0, "2"))
    work.add(tool_call("TodoWrite", {"todos": [{"content": "Malformed"}]}, 3.0, "3"))
    work.add(tool_result("InputValidationError", 3.0, "3", failed=True))
    assert [task.text for task in work.tasks.values()] == ["Test it"]


def test_a_recap_holds_until_the_next_prompt(cli, session):
    transcript = session().turn("Move the feed")
    transcript.record(type="system", subtype="away_summary", content="Half moved. (disable recaps in /config)")
    assert cli("resolve", transcript.id).json["recap"] == "Half moved."
    transcript.turn("Finish it")
    assert cli("resolve", transcript.id).json["recap"] is None
