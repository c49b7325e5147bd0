"""A program that runs one child in a private folder, and sees it to its end even if claude-find has gone.

Claude Code may be replacing its login token at any moment, and is logged out if it ends before it has saved the new
one. It ends two seconds after any signal, and soon after its input does. So a call is stopped with a message, and the
input is then held open for longer than a refresh can take. That happens here, so that nobody has to wait for it.

Input: the job (`process.ChildSpec`) as one line of JSON, and then lines for the child. An empty line closes the child's
input, and the end of the input stops the child. Output: one JSON object on each line, as `process.Child` reads them.
It is run with `-I -S` for a quick start, and so can import only the standard library.
"""

import contextlib
import json
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from typing import IO, Any

MAX_OUTPUT_BYTES = 4_000_000
EXIT_SECONDS = 5


def supervise(job: dict[str, Any], folder: str) -> dict[str, object]:
    for name, text in job["files"].items():
        with open(os.path.join(folder, name), "wb") as file:
            file.write(text.encode())
    child = subprocess.Popen(
        job["arguments"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        cwd=folder,
        env=job["environment"] | dict.fromkeys(["PWD", *job["folder_variables"]], folder),
        start_new_session=True,
    )
    errors: list[str] = []
    readers = [
        _in_thread(_read_lines, child.stdout, lambda line: _report({"line": line})),
        _in_thread(_read_lines, child.stderr, errors.append),
    ]
    _in_thread(_feed_then_stop, child, job["interrupt"], job["grace_seconds"])
    status = child.wait()
    _kill_tree(child)  # What it left running would hold its output open.
    for reader in readers:
        reader.join(1)
    return {"status": status, "stderr": "".join(errors)}


def _feed_then_stop(child: "subprocess.Popen[bytes]", interrupt: str, grace_seconds: float) -> None:
    # Another thread writes, since a child that does not read must not hide the end of our own input.
    lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    _in_thread(_write_lines, child.stdin, lines)
    for line in sys.stdin.buffer:
        lines.put(line)
    if grace_seconds:
        for line, seconds in ((f"{interrupt}\n".encode(), grace_seconds), (b"\n", min(grace_seconds, EXIT_SECONDS))):
            lines.put(line)
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(seconds)
    _kill_tree(child)


def _write_lines(pipe: IO[bytes], lines: "queue.SimpleQueue[bytes]") -> None:
    with contextlib.suppress(OSError), pipe:
        for line in iter(lines.get, b"\n"):
            pipe.write(line)
            pipe.flush()


def _read_lines(pipe: IO[bytes], take: Callable[[str], None]) -> None:
    room = MAX_OUTPUT_BYTES
    while line := pipe.readline(room):
        take(line.decode(errors="replace"))
        room -= len(line)
    if not room:
        _report({"error": f"it printed more than {MAX_OUTPUT_BYTES // 1_000_000} MB"})


def _report(message: dict[str, object]) -> None:
    with contextlib.suppress(OSError):  # Nobody may be listening any more, and the child must not find that out.
        sys.stdout.buffer.write(json.dumps(message).encode() + b"\n")
        sys.stdout.buffer.flush()


def _kill_tree(child: "subprocess.Popen[bytes]") -> None:
    with contextlib.suppress(OSError):
        if sys.platform != "win32":
            os.killpg(child.pid, signal.SIGKILL)
        elif child.poll() is None:
            taskkill = os.path.join(os.environ["SYSTEMROOT"], "System32", "taskkill.exe")
            subprocess.run([taskkill, "/F", "/T", "/PID", str(child.pid)], capture_output=True, check=False)
            child.kill()


def _in_thread(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


def main() -> None:
    # Otherwise it would become a child of the agent that takes claude-find's place.
    if sys.platform != "win32" and os.fork():
        return
    job = json.loads(sys.stdin.buffer.readline())
    try:
        with tempfile.TemporaryDirectory(prefix="claude-find-", ignore_cleanup_errors=True) as folder:
            ending = supervise(job, folder)
    except OSError as error:
        ending = {"error": str(error)}
    _report(ending)
    os._exit(0)  # A thread may still be reading the input.


if __name__ == "__main__":
    main()
