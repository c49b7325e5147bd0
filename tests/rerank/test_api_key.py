import json
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from rerank import Connection, Outcome, Scoring, check_login
from rerank.routes.api_key import ApiKey
from tests.support.rerank_samples import ANSWER, JUDGEMENTS, PROMPT, SCORES, failure, is_emptied, rerank
from tests.support.scripted_claude import eventually
from tests.support.standin_api import Answer, Error, Raw, StandinApi, Text, Trickle

KEY = "dummy-key"


@pytest.fixture(autouse=True)
def api(standin_api, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    standin_api.script(Text(json.dumps(SCORES)))
    return standin_api


@pytest.fixture
def sdk_in_process(monkeypatch):
    """The same SDK call without its child process, whose import takes seconds. Lists the time that each was given."""
    from rerank.routes.sdk_call import call

    budgets = []

    def exchange(self, job, deadline):
        budgets.append(deadline - time.monotonic())
        return call(job)

    monkeypatch.setattr(ApiKey, "prepare", lambda *_: None)
    monkeypatch.setattr(ApiKey, "_exchange", exchange)
    return budgets


def test_auto_falls_back_to_the_key_and_sends_the_prompt(api, temporary, capfd):
    outcome = rerank()
    assert (outcome.answer.judgements, outcome.route) == (JUDGEMENTS, "api-key")
    assert "no `claude` on PATH" in outcome.failures[0]
    (request,) = api.requests
    assert request.holds(KEY)
    assert request.body["system"] == PROMPT.task.system
    assert request.body["messages"] == [{"role": "user", "content": PROMPT.user}]
    assert request.body["output_config"]["format"]["schema"] == PROMPT.task.schema
    assert "tools" not in request.body
    assert is_emptied(temporary)
    assert capfd.readouterr() == ("", "")


def test_auto_leaves_the_key_alone_when_the_subscription_answers(api, claude):
    claude.scores(s1=20, s2=95)
    assert rerank() == Outcome(ANSWER, "subscription", "sonnet", [])
    assert api.traffic == []


def test_a_failed_subscription_route_never_turns_to_the_key(api):
    assert "no `claude`" in failure(rerank(auth="subscription"))
    assert api.traffic == []


def test_a_hang_leaves_time_for_the_key(claude, sdk_in_process, short_grace):
    claude.on_call(hang=True)
    outcome = rerank(timeout=1.5)
    assert (outcome.answer.judgements, outcome.route) == (JUDGEMENTS, "api-key")
    assert "in time on the subscription route" in outcome.failures[0]
    assert sdk_in_process[0] <= 0.75


@pytest.mark.parametrize(
    ("model", "sent", "effort"),
    [
        ("sonnet", "claude-sonnet-5-6", "low"),
        ("Opus[1m]", "claude-opus-5-6", "low"),
        ("claude-sonnet-4-6", "claude-sonnet-4-6", "low"),
        ("claude-opus-4-8", "claude-opus-4-8", "low"),
        ("claude-sonnet-7", "claude-sonnet-7", "low"),
        ("claude-sonnet-4-5", "claude-sonnet-4-5", None),
        ("claude-opus-4-20250514", "claude-opus-4-20250514", None),
        ("claude-haiku-4-5", "claude-haiku-4-5", None),
    ],
)
def test_model_names(api, sdk_in_process, model, sent, effort):
    assert rerank(auth="api-key", model=model) == Outcome(ANSWER, "api-key", model, [])
    body = api.requests[0].body
    assert (body["model"], body["output_config"].get("effort")) == (sent, effort)


def test_an_auth_token_counts_as_a_key(api, sdk_in_process, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "dummy-token\n")
    assert rerank(auth="api-key").answer.judgements == JUDGEMENTS
    assert api.requests[0].headers["authorization"] == "Bearer dummy-token"


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Error(400, f"No credit on {KEY}."), "(No credit on ***)"),
        (Error(401, f"Bad key {KEY}"), "rejected the key in ANTHROPIC_API_KEY"),
        (Error(404), "model sonnet is unknown"),
        (Error(429, headers={"retry-after-ms": "1"}), "limit was reached"),
        (Error(529, headers={"retry-after-ms": "1"}), "overloaded"),
        (Error(429, headers={"retry-after": "3600"}), "limit was reached"),
        (Error(429, headers={"retry-after": "Fri, 01 Jan 2100 00:00:00 GMT"}), "limit was reached"),
        (Text("I cannot help.", stop_reason="refusal"), "refused to answer"),
        (Text('{"scores": [{"key": "s1", "rea', stop_reason="max_tokens"), "cut off at its token limit"),
        (Text("", stop_reason="model_context_window_exceeded"), "context window"),
        (Text("", stop_reason="pause_turn"), "(pause_turn)"),
        (Raw(b"<html>", "text/html"), "no usable answer"),
        (Raw(b"{"), "no usable answer"),
        (Raw(b'{"content": [7, {"type": "text"}]}'), "no usable answer"),
    ],
)
def test_errors_name_their_cause_and_never_the_key(api, sdk_in_process, reply, cause):
    api.script(reply)
    sentence = failure(rerank(auth="api-key"))
    assert cause in sentence
    assert KEY not in sentence


