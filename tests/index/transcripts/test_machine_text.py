import pytest


@pytest.mark.parametrize(
    "text",
    [
        "<heartbeat>\n<automation_id>watch</automation_id>\n<instructions>Check kafka.</instructions>\n</heartbeat>",
        'Another Claude session sent a message:\n<cross-session-message from="x">kafka</cross-session-message>\nMind.',
        "<codex_delegation><source_thread_id>t</source_thread_id><input>Check kafka.</input></codex_delegation>",
        '<scheduled-task name="nightly">Check kafka.</scheduled-task>',
    ],
)
def test_an_automated_prompt_is_searched_but_is_no_turn(chat, search, typed, text):
    transcript = chat("Watch the deploy").turn(text)
    assert typed(transcript) == ["Watch the deploy"]
    assert [result["turns"] for result in search("kafka")["results"]] == [1]


def test_a_question_about_an_automated_prompt_is_typed(chat, typed):
    prompt = "<heartbeat>5</heartbeat> is in the config. Why?"
    assert typed(chat(prompt)) == [prompt]


def test_a_session_that_a_scheduler_began_is_titled_by_its_task(chat, search):
    chat('<scheduled-task name="nightly">Check the kafka consumer lag</scheduled-task>')
    assert search()["results"][0]["title"] == "Check the kafka consumer lag"


def test_a_search_from_the_prompt_is_not_found_by_its_results(chat, session, find):
    wanted = chat("Tune the kafka consumer")
    for transcript in (chat("Fix the footer"), session()):
        transcript.user("<bash-input> claude-find kafka</bash-input>")
        transcript.user("<bash-stdout>Tune the kafka consumer</bash-stdout><bash-stderr>kafka</bash-stderr>")
    assert find("kafka") == [wanted.id]
    assert len(find()) == 2


@pytest.mark.parametrize(
    ("tool", "argument", "is_found"),
    [
        ("Bash", "claude-find search --json kafka", False),
        ("Bash", "cd shop && ~/.local/bin/claude-find kafka | head", False),
        ("mcp__claude-find__search", "kafka", False),
        ("Bash", "cd ~/claude-find && make test", True),
        ("Bash", "pipx install claude-find --force", True),
    ],
)
def test_a_search_by_the_agent_is_not_found_by_its_results(chat, find, tool, argument, is_found):
    transcript = chat("Fix the footer").tool(tool, {"command": argument}, "kafka").tool("Bash", {}, "redis")
    assert (bool(find("kafka")), find("redis")) == (is_found, [transcript.id])
