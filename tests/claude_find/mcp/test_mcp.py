"""The MCP server, through the SDK's own client over stdio. It is slow to start, so each test asks a lot of one."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager
from datetime import timedelta
from functools import partial

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from claude_find.mcp.sizing import MAX_REPLY_BYTES
from tests.support.cli import COMMAND, run_process
from tests.support.standin_api import Text, ToolCall
from tests.support.transcripts import START

TOKEN = "ghp_" + "a1B2" * 9


class Server:
    def __init__(self, portal, client):
        self._portal, self._client = portal, client

    def tools(self):
        return self._portal.call(self._client.list_tools).tools

    def reply(self, tool, meta=None, **arguments):
        """Whether it is an error, and its text."""
        result = self._portal.call(partial(self._client.call_tool, tool, arguments, meta=meta))
        return result.is_error, "".join(block.text for block in result.content)

    def ask(self, tool, **arguments):
        is_error, text = self.reply(tool, **arguments)
        assert len(text.encode()) <= MAX_REPLY_BYTES <= 30_000
        answer = json.loads(text)
        assert is_error == ("error" in answer)
        return answer

    def ids(self, tool, **arguments):
        return [result["session_id"] for result in self.ask(tool, **arguments)["results"]]


def lean(value):
    """A command's JSON as MCP gives it."""
    if isinstance(value, dict):
        kept = {key: item for key, item in value.items() if key not in ("home", "session_file", "modified")}
        return {key: lean(item) for key, item in kept.items() if item or (item == 0 and item is not False)}
    return list(map(lean, value)) if isinstance(value, list) else value


@contextmanager
def serving():
    client = Client(StdioServerParameters(command=COMMAND, args=["mcp"], env=dict(os.environ)), read_timeout_seconds=60)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client) as connected:
        yield Server(portal, connected)


def test_the_read_only_tools_answer_as_the_commands_do_and_call_no_model(
    cli, find, claude, standin_api, sample_home, monkeypatch
):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-key")
    sample_home("claude")
    sample_home("codex")
    with serving() as server:
        read_only = {tool.name: tool.annotations.read_only_hint for tool in server.tools()}
        assert read_only == dict.fromkeys(["search", "recall", "resolve", "show", "timeline", "related"], True)
        assert server.ask("search", query="webhook", limit=3) == lean(
            cli("--no-llm", "--json", "--limit=3", "webhook").json
        )
        assert server.ids("search", query="webhook", agent="codex") == find("webhook", "--agent=codex") != []
        assert server.ask("resolve", ref="owners-per-team") == cli("resolve", "owners-per-team", "--agent=all").json
        assert server.ask("show", ref="1b6f")["messages"] == lean(cli("show", "1b6f", "--json").json["messages"])
        assert server.ask("show", ref="1b6f", commands=True) == lean(cli("show", "1b6f", "--commands", "--json").json)
        assert server.ids("related", ref="1b6f", limit=2) == cli("related", "1b6f", "--json", "--limit=2").ids
        listed = cli("timeline", "--json", "--project=shop").ids
        assert server.ids("timeline", project="shop", offset=1, limit=3) == listed[1:4]
    assert claude.runs == standin_api.traffic == []


def test_each_call_sees_a_fresh_index_without_the_calling_session(session, home, monkeypatch):
    first, second = session().turn("pelican one"), session().turn("pelican two")
    monkeypatch.setenv("CLAUDECODE", "1")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", first.id)
    with serving() as server:
        assert server.ids("search", query="pelican") == server.ids("timeline") == [second.id]
        second.turn("and a walrus")
        assert server.ids("search", query="walrus") == [second.id]
        # After /clear the variable is stale, and the file of the server's parent names the session.
        (home / ".claude/sessions").mkdir()
        state = {"pid": os.getpid(), "sessionId": second.id}
        (home / f".claude/sessions/{os.getpid()}.json").write_text(json.dumps(state))
        assert server.ids("search", query="pelican") == [first.id]
        assert server.ids("related", ref=first.id) == []
        first.path.unlink()
        assert server.ids("timeline") == []


def test_the_session_that_a_request_names_as_its_caller_is_left_out(session):
    caller, other = (session().turn("pelican").write("/work/shop/pelican-feed.py") for _ in range(2))
    with serving() as server:
        for meta in ({"sessionId": caller.id, "threadId": "a-subagent"}, {"threadId": caller.id}):
            assert server.ids("search", meta=meta, query="pelican") == server.ids("timeline", meta=meta) == [other.id]
            assert server.ids("related", meta=meta, ref=other.id) == []
        assert server.ids("related", meta={"sessionId": ["not an id"]}, ref=other.id) == [caller.id]


