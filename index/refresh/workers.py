"""Runs jobs in child processes. Each child ends by itself when its parent's pipes close, however the parent died."""

import contextlib
import gc
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Generator
from typing import IO

from index.refresh.jobs import Job, Step, failure, run
from index.transcripts.sqlite import reusing_connections

MAX_WORKERS = 8
# Handing over several small files at once keeps a child from waiting between them.
_BATCH_BYTES = 3_000_000
# Reading this much takes about as long as starting a child.
_BYTES_FOR_A_WORKER = 12_000_000
_WAITING_STEPS = 8


def worker_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, MAX_WORKERS)


def run_in_parallel(jobs: list[Job]) -> Generator[Step, None, None]:
    """Every job's steps, in order for each job. The jobs are started in the order given."""
    waiting = deque(jobs)
    steps: queue.Queue[Step | None] = queue.Queue(_WAITING_STEPS)
    worthwhile = max(sum(job.size for job in jobs) // _BYTES_FOR_A_WORKER, 2)
    children = [_start_child() for _ in range(min(worker_count(), len(jobs), worthwhile))]
    for child in children:
        threading.Thread(target=_feed_child, args=(child, waiting, steps), daemon=True).start()
    try:
        for _ in children:
            yield from iter(steps.get, None)
    finally:
        left = list(waiting)
        waiting.clear()
        for child in children:
            child.kill()
            child.wait()
    # Only when every child has died is anything left.
    for job in left:
        yield from run(job)


def _start_child() -> subprocess.Popen[bytes]:
    # -P keeps a person's own index.py in the current folder from shadowing this package.
    command = [sys.executable, "-P", "-m", __name__]
    environment = os.environ | {"PYTHONPATH": os.path.dirname(os.path.dirname(os.path.dirname(__file__)))}
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment
    )


def _feed_child(child: subprocess.Popen[bytes], waiting: deque[Job], steps: "queue.Queue[Step | None]") -> None:
    assert child.stdin
    assert child.stdout
    unfinished: list[Job] = []
    try:
        with child.stdin, child.stdout:
            while unfinished := _next_batch(waiting):
                _send(child.stdin, unfinished)
                while unfinished:
                    step = pickle.load(child.stdout)
                    if step.done:
                        unfinished.pop(0)
                    steps.put(step)
    except (OSError, EOFError, pickle.UnpicklingError):
        for job in unfinished[:1]:
            steps.put(failure(job, "the process reading it was ended"))
        waiting.extend(unfinished[1:])
    finally:
        steps.put(None)


def _next_batch(waiting: deque[Job]) -> list[Job]:
    batch: list[Job] = []
    with contextlib.suppress(IndexError):
        while sum(job.size for job in batch) < _BATCH_BYTES and len(batch) < 50:
            batch.append(waiting.popleft())
    return batch


def _send(pipe: IO[bytes], value: object) -> None:
    pickle.dump(value, pipe)
    pipe.flush()


def _serve() -> None:
    gc.disable()  # Reading makes no reference cycles, and collecting costs a tenth of its time.
    with contextlib.suppress(EOFError), reusing_connections():
        while True:
            for job in pickle.load(sys.stdin.buffer):
                for step in run(job):
                    _send(sys.stdout.buffer, step)


if __name__ == "__main__":
    _serve()
