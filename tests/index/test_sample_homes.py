"""Every agent's sample home, through the commands."""

import pytest

from index.agents import AGENTS
from tests.support.readers import expected_sessions, files_in


def listed_sessions(agent):
    """The expected file's sessions, Claude Code's in the other files' terms."""
    sessions = expected_sessions(agent)
    for expected in sessions.values() if agent == "claude" else ():
        expected |= {"directory": expected["resume_dir"], "name": expected["custom_name"], "archived": False}
        expected["auto_title"] = expected["title"]
    return {
        key: expected for key, expected in sessions.items() if not (expected.get("subagent_of") or expected.get("stub"))
    }


@pytest.mark.parametrize("agent", AGENTS)
def test_timeline_gives_each_session_once(sample_home, cli, agent):
    sample_home(agent)
    records, sessions = cli("timeline", "--json").json["results"], listed_sessions(agent)
    assert sorted(record["session_id"] for record in records) == sorted(sessions)
    assert [record["last_active"] for record in records] == sorted((r["last_active"] for r in records), reverse=True)
    for record in records:
        expected = sessions[record["session_id"]]
        generated = expected.get("auto_title")
        assert record["agent"] == agent
        assert record["directory"] == expected["directory"]
        # Codex and OpenCode store a generated title where they store a chosen name. A fork's shows by its form.
        is_taken_as_name = agent in ("codex", "opencode") and "(fork #" not in (generated or "")
        assert record["name"] == (expected["name"] or (generated if is_taken_as_name else None))
        if title := generated or expected["name"]:
            assert record["title"] == title
        assert record["title"]
        assert record["archived"] == expected["archived"]
        assert record["resumable"] == expected.get("resumable", True) == (record["resume_command"] is not None)


@pytest.mark.parametrize("agent", AGENTS)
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
