import tempfile

import pytest

from tests.rerank.scripted_claude import claude
from tests.support.real_client import real_client
from tests.support.standin_api import standin_api

__all__ = ["claude", "real_client", "standin_api"]


@pytest.fixture
def short_grace(monkeypatch):
    monkeypatch.setattr("rerank.process.GRACE_SECONDS", 0.1)


@pytest.fixture(autouse=True)
def temporary(home, tmp_path, monkeypatch):
    """The folder that temporary files go to."""
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder
