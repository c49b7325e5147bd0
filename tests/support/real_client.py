"""The real Claude Code, installed for the tests, talking to the stand-in API.

Mark the tests that use the `real_client` fixture as `real_client`.
"""

import json
import os
import subprocess
from pathlib import Path

import pytest

SUBSCRIPTION_TOKEN = "dummy-subscription-token"
YEAR_2100_MS = 4_102_444_800_000


class RealClient:
    def __init__(self, home, api):
        self.home = home
        self.api = api
        self.program = home / "bin" / "claude"

    def write(self, path, content):
        """Writes a private JSON file under the scratch HOME."""
        file = self.home / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(content))
        file.chmod(0o600)
        return file

    def log_in(self, expires_at=YEAR_2100_MS):
        """A made-up subscription login, which only the stand-in accepts."""
        login = {
            "accessToken": SUBSCRIPTION_TOKEN,
            "refreshToken": "dummy-refresh-token",
            "expiresAt": expires_at,
            "scopes": ["user:inference", "user:profile"],
            "subscriptionType": "max",
        }
        self.write(".claude/.credentials.json", {"claudeAiOauth": login})

    def run(self, *arguments, stdin="", cwd=None):
        command = [self.program, *arguments]
        quiet = os.environ | {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        return subprocess.run(
            command, input=stdin, cwd=cwd, env=quiet, capture_output=True, text=True, timeout=120, check=False
        )

    def transcripts(self):
        return sorted((self.home / ".claude" / "projects").rglob("*.jsonl"))


@pytest.fixture
def resumed_client(real_client, monkeypatch):
    """For a test in which the client is the agent that is resumed, whose traffic is not the product's to turn off."""
    monkeypatch.setenv("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")


@pytest.fixture
def real_client(home, standin_api, monkeypatch):
    """Puts the client that CLAUDE_FIND_TEST_CLIENT names on PATH, logged out. Skips the test when there is none."""
    path = os.environ.get("CLAUDE_FIND_TEST_CLIENT")
    if not path:
        pytest.skip("CLAUDE_FIND_TEST_CLIENT does not name a Claude Code to test with")
    if not (Path(path).is_absolute() and os.access(path, os.X_OK)):
        pytest.fail(f"CLAUDE_FIND_TEST_CLIENT must be the absolute path of a program, not {path}")
    client = RealClient(home, standin_api)
    client.program.symlink_to(path)
    return client
