import json
import os

import pytest

from rerank import Connection, Login, Outcome, Prompt, Scoring, Task, check_login, scoring_prompt
from tests.support.rerank_samples import ANSWER, JUDGEMENTS, PROMPT, SCORES, failure, is_emptied, rerank
from tests.support.scripted_claude import eventually
from tests.support.standin_api import Answer

OTHER_LOGINS = {
    "ANTHROPIC_API_KEY": "dummy-key",
    "ANTHROPIC_AUTH_TOKEN": "dummy-token",
    "ANTHROPIC_CUSTOM_HEADERS": "x-api-key: dummy",
    "ANTHROPIC_PROFILE": "work",
    "ANTHROPIC_BASE_URL": "https://gateway.invalid",
    "CLAUDE_CODE_USE_BEDROCK": "1",
    "CLAUDE_CODE_USE_VERTEX": "1",
    "CLAUDE_CODE_USE_GATEWAY": "1",
    "CLAUDE_CODE_SIMPLE": "1",
}


def option(run, flag):
    return run["argv"][run["argv"].index(flag) + 1]


def test_the_call_sends_the_prompt_from_a_private_folder(claude, temporary, capfd):
    claude.scores(s1=20, s2=95)
    assert rerank(model="haiku") == Outcome(ANSWER, "subscription", "haiku", [])
    (call,) = claude.calls
    assert (call["stdin"], call["files"]) == (PROMPT.user, {option(call, "--system-prompt-file"): PROMPT.task.system})
    assert json.loads(option(call, "--json-schema")) == PROMPT.task.schema
    assert option(call, "--model") == "haiku"
    assert (call["mode"], os.path.dirname(call["cwd"])) == (0o700, str(temporary))
    assert call["session"] != os.getsid(0)
    assert is_emptied(temporary)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(("auth", "sources"), [("subscription", ""), ("claude", "user")])
def test_the_call_is_locked_down(claude, monkeypatch, home, auth, sources):
    monkeypatch.setenv("CLAUDECODE", "1")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "outer")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", "relative")
    rerank(auth=auth)
    (call,) = claude.calls
    assert {"--safe-mode", "--strict-mcp-config", "--no-session-persistence"} <= set(call["argv"])
    assert (option(call, "--tools"), option(call, "--setting-sources")) == ("", sources)
    assert json.loads(option(call, "--settings"))["cleanupPeriodDays"] == 36500
    assert call["env"]["CLAUDE_CODE_DISABLE_ATTACHMENTS"] == "1"
    assert call["env"]["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] == "1"
    assert call["env"]["DISABLE_PROMPT_CACHING"] == "1"
    assert call["env"]["CLAUDE_CONFIG_DIR"] == str(home / "relative")
    assert not {"CLAUDECODE", "CLAUDE_CODE_SESSION_ID"} & set(call["env"])


@pytest.mark.parametrize(("auth", "passed_on"), [("subscription", set()), ("claude", set(OTHER_LOGINS))])
def test_only_the_claude_route_sees_other_logins(claude, monkeypatch, auth, passed_on):
    for name, value in OTHER_LOGINS.items():
        monkeypatch.setenv(name, value)
    claude.scores(s1=20, s2=95)
    assert rerank(auth=auth) == Outcome(ANSWER, auth, "sonnet", [])
    assert all(set(run["env"]) & set(OTHER_LOGINS) == passed_on for run in claude.runs)


def test_a_proxy_without_a_key_still_carries_the_subscription(claude, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "https://proxy.invalid")
    rerank()
    assert claude.calls[0]["env"]["ANTHROPIC_BASE_URL"] == "https://proxy.invalid"


def test_api_key_without_a_key_is_the_subscription(claude, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", " ")
    claude.scores(s1=20, s2=95)
    assert rerank(auth="api-key") == Outcome(ANSWER, "subscription", "sonnet", [])


@pytest.mark.parametrize(
    ("status", "advice"),
    [
        ({"loggedIn": False}, "claude auth login"),
        ({"loggedIn": True, "authMethod": "api_key"}, "would be billed"),
        ({"loggedIn": True, "authMethod": "oauth_token"}, "would be billed"),
        ({"loggedIn": True, "authMethod": "claude.ai", "apiProvider": "bedrock"}, "bedrock"),
    ],
)
def test_nothing_is_sent_unless_the_login_is_a_subscription(claude, status, advice):
    claude.on_status(stdout=json.dumps(status))
    sentence = failure(rerank())
    assert advice in sentence
    assert check_login("auto") == Login(None, sentence)
    assert claude.calls == []


def test_a_client_that_does_not_name_its_login_is_called_only_on_the_claude_route(claude):
    claude.on_status(stdout="Signed in.")
    claude.scores(s1=20, s2=95)
    assert "--auth claude" in failure(rerank())
    assert claude.calls == []
    assert rerank(auth="claude").answer == ANSWER


@pytest.mark.parametrize(
    ("auth", "provider", "service"),
    [("claude", "bedrock", "bedrock"), ("claude", "firstParty", "anthropic"), ("auto", "vertex", "anthropic")],
)
def test_the_service_is_the_one_that_the_route_can_reach(claude, auth, provider, service):
    claude.on_status(stdout=json.dumps({"loggedIn": True, "authMethod": "x", "apiProvider": provider}))
    assert Connection(auth=auth).service() == service


def test_a_prepared_client_gets_no_prompt_until_it_is_asked(claude):
    claude.scores(s1=20, s2=95)
    job = Connection()
    job.prepare(PROMPT.task)
    assert eventually(lambda: len(claude.started) == 2)
    assert claude.calls == []
    assert job.ask(PROMPT).answer == ANSWER
    assert len(claude.started) == 2


def test_any_prompt_is_read_by_its_own_reader(claude):
    claude.answers(result='Here: {"colour": "red"}')
    prompt = Prompt(Task("Name a colour.", {"type": "object"}), "Go.", lambda value: value.get("colour"))
    assert rerank(prompt).answer == "red"


def test_no_client():
    assert "no `claude` on PATH" in failure(rerank())


def test_a_client_that_cannot_start(program):
    program("claude", "").write_bytes(b"\0\0")
    assert "did not run properly" in failure(rerank())


@pytest.mark.parametrize("auth", ["subscription", "claude"])
def test_an_old_client_is_not_asked_again_with_fewer_flags(claude, auth):
    refusal = {"stderr": "error: unknown option '--no-session-persistence'\n", "exit": 1}
    claude.on_status(**refusal)
    claude.on_call(**refusal)
    assert "'--no-session-persistence'); run `claude update`" in failure(rerank(auth=auth))
    (run,) = claude.runs
    assert "--safe-mode" in run["argv"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"api_error_status": 401}, "rejected Claude Code's login"),
        ({"api_error_status": 403, "result": "Disabled."}, "(Disabled)"),
        ({"api_error_status": 404}, "model sonnet is unknown"),
        ({"api_error_status": 429}, "limit was reached"),
        ({"api_error_status": 529}, "overloaded"),
        ({"api_error_status": None, "result": "Not logged in · Please run /login"}, "not logged in"),
        ({"api_error_status": [], "result": "Connection\nrefused"}, "Connection refused"),
        ({"stop_reason": "refusal", "result": "API Error: flagged"}, "refused to answer"),
        ({"api_error": "max_output_tokens", "result": "API Error: exceeded"}, "cut off at its token limit"),
        ({"api_error": "max_output_tokens", "result": "reached its context window limit"}, "context window"),
        ({"result": "API Error: Unable to connect to API (UnsupportedProxyProtocol)"}, "SOCKS proxy"),
        ({"subtype": "error_max_structured_output_retries", "errors": ["bad"]}, "no usable answer"),
    ],
)
def test_errors_name_their_cause(claude, fields, cause):
    claude.answers(is_error=True, **fields)
    assert cause in failure(rerank(auth="claude"))