def test_other_wordings_are_merged_in_turn_under_the_same_filters(session):
    bird, walrus = session().turn("pelican"), session().turn("walrus tusks")
    session("/work/arctic").turn("seal tusks")
    with serving() as server:
        found = server.ask("search", query="pelican", also=["tusks project:arctic", " ", "the"], project="shop")
        assert [(result["session_id"], result.get("found_by")) for result in found["results"]] == [
            (bird.id, None),
            (walrus.id, "tusks project:arctic"),
        ]
        assert server.ask("search", query="xylophone", also=["walrus"])["match"] == "good"


def test_a_pin_made_while_serving_filters_and_its_note_is_masked(cli, session):
    pinned, _ = session().turn("pelican"), session().turn("pelican")
    with serving() as server:
        assert server.ask("timeline", pinned=True)["results"] == []
        cli("pin", pinned.id, "--note", f"uses {TOKEN}")
        (result,) = server.ask("search", query="pelican", pinned=True)["results"]
        assert (result["session_id"], result["annotation"]) == (pinned.id, "uses [secret]")


def test_replies_are_bounded_and_masked(session):
    for number in range(60):
        session("/work/" + "deep/" * 40).turn(f"pelican {number} {TOKEN} " + "word " * 300).named(f"zoo {TOKEN}")
    long = session().turn(f"walrus {TOKEN}").tool("Bash", {"command": "env"}, f"GITHUB_TOKEN={TOKEN}")
    for _ in range(1500):
        long.turn("y", "k")
    long.turn("word 海鳥 " * 50_000)
    with serving() as server:
        answers = [
            server.ask("search", query=f"pelican {TOKEN}", limit=10**6),
            server.ask("timeline", limit=10**6),
            server.ask("show", ref=long.id, max_chars=10**9, tools=True),
            server.ask("show", ref=long.id, around="walrus", tools=True),
            server.ask("resolve", ref="zoo"),
            server.ask("resolve", ref=TOKEN),
            server.ask("search", query="pelican", since="x" * 100_000),
            server.ask("resolve", ref="zoo", agent="x" * 100_000),
            server.ask("show", ref=long.id, around="x " * 100_000),
        ]
    assert all(answer.get("results") or answer.get("messages") for answer in answers[:4])
    assert answers[4]["match_count"] == 60
    assert [place for place, answer in enumerate(answers) if TOKEN in json.dumps(answer)] == []


def test_show_gives_turns_diffs_and_files_as_the_command_does(cli, session):
    transcript = (
        session().user("Draft").write("/work/shop/a.md", "one\n").user("Edit").edit("/work/shop/a.md", "one", "two")
    )
    transcript.write("/work/shop/.env", f"KEY={TOKEN}")
    with serving() as server:
        show = partial(server.ask, "show", ref=transcript.id)
        assert [entry["prompt"] for entry in show(outline=True)["outline"]] == ["Draft", "Edit"]
        assert [message["text"] for message in show(turn="last")["messages"]] == ["Edit"]
        assert (show(file="a.md")["content"], show(file="a.md", turn="1")["content"]) == ("two\n", "one\n")
        assert show(diff=True)["diffs"] == cli("show", transcript.id, "--diff", "--json").json["diffs"]
        assert (show(diff=True)["masked"], "-o FILE" in show(file=".env")["detail"]) == (1, True)
        assert show(turn="9")["error"] == "not_found"


def test_show_finds_a_commit_by_a_longer_hash_than_was_printed(session):
    transcript = session().turn("Plan it").user("Ship it")
    transcript.tool("Bash", {"command": "git commit -m Cart"}, "[main 3f2a9c1] Cart")
    with serving() as server:
        answer = server.ask("show", ref=transcript.id, around="3f2a9c1" + "0" * 33, commands=True)
    assert [found["command"] for found in answer["commands"]] == ["git commit -m Cart"]


def test_mistakes_are_errors_with_a_code_and_the_server_goes_on(session):
    one, _ = (session().turn("pelican").named("zoo") for _ in range(2))
    mistakes = [
        ("resolve", {"ref": "zoo"}, "ambiguous"),
        ("resolve", {"ref": ""}, "not_found"),
        ("related", {"ref": "nothing"}, "not_found"),
        ("show", {"ref": str(one.path)}, "not_found"),
        ("search", {"query": "x" * 10_001}, "bad_argument"),
        ("search", {"query": "pelican", "agent": "clippy"}, "bad_argument"),
        ("timeline", {"since": "soonish"}, "bad_argument"),
    ]
    with serving() as server:
        assert [server.ask(tool, **arguments)["error"] for tool, arguments, _ in mistakes] == [m[2] for m in mistakes]
        assert server.reply("search", query="pelican", limit=0)[0]
        assert server.reply("search")[0]
        assert len(server.ids("search", query="pelican\0")) == 2
        assert server.ids("timeline", project="/a\0b") == []


