"""Stand-ins for the terminal agents, which note how they were started."""

import json

import pytest

from index.agents import AGENTS
from index.agents.base import TerminalAgent

PROGRAMS = {name: agent.program for name, agent in AGENTS.items() if isinstance(agent, TerminalAgent)}
NAMES = list(PROGRAMS)

SOURCE = """
import json, os, sys

start = {
    "argv": [os.path.basename(sys.argv[0]), *sys.argv[1:]], "cwd": os.getcwd(), "env": dict(os.environ),
    "pid": os.getpid(), "descriptors": [n for n in range(3, 256) if os.path.exists(f"/dev/fd/{n}")],
}
with open(LOG, "a") as log:
    log.write(json.dumps(start) + "\\n")
sys.exit(int(os.environ.get("AGENT_EXIT", 0)))
"""


class Agents:
    def __init__(self, log):
        self.log = log
        self.log.touch()
        self.source = f"LOG = {str(log)!r}\n{SOURCE}"

    @property
    def starts(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]

    @property
    def start(self):
        """The only one."""
        (start,) = self.starts
        return start


@pytest.fixture
def agents(tmp_path, program, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # A hand-over leaves its brief there.
    standins = Agents(tmp_path / "agent-starts.jsonl")
    for name in PROGRAMS.values():
        program(name, standins.source)
    return standins
