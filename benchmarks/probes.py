"""Ways to time and weigh a program from outside."""

import contextlib
import fcntl
import json
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time
from collections.abc import Callable, Iterator, Sequence

import psutil

from benchmarks.common import CLAUDE_FIND, open_app, output_of

_SAMPLE_SECONDS = 0.02
_STYLES = re.compile(rb"\x1b\[[0-9;]*m")
_PATIENCE_SECONDS = 120


def seconds(command: Sequence[str], environment: dict[str, str]) -> float:
    start = time.perf_counter()
    output_of(command, environment)
    return time.perf_counter() - start


def peak_memory(command: Sequence[str], environment: dict[str, str]) -> int:
    """The highest sum of resident bytes over the process and its children. Shared pages count in each."""
    process, peak = psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL), 0
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            peak = max(peak, sum(member.memory_info().rss for member in (process, *process.children(recursive=True))))
        time.sleep(_SAMPLE_SECONDS)
    return peak


def first_row_seconds(environment: dict[str, str], awaited: str, *arguments: str) -> float:
    """From starting the picker in a terminal until `awaited` is drawn, in any style."""
    return seconds_until_drawn([CLAUDE_FIND, *arguments], environment, awaited)[0]


def seconds_until_drawn(command: Sequence[str], environment: dict[str, str], *texts: str) -> list[float]:
    """For each text, from the start. One that is never drawn gets the time of the last."""
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", 40, 120, 0, 0))
    start = time.perf_counter()
    process = subprocess.Popen(command, env=environment, preexec_fn=lambda: os.login_tty(terminal))
    drawn = b""
    times: dict[str, float] = {}
    while texts[-1] not in times:
        if not select.select([screen], [], [], 30)[0] or time.perf_counter() - start > _PATIENCE_SECONDS:
            process.terminate()
            raise SystemExit(f"The picker drew no row: {drawn[-500:]!r}")
        drawn += os.read(screen, 1 << 16)
        for text in texts:
            if text.encode() in _STYLES.sub(b"", drawn):
                times.setdefault(text, time.perf_counter() - start)
    os.write(screen, b"\x03")
    while process.poll() is None:
        if select.select([screen], [], [], 0.05)[0]:
            os.read(screen, 1 << 16)
    os.close(screen)
    os.close(terminal)
    return [times.get(text, times[texts[-1]]) for text in texts]


@contextlib.contextmanager
def mcp_search(environment: dict[str, str]) -> Iterator[Callable[[str], float]]:
    """A running server, and a function that times one search from request to reply."""
    pipe = subprocess.PIPE
    with subprocess.Popen([CLAUDE_FIND, "mcp"], env=environment, stdin=pipe, stdout=pipe, text=True) as server:

        def send(method: str, parameters: dict[str, object], **identity: int) -> float:
            assert server.stdin
            assert server.stdout
            start = time.perf_counter()
            print(
                json.dumps({"jsonrpc": "2.0", "method": method, "params": parameters} | identity),
                file=server.stdin,
                flush=True,
            )
            reply = server.stdout.readline() if identity else '{"result": {}}'
            elapsed = time.perf_counter() - start
            if json.loads(reply).get("result", {"isError": True}).get("isError"):
                raise SystemExit(f"The MCP server answered {reply}")
            return elapsed

        client = {"name": "benchmark", "version": "1"}
        send("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}, id=0)
        send("notifications/initialized", {})
        yield lambda query: send("tools/call", {"name": "search", "arguments": {"query": query}}, id=1)


def picker_search(environment: dict[str, str]) -> Callable[[str], float]:
    """Times what an open picker does for a keystroke, from the query to the text of its rows. Drawing is fzf's."""
    from claude_find.picker.sessions import SessionList
    from claude_find.picker.state import PickerState
    from index.library import Request

    app = open_app(environment)
    view = SessionList(PickerState(app, Request(""), None, None, lists_all=True))

    def timed(query: str) -> float:
        start = time.perf_counter()
        view.set_query(query)
        list(view.listing(116, 80)[1])
        return time.perf_counter() - start

    return timed
