import json
import shutil

import pytest

from index.agents import AGENTS
from index.transcripts.events import Unreadable
from tests.support import readers
from tests.support.readers import read_home, read_records

AGENT = AGENTS["vscode"]
WEBHOOK = "6654c734-ccab-4f44-8ff0-825eb443dc7f"


def request(text, *response, **fields):
    return {"requestId": text, "message": {"text": text}, "response": list(response)} | fields


@pytest.fixture
def chat(home):
    def read(requests, *changes):
        first = {"kind": 0, "v": {"sessionId": "1", "requests": requests}}
        return read_records(AGENT, home / "1.jsonl", [first, *changes])

    return read


@pytest.mark.parametrize("check", [readers.check_compressed_mirror, readers.check_no_bytes_crash])
def test_sample_home(sample_home, check):
    check(AGENT, sample_home("vscode"))


def test_damaged_lines_cost_no_turn(sample_home):
    user = sample_home("vscode")
    whole = read_home(AGENT, user)[WEBHOOK]
    (path,) = user.rglob(f"{WEBHOOK}.jsonl")
    _, *rest = path.read_text().splitlines()
    damage = ['{"kind": 0, "v": {"vers', '{"kind": 1, "k": ["requests", 9, "result"]}', '{"kind": 7, "k": ["a"]}']
    path.write_text("\r\n".join([*damage, *rest, '{"kind": 2, "k']))
    damaged = read_home(AGENT, user)[WEBHOOK]
    assert damaged.events == whole.events
    assert damaged.reading.skipped["change that does not fit the chat"] == 4  # two are to the lost draft


def test_undone_turns_are_not_searched_but_their_tokens_count(chat):
    undone = request("undone", shouldBeRemovedOnSend={"requestId": "undone"}, promptTokens=20)
    cut = {"kind": 2, "k": ["requests"], "i": 1, "v": [undone]}
    found = chat([request("kept"), request("cut", promptTokens=100, completionTokens=3)], cut)
    assert (found.typed(), found.tokens) == (["kept"], 123)


def test_a_slash_command_is_not_a_prompt(chat):
    assert chat([{"message": {"text": "/fix", "parts": [{"kind": "subcommand"}]}}]).said == [
        ("user", "command", "/fix")
    ]


def test_the_oldest_shapes(chat):
    terminal = {"kind": "toolInvocationSerialized", "toolId": "run_in_terminal", "toolSpecificData": {"command": "ls"}}
    found = chat([{"message": "Why?", "response": {"value": "Because."}}, request("List", terminal)])
    assert [text for _, _, text in found.said] == ["Why?", "Because.", "List", "ls"]


def test_references_and_edits_in_a_reply(chat):
    uri = {"scheme": "file", "path": "/c:/shop/a.ipynb"}
    found = chat(
        [
            request(
                "Go",
                {"value": "See "},
                {"kind": "inlineReference", "inlineReference": {"uri": uri, "range": {}}},
                {"value": " and "},
                {"kind": "inlineReference", "inlineReference": {"name": "retry", "location": {"uri": uri}}},
                {"value": ".\n```python\n"},
                {"kind": "notebookEditGroup", "uri": uri},
                {"value": "\n```\nDone."},
            )
        ]
    )
    assert [text for role, _, text in found.said if role == "assistant"] == ["See a.ipynb and retry.", "Done."]
    assert found.wrote == ["c:\\shop\\a.ipynb"]


def test_a_subagents_prompt_is_not_typed(chat):
    data = {"kind": "subagent", "prompt": "Survey", "result": "None found"}
    found = chat(
        [request("Go", {"kind": "toolInvocationSerialized", "toolId": "runSubagent", "toolSpecificData": data})]
    )
    assert found.said[1:] == [("tool", "call", "Survey"), ("tool", "report", "None found")]


def test_of_a_chat_copied_to_another_workspace_the_newest_is_listed(sample_home, cli):
    (path,) = sample_home("vscode").rglob(f"{WEBHOOK}.jsonl")
    copy = shutil.copytree(path.parents[1], path.parents[2] / "0") / "chatSessions" / path.name
    with copy.open("a") as log:
        log.write(json.dumps({"kind": 2, "k": ["requests"], "v": [request("Pelican", timestamp=1796200000000)]}))
    assert cli("search", "--no-llm", "--json", "pelican webhook").ids == [WEBHOOK]
    assert "Pelican" in cli("show", WEBHOOK).out


@pytest.mark.parametrize(
    "change", [{"kind": 0, "v": {"turns": []}}, {"kind": 0, "v": {"requests": [{"prompt": "Go"}]}}]
)
def test_an_unknown_format_is_reported(chat, change):
    with pytest.raises(Unreadable, match="does not know"):
        chat([], change)


def test_a_prompt_that_was_still_queued_is_kept(home):
    request, queued = ({"message": {"text": text}} for text in ("first", "queued"))
    chat = {"sessionId": "s", "requests": [request], "pendingRequests": [{"request": queued}]}
    assert readers.read_records(AGENTS["vscode"], home / "chat.json", [chat]).typed() == ["first", "queued"]
