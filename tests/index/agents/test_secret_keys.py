"""A secret that only its key identifies is masked in tool arguments and JSON outputs."""

import json
from pathlib import Path

import pytest

from claude_find import folders
from index.text.plain import head_and_tail
from index.text.secrets import mask
from tests.support.checks import everything_in
from tests.support.readers import run_sql, write_lines

SECRET = "walrus42narwhal"
SHAPES = {
    "flat": {"password": SECRET},
    "nested": {"connection": [{"options": {"api_key": SECRET}}]},
    "dotted key": {"db.password": SECRET, "API key": SECRET},
    "value and name": {"env": [{"value": "on", "name": "DEBUG"}, {"value": SECRET, "name": "DB_PASSWORD"}]},
    "list": {"password": [SECRET]},
    "name and value": {"env": [{"name": "DB_PASSWORD", "value": SECRET}]},
    "parameter": {"Parameters": [{"ParameterKey": "DBPassword", "ParameterValue": SECRET}]},
    "form field": {"selector": "#password", "value": SECRET},
    "list of pairs": {"headers": [["Cookie", f"a=1; sid={SECRET}"]]},
    "flag": {"args": ["--password", SECRET]},
    "argv": {"command": ["docker", "login", "-u", "me", "-p", SECRET]},
    "command and args": {"command": "curl", "args": ["-u", f"admin:{SECRET}", "example.com"]},
    "JSON in a string": {"body": json.dumps({"password": SECRET})},
}


def codex_lines(**item):
    payloads = [
        ("session_meta", {"id": "s1"}),
        ("event_msg", {"type": "user_message", "message": "Log in"}),
        ("response_item", item),
    ]
    return ".codex/sessions/rollout-s1.jsonl", [{"type": kind, "payload": payload} for kind, payload in payloads]


def gemini_lines(**call):
    return ".gemini/tmp/p/chats/session-s1.jsonl", [
        {"sessionId": "s1", "projectHash": "h"},
        {"id": "1", "type": "user", "content": "Log in"},
        {"id": "2", "type": "gemini", "toolCalls": [{"id": "c", "name": "login", **call}]},
    ]


def copilot_lines(kind, **data):
    return ".copilot/session-state/s1/events.jsonl", [
        {"type": "session.start", "data": {"sessionId": "s1"}},
        {"type": "user.message", "data": {"content": "Log in"}},
        {"type": kind, "data": data},
    ]


def pi_lines(value):
    call = {"role": "assistant", "content": [{"type": "toolCall", "name": "login", "arguments": value}]}
    return ".pi/agent/sessions/p/s1.jsonl", [
        {"type": "session", "id": "s1"},
        {"type": "message", "id": "1", "parentId": None, "message": {"role": "user", "content": "Log in"}},
        {"type": "message", "id": "2", "parentId": "1", "message": call},
    ]


TRANSCRIPTS = {
    "codex call": lambda value: codex_lines(type="function_call", name="login", arguments=json.dumps(value)),
    "codex output": lambda value: codex_lines(type="function_call_output", output=json.dumps(value)),
    "codex script": lambda value: codex_lines(type="custom_tool_call", name="exec", input=f"f({json.dumps(value)})"),
    "gemini call": lambda value: gemini_lines(args=value),
    "gemini output": lambda value: gemini_lines(result=[{"functionResponse": {"response": value}}]),
    "copilot call": lambda value: copilot_lines("tool.execution_start", toolName="login", arguments=value),
    "copilot output": lambda value: copilot_lines("tool.execution_complete", result={"content": value}),
    "pi call": pi_lines,
}


@pytest.fixture
def check_masked(cli, find):
    def check():
        [session_id] = find("aardvark")
        assert SECRET not in cli("search", "--show-prompt", "aardvark").out
        assert SECRET not in cli("show", session_id, "--tools").out
        assert SECRET in cli("show", session_id, "--tools", "--no-redact").out
        assert find(SECRET) == find("username") == []
        assert SECRET not in everything_in(Path(folders.cache_folder()))

    return check


@pytest.mark.parametrize("shape", SHAPES)
def test_claude(chat, check_masked, shape):
    chat("Log in").tool("login", {"username": "aardvark"} | SHAPES[shape])
    check_masked()


@pytest.mark.parametrize(
    ("place", "shape"),
    [*((place, "nested") for place in TRANSCRIPTS), *(("codex script", shape) for shape in SHAPES)],
)
def test_other_transcripts(home, check_masked, place, shape):
    path, lines = TRANSCRIPTS[place]({"username": "aardvark"} | SHAPES[shape])
    write_lines(home / path, lines)
    check_masked()


def test_opencode(sample_home, check_masked):
    part = {"type": "tool", "tool": "login", "state": {"input": {"username": "aardvark", "password": SECRET}}}
    statement = "UPDATE part SET data = ? WHERE instr(data, 'Annotate')"
    run_sql(sample_home("opencode") / "opencode.db", statement, json.dumps(part))
    check_masked()


def test_a_key_of_an_ordinary_value_is_no_search_term(chat, find):
    transcript = chat("Close it").tool("press", {"key": "Escape", "author": "aardvark"})
    assert (find("escape"), find("key"), find("author")) == ([transcript.id], [], [])


def test_a_value_is_masked_when_the_line_that_names_it_is_a_repeat(chat, find):
    old, new = (f"- name: DB_PASSWORD\n  value: {value}" for value in ("changeme", SECRET))
    transcript = chat("Rotate it").tool("Edit", {"file_path": "db.yaml", "old_string": old, "new_string": new})
    assert (find("DB_PASSWORD"), find(SECRET)) == ([transcript.id], [])


def test_a_long_output_is_not_cut_between_a_name_and_its_value():
    pair = f"        - name: DB_PASSWORD\n          value: {SECRET}\n"
    for lines in range(100):
        assert SECRET not in mask(head_and_tail("kind: Pod\n" * 300 + pair + "a: b\n" * lines, 900))
