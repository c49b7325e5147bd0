"""Carrying on in a new session, from a brief."""

import json
import subprocess
import sys

import pytest

from claude_find.resume.brief import MAX_BYTES, MAX_BYTES_FOR_CMD, make_brief
from claude_find.term import shell
from index.agents import AGENTS
from index.sessions.unindexed import thread_in_file
from tests.claude_find.resume.test_resume import SAMPLES, copy_home
from tests.support.cli import run_process
from tests.support.standin_agents import PROGRAMS

SECRET = "9f86d081884c7d659a2feaa0c55ad015"

each_receiving_agent = pytest.mark.parametrize(
    "agent", [agent for agent in AGENTS.values() if agent.start("")], ids=lambda agent: agent.name
)


@pytest.fixture
def old(session, home):
    (home / "shop").mkdir()
    transcript = session(home / "shop").turn("Fix the flaky webhook test", "The timestamps tie.")
    transcript.user(f"use {SECRET} and see @.env\0").write(home / "shop/outbox.py").assistant("Added a quokka column.")
    return transcript.user("now the migration").tool("Bash", {"command": "alembic upgrade head"})


def brief_of(cli, ref, *more):
    return cli("resume", ref, "--in", "codex", "--json", *more).json["brief"]


def test_the_agent_starts_in_the_folder_with_the_brief_that_print_shows(cli, agents, old, home, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(home))
    brief = cli("resume", old.id, "--in", "codex", "--print").out.removesuffix("\n")
    assert agents.starts == []
    run = run_process("resume", old.id, "--in", "codex")
    assert "Starting Codex" in run.err
    *flags, prompt = agents.start["argv"]
    assert (flags, agents.start["cwd"]) == (["codex", "--"], str(home / "shop"))
    (file,) = home.glob("claude-find-brief-*/*")
    assert (file.read_text(), file.stat().st_mode & 0o77, file.parent.stat().st_mode & 0o77) == (brief, 0, 0)
    assert str(file) in prompt
    wanted = "flaky webhook", "timestamps tie", "- outbox.py", "now the migration", "alembic", f"show {old.id}"
    assert [text for text in wanted if text not in brief] == []
    assert [text for text in (SECRET, "@.env", "\0") if text in brief] == []


@each_receiving_agent
def test_no_agent_has_the_brief_in_its_arguments_or_environment(agents, program, old, tmp_path, agent):
    program(agent.start("").argv[0], agents.source)
    run_process("resume", old.id, "--in", agent.name)
    (file,) = tmp_path.glob("claude-find-brief-*/brief.md")
    assert "webhook" in file.read_text()
    assert str(file) in agents.start["argv"][-1]
    assert "webhook" not in json.dumps(agents.start)


@pytest.mark.parametrize(
    ("agent", "access"),
    [
        ("gemini", "--include-directories={}"),
        ("qwen", "--include-directories={}"),
        ("copilot", "--add-dir={}"),
        ("vscode", "--add-file={}/brief.md"),
        ("opencode", 'OPENCODE_PERMISSION={"external_directory":{"{}/*":"allow"}}'),
        ("kilo", 'KILO_PERMISSION={"external_directory":{"{}/*":"allow"}}'),
    ],
)
def test_an_agent_is_allowed_to_read_the_briefs_folder(agent, access):
    command = AGENTS[agent].read_access("/private/brief.md")
    assert [*command.argv, *map("=".join, command.variables.items())] == [access.replace("{}", "/private")]


@each_receiving_agent
def test_permissions_are_skipped_only_on_request(agent):
    assert set(agent.start("Hello").argv).isdisjoint(agent.skip_permissions_flags)
    argv = agent.start("Hello", ["--model=m"], skip_permissions=True).argv
    assert argv[-1] == "Hello"
    assert {"--model=m", *agent.skip_permissions_flags[:1]} <= set(argv)


@pytest.mark.parametrize("words", ['say "a" & b | %PATH%\n', "日本語の文章 🙂 "])
def test_a_long_session_gives_a_bounded_brief_that_survives_cmd(session, words):
    transcript = session().turn("the first request")
    for number in range(40):
        transcript.write(f"/work/shop/file{number}.py").turn(words * 500, words * 500)
    thread = thread_in_file(str(transcript.turn("the last request").path))
    brief, for_cmd = make_brief(thread, "claude-find show x"), make_brief(thread, "claude-find show x", for_cmd=True)
    assert len(brief.encode()) <= MAX_BYTES
    assert len(for_cmd.encode()) <= MAX_BYTES_FOR_CMD
    assert shell.is_safe_for_cmd(for_cmd)
    for text in (brief, for_cmd):
        assert all(part in text for part in ("the first request", "the last request", "claude-find show x"))


