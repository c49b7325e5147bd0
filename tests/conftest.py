import os
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest

from tests.support import PASSED_ON, SAMPLE_HOMES, SECOND_HOMES
from tests.support.cli import Run, without_progress
from tests.support.transcripts import IDS, Transcript

pytest_plugins = [
    "tests.support.scripted_claude",
    "tests.support.standin_agents",
    "tests.support.standin_api",
    "tests.support.real_client",
    "tests.support.terminal",
]


def pytest_configure():
    # A shell's background job ignores Ctrl-C, and so would every program that the tests start.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A scratch HOME and a clean environment. PATH holds `HOME/bin` and no agent."""
    folder = tmp_path / "home"
    (folder / "bin").mkdir(parents=True)
    for program in ("sh", "cat", "env", "mkfifo", "rm", "sleep"):
        (folder / "bin" / program).symlink_to(shutil.which(program, path=os.defpath))
    for name in list(os.environ):
        if not name.startswith(PASSED_ON):
            monkeypatch.delenv(name)
    environment = {"HOME": folder, "PATH": folder / "bin", "LANG": "C.UTF-8", "TZ": "UTC"}
    for name, value in environment.items():
        monkeypatch.setenv(name, str(value))
    time.tzset()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture(autouse=True)
def same_ids_in_every_run():
    IDS.seed(0)


@pytest.fixture
def program(home):
    """Puts a Python script on PATH under the given name."""

    def install(name, source):
        path = home / "bin" / name
        path.write_text(f"#!{sys.executable}\n{source}")
        path.chmod(0o755)
        return path

    return install


@pytest.fixture
def sample_home(home):
    """Copies an agent's sample home to where that agent keeps it, and returns the copy."""
    from index.agents import AGENTS

    def copy(name):
        place = home / SECOND_HOMES[name] if name in SECOND_HOMES else AGENTS[name].default_home(os.environ)
        return Path(shutil.copytree(SAMPLE_HOMES / name, place))

    return copy


@pytest.fixture
def session(home):
    """Starts a Claude Code transcript in the default home."""
    return lambda *arguments, **options: Transcript(home / ".claude", *arguments, **options)


@pytest.fixture
def cli(capsys):
    """Runs the command in this process. Not for anything that starts an agent."""
    from claude_find.cli.main import run

    def invoke(*arguments):
        capsys.readouterr()
        code = run([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return Run(code, out, without_progress(err))

    return invoke


@pytest.fixture
def find(cli):
    """The ids that a local search gives, best first."""
    return lambda *arguments: cli("search", "--no-llm", "--json", *arguments).ids
