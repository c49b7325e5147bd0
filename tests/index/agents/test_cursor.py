import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from index.agents import AGENTS
from index.agents.base import Command, OpenApp, ResumeRequest, Unavailable
from index.agents.cursor import database as editor
from index.hashes import path_slug
from tests.support import readers
from tests.support.readers import files_in, read_home, run_sql, write_lines

AGENT = AGENTS["cursor"]
WEBHOOK = "a9f7e979-65d6-4f79-9a52-9102a973b8b9"
RSS = "cb7524d7-9232-4e4c-843d-619de5c71a7a"
LOGIN = "b637b17a-f08a-4ed8-850c-18cccde915da"
HERO = "c90b440e-841a-4b82-a1f9-b3299164296b"
NEW = "11111111-1111-4111-8111-111111111111"


@pytest.fixture
def user(sample_home):
    return sample_home("cursor")


@pytest.fixture
def database(user):
    return user / "globalStorage" / "state.vscdb"


@pytest.fixture
def dot_cursor(sample_home):
    return sample_home("cursor-cli")


def put(database, key, value, table="cursorDiskKV"):
    run_sql(database, f"INSERT INTO {table} VALUES (?, ?)", key, value if isinstance(value, str) else json.dumps(value))


def add_chat(database, *bubbles, **fields):
    for number, bubble in enumerate(bubbles):
        put(database, f"bubbleId:{NEW}:{number}", bubble)
    listed = [{"bubbleId": str(number)} for number in range(len(bubbles))]
    put(database, f"composerData:{NEW}", {"fullConversationHeadersOnly": listed} | fields)


def prompt(text):
    return {"type": 1, "text": text}


def edit(path, **fields):
    return {"type": 2, "toolFormerData": {"name": "edit_file", "rawArgs": json.dumps({"target_file": path})} | fields}


def line(role, text):
    return {"role": role, "message": {"content": [{"type": "text", "text": text}]}}


def transcript(dot_cursor, slug, chat_id=NEW):
    return dot_cursor / "projects" / slug / "agent-transcripts" / chat_id / f"{chat_id}.jsonl"


@pytest.mark.parametrize("sample", ["cursor", "cursor-cli"])
def test_no_bytes_crash(sample_home, sample):
    readers.check_no_bytes_crash(AGENT, sample_home(sample))


