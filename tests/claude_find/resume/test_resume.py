"""Handing over to the agent, and the line that does the same when pasted."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest

from tests.support import SAMPLE_HOMES
from tests.support.cli import COMMAND, run_process
from tests.support.transcripts import START, Transcript

# From each sample home, a session that worked in a folder named "shop".
SAMPLES = {
    "claude": "1b6f0c52-7d3e-4a91-8c44-5e2a9f10d7b3",
    "codex": "01a2aba2-1da1-7251-bb40-cf4f8a0e6ea8",
    "gemini": "7ed264fb-b3a6-49d8-b6c7-2291364ea5c3",
    "opencode": "ses_d5458b976ffeqdZa1nrdE0Djv2",
    "pi": "01a2aba8-b49e-7063-a768-87165527a753",
    "copilot": "ba6f84ec-8b78-451b-b21f-aea0ed6f761e",
}


def copy_home(agent, destination, work):
    """A sample home whose sessions worked under `work`."""
    shutil.copytree(SAMPLE_HOMES / agent, destination)
    old = "/home/dev/work" if agent == "claude" else "/home/pat/work"
    for path in destination.rglob("*"):
        if path.suffix in (".jsonl", ".json", ".yaml") or path.name == ".project_root":
            path.write_bytes(path.read_bytes().replace(old.encode(), bytes(work)))
        elif path.suffix == ".db":
            with closing(sqlite3.connect(path)) as database, database:
                database.execute("UPDATE session SET directory = replace(directory, ?, ?)", [old, str(work)])
    return destination


def paste(line):
    """Into a shell that has claude-find on its PATH."""
    link = Path.home() / "bin" / "claude-find"
    link.unlink(missing_ok=True)
    link.symlink_to(COMMAND)
    done = subprocess.run(["sh", "-c", line], stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


@pytest.fixture
def shop(home):
    (home / "shop").mkdir()
    return home / "shop"


@pytest.mark.parametrize(
    ("agent", "variable", "inside", "arguments"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", "", "--resume {id}"),
        ("codex", "CODEX_HOME", "", "resume {id}"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini", "--resume {id}"),
        ("opencode", "XDG_DATA_HOME", "opencode", "--session {id}"),
        ("pi", "PI_CODING_AGENT_DIR", "", "--session {file}"),
        ("copilot", "COPILOT_HOME", "", "--resume={id}"),
    ],
)
def test_each_agent_starts_in_the_directory_with_its_home(cli, agents, home, shop, agent, variable, inside, arguments):
    folder = copy_home(agent, home / "other home" / inside, home)
    words = ["resume", SAMPLES[agent], f"--{agent}-home", folder]
    record = cli(*words, "--json").json
    assert run_process(*words) == (0, "", "")
    paste(cli(*words, "--print").out)
    expected = [agent, *(word.format(id=SAMPLES[agent], file=record["session_file"]) for word in arguments.split())]
    seen = [(start["argv"], start["cwd"], start["env"]["PWD"], start["env"][variable]) for start in agents.starts]
    assert seen == [(expected, str(shop), str(shop), str(home / "other home"))] * 2


def test_a_gemini_home_of_another_name_can_only_be_forked(cli, agents, home, shop):
    words = ["resume", SAMPLES["gemini"], "--gemini-home", copy_home("gemini", home / "backup", home)]
    refused = run_process(*words)
    assert (refused.code, agents.starts) == (1, [])
    assert "only reads a home named .gemini; --fork" in refused.err
    assert run_process(*words, "--fork").code == 0
    assert (agents.start["argv"][1], agents.start["env"].get("GEMINI_CLI_HOME")) == ("--session-file", None)


@pytest.mark.parametrize(
    ("agent", "arguments"),
    [
        ("claude", "--resume {id} --fork-session --dangerously-skip-permissions"),
        ("codex", "fork {id} --dangerously-bypass-approvals-and-sandbox"),
        ("gemini", "--session-file {file} --yolo"),
        ("opencode", "--session {id} --fork --auto"),
        ("pi", "--fork {file}"),
    ],
)
def test_fork_and_skip_permissions_become_the_agents_own_flags(cli, agents, home, shop, agent, arguments):
    words = ["resume", SAMPLES[agent], f"--{agent}-home", copy_home(agent, home / f".{agent}", home)]
    file = cli(*words, "--json").json["session_file"]
    assert run_process(*words, "--fork", "--skip-permissions").code == 0
    assert agents.start["argv"][1:] == [word.format(id=SAMPLES[agent], file=file) for word in arguments.split()]


def test_an_agent_that_cannot_fork_says_so(cli, agents, home, shop):
    copy_home("copilot", home / ".copilot", home)
    run = run_process("resume", SAMPLES["copilot"], "--fork")
    assert (run.code, agents.starts) == (1, [])
    assert "cannot fork" in run.err
    assert cli("resume", SAMPLES["copilot"], "--print", "--skip-permissions").out.endswith(" --allow-all\n")


def test_an_old_format_has_no_command(cli, agents, sample_home):
    sample_home("codex")
    record = cli("resolve", "06444aba", "--agent=codex").json
    assert (record["resumable"], record["resume_command"], record["directory"]) == (False, None, None)
    run = run_process("resume", "06444aba")
    assert (run.code, agents.starts) == (1, [])
    assert "claude-find show" in run.err


def test_the_agent_replaces_the_process_and_inherits_nothing_of_it(agents, session, shop, monkeypatch):
    transcript = session(shop).turn("hello")
    monkeypatch.setenv("AGENT_EXIT", "7")
    command = [COMMAND, "resume", transcript.id, "--agent-arg", "a b", "--agent-arg", "-c"]
    with subprocess.Popen(command, env=os.environ) as process:
        assert process.wait(60) == 7
    start = agents.start
    assert (start["pid"], start["descriptors"]) == (process.pid, [])
    assert start["argv"] == ["claude", "--resume", transcript.id, "a b", "-c"]
    assert start["env"] == dict(os.environ) | {"PWD": str(shop)}


def test_the_agent_does_not_inherit_ignored_signals(session, shop, home):
    (home / "bin/claude").write_text("#!/bin/sh\nkill -PIPE $$")
    (home / "bin/claude").chmod(0o755)
    assert run_process("resume", session(shop).turn("hello").id).code == -signal.SIGPIPE


@pytest.mark.parametrize(
    "name",
    ["two words", 'it\'s "quoted"', "$(: > ran) `: > ran`", "line\nbreak", "-rf; * \\ !", "日本語 ü", "\x1b[31m"],
)
def test_the_resume_command_pastes_safely(cli, agents, session, home, name):
    (home / name).mkdir()
    transcript = session(home / name).turn("hello")
    line = cli("resolve", transcript.id).json["resume_command"]
    assert line.isprintable()
    paste(line)
    assert (agents.start["cwd"], agents.start["argv"]) == (str(home / name), ["claude", "--resume", transcript.id])
    assert not list(home.rglob("ran"))


@pytest.mark.parametrize("place", ["usual home", "other home", "usual home, variable set", "no home"])
def test_where_the_directory_is_gone_the_command_is_one_that_works(cli, agents, home, monkeypatch, place):
    folder = home / ("other home" if place == "other home" else ".claude")
    transcript = Transcript(folder, home / "gone").turn("hello")
    words = [transcript.id, "--claude-home", folder]
    if place == "usual home, variable set":
        monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "bin"))
    elif place == "no home":
        words = [transcript.path.rename(home / transcript.path.name)]
    record = cli("resume", "--json", "--fork", "--agent-arg=-c", *words).json
    assert (record["directory_exists"], record["resumable"]) == (False, True)
    assert record["resume_command"].startswith("claude-find resume ")
    with pytest.raises(AssertionError, match="directory is gone"):
        paste(record["resume_command"])
    assert not (home / "gone").exists()
    paste(f"{record['resume_command']} --recreate-dir")
    assert (agents.start["cwd"], agents.start["argv"][-2:]) == (str(home / "gone"), ["--fork-session", "-c"])
    assert agents.start["env"].get("CLAUDE_CONFIG_DIR") == (str(folder) if place == "other home" else None)


def test_the_line_for_a_gone_directory_asks_a_person_before_it_creates_anything(terminal, cli, agents, session, home):
    line = cli("resume", "--print", session(home / "gone").turn("hello").id).out
    terminal.start(*line.split()[1:]).wait_for("it moved", "Which?")
    assert not (home / "gone").exists()


def test_a_gone_directory_is_refused_without_a_terminal(agents, session, home):
    run = run_process("resume", session(home / "gone").turn("hello").id)
    assert (run.code, agents.starts, (home / "gone").exists()) == (1, [], False)
    assert "--recreate-dir" in run.err


@pytest.mark.parametrize("directory", ["C:\\work\\shop", "{home}/bin/sh/shop"])
def test_a_directory_that_cannot_be_made_is_an_error(agents, session, home, directory):
    run = run_process("resume", session(directory.format(home=home)).turn("hello").id, "--recreate-dir")
    assert (run.code, agents.starts) == (1, [])
    assert "create" in run.err


@pytest.mark.parametrize(("answer", "code", "started_in"), [("r", 0, ["gone"]), ("h", 0, ["home"]), ("q", 130, [])])
def test_on_a_terminal_a_gone_directory_is_a_question(terminal, agents, session, home, answer, code, started_in):
    terminal.start("resume", session(home / "gone").turn("hello").id).wait_for("recreate", "from here", "Which?")
    terminal.type(answer, "Enter")
    assert terminal.exit_code() == code
    assert [Path(start["cwd"]).name for start in agents.starts] == started_in
    assert (home / "gone").exists() == (answer == "r")


def test_gemini_is_not_offered_another_directory(terminal, agents, home):
    copy_home("gemini", home / ".gemini", home)
    assert "from here" not in terminal.start("resume", SAMPLES["gemini"]).wait_for("recreate", "quit")


@pytest.fixture
def live(session, shop, home):
    transcript = session(shop).turn("hello")
    (home / ".claude/sessions").mkdir()
    (home / f".claude/sessions/{os.getpid()}.json").write_text(
        json.dumps({"pid": os.getpid(), "sessionId": transcript.id})
    )
    return transcript


def test_a_session_that_is_open_elsewhere_is_refused_with_no_terminal(cli, agents, live):
    assert cli("resolve", live.id).json["live"]
    run = run_process("resume", live.id)
    assert "open elsewhere" in run.err
    assert "--fork" in run.err
    assert (run.code, agents.starts) == (1, [])


@pytest.mark.parametrize(("answer", "added"), [("f", ["--fork-session"]), ("r", [])])
def test_on_a_terminal_a_fork_of_an_open_session_is_offered(terminal, agents, live, answer, added):
    terminal.start("resume", live.id).wait_for("open elsewhere", "fork")
    terminal.type(answer, "Enter")
    assert terminal.exit_code() == 0
    assert agents.start["argv"] == ["claude", "--resume", live.id, *added]


def test_without_the_agent_on_path_nothing_is_changed(session, home):
    run = run_process("resume", session(home / "gone").turn("hello").id, "--recreate-dir")
    assert (run.code, (home / "gone").exists()) == (1, False)
    assert "`claude` on PATH" in run.err


def test_an_agent_that_cannot_start_is_an_error(session, shop, home):
    (home / "bin/claude").write_text("#!/no/such/interpreter\n")
    (home / "bin/claude").chmod(0o755)
    run = run_process("resume", session(shop).turn("hello").id)
    assert run.code == 1
    assert run.err.startswith("Cannot start")


@pytest.mark.parametrize("variable", ["CLAUDE_PID", "CODEX_THREAD_ID", "GEMINI_CLI", "OPENCODE"])
def test_inside_an_agent_the_command_is_printed(agents, session, shop, monkeypatch, variable):
    transcript = session(shop).turn("hello")
    monkeypatch.setenv("CLAUDECODE", "1")
    monkeypatch.setenv(variable, "1")
    assert run_process("resume", transcript.id)[:2] == (0, f"cd {shop} && claude --resume {transcript.id}\n")
    assert agents.starts == []


@pytest.mark.parametrize("variable", ["CLAUDECODE", "GEMINI_CLI_IDE_SERVER_PORT", "OPENCODE_CALLER"])
def test_an_editors_terminal_is_not_inside_an_agent(find, agents, session, shop, monkeypatch, variable):
    transcript = session(shop).turn("hello")
    monkeypatch.chdir(shop)
    monkeypatch.setenv(variable, "1")
    assert find("hello") == [transcript.id]
    assert run_process("resume", transcript.id).code == 0
    assert agents.start["argv"] == ["claude", "--resume", transcript.id]


@pytest.mark.parametrize(("agent", "program_name"), [("vscode", "code"), ("cursor", "cursor")])
def test_an_editor_without_its_shell_command_is_left_to_the_person_to_open(cli, sample_home, agent, program_name):
    sample_home(agent)
    found = next(each for each in cli("timeline", "--json").json["results"] if each["directory"] and each["resumable"])
    run = run_process("resume", found["session_id"])
    assert run.code == 1
    assert f"no `{program_name}` on PATH, so open the app yourself, at {found['directory']}." in run.err
    assert f"claude-find resume {found['session_id']} --in " in run.err
    assert "Install" not in run.err + cli("doctor", found["session_id"]).out


def test_an_id_is_never_read_as_a_flag(cli, agents, session, shop):
    session(shop, "--dangerously-skip-permissions").turn("hello").named("trap")
    assert cli("resolve", "trap").json["resume_command"] is None
    assert (run_process("resume", "trap").code, agents.starts) == (1, [])


@pytest.mark.parametrize("shell", [path for path in map(shutil.which, ("sh", "bash", "zsh", "fish")) if path])
def test_backslashes_and_quotes_paste_safely_into_every_shell(cli, agents, session, home, shell):
    directory = home / "x\\'\"; echo > ran # \\"
    directory.mkdir()
    line = cli("resolve", session(directory).turn("hello").id).json["resume_command"]
    subprocess.run([shell, "-c", line], check=True)
    assert (agents.start["cwd"], list(home.rglob("ran"))) == (str(directory), [])


def test_last_is_the_most_recent_session_that_passes_the_filters(cli, session, tmp_path, agents):
    for name in ("shop", "blog"):
        (tmp_path / name).mkdir()
    older = session(directory=str(tmp_path / "shop"), at=START).turn("Fix the cart")
    newer = session(directory=str(tmp_path / "blog"), at=START + timedelta(days=1)).turn("Fix the feed")
    assert cli("resume", "--last", "--agent", "all", "--json").json["session_id"] == newer.id
    assert cli("resume", "--last", "--agent", "codex", "--json").json["error"] == "not_found"
    assert run_process("resume", "--last", "--project", "shop").code == 0
    assert (agents.start["argv"][-1], agents.start["cwd"]) == (older.id, str(tmp_path / "shop"))


@pytest.mark.parametrize("arguments", [[], ["1b6f", "--last"], ["1b6f", "--since", "7d"]])
def test_resume_takes_either_a_ref_or_last(cli, arguments):
    run = cli("resume", *arguments)
    assert run.code == 2
    assert "--last" in run.err


def test_the_last_session_is_the_newest_that_was_typed_in_and_can_be_resumed(cli, session, home):
    typed = session().turn("typed by hand")
    session(at=typed.time).user("nightly run", entrypoint="sdk-cli").tool("Bash", {"command": "true"})
    logged = {"display": "only logged", "timestamp": 1_772_500_000_000, "project": "/work/shop", "sessionId": "a" * 36}
    (home / ".claude/history.jsonl").write_text(json.dumps(logged) + "\n")
    assert cli("resume", "--last", "--json").json["session_id"] == typed.id
