"""The re-rank as a person meets it: from the typed command to the final order."""

import json
import signal
import subprocess

import pytest

from claude_find import folders
from claude_find.hints import should_show
from tests.support.cli import COMMAND
from tests.support.scripted_claude import eventually, is_running
from tests.support.standin_api import Text

TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture
def local(session, find):
    """Four sessions' ids in the local order, which is that of the keys s1 to s4. The first call's notice is past."""
    should_show(folders.data_folder(), "first-call", times=1)
    for number in range(4):
        session().turn("pelican " * (4 - number) + "and other birds " * number)
    return find("pelican")


def test_claudes_order_comes_first_and_what_it_left_out_last(cli, claude, local):
    claude.scores(s2=0, s4=85)
    run = cli("--json", "pelican")
    assert (run.code, run.json["ranked_by"]) == (0, "claude")
    assert [(result["session_id"], result["score"], result["reason"]) for result in run.json["results"]] == [
        (local[3], 85, "about s4"),
        (local[1], 0, "about s2"),
        (local[0], None, None),
        (local[2], None, None),
    ]
    assert len(claude.calls) == 1


def test_print_shows_reasons_and_says_the_model_and_route_on_stderr(cli, claude, local):
    claude.scores(s3=70)
    run = cli("pelican", "-q")
    blocks = run.out.split("\n\n")
    assert [block.split()[0] for block in blocks] == ["70", "n/a", "n/a", "n/a"]
    assert "about s3" in blocks[0]
    assert "sonnet" in run.err
    assert "subscription" in run.err


def test_top_cuts_after_the_re_rank_and_limit_before_it(cli, claude, local):
    claude.scores(s4=90, s2=50)
    assert cli("--json", "pelican", "--top=1").ids == [local[3]]
    assert cli("--json", "pelican", "--limit=2").ids == [local[1], local[0]]


def test_claude_sees_at_most_fifty(cli, find, claude, session):
    for number in range(53):
        session().turn(f"pelican number {number}")
    claude.scores(s50=80, s51=99)
    order = find("pelican", "--limit=60")
    assert cli("--json", "pelican", "--limit=60").ids == [order[49], *order[:49], *order[50:]]
    assert claude.calls[0]["stdin"].count('"key"') == 50


@pytest.mark.parametrize(
    ("fault", "flags", "next_step"),
    [
        (lambda claude, home: (home / "bin/claude").unlink(), [], "PATH"),
        (lambda claude, home: claude.on_status(stdout='{"loggedIn": false}', exit=1), [], "login"),
        (lambda claude, home: claude.on_call(stderr="it broke", exit=3), [], "it broke"),
        (lambda claude, home: claude.on_call(hang=True), ["--timeout=0.5"], "--timeout"),
        (lambda claude, home: claude.answers(result="[]"), [], "--model"),
        (lambda claude, home: claude.answers(result='["s2", "s1"]'), [], "--model"),
        (lambda claude, home: claude.scores(s99=90), [], "--model"),
        (lambda claude, home: None, ["--model=--help"], "--model"),
    ],
    ids=["no client", "logged out", "crash", "hang", "empty", "bare ids", "unknown keys", "no model name"],
)
def test_any_failure_keeps_the_local_order_and_exits_0(cli, claude, local, home, fault, flags, next_step):
    fault(claude, home)
    run = cli("--json", "pelican", *flags)
    assert (run.code, run.json["ranked_by"], run.ids) == (0, "local", local)
    assert run.json["results"][0]["score"] == 100
    assert next_step in run.err
    assert run.json["notes"] == run.err.splitlines()
    assert eventually(lambda: not any(is_running(pid) for call in claude.runs for pid in call["pids"]))


def test_auto_falls_back_to_the_key_which_claude_never_sees(cli, claude, standin_api, local, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-key")
    claude.on_call(exit=1)
    standin_api.script(Text(json.dumps({"scores": [{"key": "s2", "reason": "this one", "score": 90}]})))
    run = cli("--json", "pelican")
    assert run.ids[0] == local[1]
    assert "api-key" in run.err.splitlines()[-1]
    assert "ANTHROPIC_API_KEY" not in claude.calls[0]["env"]


@pytest.mark.parametrize("words", [["--no-llm", "pelican"], ["--show-prompt", "pelican"], [], ["project:shop"]])
def test_what_calls_no_model(cli, claude, standin_api, local, monkeypatch, words):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-key")
    assert cli(*words).code == 0
    assert claude.runs == standin_api.traffic == []


def test_show_prompt_prints_what_is_sent(cli, claude, local):
    claude.scores(s1=90)
    shown = cli("--show-prompt", "pelican").out
    cli("pelican")
    (call,) = claude.calls
    assert shown.endswith(f"\n{call['stdin']}\n")
    assert call["files"]["system-prompt.txt"] in shown


@pytest.mark.parametrize("query", [f"pelican {TOKEN}", f"pelican,{TOKEN}", f'pelican "{TOKEN}" last week'])
def test_no_secret_and_no_transcript_is_sent(cli, claude, session, query):
    transcript = session(f"/work/{TOKEN}").turn(f"pelican uses {TOKEN}").named(f"zoo {TOKEN}")
    for number in range(30):
        transcript.turn(f"pelican step {number} " + "filler " * 300, f"Used {TOKEN}. " + "words " * 300)
    claude.scores(s1=90)
    cli(query)
    sent = claude.calls[0]["stdin"]
    (candidate,) = [json.loads(line) for line in sent.splitlines() if line.startswith("{")]
    assert candidate.keys() == {"key", "date", "project", "title", "excerpts"}
    assert len(candidate["excerpts"]) <= 3
    assert len(sent) < 2500
    assert TOKEN[4:].lower() not in sent.lower()


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGHUP, 129)])
def test_a_signal_ends_the_run_quietly_and_leaves_nothing(claude, local, tmp_path, monkeypatch, number, code):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    claude.on_call(hang=True)
    with subprocess.Popen(
        [COMMAND, "pelican"],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        # Under nohup, or in a script's background job, the signal would be inherited as ignored.
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        pids = claude.wait_for_call()["pids"]
        process.send_signal(number)
        assert (process.communicate(timeout=30)[0], process.returncode) == (b"", code)
    assert eventually(lambda: not any(map(is_running, pids)))
    assert eventually(lambda: not list((tmp_path / "temporary").iterdir()))


def test_a_session_named_by_its_id_stays_first(cli, claude, local):
    claude.scores(s1=5, s2=90)
    assert cli("--json", f"{local[-1][:8]} pelican").ids[:2] == [local[-1], local[0]]


def test_a_pins_note_leaves_room_for_the_ending(cli, session):
    transcript = (
        session().turn("Look at the zoo").turn("What about the pelican?", "It eats.").turn("Go on", "Shipped it.")
    )
    cli("pin", transcript.id, "--note", "the design")
    (line,) = [line for line in cli("--show-prompt", "pelican").out.splitlines() if line.startswith('{"key"')]
    labels = [label for excerpt in json.loads(line)["excerpts"] for label in excerpt]
    assert labels == ["asked", "note", "best match (user)", "ended"]