@pytest.mark.parametrize("stdout", ["", "hello", "[]", '{"type": "result", "result": "[\\"s1\\"]"}'])
def test_an_answer_without_scores_is_a_failure(claude, stdout):
    claude.on_call(stdout=stdout)
    assert "no usable answer" in failure(rerank(auth="claude"))


def test_a_banner_verbose_events_and_a_text_answer_are_understood(claude):
    events = [{"type": "system"}, {"type": "result", "is_error": False, "result": f"```{json.dumps(SCORES)}```"}]
    claude.on_call(stdout="[wrapper] starting\n" + "\n".join(map(json.dumps, events)))
    assert rerank(auth="claude").answer.judgements == JUDGEMENTS


def test_a_crash_is_quoted_without_keys(claude, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "hunter22")
    claude.on_call(stderr=f"\x1b[31mboom\nhunter22 sk-ant-abc Bearer xyz http://me:pw@host {'a1' * 20}", exit=3)
    assert "status 3 (boom *** *** Bearer *** http://***@host ***)" in failure(rerank(auth="claude"))


@pytest.mark.parametrize("model", ["--dangerously-skip-permissions", "sonnet\n", "a&b", ""])
def test_a_bad_model_name_starts_nothing(claude, model):
    assert "--model" in failure(rerank(model=model))
    assert claude.runs == []


@pytest.mark.parametrize(
    ("auth", "route"), [("auto", "subscription"), ("api-key", "subscription"), ("claude", "claude")]
)
def test_check_login_asks_no_model(claude, temporary, auth, route):
    assert check_login(auth).route == route
    assert claude.calls == []
    assert is_emptied(temporary)


def test_an_unusual_stop_reason_is_named(claude):
    claude.answers(result="One moment.", stop_reason="pause_turn")
    assert "(pause_turn)" in failure(rerank(auth="claude"))


def test_every_argument_survives_cmd_exe(claude):
    rerank()
    for run in claude.runs:
        line = " ".join(run["argv"])
        assert line.isascii()
        assert not set(line) & set("\r\n%!^&|<>()")
        assert len(line) < 4000
    assert len(claude.runs) == 2


def test_searches_from_the_query_alone_and_then_scores_take_one_login_check(claude):
    claude.script(Answer(searches=["release notes changelog"]), Answer({"Release notes": 90}))
    job = Connection()
    first = job.ask(scoring_prompt("notas de la versión", [], "2026-04-01"))
    assert first == Outcome(Scoring({}, ["release notes changelog"]), "subscription", "sonnet", [])
    assert list(job.ask(PROMPT).answer.judgements) == ["s1", "s2"]
    assert (len(claude.runs), len(claude.calls)) == (3, 2)


def test_a_second_call_gets_no_time_of_its_own(claude, short_grace):
    claude.on_call(hang=True)
    job = Connection(auth="claude", timeout=0.5)
    job.ask(PROMPT)
    claude.script(Answer({"s1": 90}))
    assert "raise --timeout" in failure(job.ask(PROMPT))