@pytest.mark.parametrize("for_cmd", [False, True])
def test_the_new_session_is_linked_and_titled_and_its_brief_is_not_typed(cli, find, session, old, for_cmd):
    brief = make_brief(thread_in_file(str(old.path)), "claude-find show x", for_cmd)
    new = session(at=old.time).turn(brief, "Ready.").turn("go on")
    record = cli("resolve", new.id).json
    assert (record["title"], record["turns"]) == ("Continued: Fix the flaky webhook test", 1)
    assert find("quokka") == [old.id]
    assert [m["text"] for m in cli("show", new.id, "--json").json["messages"] if m["role"] == "user"] == ["go on"]
    for asked, other, relation in ((old, new, "handed-to"), (new, old, "handed-from")):
        (link,) = cli("related", asked.id, "--json").json["results"]
        assert (link["session_id"], link["relation"], link["came_first"]) == (other.id, relation, other is old)
    assert "titled: Fix the flaky" in brief_of(cli, new.id).splitlines()[0]


def test_a_brief_that_was_read_from_its_file_gives_the_title_and_is_not_found(
    cli, find, session, agents, old, home, monkeypatch
):
    monkeypatch.setenv("TMPDIR", str(home))
    run_process("resume", old.id, "--in", "claude")
    (file,) = home.glob("claude-find-brief-*/*")
    assert f"--allowedTools=Read(/{file})" in agents.start["argv"]
    new = session(at=old.time).user(agents.start["argv"][-1])
    new.tool("Read", {"file_path": str(file)}, f"1\t{file.read_text()}").assistant("Ready.")
    assert cli("resolve", new.id).json["title"] == "Continued: Fix the flaky webhook test"
    assert find("timestamps tie") == [old.id]


@pytest.mark.parametrize("agent", ["vscode", "cursor", "cline", "opencode", "gemini"])
def test_any_agents_session_has_a_brief(cli, sample_home, agent):
    sample_home(agent)
    for session_id in cli("timeline", "--json").ids:
        brief = brief_of(cli, session_id)
        assert f"({agent} {session_id})" in brief
        assert "## What was asked" in brief


def test_a_session_of_which_only_prompts_are_left_has_a_brief(cli, old, home):
    logged = {"display": "Why is the cart empty", "timestamp": 1_772_442_000_000, "project": str(home / "shop")}
    session_id = "5d1f0c52-7d3e-4a91-8c44-5e2a9f10d7b3"
    (home / ".claude/history.jsonl").write_text(json.dumps(logged | {"sessionId": session_id}) + "\n")
    brief = brief_of(cli, session_id)
    assert "> Why is the cart empty" in brief
    assert "No reply is on record" in brief


def test_a_session_that_cannot_be_resumed_points_to_a_hand_over(cli, home):
    copy_home("copilot", home / ".copilot", home)
    transcript = next((home / ".copilot").rglob(f"{SAMPLES['copilot']}/events.jsonl"))
    cli("index")
    (home / ".copilot").rename(home / "away")
    assert not transcript.exists()
    assert f"{SAMPLES['copilot']} --in copilot" in cli("resume", SAMPLES["copilot"], "--print").err
    assert "## What was asked" in brief_of(cli, SAMPLES["copilot"])


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["clippy"], 2, "no agent"),
        (["cowork"], 2, "cannot be started"),
        (["codex", "--fork"], 2, "--fork"),
        (["codex"], 1, "`codex` on PATH"),
    ],
)
def test_what_stands_in_the_way_is_named(cli, old, arguments, code, cause):
    run = cli("resume", old.id, "--in", *arguments)
    assert run.code == code
    assert cause in run.err


def test_inside_an_agent_the_command_is_printed(cli, agents, old, monkeypatch):
    monkeypatch.setenv("GEMINI_CLI", "1")
    assert run_process("resume", old.id, "--in", "codex").out == f"claude-find resume {old.id} --in codex\n"
    assert agents.starts == []


def test_without_a_name_the_installed_agents_are_offered(agents, old, home):
    for name in set(PROGRAMS.values()) - {"claude", "gemini"}:
        (home / "bin" / name).unlink()
    script = """
from claude_find.app import App
from claude_find.resume.handover import hand_over
from claude_find.resume.plan import ResumeOptions
from claude_find.settings import GeneralOptions, load_settings

app = App(load_settings(GeneralOptions()))
app.refresh()
hand_over(app.library.sessions[0], app, ResumeOptions())
"""
    run = subprocess.run([sys.executable, "-c", script], input="3\n2\n", capture_output=True, text=True, check=True)
    assert "[1] Claude Code\n  [2] Gemini CLI\n  [q] quit" in run.stderr
    program, access, flag, _ = agents.start["argv"]
    assert (program, access.partition("=")[0], flag) == ("gemini", "--include-directories", "-i")