@pytest.mark.parametrize("ending", [0, signal.SIGTERM, signal.SIGINT])
def test_the_server_ends_quietly_with_its_input_or_on_a_signal(ending):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([COMMAND, "mcp"], **pipes) as process:
        process.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["id"] == 1
        if ending:
            process.send_signal(ending)
        else:
            process.stdin.close()
        assert process.wait(20) == -ending
        assert process.stderr.read() == b""


@pytest.mark.real_client
def test_claude_code_lists_the_skill_and_calls_the_search_tool(real_client, session):
    wanted = session().turn("why does the pelican webhook drop retries")
    real_client.log_in()
    assert run_process("setup", "mcp").code == run_process("setup", "skill").code == 0
    tool = "mcp__claude-find__search"
    real_client.api.script(ToolCall(tool, {"query": "pelican"}), Text("Found it."))
    flags = ["--output-format=stream-json", "--verbose", f"--allowedTools={tool}"]
    done = real_client.run("-p", *flags, stdin="find my pelican session")
    events = [json.loads(line) for line in done.stdout.splitlines()]
    start = next(event for event in events if event.get("subtype") == "init")
    assert "claude-find" in start["skills"]
    (result,) = [event["message"]["content"][0] for event in events if event["type"] == "user"]
    assert [found["session_id"] for found in json.loads(result["content"][0]["text"])["results"]] == [wanted.id]
    assert real_client.api.requests[-1].holds(wanted.id)


def test_a_period_is_answered_as_the_command_does(cli, session):
    long = session(at=START).turn("Start the cache")
    session(at=START + timedelta(hours=2)).turn("A quick fix")
    long.time += timedelta(days=2)
    long.turn("Finish it", "Finished.")
    with serving() as server:
        answer = server.ask("timeline", during="2026-03-02")
    assert answer["results"] == lean(cli("timeline", "2026-03-02", "--json").json["results"])
    assert answer["results"][1]["last_reply"] == "Done."


def test_search_finds_the_writer_of_a_line(session, home):
    (home / "cart.py").write_text(code := "def total(items):\n    return sum(item.price for item in items)\n")
    transcript = session().turn("Add up the cart").write(home / "cart.py", code)
    with serving() as server:
        first = json.loads(server.reply("search", query="cart.py:2")[1])["results"][0]
    assert (first["session_id"], first["wrote"]["turn"]) == (transcript.id, 1)


def test_a_default_search_is_short_and_keeps_every_excerpt(cli, session):
    for number in range(9):
        transcript = session().turn(f"pelican {number} " + "asked " * 99, "pelican " + "replied " * 99)
        transcript.turn("my password is opensesame, and the pelican " + "again " * 99)
        for commit in range(30):
            transcript.tool("Bash", {"command": "git commit"}, f"[main {commit:03}abc{number}] Feed the birds")
    with serving() as server:
        _, text = server.reply("search", query="pelican")
    assert len(text) < 8000
    whole = cli("--json", "--no-llm", "--limit=8", "pelican").json["results"]
    assert [len(each["excerpts"]) for each in json.loads(text)["results"]] == [len(each["excerpts"]) for each in whole]
    assert "opensesame" not in text + cli("--json", "--no-llm", "pelican").out + cli("timeline", "--json").out


def test_a_misspelt_argument_is_an_error_that_names_it(session):
    session().turn("the pelican")
    with serving() as server:
        answer = server.ask("search", query="pelican", projects="billing")
    assert answer["error"] == "bad_argument"
    assert "'projects'" in answer["detail"]


def test_a_running_server_honours_a_new_exclusion(session, home):
    public, _ = session().turn("the pelican"), session("/srv/private").turn("the pelican")
    config = home / ".config" / "claude-find" / "config.toml"
    config.parent.mkdir(parents=True)
    with serving() as server:
        assert len(server.ids("search", query="pelican")) == 2
        config.write_text('exclude_projects = ["/srv/private"]')
        assert server.ids("search", query="pelican") == [public.id]
    assert b"/srv/private" not in (home / ".cache" / "claude-find" / "session-index.json").read_bytes()


def test_recall_gives_the_best_turns_masked_and_within_the_limit(claude, session):
    for number in range(12):
        session().turn(f"pelican {number}", "日本語 pelican " * 2000)
    wanted = session().turn("hello").turn("What is the pelican quota?", f"Nine a day. {TOKEN}")
    walrus = session("/work/arctic").turn("feed the walrus")
    with serving() as server:
        best, *others = server.ask("recall", question="pelican quota")["turns"]
        assert (best["session_id"], best["turn"], len(others) > 3) == (wanted.id, 2, True)
        assert best["text"].endswith("Nine a day. [secret]")
        turns = server.ask("recall", question="pelican quota", also=["walrus"], project="arctic")["turns"]
        assert [turn["session_id"] for turn in turns] == [walrus.id]
        assert server.ask("recall", question="xylophone")["turns"] == []
    assert claude.started == []
