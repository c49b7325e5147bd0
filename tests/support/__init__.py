"""Helpers for the tests. `tests/conftest.py` registers the fixtures among them, so no test imports one."""

from pathlib import Path

SAMPLE_HOMES = Path(__file__).parents[1] / "homes"

# Downloading the embedding model needs these; nothing else of the real environment reaches a test.
PASSED_ON = ("HF_HUB_", "HF_ENDPOINT", "SSL_CERT_", "CLAUDE_FIND_TEST_", "PYTEST_")

# The samples of agents that have two kinds of home, with their places under HOME.
SECOND_HOMES = {"cursor-cli": ".cursor", "cline-tasks": ".config/Code/User/globalStorage"}
