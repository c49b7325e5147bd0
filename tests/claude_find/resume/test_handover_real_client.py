"""Hand-overs and moved folders with the real Claude Code and Codex, in a terminal, against the stand-in API."""

import json
import os
import re
import shutil
import time
from pathlib import Path

import pytest

from claude_find.folders import config_file
from tests.support.cli import run_process
from tests.support.scripted_claude import eventually
from tests.support.standin_api import Raw, Text, ToolCall

pytestmark = pytest.mark.real_client

PROMPT, REPLY = "Why does the pelican webhook drop retries", "The albatross queue overflows."
CODEX_CONFIG = """model = "standin"
model_provider = "standin"
check_for_update_on_startup = false
analytics = {{ enabled = false }}
[model_providers.standin]
name = "standin"
base_url = "{url}/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
[projects."{home}/shop"]
trust_level = "trusted"
[projects."{home}/storefront"]
trust_level = "trusted"
"""
NODE = shutil.which("node")


def codex_reply(text):
    return codex_output({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]})


def reading_the_brief(read, reply):
    """A model that reads the file that it is told to, and then replies."""

    def answer(request):
        path = re.search(r"Read all of (\S+),", request.raw)
        return read(path[1]) if path and request.body.get("tools") and not request.holds(REPLY) else reply

    return answer


def codex_reads(path):
    arguments = json.dumps({"cmd": f"cat {path}"})
    return codex_output({"type": "function_call", "name": "exec_command", "call_id": "call_1", "arguments": arguments})


def codex_output(message):
    events = [
        {"type": "response.created", "response": {"id": "r"}},
        {"type": "response.output_item.done", "item": message},
        {"type": "response.completed", "response": {"id": "r"}},
    ]
    stream = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return Raw(stream.encode(), "text/event-stream")


@pytest.fixture
def claude_client(real_client, resumed_client, home):
    real_client.log_in()
    trusted = {str(home / name): {"hasTrustDialogAccepted": True} for name in ("shop", "storefront")}
    real_client.write(".claude/settings.json", {"permissions": {"defaultMode": "default"}})
    real_client.write(".claude.json", {"hasCompletedOnboarding": True, "projects": trusted})
    real_client.api.script(reading_the_brief(lambda path: ToolCall("Read", {"file_path": path}), Text("Standing by.")))


@pytest.fixture
def codex_client(home, standin_api, monkeypatch):
    path = os.environ.get("CLAUDE_FIND_TEST_CODEX") or pytest.skip("CLAUDE_FIND_TEST_CODEX does not name a Codex")
    (home / "bin/codex").symlink_to(path)
    (home / "bin/node").symlink_to(NODE)
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_text(CODEX_CONFIG.format(url=standin_api.url, home=home))
    # Codex's background server would outlive the test.
    Path(config_file()).parent.mkdir(parents=True)
    Path(config_file()).write_text('agent_args = { codex = ["--no-daemon"] }')
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    standin_api.script(reading_the_brief(codex_reads, codex_reply("Standing by.")))


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_hand_over_reaches_the_model_and_goes_on_after_a_move(request, terminal, standin_api, session, home, agent):
    request.getfixturevalue(f"{agent}_client")
    (home / "shop").mkdir()
    old = session(home / "shop").turn(PROMPT, REPLY)
    terminal.start("resume", old.id, "--in", agent).wait_for("Standing by.")
    assert any(sent.holds(PROMPT) and sent.holds(REPLY) for sent in standin_api.requests)
    assert eventually(lambda: run_process("related", old.id, "--json").ids)
    (new,) = run_process("related", old.id, "--json").json["results"]
    assert (new["agent"], new["relation"], new["turns"]) == (agent, "handed-to", 0)
    assert (new["title"], new["name"], new["directory"]) == (f"Continued: {PROMPT}", None, str(home / "shop"))
    terminal.close()

    (home / "shop").rename(home / "storefront")
    assert eventually(lambda: not run_process("resolve", new["session_id"], "--agent", agent).json["live"])
    terminal.start("resume", new["session_id"], "--dir", home / "storefront").wait_for("Standing by.")
    terminal.type("carry on please")
    terminal.wait_for("carry on please")
    time.sleep(1)  # Codex takes an Enter that follows at once for part of a paste.
    terminal.press("Enter")
    terminal.wait_until(lambda _: any(sent.holds("carry on please") for sent in standin_api.requests))
    expected = REPLY, "carry on please", str(home / "storefront")
    assert any(all(map(sent.holds, expected)) for sent in standin_api.requests)
