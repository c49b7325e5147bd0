"""Search, re-rank, cancel, time out and resume, in a real terminal.

`.ci/run` also runs these on a clean install of the wheel, which CLAUDE_FIND_TEST_COMMAND names.
"""

import pytest

from tests.support.scripted_claude import eventually
from tests.support.standin_api import Answer


@pytest.fixture
def ids(session, home, agents, claude, program, tmp_path):
    """In the local order. `claude` resumes as the stand-in agent does, and is otherwise the scripted one."""
    scripted = str((home / "bin/claude").rename(tmp_path / "scripted"))
    program(
        "claude", f"import os, sys\nif '--resume' not in sys.argv: os.execv({scripted!r}, sys.argv)\n{agents.source}"
    )
    return [session(home).turn(prompt).id for prompt in ("pelican pelican", "pelican and many other birds")]


def resume(terminal, agents):
    terminal.press("Enter")
    assert terminal.exit_code() == 0
    assert b"Traceback" not in terminal.received()
    terminal.assert_left_clean()
    return agents.start["argv"][-1]


def test_claudes_choice_is_resumed(terminal, agents, ids, claude):
    claude.scores(s2=95)
    terminal.start("pelican").wait_for("ranked by Claude", "about s2")
    assert resume(terminal, agents) == ids[1]


def test_the_key_route(terminal, agents, ids, standin_api):
    standin_api.script(Answer({"s2": 95}))
    terminal.start("pelican", "--auth=api-key", ANTHROPIC_API_KEY="dummy-key").wait_for("ranked by Claude", "about s2")
    assert resume(terminal, agents) == ids[1]


def test_enter_during_the_call_resumes_at_once_and_the_login_is_saved(terminal, agents, ids, claude):
    claude.on_call(save_after=4)
    terminal.start("pelican").wait_for("asking Claude")
    claude.wait_for_call()
    terminal.press("Enter")
    assert terminal.exit_code() == 0
    assert (agents.start["argv"][-1], claude.saved_login) == (ids[0], False)
    assert eventually(lambda: claude.saved_login)
    terminal.assert_left_clean()


def test_after_a_timeout_the_local_choice_is_resumed(terminal, agents, ids, claude):
    claude.on_call(hang=True)
    terminal.start("pelican", "--timeout=2").wait_for("did not answer in time")
    assert resume(terminal, agents) == ids[0]
