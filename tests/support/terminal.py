"""A real terminal: tmux on a socket of its own."""

import contextlib
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import psutil
import pytest

from tests.support.cli import COMMAND
from tests.support.scripted_claude import eventually, is_running

TMUX = shutil.which("tmux")
STTY = shutil.which("stty")

# The shell outlives the command, as a person's would, and notes the terminal's modes on both sides of it.
_SHELL = f"""trap : INT
{STTY} -g > "$0/modes-before"
"$@"
code=$?
{STTY} -g > "$0/modes-after"
printf '\\n[exit %s]\\n' $code
read -r _
"""


class Terminal:
    """Runs one command. Every wait is for something on the screen, and a failed one shows the screen."""

    def __init__(self, folder):
        self._folder = folder
        self.temporary = folder / "tmp"
        self.temporary.mkdir()
        self._shell = None

    def start(self, *arguments, columns=100, rows=40, program=COMMAND, **variables):
        settings = [f"{name}={value}" for name, value in ({"TMPDIR": self.temporary} | variables).items()]
        command = ["/bin/sh", "-c", _SHELL, self._folder, "env", *settings, program, *arguments]
        session = ["new-session", "-d", "-P", "-F", "#{pane_pid}", "-x", columns, "-y", rows, "-c", os.getcwd()]
        record = ["pipe-pane", f"cat > {shlex.quote(str(self._folder / 'bytes'))}"]
        self._shell = psutil.Process(int(self._tmux(*session, *command, ";", *record)))
        return self

    def type(self, text, *then_keys):
        """All in one burst."""
        keys = [f"{byte:x}" for byte in text.encode()]
        self._tmux("send-keys", "-H", *keys, *([";", "send-keys", *then_keys] if then_keys else []))

    def press(self, *keys):
        self._tmux("send-keys", *keys)

    def paste(self, text, line_end="\r"):
        """As a terminal sends it to a program that has asked for bracketed paste."""
        (self._folder / "pasted").write_text(text)
        self._tmux("load-buffer", self._folder / "pasted", ";", "paste-buffer", "-p", "-s", line_end)

    def choose(self, words):
        """From the picker's menu."""
        self.type(f"\x18{words}", "Enter")

    def resize(self, columns, rows):
        self._tmux("resize-window", "-x", columns, "-y", rows)

    def screen(self, styled=False):
        return self._tmux("capture-pane", "-p", "-J", *["-e"] * styled)

    def received(self):
        """Every byte that the command wrote, once it has ended."""
        log = self._folder / "bytes"
        assert eventually(lambda: b"[exit " in log.read_bytes())
        return log.read_bytes()

    def wait_until(self, condition):
        """The first screen that meets the condition."""
        screens = []

        def is_met():
            screens[:] = [self.screen()]
            return condition(screens[0])

        assert eventually(is_met), f"The screen stayed:\n{screens[0]}"
        return screens[0]

    def wait_for(self, *texts):
        return self.wait_until(lambda screen: all(text in screen for text in texts))

    def exit_code(self):
        return int(re.search(r"\[exit (\d+)\]", self.wait_for("[exit "))[1])

    def process(self, name):
        (found,) = [child for child in self._processes() if _name(child) == name]
        return found

    def assert_left_clean(self):
        self.exit_code()
        flags = "alternate=#{alternate_on} cursor=#{cursor_flag} mouse=#{mouse_any_flag} wrap=#{wrap_flag}"
        assert self._tmux("display-message", "-p", flags).strip() == "alternate=0 cursor=1 mouse=0 wrap=1"
        assert (self._folder / "modes-after").read_text() == (self._folder / "modes-before").read_text()
        assert eventually(lambda: not self._processes()), [child.cmdline() for child in self._processes()]
        assert eventually(lambda: not list(self.temporary.iterdir()))

    def close(self):
        if self._shell:
            processes = self._processes()
            self._tmux("kill-server")
            for process in processes:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.terminate()

    def _processes(self):
        """What the shell started, orphans included."""
        found = []
        for pid in set(psutil.pids()) - {self._shell.pid}:
            with contextlib.suppress(OSError, psutil.Error):
                if os.getsid(pid) == self._shell.pid and is_running(pid):
                    found.append(psutil.Process(pid))
        return found

    def _tmux(self, *arguments):
        command = [TMUX, "-u", "-S", self._folder / "socket", "-f", os.devnull, *arguments]
        return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True, timeout=30).stdout


def _name(process):
    with contextlib.suppress(psutil.Error):
        return process.name()


@pytest.fixture
def terminal(home):
    if not TMUX:
        pytest.skip("tmux is not installed")
    # Not under tmp_path, since a socket's whole path must be short.
    with (
        tempfile.TemporaryDirectory(prefix="term-", dir="/tmp", ignore_cleanup_errors=True) as folder,
        contextlib.closing(Terminal(Path(folder))) as started,
    ):
        yield started
