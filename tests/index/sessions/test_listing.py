"""Background runs, hidden threads, and sessions with more than one directory."""

import shutil
from pathlib import Path

import pytest

CASES = Path(__file__).parents[2] / "cases"
INTERNAL = "01a25f3b-7d80-7a89-bb33-e5fd9675e593"
COPY = "01a26ea1-6280-77c7-ad48-6a3ef63a084c"


@pytest.fixture
def case(home):
    return lambda name: shutil.copytree(CASES / name / "home", home, dirs_exist_ok=True)


@pytest.mark.parametrize(
    ("name", "hidden", "word"),
    [("codex-internal-threads", INTERNAL, "certificates"), ("codex-imported-copies", COPY, "nightly")],
)
def test_a_hidden_thread_is_found_only_by_its_id(case, cli, find, name, hidden, word):
    case(name)
    (own,) = find()
    assert find(word) == [own]
    assert cli("related", own, "--json").ids == []
    assert find(hidden)[0] == hidden
    assert hidden == cli("resolve", hidden, "--agent=codex").json["session_id"]
    assert word in cli("show", hidden).out
    assert "Only its id finds it" in cli("doctor", hidden).out
    assert cli("resolve", hidden, "--agent=codex").json["resumable"]


def test_an_import_is_listed_once_its_original_is_gone(case, home, find):
    case("codex-imported-copies")
    (home / ".codex/external_agent_session_imports.json").unlink()
    assert COPY not in find()
    next(home.glob(".claude/projects/*/*.jsonl")).unlink()
    assert find() == [COPY]


def test_background_runs_give_way_but_the_timeline_stays_in_order(chat, session, cli, find):
    own = chat("Fix the footer")
    run = session(at=own.time).user("Summarise this", entrypoint="sdk-py").assistant("Noted.")
    assert find() == [own.id, run.id]
    assert cli("timeline", "--json").ids == [run.id, own.id]
    assert cli("timeline", "--json", "--limit", 1).ids == [own.id]


def test_a_subagent_without_its_parent_can_be_read_but_not_resumed(case, cli, search):
    case("orphan-subagents")
    (result,) = search("churn")["results"]
    assert (result["title"], result["resumable"]) == ("Build the quarterly churn report", False)
    assert "starter plan" in cli("show", result["session_id"]).out
    assert "subagent" in cli("resume", result["session_id"]).err


@pytest.fixture
def moved(case, home):
    case("directory-changed")
    (rollout,) = home.rglob("rollout-*")
    rollout.write_text(rollout.read_text().replace("/home/dev/work", str(home)))


@pytest.mark.usefixtures("moved")
def test_a_moved_session_resumes_in_the_latest_directory_that_exists(home, search):
    for name in ("shop-old", "storefront"):
        (home / name).mkdir()
        assert search("--project", "shop-old")["results"][0]["directory"] == str(home / name)


@pytest.mark.usefixtures("moved")
@pytest.mark.parametrize("project", ["shop-old", "storefront"])
def test_a_moved_session_is_excluded_by_either_directory(configure, cache, find, project):
    configure(f'exclude_projects = ["{project}"]')
    assert find() == []
    assert "health" not in (cache / "session-index.json").read_text()


def test_the_spellings_of_a_windows_folder_are_one_project(chat, search):
    for directory in ("c:\\code\\app", "C:/Code/app/", "\\\\?\\C:\\code\\app"):
        chat("Add a splash screen", directory=directory)
    results = search("--project", "\\\\?\\c:\\code\\app")["results"]
    assert [result["directory"] for result in results] == ["C:\\code\\app"] * 3
