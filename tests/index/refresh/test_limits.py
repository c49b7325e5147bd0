"""Large, stalled and half-readable histories: work grows with the job, and no wait is without end."""

import json
import os
import sqlite3
import threading

import pytest

from benchmarks import growth
from claude_find import settings
from index import fs
from index.agents import AGENTS
from index.refresh import homes
from index.refresh.homes import Home, list_homes
from tests.support import readers
from tests.support.checks import held_by_another_process, must_end


def test_a_stopped_indexer_is_not_waited_for(chat, search, cache, monkeypatch):
    monkeypatch.setattr(fs, "SILENCE_SECONDS", 0.2)
    transcript = chat("a walrus")
    cache.mkdir(parents=True)
    with held_by_another_process(cache / "refresh.lock"):
        found = search("walrus", "-q")
    assert (found["results"][0]["session_id"], "stopped or stuck" in found["notes"][0]) == (transcript.id, True)


def test_a_machine_that_does_not_answer_is_left_out(home, chat, search, configure, monkeypatch):
    configure(f'[machines]\nlaptop = "{home / "bin"}"')
    released, transcript = threading.Event(), chat("a walrus")
    monkeypatch.setattr(settings, "MACHINE_SECONDS", 0.1)
    monkeypatch.setattr(settings, "names_in", lambda _: released.wait())
    found = search("walrus")
    released.set()
    assert (found["results"][0]["session_id"], "did not answer" in found["notes"][0]) == (transcript.id, True)


def test_a_home_below_a_closed_folder_is_reported(home, monkeypatch):
    def refuse(path, **_):
        raise PermissionError(13, "Permission denied")

    with monkeypatch.context() as patch:
        patch.setattr(os, "stat", refuse)
        (listing,) = list_homes([Home("claude", str(home / "closed" / ".claude"))])
    assert listing.problems[str(home / "closed" / ".claude")] == "Permission denied"


def test_a_history_that_is_only_in_a_database_has_a_size(sample_home):
    folder = sample_home("cursor")
    (listing,) = list_homes([Home("cursor", str(folder))])
    assert listing.size() == (folder / "globalStorage" / "state.vscdb").stat().st_size


def logged(number):
    return json.dumps({"display": f"walrus {number}", "timestamp": 1e12, "project": "/a", "sessionId": f"s{number}"})


@pytest.mark.parametrize("junk", ["x\n", '{"a' * 100 + "\n"], ids=["short", "nested"])
def test_a_damaged_log_of_prompts_is_named_and_its_intact_lines_are_searched(home, search, junk):
    (home / ".claude").mkdir()
    (home / ".claude" / "history.jsonl").write_text(junk * (1_000_000 // len(junk)) + logged(1) + "\n")
    for _ in range(2):
        with must_end():
            found = search("walrus")
        assert (len(found["results"]), "damaged lines" in found["notes"][0]) == (1, True)


def test_only_the_newest_logged_sessions_are_indexed(home, search, monkeypatch):
    monkeypatch.setattr(homes, "MAX_SESSIONS", 2)
    (home / ".claude").mkdir()
    (home / ".claude" / "history.jsonl").write_text("".join(logged(number) + "\n" for number in range(3)))
    found = search("walrus")
    assert ({each["session_id"] for each in found["results"]}, "newest 2" in found["notes"][0]) == ({"s1", "s2"}, True)


def test_no_number_of_wrongly_typed_fields_loses_a_chat(home):
    requests = [{"message": {"text": f"turn {number}"}, "modelId": 7} for number in range(500)]
    found = readers.read_records(AGENTS["vscode"], home / "chat.json", [{"sessionId": "s", "requests": requests}])
    assert len(found.typed()) == 500


def test_a_cursor_message_that_changes_alone_is_read_again(sample_home, find):
    database = sample_home("cursor") / "globalStorage" / "state.vscdb"
    assert find("walrus") == []
    change = (
        "UPDATE cursorDiskKV SET value = json_set(CAST(value AS TEXT), '$.text', 'walrus') WHERE key LIKE 'bubble%'"
    )
    readers.run_sql(database, change)
    assert find("walrus")


def test_one_windows_folder_is_one_project_under_wsl(chat, cli):
    chat("one", directory="/mnt/c/Code/Shop"), chat("two", directory="/mnt/c/code/shop")
    assert len({each["directory"] for each in cli("timeline", "--json").json["results"]}) == 1


def test_unlisted_conversations_take_linear_work(home):
    growth.unlisted_conversations(home, 1000)
    with must_end():
        assert len(readers.read_home(AGENTS["antigravity"], home / ".gemini" / "antigravity-cli")) == 1000


def test_a_left_over_log_is_read_once_for_all_chats(home, find, monkeypatch):
    growth.left_log(home, 2)
    connections, connect = [], sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda *args, **named: connections.append(args) or connect(*args, **named))
    assert (len(find("--limit", 100)), len(connections) < 5) == (10, True)
