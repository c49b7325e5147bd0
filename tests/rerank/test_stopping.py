"""However a re-rank ends, no process and no file is left. A hanging client and its child ignore SIGTERM."""

import json
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from rerank import Rerank, Settings, wait_for_children
from tests.support.rerank_samples import JUDGEMENTS, PROMPT, SCORES, failure, rerank
from tests.support.scripted_claude import eventually, is_running

PRELUDE = """
import signal, sys, threading
from rerank import check_login
from tests.support.rerank_samples import rerank
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
"""


def assert_nothing_left(claude, temporary):
    assert list(temporary.iterdir()) == []
    assert eventually(lambda: not any(is_running(pid) for run in claude.runs for pid in run["pids"]))


def test_timeout(claude, temporary, short_grace):
    claude.on_call(hang=True)
    assert "raise --timeout" in failure(rerank(auth="claude", timeout=0.5))
    assert_nothing_left(claude, temporary)


def test_a_grandchild_neither_delays_the_answer_nor_outlives_it(claude, temporary):
    claude.on_call(leave_child=True, stdout=json.dumps({"is_error": False, "structured_output": SCORES}))
    assert rerank(timeout=float("inf")).judgements == JUDGEMENTS
    assert_nothing_left(claude, temporary)


def test_cancel_from_another_thread_also_stops_the_fallback(claude, temporary, standin_api, monkeypatch, short_grace):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-key")
    claude.on_call(hang=True)
    job = Rerank(Settings())
    with ThreadPoolExecutor() as pool:
        running = pool.submit(job.ask, PROMPT)
        call = claude.wait_for_call()
        job.cancel()
        wait_for_children()
        assert not psutil.pid_exists(call["pids"][0])
        assert_nothing_left(claude, temporary)
        assert "cancelled" in failure(running.result())
    assert standin_api.traffic == []


def test_cancel_before_run(claude, temporary):
    job = Rerank(Settings())
    job.cancel()
    assert "cancelled" in failure(job.ask(PROMPT))
    job.cancel()
    assert (claude.runs, list(temporary.iterdir())) == ([], [])


def test_cancel_just_as_run_starts(claude, temporary, short_grace):
    claude.on_call(hang=True)
    before = psutil.Process().children()
    with ThreadPoolExecutor() as pool:
        for head_start in range(15):
            job = Rerank(Settings(auth="claude"))
            running = pool.submit(job.ask, PROMPT)
            with pytest.raises(TimeoutError):
                running.result(head_start / 3000)
            job.cancel()
            wait_for_children()
            assert (psutil.Process().children(), list(temporary.iterdir())) == (before, [])
            assert "cancelled" in failure(running.result())


@pytest.mark.parametrize(
    ("code", "sent", "status"),
    [
        ("rerank()", signal.SIGINT, -signal.SIGINT),
        ("rerank()", signal.SIGTERM, 143),
        ("check_login('auto')", signal.SIGTERM, 143),
        ("threading.Thread(target=rerank, daemon=True).start(); threading.Event().wait()", signal.SIGTERM, 143),
    ],
)
def test_the_process_is_told_to_stop(claude, temporary, code, sent, status):
    claude.on_status(save_on_term=0.5)
    command = [sys.executable, "-c", PRELUDE + code]
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], stderr=subprocess.DEVNULL) as process:
        try:
            assert eventually(lambda: claude.runs)
        finally:
            process.send_signal(sent)
    assert (process.returncode, claude.saved_login) == (status, True)
    assert_nothing_left(claude, temporary)


def test_no_temporary_folder_is_a_failure(claude, temporary, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(temporary / "missing"))
    assert "No such file or directory" in failure(rerank())


@pytest.mark.parametrize("wrapped", [False, True], ids=["client", "behind a wrapper script"])
def test_a_cancelled_client_saves_its_login_while_the_caller_goes_on(claude, temporary, home, wrapped):
    claude.on_call(save_on_term=1)
    if wrapped:
        client = (home / "bin" / "claude").rename(home / "client")
        (home / "bin" / "claude").write_text(f'#!/bin/sh\n{client} "$@"\nexit $?\n')
        (home / "bin" / "claude").chmod(0o755)
    job = Rerank(Settings(auth="claude"))
    with ThreadPoolExecutor() as pool:
        pool.submit(job.ask, PROMPT)
        claude.wait_for_call()
        job.cancel()
        assert not claude.saved_login
        wait_for_children()
        assert claude.saved_login
        assert_nothing_left(claude, temporary)


def test_a_client_that_times_out_saves_its_login(claude):
    claude.on_call(save_on_term=0.5)
    assert "raise --timeout" in failure(rerank(auth="claude", timeout=2))
    assert claude.saved_login


def test_a_client_that_ends_at_once_is_not_waited_for(claude, monkeypatch):
    monkeypatch.setattr("rerank.process.GRACE_SECONDS", float("inf"))
    claude.on_call(save_on_term=0)
    assert "raise --timeout" in failure(rerank(auth="claude", timeout=0.5))
