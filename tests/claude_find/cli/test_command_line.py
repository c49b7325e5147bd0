"""Which command the typed words select, and how a run ends."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from functools import partial

import pytest

from claude_find import __version__
from claude_find.cli.options import COMMANDS
from claude_find.cli.parsing import subcommand_parser
from claude_find.errors import as_user_error
from claude_find.setup.shells import completion_script
from index.agents import AGENTS
from tests.support.cli import COMMAND, run_process, without_progress


@pytest.fixture
def known(session):
    return session().turn("the resume bug: index out of range with --force=yes").named("crash")


@pytest.mark.parametrize(
    ("words", "query"),
    [
        (["resume bug"], "resume bug"),
        (["index", "out", "of", "range"], "index out of range"),
        (["search", "resume"], "resume"),
        (["search", "search"], "search"),
        (["resume", "the", "bug"], "resume the bug"),
        (["timeline", "bug"], "timeline bug"),
        (["Index"], "Index"),
        (["--", "index"], "index"),
        (["--", "--force", "--help"], "--force --help"),
        (["bug", "--", "--limit", "1"], "bug --limit 1"),
        (["bug", "--limit", "1", "range"], "bug range"),
        (["--branch", "index", "bug"], "bug"),
        (["--force is the bug"], "--force is the bug"),
        (["--force=yes is the bug"], "--force=yes is the bug"),
        (["-Werror=format: the bug"], "-Werror=format: the bug"),
        (["exit", "-1"], "exit -1"),
        (["-"], "-"),
        ([], ""),
    ],
)
def test_words_that_are_a_search(cli, known, words, query):
    assert cli("--json", "--no-llm", *words).json["query"] == query


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("doctr", "doctor"),
        ("hlep", "--help"),
        ("version", "--version"),
        ("help shwo", "help show"),
        ("keep auto on", "keep --auto on"),
        ("keep on", "keep --auto on"),
        ("kepe list", "keep --list"),
        ("index full", "index --full"),
        ("setup mcp codex", "setup mcp --agent codex"),
        ("stat tokens", "stats tokens"),
        ("timelin last week", "timeline last week"),
        ("shwo crash", "show crash"),
        ("show crash html", "show crash --format html"),
        ("pin crash some words", "pin crash --note 'some words'"),
        ("resume crash please", "resume crash"),
    ],
)
def test_a_likely_slip_makes_no_call_and_says_what_was_meant(cli, claude, known, typed, meant):
    run = cli(*typed.split())
    assert (run.code, run.out, claude.calls) == (2, "", [])
    assert run.err.splitlines() == [
        f"Did you mean: claude-find {meant}",
        f"To search for those words: claude-find search {typed}",
    ]


@pytest.mark.parametrize(
    "typed",
    ["shop", "slow query", "keep auto scaling", "keep agent alive", "setup mcp server for postgres", "help me debug"],
)
def test_words_near_a_command_are_still_a_search(cli, session, typed):
    session().turn("the shop has a slow query")
    assert cli("--json", "--no-llm", *typed.split()).json["query"] == typed


@pytest.mark.parametrize(
    "line", ["--no-llm bug --project sohp", "--no-llm bug project:sohp", "timeline --project sohp"]
)
def test_a_mistyped_project_is_named_as_the_cause(cli, known, line):
    assert "There is no session in a project 'sohp'. Did you mean shop?\n" in cli(*line.split()).err


def test_a_path_that_a_library_gives_as_bytes_is_printed_as_text():
    assert as_user_error(PermissionError(13, "Permission denied", b"/kept/lock")).detail.startswith("/kept/lock: ")


def test_a_session_that_cannot_be_resumed_is_listed_with_the_line_that_reads_it(cli, home):
    (home / ".claude").mkdir()
    entry = {"display": "count the walruses", "timestamp": 1_600_000_000_000, "project": "/work", "sessionId": "cafe-1"}
    (home / ".claude/history.jsonl").write_text(json.dumps(entry) + "\n")
    assert "To read it: claude-find show cafe-1" in cli("--no-llm", "walruses").out


def test_a_sessions_exact_title_is_a_ref(cli, session):
    titled = session().turn("Why is CI/CD slow?")
    assert cli("show", "why is CI/CD slow?", "--json").json["session_id"] == titled.id


@pytest.mark.parametrize(
    "words",
    [
        ["resolve", "crash"],
        ["--agent", "claude", "resolve", "crash"],
        ["resolve", "--", "crash"],
        ["-q", "resolve", "crash"],
    ],
)
def test_the_first_word_that_is_no_option_selects_the_command(cli, known, words):
    assert cli(*words).json["matched_by"] == "name"


@pytest.mark.parametrize("value", ["-p", "--", "--json", "a b", "a=b c", ""])
@pytest.mark.parametrize("joined", [False, True])
def test_an_options_value_is_taken_whatever_it_looks_like(cli, session, home, value, joined):
    here = session(home).turn("hello")
    run = cli("resume", here.id, "--print", *([f"--agent-arg={value}"] if joined else ["--agent-arg", value]))
    assert shlex.split(run.out)[-3:] == ["--resume", here.id, value]


@pytest.mark.parametrize("flag", ["--limit", "--mode", "--since", "--exclude", "--project", "--claude-home"])
def test_two_dashes_as_a_value_get_an_answer(cli, known, flag):
    assert cli("--json", "--no-llm", "bug", flag, "--").json.keys() & {"results", "error"}


@pytest.mark.parametrize("command", ["resolve", "resume", "show", "related"])
@pytest.mark.parametrize("ref", ["bug", "ci/cd", "-bug", "it's a bug"])
def test_a_ref_without_a_session_shows_a_search_that_works(cli, known, command, ref):
    run = cli(command, "--", ref)
    assert run.code == 1
    _, found, hint = run.err.rpartition("claude-find search ")
    assert found
    assert cli("search", "--json", "--no-llm", *shlex.split(hint)).json["query"] == f"{command} {ref}"


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["--frobnicate"], "--frobnicate"),
        (["--no-ll"], "--no-ll"),
        (["--limit"], "--limit"),
        (["--limit", "0"], "--limit"),
        (["--limit", "-3"], "--limit"),
        (["--top", "few"], "few"),
        (["--timeout", "nan"], "--timeout"),
        (["--days", "inf"], "--days"),
        (["--mode", "psychic"], "lexical"),
        (["--auth", "magic"], "subscription"),
        (["--agent", "clippy"], "codex"),
        (["--since", "soonish"], "2026-03-25"),
        (["--project", ""], "project"),
        (["x" * 10_001], "10,000"),
        (["resume"], "REF"),
        (["resume", " "], "REF"),
        (["timeline", "--group-by", "mood"], "project"),
        (["timeline", "--fork"], "--fork"),
        (["show", "crash", "--frobnicate", "3"], "claude-find show --help"),
        (["timeline", "--no-llm"], "--no-llm"),
        (["stats", "bug"], "claude-find search stats bug"),
    ],
)
def test_bad_usage_exits_2_and_names_the_mistake(cli, known, words, named):
    run = cli(*words)
    assert (run.code, run.out) == (2, "")
    assert named in run.err
    as_json = cli("--json", *words)
    assert as_json.code == 2
    assert as_json.json == {"error": "bad_argument", "detail": run.err.strip()}


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_with_an_example(cli, command):
    run = cli(command, "--help")
    assert (run.code, run.err) == (0, "")
    assert run.out.startswith(f"usage: claude-find {command}")
    assert COMMANDS[command].example in run.out
    assert cli("help", command) == run


def test_the_overall_help_fits_a_screen_and_names_only_what_exists(cli):
    run = cli("--help")
    lines = run.out.splitlines()
    assert (run.code, cli("help")) == (0, run)
    assert len(lines) <= 40
    assert max(map(len, lines)) <= 80
    assert [name for name in COMMANDS if not re.search(rf"\b{name}\b", run.out)] == []
    flags = {flag for each in COMMANDS.values() for group in each.groups.values() for o in group for flag in o.flags}
    assert set(re.findall(r"--[a-z-]+", run.out)) <= flags


def test_version(cli):
    assert cli("--version") == (0, f"claude-find {__version__}\n", "")


@pytest.mark.parametrize("words", [["--no-llm", "bug"], ["timeline", "--json"], ["show", "crash"], ["--help"]])
def test_a_reader_that_has_left_ends_the_run_quietly(known, words):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([COMMAND, *words], stdout=writing, stderr=subprocess.PIPE, check=False)
    os.close(writing)
    assert (done.returncode, without_progress(done.stderr.decode())) == (0, "")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_output_that_cannot_be_written_is_an_error_in_one_sentence(known):
    with open("/dev/full", "w") as full:
        done = subprocess.run([COMMAND, "timeline"], stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert done.returncode == 1
    assert len(done.stderr.splitlines()) == 1


@pytest.mark.parametrize(("closed", "has_output"), [("<&-", True), (">&-", False), ("2>&-", True)])
def test_a_closed_stream_is_no_crash_and_no_note_strays_to_stdout(known, closed, has_output):
    line = f"{shlex.quote(COMMAND)} --json bug {closed}"
    done = subprocess.run(["sh", "-c", line], capture_output=True, text=True, check=False)
    assert done.returncode == 0
    assert "Traceback" not in done.stderr
    assert done.stdout[:1] == "{" * has_output


def test_bytes_that_are_no_text_and_an_ascii_terminal_do_not_crash(session, monkeypatch):
    session().turn("the café bug")
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    run = run_process("--no-llm", os.fsdecode(b"bug \xff"))
    assert run.code == 0
    assert "caf" in run.out


def test_a_deleted_current_directory_does_not_stop_a_search(known, home, find):
    (home / "gone").mkdir()
    os.chdir(home / "gone")
    (home / "gone").rmdir()
    assert find("bug") == [known.id]


@pytest.mark.parametrize("module", ["msgspec", "numpy"])
def test_ctrl_c_while_modules_load_ends_quietly(known, home, monkeypatch, module):
    (home / f"{module}.py").write_text(
        f"import signal, sys\nsignal.raise_signal(signal.SIGINT)\nsys.path.remove({str(home)!r})\n"
        f"del sys.modules[__name__]\nimport {module}"
    )
    monkeypatch.setenv("PYTHONPATH", str(home))
    assert run_process("--no-llm", "bug") == (130, "", "")


def test_an_interrupt_waits_for_the_end_of_an_import(home):
    (home / "slow.py").write_text("import os, time; os.kill(os.getpid(), 2); time.sleep(0.05); print('imported')")
    script = """
from claude_find.cli.signals import raise_on_signals
raise_on_signals()
try:
    import slow
    print("went on")
except KeyboardInterrupt:
    print("interrupted")
"""
    restore = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=home, preexec_fn=restore)
    assert done.stdout.splitlines() == ["imported", "interrupted"]


@pytest.mark.parametrize("command", [["search"], ["timeline"]])
def test_the_help_lists_the_home_options_once(cli, command):
    text = cli(*command, "--help").out
    assert (text.count("-home DIR"), text.count("--NAME-home DIR")) == (1, 1)


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_every_home_option_completes(shell):
    script = completion_script(subcommand_parser(), shell)
    assert [name for name in AGENTS if f"{name}-home" not in script] == []


@pytest.mark.parametrize("period", ["2026-12-30..2026-12-01", "..2026-12-30", "2026-02-30", "friday..bogus"])
def test_a_period_that_cannot_be_is_refused_and_not_searched_for(cli, claude, known, period):
    run = cli("timeline", period)
    assert (run.code, claude.calls, "is not a day or period" in run.err) == (2, [], True)