def test_the_login_is_never_queried_or_copied(home, user, cli, monkeypatch):
    statements, connect = [], sqlite3.connect

    def traced(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(statements.append)
        return connection

    monkeypatch.setattr(sqlite3, "connect", traced)
    assert cli("search", "--no-llm", "--json", "CANARY").ids == []
    asked = {statement.rpartition("FROM ")[2] for statement in statements if "FROM ItemTable" in statement}
    assert asked == {f"ItemTable WHERE key = 'composer.{key}'" for key in ("composerData", "composerHeaders")}
    assert [path for path, data in files_in(home).items() if b"CANARY-must" in data] == [
        user / "globalStorage/state.vscdb"
    ]


def test_a_refresh_reads_only_the_chats_that_changed(database, find, monkeypatch):
    find()
    reads, read_chat = [], editor.read_chat
    monkeypatch.setattr(
        editor, "read_chat", lambda source, context: reads.append(source.key) or read_chat(source, context)
    )
    with closing(sqlite3.connect(database, isolation_level=None)) as running:
        running.execute("PRAGMA journal_mode = WAL")
        running.execute("INSERT INTO cursorDiskKV VALUES ('agentKv:blob:1', 'x')")
        assert (len(find()), reads) == (4, [])
        add_chat(database, prompt("Feed the pelican"))
        running.execute(
            "UPDATE cursorDiskKV SET value = replace(value, 'RSS dates', 'Atom time') WHERE key LIKE 'comp%'"
        )
        running.execute("UPDATE composerHeaders SET isArchived = 1 WHERE composerId = ?", (WEBHOOK,))
        assert (find("pelican"), find("Atom")) == ([NEW], [RSS])
    assert sorted(reads) == [NEW, WEBHOOK, RSS]


@pytest.mark.skipif(not os.path.exists("/proc/self/io"), reason="counts the bytes that Linux read")
def test_finding_the_changes_reads_little_of_a_large_database(database):
    def bytes_read():
        with open("/proc/self/io") as counters:
            return int(counters.readline().split()[1])

    for prefix in ("agentKv:blob:", f"bubbleId:{WEBHOOK}:", "composerData:"):
        for number in range(4):
            put(database, f"{prefix}{number}", {"snapshot": "x" * 2_000_000})
    editor.chat_versions(str(database))
    before = bytes_read()
    assert len(editor.chat_versions(str(database))) == 10
    assert bytes_read() - before < 500_000


def test_a_failed_or_refused_edit_wrote_nothing(user, database):
    refusals = [{"status": "error"}, {"userDecision": "rejected"}, {"result": '{"rejected": true}'}]
    add_chat(database, prompt("Go"), edit("kept.py"), *(edit("lost.py", **fields) for fields in refusals))
    assert read_home(AGENT, user)[NEW].wrote == ["kept.py"]


def test_a_shell_call_is_its_command(user):
    assert ("tool", "call", "pytest -q") in read_home(AGENT, user)[WEBHOOK].said


def test_the_list_of_messages_in_rows_of_its_own(user, database):
    add_chat(database, prompt("second"), prompt("first"), prompt("undone"), fullConversationHeadersOnly=[])
    put(database, f"composerConvHeaders:{NEW}:000001", [{"bubbleId": "0"}])
    put(database, f"composerConvHeaders:{NEW}:000000", [{"bubbleId": "1"}])
    assert read_home(AGENT, user)[NEW].typed() == ["first", "second"]


def test_the_oldest_chats_have_their_tools_inline(user, database):
    calls = json.dumps({"b": edit("a.py")["toolFormerData"]})
    bubbles = [prompt("Go"), {"bubbleId": "b", "type": 2}]
    add_chat(database, conversation=bubbles, capabilities=[{"data": {"bubbleDataMap": calls}}])
    assert read_home(AGENT, user)[NEW].wrote == ["a.py"]


def test_a_database_from_before_the_table_of_headers(user, database):
    run_sql(database, "DROP TABLE composerHeaders")
    add_chat(database, prompt("Go"))
    header = {"composerId": NEW, "name": "Early", "workspaceIdentifier": {"id": "753e5948d89e27fec6213fcdbe471ace"}}
    put(database, "composer.composerHeaders", {"allComposers": [header]}, "ItemTable")
    thread = read_home(AGENT, user)[NEW].thread
    assert (thread.generated_title, thread.directory) == ("Early", "/home/dev/work/blog")


def test_a_subagent_that_only_its_parent_names(user, database):
    add_chat(database, prompt("Go"), subagentComposerIds=[RSS])
    run_sql(database, "INSERT INTO composerHeaders (composerId, isSubagent) VALUES (?, 1)", RSS)
    found = read_home(AGENT, user)[RSS]
    assert (found.thread.subagent_of, found.typed(), found.thread.directory) == (NEW, [], "/home/dev/work/blog")


def test_damaged_rows_cost_only_themselves(user, database):
    add_chat(database, prompt("first"), '{"type": 1, "te', prompt("last") | {"tokenCount": "many"})
    run_sql(database, "UPDATE cursorDiskKV SET value = '{\"name' WHERE key = ?", f"composerData:{RSS}")
    reads = read_home(AGENT, user)
    assert reads[NEW].typed() == ["first", "last"]
    assert reads[RSS].typed() == ["Why does the RSS feed fail validation?"]
    assert "damaged record" in reads[NEW].reading.skipped.keys() & reads[RSS].reading.skipped.keys()


@pytest.mark.parametrize(
    "upgrade",
    [
        "ALTER TABLE cursorDiskKV RENAME TO chats",
        "UPDATE cursorDiskKV SET key = replace(key, 'composerData:', 'chat:')",
        "UPDATE cursorDiskKV SET key = replace(key, 'bubbleId:', 'message:')",
    ],
)
def test_a_database_in_an_unknown_format_is_reported(database, cli, upgrade):
    run_sql(database, upgrade)
    assert f"Could not read {database}" in cli("search", "--no-llm", "webhook").err


def test_the_database_wins_over_a_newer_transcript(user, database, dot_cursor, cli):
    add_chat(database, prompt("From the database"), createdAt=1700000000000)
    write_lines(transcript(dot_cursor, "home-dev-work-blog"), [line("user", "From the transcript")])
    records = cli("timeline", "--json").json["results"]
    assert [(r["title"], r["directory"]) for r in records if r["session_id"] == NEW] == [
        ("From the database", "/home/dev/work/blog")
    ]
    assert [record["title"] for record in records if record["session_id"] == WEBHOOK] == ["Webhook retry helper"]


def test_only_the_query_is_typed(dot_cursor):
    texts = [
        "<timestamp>Monday, Aug 24, 2026, 12:01 AM (UTC+5:30)</timestamp>\n<user_query>\nWhy <rules>?\n</user_query>",
        "<system_notification>The task is done.</system_notification>",
        "<attached_files>a <user_query>b</attached_files>\nNo tag",
    ]
    write_lines(transcript(dot_cursor, "x"), [line("user", text) for text in texts])
    found = read_home(AGENT, dot_cursor)[NEW]
    assert found.typed() == ["Why <rules>?", "No tag"]
    assert found.messages[0].time == 1787509860


def test_the_store_alone_gives_the_same_chat(dot_cursor):
    both = read_home(AGENT, dot_cursor)[LOGIN]
    shutil.rmtree(dot_cursor / "projects")
    assert read_home(AGENT, dot_cursor)[LOGIN].said == both.said
    assert ("tool", "result", "Wrote the file.") in both.said


def test_the_store_tells_which_of_a_transcripts_writes_failed(dot_cursor):
    (store,) = dot_cursor.glob(f"chats/*/{LOGIN}/store.db")
    run_sql(
        store,
        "UPDATE blobs SET data = replace(data, ?, ?) WHERE instr(data, 'tool-result')",
        '"result":',
        '"isError":true,"result":',
    )
    assert read_home(AGENT, dot_cursor)[LOGIN].wrote == []


def test_a_second_transcript_adds_its_own_turns(dot_cursor):
    write_lines(transcript(dot_cursor, "elsewhere", LOGIN), [line("user", "Carry on")])
    found = read_home(AGENT, dot_cursor)[LOGIN]
    assert (len(found.typed()), found.typed()[-1], found.thread.directory) == (3, "Carry on", "/home/dev/work/my-api")


def test_a_slug_is_matched_against_the_folders_that_are_on_disk_now(home, dot_cursor, cli):
    write_lines(transcript(dot_cursor, path_slug(str(home / "my.app_v2"))), [line("user", "Go")])
    assert '"directory": null' in cli("resolve", NEW, "--json", "--agent", "cursor").out
    for name in ("my", "my.app_v2"):
        (home / name).mkdir()
    assert f'"directory": "{home / "my.app_v2"}"' in cli("resolve", NEW, "--json", "--agent", "cursor").out


@pytest.mark.parametrize("pattern", ["/home/dev/work/blog", "blog", "work/bl*"])
def test_a_project_known_only_by_its_slug_is_excluded(home, dot_cursor, find, pattern):
    (home / ".config/claude-find").mkdir(parents=True)
    (home / ".config/claude-find/config.toml").write_text(f'exclude_projects = ["{pattern}"]')
    assert sorted(find()) == [WEBHOOK, LOGIN]


def test_the_cli_resumes_only_what_it_has_a_store_for(dot_cursor):
    def resume(chat_id):
        found = read_home(AGENT, dot_cursor)[chat_id]
        thread = found.thread
        return AGENT.resume(
            ResumeRequest(chat_id, found.source.path, directory=thread.directory, resumable=thread.resumable)
        )

    assert resume(LOGIN) == Command(["cursor-agent", "--resume", LOGIN])
    assert isinstance(resume(HERO), OpenApp)
    (folder,) = dot_cursor.glob(f"chats/*/{LOGIN}")
    folder.parent.rename(dot_cursor / "acp-sessions")
    assert isinstance(resume(LOGIN), Unavailable)


def test_a_transcript_in_an_unknown_format_is_reported(dot_cursor, cli):
    write_lines(transcript(dot_cursor, "x"), [{"speaker": "human", "says": "Go"}])
    assert "does not know" in cli("search", "--no-llm", "login").err
