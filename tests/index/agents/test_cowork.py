"""Claude Desktop: Cowork, and the Code tab."""

import json
import os
import shutil
import sys

import pytest

from index.agents.base import Command, OpenApp, ResumeRequest
from index.agents.cowork import AGENT as cowork
from tests.support import readers
from tests.support.cli import run_process

RECEIPTS = "local_9948c645-c094-4477-94f4-c7acdbeb2bb6"
CLI_ID = "cd3dc8b6-cffb-41e4-963d-cbd857ca87da"
PROMPT = "Sort the receipts by month and total them"


@pytest.fixture
def sample(sample_home):
    return sample_home("cowork")


@pytest.fixture
def transcript(sample):
    return next(sample.rglob(f"{CLI_ID}.jsonl"))


def update(path, **fields):
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


@pytest.mark.parametrize("check", readers.HOME_CHECKS)
def test_sample_home(sample, check):
    check(cowork, sample)


def test_several_transcripts_are_one_session_in_time_order(sample, transcript):
    records = [json.loads(line) for line in transcript.read_text().splitlines()]
    write = {"type": "tool_use", "id": "t", "name": "Write", "input": {"file_path": "/sessions/calm/mnt/a.csv"}}
    later = [
        {"type": "user", "timestamp": "2026-12-02T10:00:00Z", "message": {"content": "Now by vendor"}},
        {"type": "assistant", "timestamp": "2026-12-02T10:00:01Z", "message": {"content": [write]}},
    ]
    readers.write_lines(transcript.with_name("00000000-0000-4000-8000-000000000000.jsonl"), records + later)
    readers.write_lines(transcript.with_suffix("") / "subagents" / "agent-a1.jsonl", later)
    found = readers.read_home(cowork, sample)
    assert found[RECEIPTS].typed() == [PROMPT, "Now by vendor"]
    assert (found[RECEIPTS].tokens, found[RECEIPTS].wrote) == (2100, ["/home/dev/work/receipts/totals.csv"])
    assert (found["agent-a1"].thread.subagent_of, found["agent-a1"].typed()) == (RECEIPTS, [])


def test_without_a_transcript_the_audit_log_and_then_the_record_are_read(sample, transcript):
    transcript.unlink()
    audit_log = next(sample.rglob("audit.jsonl"))
    audit_log.write_text(audit_log.read_text().replace("receipts", "bills") * 2)
    assert readers.read_home(cowork, sample)[RECEIPTS].typed() == [PROMPT.replace("receipts", "bills")]
    shutil.rmtree(audit_log.parent)
    assert readers.read_home(cowork, sample)[RECEIPTS].typed() == [PROMPT]


def test_a_shortened_folder_one_level_down(sample):
    record = next(sample.rglob(f"{RECEIPTS}.json"))
    os.renames(record.with_suffix(""), record.parent / "agent" / "9948c645")
    record.rename(record.parent / "agent" / record.name)
    assert readers.read_home(cowork, sample)[RECEIPTS].tokens == 2100


def test_a_transcript_is_never_resumed_by_claude_code(sample, transcript, cli):
    for ref in (transcript, CLI_ID):
        assert cli("resume", ref, "--print").out == "claude-desktop\n"


def test_resuming_opens_the_app_and_names_the_session(sample, agents, program):
    program("claude-desktop", agents.source)
    run = run_process("resume", "local_b25b")
    assert (agents.start["argv"], '"Offsite agenda"' in run.err) == (["claude-desktop"], True)


def test_a_folder_that_is_gone_is_not_asked_for(sample, agents, program, cli):
    assert cli("resume", RECEIPTS, "--print").err == ""
    program("claude-desktop", agents.source)
    assert run_process("resume", RECEIPTS).code == 0
    assert agents.start["argv"] == ["claude-desktop"]


def test_the_app_is_opened_on_macos(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    instruction = 'In Claude Desktop, open Cowork and pick "Receipts".'
    resume = cowork.resume(ResumeRequest(RECEIPTS, "", title="Receipts"))
    assert resume == OpenApp(Command(["open", "-a", "Claude"]), instruction, needs_directory=False)


def test_the_code_tab_gives_a_claude_session_its_title(sample, session, cli, find):
    current, earlier = session().turn("feed the gecko"), session().turn("feed the newt")
    record = next((sample / "claude-code-sessions").rglob("*.json"))
    update(record, cliSessionId=current.id, priorCliSessionIds=[earlier.id])
    assert sorted(find("webhook")) == sorted([current.id, earlier.id])
    update(record, title="Terrarium", isArchived=True)
    found = cli("resolve", "--json", current.id).json
    assert (found["agent"], found["title"], found["archived"]) == ("claude", "Terrarium", True)


@pytest.mark.parametrize(
    ("entrypoint", "settings", "warns"),
    [
        ("cli", {}, True),
        ("claude-desktop", {}, False),
        ("claude-desktop", {"desktopSessionCleanupPeriodDays": 60}, True),
    ],
)
def test_desktop_sessions_expire_only_by_their_own_setting(session, home, cli, entrypoint, settings, warns):
    transcript = session(home).user("feed the gecko", entrypoint=entrypoint).assistant("ok", entrypoint=entrypoint)
    os.utime(transcript.path, (1e9, 1e9))
    (home / ".claude" / "settings.json").write_text(json.dumps(settings))
    assert ("keep --auto on" in cli("doctor").out) == warns
    assert ("keep --auto on" in cli("doctor", transcript.id).out) == warns
