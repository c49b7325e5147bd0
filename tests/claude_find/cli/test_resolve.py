"""`resolve`, and the REF that other commands take."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support import SAMPLE_HOMES
from tests.support.standin_agents import NAMES

WEBHOOK, ITS_FORK = "1b6f0c52-7d3e-4a91-8c44-5e2a9f10d7b3", "8d29d4d8-8f37-4366-b12b-b8b2980fa933"
OWNERS = "01a2aba2-1da1-7251-bb40-cf4f8a0e6ea8"
RSS = "01a2ab9f-286c-7cb2-bc07-ef1517e01d0a"
GRAPHQL = "ses_d5458b976ffeqdZa1nrdE0Djv2"
TAKING_A_REF = [["resume", "--print"], ["show"], ["related"], ["doctor"], ["keep", "--forget"]]


@pytest.mark.parametrize(
    ("agent", "ref", "session_id", "matched_by"),
    [
        ("claude", WEBHOOK, WEBHOOK, "id"),
        ("claude-code", "1b6f", WEBHOOK, "partial-id"),
        ("claude", "7d3e-4a91", WEBHOOK, "id-substring"),
        ("claude", "d7b3.jsonl", WEBHOOK, "filename"),
        ("codex", "owners-per-team", OWNERS, "name"),
        ("codex", "2026-12-25T05-17-38", OWNERS, "filename"),
        ("codex", "per-team", OWNERS, "name"),
        ("gemini", "T05-15", "7ed264fb-b3a6-49d8-b6c7-2291364ea5c3", "filename"),
        ("opencode", "ses_d5458b", GRAPHQL, "partial-id"),
        ("opencode", "qdZa1", GRAPHQL, "id-substring"),
        ("pi", "vpn", "01a2aba7-6589-7042-8cce-4127e9f3f5b8", "name"),
        ("copilot", "token-refresh", "ba6f84ec-8b78-451b-b21f-aea0ed6f761e", "name"),
    ],
)
def test_tiers_on_the_sample_homes(cli, sample_home, agent, ref, session_id, matched_by):
    sample_home(agent.removesuffix("-code"))
    for choice in (agent, "all"):
        run = cli("resolve", ref, "--agent", choice)
        assert (run.code, run.json["session_id"], run.json["matched_by"]) == (0, session_id, matched_by)


def test_the_first_tier_with_a_match_wins(cli, session):
    rivals = [
        ("id", session(session_id="cafe")),
        ("name", session(session_id="0001").named("cafe")),
        ("partial-id", session(session_id="cafe-0002")),
        ("id-substring", session(session_id="0003-cafe")),
        ("name", session(session_id="0004").named("the cafe menu")),
    ]
    for _, transcript in rivals:
        transcript.turn(f"hello from {transcript.id}")
    for matched_by, transcript in rivals:
        record = cli("resolve", "cafe").json
        assert (record["session_id"], record["matched_by"]) == (transcript.id, matched_by)
        transcript.path.unlink()


@pytest.mark.parametrize(
    "ref",
    [
        "1b6",
        "7d3",
        "1b6f*",
        "1b6?0c52",
        "[1]b6f",
        "1b6f.c52",
        "1b6f%",
        "shop/1b6f",
        "a\\b",
        "Upgrade Django",
        "ac01eed0",
    ],
)
def test_short_fragments_patterns_generated_titles_and_subagents_match_nothing(cli, sample_home, session, ref):
    sample_home("claude")
    session(session_id="0000").turn("hello").named("a\\b")
    run = cli("resolve", ref)
    assert (run.code, run.json.keys(), run.json["error"]) == (1, {"error", "detail"}, "not_found")


def test_a_codex_name_comes_from_its_database_when_the_log_has_none(cli, sample_home):
    folder = sample_home("codex")
    (folder / "session_index.jsonl").unlink()
    with closing(sqlite3.connect(folder / "state_5.sqlite")) as database, database:
        database.execute("UPDATE threads SET title = 'from-the-database', name = NULL WHERE id = ?", [RSS])
    assert cli("resolve", "from-the-database", "--agent=codex").json["session_id"] == RSS


def test_an_ambiguous_ref_exits_2_with_the_candidates_newest_first(cli, sample_home):
    sample_home("claude")
    run = cli("resolve", "webhook-retries")
    expected = {"error": "ambiguous", "query": "webhook-retries", "agent": "claude", "match_count": 2}
    assert run.code == 2
    assert {key: run.json[key] for key in expected} == expected
    assert [record["session_id"] for record in run.json["candidates"]] == [ITS_FORK, WEBHOOK]


@pytest.mark.parametrize(
    ("words", "error"),
    [
        ([], "bad_argument"),
        ([""], "bad_argument"),
        (["  "], "bad_argument"),
        (["x" * 10_001], "bad_argument"),
        ([WEBHOOK, "--agent", "clippy"], "bad_argument"),
        ([WEBHOOK, "--agent", ""], "bad_argument"),
        ([WEBHOOK, "--frobnicate"], "bad_argument"),
        ([WEBHOOK, "--home", "nowhere"], "bad_home"),
        ([WEBHOOK, "--home", "bin/sh"], "bad_home"),
        ([WEBHOOK, "--home", ""], "bad_home"),
    ],
)
def test_every_input_error_exits_1(cli, words, error):
    run = cli("resolve", *words)
    assert (run.code, run.json.keys(), run.json["error"]) == (1, {"error", "detail"}, error)


def test_the_agent_defaults_to_claude_and_the_error_names_the_one_that_matches(cli, sample_home):
    sample_home("codex")
    run = cli("resolve", OWNERS)
    assert run.code == 1
    assert "--agent codex" in run.json["detail"]


@pytest.mark.parametrize("agent", ["codex", "all"])
def test_home_names_the_agents_home(cli, home, agent):
    folder = shutil.copytree(SAMPLE_HOMES / "codex", home / "moved")
    assert cli("resolve", OWNERS, "--agent", agent, "--home", "~/moved").json["home"] == str(folder)


def test_pretty_gives_the_panel_and_plain_errors_in_a_pipe(cli, session, home):
    transcript = session(home).turn("hello").named("[bold]zoo[/] :smile:")
    run = cli("resolve", transcript.id, "--pretty")
    assert "[bold]zoo[/] :smile:" in run.out
    assert run.out.splitlines()[-1] == f"cd {home} && claude --resume {transcript.id}"
    assert cli("resolve", "nothing", "--pretty")[:2] == (1, "")


@pytest.mark.parametrize(("flags", "shown"), [([], "╭"), (["--json"], '"matched_by"')])
def test_a_terminal_gets_the_panel_unless_json_is_asked_for(terminal, sample_home, flags, shown):
    sample_home("claude")
    assert terminal.start("resolve", "1b6f", *flags).exit_code() == 0
    assert shown in terminal.wait_for(WEBHOOK, "/home/dev/work/shop", "partial-id")


def test_resolve_never_asks(terminal, sample_home):
    sample_home("claude")
    assert terminal.start("resolve", "webhook-retries").exit_code() == 2
    assert ITS_FORK in terminal.wait_for(WEBHOOK)


@pytest.mark.parametrize("command", TAKING_A_REF, ids=lambda words: words[0])
def test_other_commands_list_the_candidates_when_they_cannot_ask(cli, sample_home, command):
    sample_home("claude")
    cli("keep")
    run = cli(*command, "webhook-retries")
    assert (run.code, run.out) == (2, "")
    assert WEBHOOK in run.err
    assert ITS_FORK in run.err
    assert cli(*command, "webhook-retries", "--json").json["match_count"] == 2


def test_other_commands_look_among_all_agents_unless_one_is_named(cli, sample_home, session):
    sample_home("codex")
    assert cli("resume", "--json", "owners-per-team").json["session_id"] == OWNERS
    namesake = session().turn("hello").named("owners-per-team")
    assert cli("resume", "--json", "owners-per-team").code == 2
    assert cli("resume", "--json", "owners-per-team", "--agent=claude").json["session_id"] == namesake.id


# A session in Kilo's database has no path of its own.
@pytest.mark.parametrize("agent", [name for name in NAMES if name != "kilo"])
def test_a_path_outside_any_home_gives_the_agent_by_its_content(cli, home, agent):
    folder = shutil.copytree(SAMPLE_HOMES / ("cursor-cli" if agent == "cursor" else agent), home / "elsewhere")
    record = cli("timeline", "--json", f"--{agent}-home", folder).json["results"][0]
    shown = cli("show", "--json", record["session_file"]).json
    assert (shown["agent"], shown["session_id"]) == (agent, record["session_id"])
    refused = cli("show", "--json", record["session_file"], "--agent", "codex" if agent == "pi" else "pi")
    assert (refused.code, refused.json["error"]) == (1, "not_a_session")


@pytest.mark.parametrize("content", [b"", b"hello\n", b'{"type": "user"}\n', b"\0\xff" * 99])
def test_a_file_that_is_no_session_is_refused(cli, home, content):
    (home / "notes.jsonl").write_bytes(content)
    for ref in ("notes.jsonl", "./notes.jsonl", "~/notes.jsonl"):
        run = cli("resume", "--json", ref)
        assert (run.code, run.json["error"]) == (1, "not_a_session")


def test_on_a_terminal_an_ambiguous_ref_opens_a_choice(terminal, sample_home):
    sample_home("claude")
    terminal.start("resume", "--print", "webhook-retries").wait_for("Which one?")
    terminal.type("7", "Enter")
    terminal.wait_until(lambda screen: screen.count("Which one?") == 2)
    terminal.type("2", "Enter")
    assert terminal.exit_code() == 0
    assert WEBHOOK in terminal.screen()


@pytest.mark.parametrize("keys", [["q", "Enter"], ["C-c"], ["C-d"]], ids=lambda keys: keys[0])
def test_the_choice_can_be_cancelled(terminal, sample_home, keys):
    sample_home("claude")
    terminal.start("resume", "webhook-retries").wait_for("Which one?")
    terminal.press(*keys)
    assert terminal.exit_code() == 130
    assert "Traceback" not in terminal.screen()
