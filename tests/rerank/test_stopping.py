"""However a call ends, nobody waits for the client, it can save its login, and no process or file is left."""

import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from rerank import Connection
from tests.support.rerank_samples import ANSWER, PROMPT, SCORES, failure, is_emptied, rerank
from tests.support.scripted_claude import eventually, is_running


def assert_nothing_left(claude, temporary):
    assert eventually(lambda: not any(is_running(pid) for run in claude.runs + claude.started for pid in run["pids"]))
    assert is_emptied(temporary)


@pytest.mark.parametrize("hang", [True, "deaf"])
def test_timeout(claude, temporary, short_grace, hang):
    claude.on_call(hang=hang)
    assert "raise --timeout" in failure(rerank(auth="claude", timeout=1))
    assert_nothing_left(claude, temporary)


def test_a_client_that_prints_without_end_is_stopped(claude, temporary, short_grace):
    claude.on_call(flood=True)
    assert "printed more than 4 MB" in failure(rerank(timeout=float("inf")))
    assert_nothing_left(claude, temporary)


def test_a_grandchild_neither_delays_the_answer_nor_outlives_it(claude, temporary):
    claude.on_call(leave_child=True, stdout=json.dumps({"type": "result", "structured_output": SCORES}))
    assert rerank(timeout=float("inf")).answer == ANSWER
    assert_nothing_left(claude, temporary)


def test_closing_from_another_thread_also_stops_the_fallback(claude, temporary, standin_api, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-key")
    claude.on_call(hang=True)
    job = Connection()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(job.ask, PROMPT)
        claude.wait_for_call()
        job.close()
        assert "cancelled" in failure(running.result())
    assert_nothing_left(claude, temporary)
    assert standin_api.traffic == []


def test_a_closed_connection_starts_nothing(claude, temporary):
    job = Connection()
    job.close()
    job.prepare(PROMPT.task)
    assert "cancelled" in failure(job.ask(PROMPT))
    assert (claude.started, list(temporary.iterdir())) == ([], [])


def test_closing_just_as_the_call_starts(claude, temporary):
    claude.on_call(hang=True)
    with ThreadPoolExecutor() as pool:
        for head_start in range(8):
            job = Connection(auth="claude")
            running = pool.submit(job.ask, PROMPT)
            with pytest.raises(TimeoutError):
                running.result(head_start / 2000)
            job.close()
            assert "cancelled" in failure(running.result())
    assert_nothing_left(claude, temporary)


@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGKILL])
def test_the_client_outlives_a_caller_that_is_killed_only_to_save_its_login(claude, temporary, sent):
    claude.on_call(save_after=0.5)
    command = [sys.executable, "-c", "from tests.support.rerank_samples import rerank; rerank()"]
    with subprocess.Popen(command, cwd=Path(__file__).parents[2]) as process:
        try:
            claude.wait_for_call()
        finally:
            process.send_signal(sent)
    assert eventually(lambda: claude.saved_login)
    assert_nothing_left(claude, temporary)


@pytest.mark.parametrize("wrapped", [False, True], ids=["client", "behind a wrapper script"])
def test_a_stopped_client_saves_its_login_while_the_caller_goes_on(claude, temporary, home, wrapped):
    claude.on_call(save_after=2.5)
    if wrapped:
        client = (home / "bin" / "claude").rename(home / "client")
        (home / "bin" / "claude").write_text(f'#!/bin/sh\n{client} "$@"\nexit $?\n')
        (home / "bin" / "claude").chmod(0o755)
    job = Connection(auth="claude")
    with ThreadPoolExecutor() as pool:
        pool.submit(job.ask, PROMPT)
        claude.wait_for_call()
        job.close()
    assert not claude.saved_login
    assert eventually(lambda: claude.saved_login)
    assert_nothing_left(claude, temporary)
