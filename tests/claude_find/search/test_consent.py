"""Claude sees only what the person would let it see, and they are told and asked first."""

import json
import os
import shutil
from pathlib import Path

import pytest

from claude_find import folders
from tests.support.standin_api import Answer
from tests.support.transcripts import Transcript

REPLIES = {
    "bedrock": {"id": "msg_bdrk_01", "model": "claude-sonnet-5"},
    "vertex": {"id": "msg_vrtx_01", "model": "claude-sonnet-5"},
    "other-providers": {"id": "msg_01", "model": "glm-4.7"},
    "foundry": {"id": "msg_01", "model": "claude-sonnet-5"},
}


def configure(text, encoding="utf-8"):
    path = Path(folders.config_file())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding=encoding)
    return path


def made_with(transcript, service, prompt):
    transcript.user(prompt)
    if service == "foundry":
        transcript.record(type="api-request-route", provider="foundry")
    return transcript.assistant("", message=REPLIES[service] | {"content": [{"type": "text", "text": "Done."}]})


def sent(claude):
    return "".join(call["stdin"] for call in claude.calls)


def withheld(run):
    return [result["session_id"] for result in run.json["results"] if result["withheld"]]


@pytest.fixture
def own(session, claude):
    claude.scores(s1=90)
    return session().turn("pelican at home, among other birds")


@pytest.mark.parametrize("service", REPLIES)
def test_a_session_of_another_service_is_sent_only_if_that_is_listed(cli, claude, session, own, service):
    other = made_with(session(), service, "pelican confidential")
    run = cli("--json", "pelican")
    assert withheld(run) == [other.id]
    assert "confidential" not in sent(claude) + cli("--show-prompt", "pelican").out
    assert f'rerank_also = ["{service}"]' in run.err
    configure(f'rerank_also = ["{service}"]')
    assert withheld(cli("--json", "pelican")) == []
    assert "confidential" in sent(claude)


def test_what_was_held_back_stays_so_once_only_its_prompts_are_left(cli, claude, session, home, own):
    (home / "acme").mkdir()
    configure('exclude_projects = ["~/acme"]')
    bedrock = made_with(session("/work/bank"), "bedrock", "pelican walrus")
    reader = session(home).turn("pelican narwhal").tool("Read", {"file_path": "acme/a.py"})
    for each, prompt in ((bedrock, "pelican walrus"), (reader, "pelican narwhal")):
        os.utime(each.path, (1, 1))
        line = {"display": prompt, "timestamp": 1e12, "project": each.directory, "sessionId": each.id}
        with (home / ".claude/history.jsonl").open("a") as log:
            log.write(json.dumps(line) + "\n")
    cli("index")
    bedrock.path.unlink()
    reader.path.unlink()
    run = cli("--json", "--reindex", "pelican", "birds")
    assert (set(run.ids), withheld(run)) == ({own.id, bedrock.id}, [bedrock.id])
    assert [word in sent(claude) for word in ("at home", "walrus", "narwhal")] == [True, False, False]


def test_another_agents_local_model_must_be_listed_too(cli, sample_home, own):
    for path in sample_home("codex").rglob("rollout-*.jsonl"):
        path.write_text(path.read_text().replace('"model_provider":"standin"', '"model_provider":"ollama"'))
    configure('rerank_also = ["codex"]')
    assert withheld(cli("--json", "webhook", "pelican"))
    configure('rerank_also = ["codex", "other-providers"]')
    assert not withheld(cli("--json", "webhook", "pelican"))


def test_a_call_through_bedrock_sees_only_bedrocks_sessions(cli, claude, session, own):
    made_with(session(), "bedrock", "pelican confidential")
    claude.on_status(stdout=json.dumps({"loggedIn": True, "authMethod": "third_party", "apiProvider": "bedrock"}))
    assert withheld(cli("--json", "--auth=claude", "pelican")) == [own.id]
    assert "confidential" in sent(claude)


def test_a_session_with_no_reply_is_taken_to_be_like_the_others_in_its_folder(cli, session, own):
    made_with(session("/work/bank"), "bedrock", "walrus")
    unanswered = session("/work/bank").user("pelican confidential")
    session().user("pelican too")
    assert withheld(cli("--json", "pelican")) == [unanswered.id]


@pytest.mark.parametrize(
    ("table", "source"),
    [('[homes]\nclaude = ["~/w/.claude"]', "~/w/.claude"), ('[machines]\nlaptop = "~/w"', "laptop")],
)
def test_another_home_or_machine_must_be_listed(cli, home, own, table, source):
    other = Transcript(home / "w" / ".claude").turn("pelican confidential")
    configure(table)
    run = cli("--json", "pelican")
    assert withheld(run) == [other.id]
    assert f'rerank_also = ["{source}"]' in run.err
    for listed in (source, "*"):
        configure(f'rerank_also = ["{listed}"]\n{table}')
        assert withheld(cli("--json", "pelican")) == []


