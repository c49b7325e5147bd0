"""Runs the command, in this process for speed or as a real one."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

COMMAND = os.environ.get("CLAUDE_FIND_TEST_COMMAND") or str(Path(sys.executable).with_name("claude-find"))


class Run(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def ids(self):
        return [result["session_id"] for result in self.json["results"]]


def without_progress(stderr):
    """Whether progress is reported depends on how busy the machine is."""
    return re.sub(r"(?m)^[A-Z][\w ]+: \d+%\n", "", stderr)


def run_process(*arguments, **options):
    options = {"stdin": subprocess.DEVNULL, "timeout": 120} | options
    done = subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True, check=False, **options)
    return Run(done.returncode, done.stdout, without_progress(done.stderr))