def test_no_connection(sdk_in_process, monkeypatch):
    with StandinApi() as stopped:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", stopped.url)
    assert "check your connection" in failure(rerank(auth="api-key"))


@pytest.mark.parametrize(("name", "scheme"), [("ALL_PROXY", "socks5"), ("https_proxy", "socks")])
def test_a_socks_proxy_is_named(api, monkeypatch, name, scheme):
    monkeypatch.setenv(name, api.url.replace("http", scheme))
    assert f"SOCKS proxy in {name};" in failure(rerank(auth="api-key"))


def test_a_mangled_key_is_not_sent_or_shown(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy\nkey")
    assert failure(rerank(auth="api-key")) == "ANTHROPIC_API_KEY holds characters that no key has; set it again."


def test_a_broken_sdk_is_a_failure(home, monkeypatch):
    (home / "anthropic.py").write_text("raise ImportError('half installed')")
    monkeypatch.setenv("PYTHONPATH", str(home))
    assert "half installed" in failure(rerank(auth="api-key"))


def test_the_budget_covers_the_whole_call(api, temporary):
    api.script(Trickle())
    assert "in time on the api-key route" in failure(rerank(auth="api-key", timeout=0.3))
    assert is_emptied(temporary)


def test_cancel_ends_an_answer_that_never_finishes(api):
    api.script(Trickle())
    job = Connection(auth="api-key")
    threading.Thread(target=lambda: api.called.wait(60) and job.close(), daemon=True).start()
    assert "cancelled" in failure(job.ask(PROMPT))


def test_check_login_finds_the_key_without_using_it(api):
    login = check_login("auto")
    assert login.route == "api-key"
    assert "billed" in login.detail
    assert KEY not in login.detail
    assert check_login("subscription").route is None
    assert api.traffic == []


def test_importing_the_package_loads_neither_the_sdk_nor_the_application():
    code = "import rerank, sys; print({'anthropic', 'psutil', 'index', 'claude_find'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parents[2]) == b"set()\n"


def test_a_second_call_keeps_to_the_route_that_worked_and_shares_the_timeout(api, claude, sdk_in_process):
    claude.on_status(stdout='{"loggedIn": false}')
    api.script(Answer({"s1": 30}, ["changelog tag notes"]), Answer({"s2": 95}))
    job = Connection()
    first, second = job.ask(PROMPT), job.ask(PROMPT)
    job.close()
    assert (first.answer.searches, len(first.failures)) == (["changelog tag notes"], 1)
    assert second == Outcome(Scoring({"s2": JUDGEMENTS["s2"]}, []), "api-key", "sonnet", [])
    assert len(claude.runs) == 1
    assert sdk_in_process[1] < sdk_in_process[0] < 90


def test_the_sdk_is_imported_once_and_before_the_first_prompt(api, home, monkeypatch):
    (home / "sitecustomize.py").write_text(f"open({str(home / 'starts')!r}, 'a').write('.')")
    monkeypatch.setenv("PYTHONPATH", str(home))
    job = Connection(auth="api-key")
    job.prepare(PROMPT.task)
    assert eventually((home / "starts").exists)
    assert (job.ask(PROMPT).answer, job.ask(PROMPT).answer) == (ANSWER, ANSWER)
    job.close()
    assert (home / "starts").read_text() == "."


def test_nothing_fits_is_an_answer_and_the_key_is_not_tried(api, claude):
    claude.script(Answer({}))
    assert rerank() == Outcome(Scoring({}, []), "subscription", "sonnet", [])
    assert api.traffic == []