def test_the_home_that_makes_the_call_is_the_one_that_is_seen(cli, home, own, monkeypatch):
    Transcript(home / "work").turn("pelican at work")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "work"))
    configure('[homes]\nclaude = ["~/.claude"]')
    assert withheld(cli("--json", "pelican")) == [own.id]


def test_nothing_of_a_home_that_is_gone_is_sent(cli, claude, home, own):
    other = Transcript(home / "work").turn("pelican confidential")
    configure('rerank_also = ["*"]\n[homes]\nclaude = ["~/work"]')
    cli("index")
    shutil.rmtree(home / "work")
    assert withheld(cli("--json", "pelican")) == [other.id]
    assert "confidential" not in sent(claude)


def test_a_withheld_session_keeps_its_place_and_counts_towards_the_match(cli, find, claude, session):
    made_with(session(), "bedrock", "pelican " * 5)
    for number in range(2):
        session().turn("pelican " + "and other birds " * (number + 1))
    first, second, third = find("pelican")
    claude.scores(s2=20)
    run = cli("--json", "pelican")
    assert (run.ids, withheld(run), run.json["match"]) == ([first, third, second], [first], "good")
    assert "[withheld from Claude]" in cli("pelican").out.splitlines()[0]


def test_with_every_session_withheld_there_is_no_call(cli, claude, session):
    made_with(session(), "vertex", "pelican")
    assert cli("--json", "pelican").json["ranked_by"] == "local"
    assert claude.calls == []


def test_claudes_own_searches_reach_no_withheld_session(cli, claude, session, own):
    other = made_with(session(), "bedrock", "walrus confidential")
    claude.answers(structured_output={"scores": [], "searches": ["walrus"]})
    assert withheld(cli("--json", "pelican")) == [other.id]
    assert "confidential" not in sent(claude)


def test_a_misspelt_source_is_an_error(cli):
    configure('rerank_also = ["bedrok"]')
    assert "no source 'bedrok'" in cli("pelican").err


def test_a_mistyped_exclusion_stops_the_call(cli, claude, session, home, own):
    session(home / "clients" / "acme").turn("pelican confidential")
    configure('exclude_projects = ["~/client/acme"]')
    run = cli("--json", "pelican")
    assert (run.json["ranked_by"], claude.started) == ("local", [])
    assert "~/client/acme in exclude_projects matches no folder and no session" in run.err
    (home / "empty").mkdir()
    configure('exclude_projects = ["~/clients/acme", "~/empty"]')
    assert cli("--json", "pelican").json["ranked_by"] == "claude"


@pytest.mark.parametrize("word", ["Tr0ub4dor!x", "P@ssw0rd", "Summer2024!"])
def test_a_query_shaped_like_a_password_is_not_sent(cli, claude, session, word):
    session().turn(f"log in with {word} and {word[:-2]}")
    cli(word)
    assert claude.started == []


def test_no_script_uses_up_the_first_call_notice(cli, claude, terminal, own):
    assert "sends Claude" not in cli("pelican", "--no-llm").err + cli("pelican", "--show-prompt").err
    for _ in range(2):
        notice = cli("pelican", "-q").err.splitlines()[0]
        assert all(point in notice for point in ("query", "masked", "subscription", "API key", "llm = false"))
    claude.on_call(hang=True)
    terminal.start("--print", "pelican").wait_for("A search sends Claude")
    claude.scores(s1=90)
    assert "sends Claude" not in cli("pelican").err


@pytest.mark.parametrize(("answer", "saved"), [("y", '["codex"]'), ("n", "[]")])
def test_other_agents_are_asked_about_once(cli, claude, terminal, sample_home, own, answer, saved):
    sample_home("codex")
    config = configure("# Mine\n[defaults]\nlimit = 9\n", "utf-16")
    assert withheld(cli("--json", "--agent=codex", "the"))
    terminal.start("pelican").wait_for("sessions with Codex")
    assert claude.calls == []
    terminal.type(answer, "Enter")
    terminal.wait_for("ranked by Claude")
    assert config.read_text(encoding="utf-16") == f"rerank_also = {saved}\n# Mine\n[defaults]\nlimit = 9\n"
    assert bool(withheld(cli("--json", "--agent=codex", "the"))) == (answer == "n")


def test_the_picker_gives_the_notice_before_the_first_call_and_marks_what_is_withheld(claude, terminal, session, own):
    made_with(session(), "bedrock", "pelican confidential")
    terminal.start().wait_for("2 sessions")
    terminal.type("pelican", "C-r")
    terminal.wait_for("Ask again to go ahead", "sends Claude")
    assert claude.started == []
    terminal.press("C-r")
    terminal.wait_for("ranked by Claude", "[withheld]", "rerank_also", " – ", " 90 ")


def test_the_picker_says_when_the_key_was_billed(claude, terminal, standin_api, own):
    claude.on_call(exit=1)
    standin_api.script(Answer({"s1": 90}))
    terminal.start("pelican", ANTHROPIC_API_KEY="dummy-key").wait_for("billed to your API key")
