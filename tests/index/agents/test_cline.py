import json

import pytest

from index.agents import AGENTS
from index.agents.cline import tasks
from tests.support import readers
from tests.support.readers import read_home

AGENT = AGENTS["cline"]
WEBHOOK = "1770199200000"
RSS = "7c92cf1e-ee8d-49cc-85f8-355a3d6e4b86"


def write(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


@pytest.fixture
def session(home):
    def read(*turns):
        messages = [{"role": role, "content": content} for role, content in turns]
        write(home / "sessions/1_a/1_a.messages.json", {"messages": messages})
        return read_home(AGENT, home)["1_a"]

    return read


@pytest.fixture
def task(home):
    def read(*entries):
        write(home / "tasks/1/ui_messages.json", [say("text", "Go"), *entries])
        return read_home(AGENT, home)["1"]

    return read


def say(kind, text, **fields):
    return {"say": kind, "text": text if isinstance(text, str) else json.dumps(text)} | fields


def edit(path):
    return {"ask": "tool", "text": json.dumps({"tool": "appliedDiff", "path": path})}


def use(name, arguments):
    return "assistant", [{"type": "tool_use", "id": "c", "name": name, "input": arguments}]


def result(content):
    return "user", [{"type": "tool_result", "tool_use_id": "c", "content": content}]


@pytest.mark.parametrize("check", readers.HOME_CHECKS)
def test_sample_home(sample_home, check):
    check(AGENT, sample_home("cline"))


def test_no_bytes_of_a_task_crash(sample_home):
    readers.check_no_bytes_crash(AGENT, sample_home("cline-tasks"))


def test_only_what_was_typed_is_a_prompt(session):
    found = session(
        ("user", '<user_input mode="act"><mode_notice>Switched</mode_notice>\nGo</user_input>'),
        ("user", "A reminder from the client"),
        ("user", '<user_input mode="act"><user_command slash="team">A long template</user_command></user_input>'),
        use("ask_question", {"question": "Which?"}),
        result("The first"),
    )
    assert [said[1:] for said in found.said if said[0] == "user"] == [
        ("text", "Go"),
        ("command", "/team"),
        ("answer", "The first"),
    ]


def test_a_failed_edit_wrote_nothing(session):
    patch = "*** Begin Patch\n*** Add File: kept.py\n+1\n*** End Patch"
    failure = json.dumps({"result": "", "error": "No match", "success": False})
    found = session(
        use("editor", {"path": "lost.py"}), result(failure), use("apply_patch", {"input": patch}), result("ok")
    )
    assert found.wrote == ["kept.py"]


def test_a_shell_call_is_its_commands(session):
    found = session(use("run_commands", {"commands": ["ls -l", {"command": "git", "args": ["commit", "-m", "a b"]}]}))
    assert found.said == [("tool", "call", "ls -l\ngit commit -m 'a b'")]


def test_a_tasks_failed_refused_and_unanswered_edits_wrote_nothing(task):
    request, refusal = (
        say("api_req_started", {}),
        say("api_req_started", {"request": "Result:\n\nThe user denied this operation."}),
    )
    found = task(
        edit("kept.py"), request, edit("a.py"), say("diff_error", ""), request, edit("b.py"), refusal, edit("c.py")
    )
    assert found.wrote == ["kept.py"]


def test_where_roo_marks_approvals_an_unmarked_edit_was_refused(task):
    found = task(edit("lost.py"), say("api_req_started", {}), edit("kept.py") | {"isAnswered": True})
    assert found.wrote == ["kept.py"]


def test_what_a_task_shows(task):
    found = task(
        say("text", "Half a", partial=True),
        say("reasoning", "Hmm"),
        {"ask": "followup", "text": json.dumps({"question": "Which?", "suggest": []})},
        {"ask": "command", "text": "pytest -qREQ_APP"},
        say("command_output", "1 passed"),
        say("completion_result", "DoneHAS_CHANGES"),
    )
    assert [text for _, _, text in found.said] == ["Go", "Which?", "pytest -q", "1 passed", "Done"]


@pytest.mark.parametrize(("fields", "total"), [({}, 190), ({"apiProtocol": "anthropic"}, 110)])
def test_cached_tokens_count_once(task, fields, total):
    assert task(say("api_req_started", {"tokensIn": 100, "tokensOut": 10, "cacheReads": 80} | fields)).tokens == total


@pytest.mark.parametrize("left", [None, '[{"ts": 1770199200000, "ty'])
def test_the_models_copy_stands_in_for_lost_messages(sample_home, left):
    storage = sample_home("cline-tasks")
    whole = read_home(AGENT, storage)
    for path in list(storage.rglob("ui_messages.json")):
        path.write_text(left) if left else path.unlink()
    rest = read_home(AGENT, storage)
    assert rest[WEBHOOK].said == whole[WEBHOOK].said
    assert (rest[WEBHOOK].wrote, rest[WEBHOOK].tokens) == (["retry.py"], 3150)
    assert rest[RSS].typed() == whole[RSS].typed()


@pytest.mark.parametrize("directory", ["/home/dev/shop (old)", "c:\\new\\café", "\\\\server\\share"])
def test_old_kilo_names_its_directory_only_to_the_model(home, directory):
    text = f"<environment_details>\n# Current Workspace Directory ({directory}) Files\na (1).py\n</environment_details>"
    folder = home / "KiloCode.Kilo-Code/tasks/1"
    write(folder / "ui_messages.json", [say("text", "Go")])
    write(folder / "api_conversation_history.json", [{"role": "user", "content": text}])
    assert read_home(AGENT, home)["1"].thread.directory == directory


def test_roos_setting_moves_its_tasks(home, sample_home, find):
    storage = sample_home("cline-tasks")
    (home / "moved").mkdir()
    (storage / "rooveterinaryinc.roo-cline/tasks").rename(home / "moved/tasks")
    (storage.parent / "settings.json").write_text(f'{{\n// mine\n"roo-cline.customStoragePath": "{home}/moved",\n}}')
    assert sorted(find()) == [WEBHOOK, RSS]


def test_a_new_task_does_not_make_the_others_be_read(sample_home, find, monkeypatch):
    extension = sample_home("cline-tasks") / "saoudrizwan.claude-dev"
    find()
    reads, read_task = [], tasks.read_task
    monkeypatch.setattr(
        tasks, "read_task", lambda source, context: reads.append(source.path) or read_task(source, context)
    )
    history = extension / "state/taskHistory.json"
    write(history, [*json.loads(history.read_text()), {"id": "2"}])
    write(extension / "tasks/2/ui_messages.json", [say("task", "Feed the pelican")])
    assert (find("pelican"), reads) == (["2"], [str(extension / "tasks/2/ui_messages.json")])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("sessions/1_a/1_a.messages.json", {"turns": [1]}),
        ("tasks/1/ui_messages.json", [{"event": "Go"}]),
        ("tasks/1/ui_messages.json", {"v": 2}),
    ],
)
def test_an_unknown_format_is_reported(sample_home, cli, name, content):
    write(path := sample_home("cline") / name, content)
    assert f"Could not read {path}" in cli("search", "--no-llm", "webhook").err
