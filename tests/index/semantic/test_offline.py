"""Commands that promise to stay on this machine, run as real processes with search by meaning on."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from index.semantic.model import Model
from tests.support.cli import COMMAND, run_process

OFFLINE = ("index", "--no-llm --print sluggish SQL", "show zoo", "related zoo", "timeline", "stats tools", "doctor")
OUR_FOLDERS = (".cache/claude-find", ".local/share/claude-find")


@pytest.fixture(autouse=True)
def semantic_on(chat, configure, model_folder, home, monkeypatch):
    chat("The orders query takes nine seconds in Postgres").named("zoo")
    configure(f"model_folder = {json.dumps(str(model_folder))}\n")
    (home / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(home / "tmp"))


def files_in(home):
    ours = [home / folder for folder in OUR_FOLDERS]
    paths = (path for path in home.rglob("*") if path.is_file() and not any(map(path.is_relative_to, ours)))
    return {path: path.stat().st_mtime_ns for path in paths}


def test_nothing_is_written_outside_our_folders(home):
    before = files_in(home)
    for line in ("index --semantic", *OFFLINE):
        assert run_process(*line.split()).code in (0, 1)
    assert run_process("--no-llm", "--json", "sluggish SQL").json["mode"] == "hybrid"
    assert files_in(home) == before


def test_no_network_socket_is_opened(tmp_path):
    """By strace, because a socket that a native library opens is invisible to Python."""
    if not (strace := shutil.which("strace", path=os.defpath)):
        pytest.skip("needs strace")
    log = tmp_path / "calls"
    for line in ("index --semantic", *OFFLINE):
        command = [strace, "-f", "--seccomp-bpf", "-e", "trace=socket,execve", "-o", log, COMMAND, *line.split()]
        subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        assert "execve(" in log.read_text()
        assert "AF_INET" not in log.read_text(), line


@pytest.mark.parametrize("own", [None, "0"])
def test_telemetry_is_off_for_us_and_unchanged_for_the_agent(model_folder, monkeypatch, own):
    if own:
        monkeypatch.setenv("ORT_DISABLE_TELEMETRY", own)
    code = """
import os, sys
from index.semantic.model import Model
Model(sys.argv[1])
os.system("echo $ORT_DISABLE_TELEMETRY")
print(os.environ.get("ORT_DISABLE_TELEMETRY"))  # An agent is started with `os.environ`.
"""
    # With `env`, since a model that an earlier test loaded has set the variable in this process too.
    command = [sys.executable, "-P", "-c", code, model_folder]
    done = subprocess.run(command, env=os.environ, capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["1", str(own)]


def test_idle_threads_of_the_model_do_not_spin(model_folder):
    """On a busy machine, spinning threads take the processor from the one that has the work."""
    options = Model(str(model_folder), threads=2)._session.get_session_options()
    assert options.get_session_config_entry("session.intra_op.allow_spinning") == "0"
