"""Resuming with the real Claude Code, and the round trip through its clean-up."""

import json
import os
import time
from pathlib import Path

import pytest

from tests.support.cli import run_process
from tests.support.standin_api import Text

pytestmark = pytest.mark.real_client

PROMPT, REPLY = "why does the pelican webhook drop retries", "The albatross queue overflows."
SAY_HELLO = ("--agent-arg=-p", "--agent-arg=hello")


@pytest.fixture
def transcript(real_client, resumed_client, home):
    """Of one real turn in ~/shop, after a real turn of another session there."""
    (home / "shop").mkdir()
    real_client.log_in()
    real_client.api.script(Text(REPLY), Text("OK."))
    assert real_client.run("-p", stdin=PROMPT, cwd=home / "shop").returncode == 0
    (path,) = real_client.transcripts()
    assert real_client.run("-p", stdin="an unrelated question", cwd=home / "shop").returncode == 0
    return path


def assert_continued(real_client, path, directory):
    request = real_client.api.requests[-1]
    assert all(map(request.holds, (PROMPT, REPLY, "hello")))
    assert not request.holds("an unrelated question")
    records = map(json.loads, path.read_text().splitlines())
    prompts = [record for record in records if record["type"] == "user" and "hello" in str(record["message"])]
    assert [Path(prompt["cwd"]) for prompt in prompts] == [directory]


def test_resume_continues_the_session_in_its_directory(real_client, transcript, home):
    assert run_process("resume", transcript.stem[:8], *SAY_HELLO).out.strip() == "OK."
    assert_continued(real_client, transcript, home / "shop")


def test_a_fork_continues_in_a_new_session(real_client, transcript, home):
    before, content = real_client.transcripts(), transcript.read_bytes()
    assert run_process("resume", transcript.stem, "--fork", *SAY_HELLO).out.strip() == "OK."
    (fork,) = set(real_client.transcripts()) - set(before)
    assert_continued(real_client, fork, home / "shop")
    assert transcript.read_bytes() == content


def test_a_kept_session_survives_the_clients_own_sweep(real_client, transcript, home):
    def after_the_sweep(_):
        """It starts some seconds into a call."""
        deadline = time.monotonic() + 30
        while transcript.exists() and time.monotonic() < deadline:
            time.sleep(0.1)
        return Text("OK.")

    os.utime(transcript, (time.time() - 40 * 86_400,) * 2)
    assert run_process("keep").code == 0
    (home / ".claude" / ".last-cleanup").unlink(missing_ok=True)
    real_client.api.script(after_the_sweep, Text("OK."))
    real_client.run("-p", stdin="sweep")
    assert not transcript.exists()
    assert real_client.run("-p", "--resume", transcript.stem, stdin="lost").returncode == 1

    assert run_process("resolve", transcript.stem).json["kept"]
    assert run_process("search", "--no-llm", "--json", "pelican").ids == [transcript.stem]
    assert run_process("resume", transcript.stem, *SAY_HELLO).out.strip() == "OK."
    assert_continued(real_client, transcript, home / "shop")
