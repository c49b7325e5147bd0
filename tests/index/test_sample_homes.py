"""Every agent's sample home, through the commands."""

import json

import pytest

from index.agents import AGENTS
from index.agents.base import Command, ResumeRequest
from tests.support import SAMPLE_HOMES, SECOND_HOMES
from tests.support.readers import expected_sessions, files_in, read_home

SAMPLES = [*AGENTS, *SECOND_HOMES]


def listed_sessions(agent):
    """The expected file's sessions, Claude Code's in the other files' terms."""
    sessions = expected_sessions(agent)
    for expected in sessions.values() if agent == "claude" else ():
        expected |= {"directory": expected["resume_dir"], "name": expected["custom_name"], "archived": False}
        expected["auto_title"] = expected["title"]
    return {
        key: expected for key, expected in sessions.items() if not (expected.get("subagent_of") or expected.get("stub"))
    }


@pytest.mark.parametrize("agent", SAMPLES)
def test_timeline_gives_each_session_once(sample_home, cli, agent):
    sample_home(agent)
    records, sessions = cli("timeline", "--json").json["results"], listed_sessions(agent)
    assert sorted(record["session_id"] for record in records) == sorted(sessions)
    assert [record["last_active"] for record in records] == sorted((r["last_active"] for r in records), reverse=True)
    for record in records:
        expected = sessions[record["session_id"]]
        generated = expected.get("auto_title")
        assert record["agent"] == agent.partition("-")[0]
        assert record["directory"] == expected["directory"]
        # Codex and OpenCode store a generated title where they store a chosen name. A fork's shows by its form.
        is_taken_as_name = agent in ("codex", "opencode") and "(fork #" not in (generated or "")
        assert record["name"] == (expected["name"] or (generated if is_taken_as_name else None))
        if title := generated or expected["name"]:
            assert record["title"] == title
        assert record["title"]
        assert record["archived"] == expected["archived"]
        assert record["resumable"] == expected.get("resumable", True) == (record["resume_command"] is not None)


@pytest.mark.parametrize("agent", SAMPLES)
def test_every_prompt_finds_its_session_first_and_is_shown(sample_home, cli, find, agent):
    folder = sample_home(agent)
    before, sessions = files_in(folder), listed_sessions(agent)
    for session_id, expected in sessions.items():
        messages = cli("show", "--format", "json", session_id).json["messages"]
        shown = [message["text"] for message in messages if message["role"] == "user" and "kind" not in message]
        for paste in expected.get("pasted", []):
            shown = [prompt.replace(paste.strip(), "").strip() for prompt in shown]
        assert shown == expected.get("typed_inherited", []) + expected["typed"]
        for prompt in expected["typed"]:
            assert prompt in sessions[find(prompt)[0]]["typed"]
    assert files_in(folder) == before


def test_one_search_covers_every_agent(sample_home, find):
    for agent in AGENTS:
        sample_home(agent)
    assert sorted(find("--limit", 100)) == sorted(key for agent in AGENTS for key in listed_sessions(agent))
    assert sorted(find("agent:pi")) == sorted(listed_sessions("pi"))
    assert find("zebrafish") == []


@pytest.mark.parametrize("sample", ["cursor", "cursor-cli", "vscode", "cline", "cline-tasks"])
def test_an_editors_sample_matches_every_field(sample_home, cli, find, sample):
    agent, folder = AGENTS[sample.partition("-")[0]], sample_home(sample)
    answers = json.loads((SAMPLE_HOMES / f"{sample}.expected.json").read_text())
    sessions = answers["sessions"]
    reads = {key: found for key, found in read_home(agent, folder).items() if found.messages}
    assert reads.keys() == sessions.keys()
    for session_id, expected in sessions.items():
        found, thread = reads[session_id], reads[session_id].thread
        assert (found.typed(), found.typed(inherited=True)) == (expected["typed"], expected.get("typed_inherited", []))
        assert (found.tokens or None, found.tool_calls) == (expected["total_tokens"], expected["tool_calls"])
        assert (thread.name, thread.generated_title) == (expected["name"], expected["auto_title"])
        assert (thread.subagent_of, thread.forked_from) == (expected.get("subagent_of"), expected.get("forked_from"))
        assert thread.directory == expected["directory"] or thread.directory_slug
        assert not found.reading.skipped
        replies = [message.text for message in found.messages if message.role == "assistant"]
        assert expected.get("first_reply") in (None, replies[0])
        unwanted = [*answers.get("never_indexed", []), *expected.get("typed_rewound", []), "[REDACTED]"]
        assert not [text for text in unwanted for message in found.messages if text in message.text]
        for path in expected["files_written"]:
            assert find("--file", path) == [session_id]
        assert len([m for m in found.messages if m.wrote and not m.inherited]) == len(expected["files_written"])
        way = agent.resume(ResumeRequest(session_id, found.source.path, directory=expected["directory"]))
        assert expected.get("cli_can_resume") in (None, isinstance(way, Command))
        if not thread.subagent_of:
            assert "error" not in cli("related", session_id, "--json").json
            assert session_id in cli("doctor", session_id).out
    rows = {measure: cli("stats", measure, "--json").json for measure in ("tokens", "tools")}
    assert rows["tokens"]["total"] == sum(expected["total_tokens"] or 0 for expected in sessions.values())
    assert rows["tools"]["total"] == sum(sum(expected["tool_calls"].values()) for expected in sessions.values())


@pytest.mark.parametrize("agent", ["antigravity", "kilo", "qwen", "cowork", "kimi", "droid"])
def test_names_forks_files_and_totals(sample_home, cli, agent):
    sample_home(agent)
    sessions, threads = listed_sessions(agent), expected_sessions(agent).values()
    for record in cli("timeline", "--json").json["results"]:
        expected = sessions[record["session_id"]]
        assert (record["name"], record["forked_from"]) == (expected["name"], expected.get("forked_from"))
    for path in {path for expected in sessions.values() for path in expected["files_written"]}:
        writers = [key for key, expected in sessions.items() if path in expected["files_written"]]
        assert cli("timeline", "--json", "--file", path).ids == writers
    assert cli("stats", "tokens", "--json").json["total"] == sum(each["total_tokens"] or 0 for each in threads)
    for session_id in sessions:
        parent = sessions[session_id].get("forked_from")
        assert not parent or parent in cli("related", "--json", session_id).ids
        assert session_id in cli("doctor", "--json", session_id).out
