import tempfile

import pytest


@pytest.fixture
def short_grace(monkeypatch):
    monkeypatch.setattr("rerank.routes.claude_cli.GRACE_SECONDS", 0.1)


@pytest.fixture(autouse=True)
def temporary(home, tmp_path, monkeypatch):
    """The folder that temporary files go to."""
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder
