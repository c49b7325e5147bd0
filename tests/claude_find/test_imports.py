"""Start-up is most of a command, so each library loads only on the paths that need it."""

import pytest

from tests.support.cli import run_process
from tests.support.readers import SAMPLED_AGENTS

SEARCHING = {"numpy", "tantivy", "rank_bm25", "backports"}
HEAVY = SEARCHING | {
    *("anthropic", "rerank", "onnxruntime", "tokenizers", "huggingface_hub", "mcp", "pydantic", "rich", "iterfzf"),
    *("rapidfuzz", "markdown_it", "psutil", "shtab", "tomlkit", "yaml", "sqlite3", "fasteners", "asyncio"),
}


def loaded_by(monkeypatch, *words):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    run = run_process(*words)
    assert run.code == 0
    modules = {line.rpartition("|")[2].strip().partition(".")[0] for line in run.err.splitlines()}
    assert "claude_find" in modules
    return modules & HEAVY


@pytest.fixture(autouse=True)
def indexed(cli, session, sample_home, home):
    for agent in SAMPLED_AGENTS:
        sample_home(agent)
    session(home).turn("feed the pelican").named("zoo")
    cli("index")


@pytest.mark.parametrize(
    ("line", "needed"),
    [
        ("--help", set()),
        ("resolve zoo", set()),
        ("resume zoo", set()),
        ("timeline", set()),
        ("timeline --json", set()),
        ("show zoo --json", set()),
        ("--no-llm --json pelican", SEARCHING),
        ("--no-llm --print pelican", SEARCHING),
    ],
)
def test_a_command_loads_only_what_it_needs(agents, monkeypatch, line, needed):
    assert loaded_by(monkeypatch, *line.split()) <= needed


def test_the_subscription_route_does_not_load_the_sdk(claude, monkeypatch):
    claude.scores(s1=90)
    assert loaded_by(monkeypatch, "--json", "pelican") - SEARCHING == {"rerank"}
