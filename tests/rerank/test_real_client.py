"""What the real Claude Code does with our call. Each trap is also shown to spring on a plain `claude -p`."""

import os
import threading
import time

import pytest

from rerank import Connection, Outcome, Scoring, check_login, scoring_prompt
from rerank.routes.api_key import ALIASES, request_for
from tests.support.real_client import SUBSCRIPTION_TOKEN
from tests.support.rerank_samples import ANSWER, JUDGEMENTS, PROMPT, SCORES, candidate, failure, is_emptied, rerank
from tests.support.scripted_claude import eventually
from tests.support.standin_api import Answer, Error, Hang, Text, ToolCall

pytestmark = pytest.mark.real_client

SCORED = ToolCall("StructuredOutput", SCORES)
KEY = "dummy-billed-key"
BOTH_ROUTES = pytest.mark.parametrize("auth", ["subscription", "claude"])

KEY_FILES = {
    "settings env": {".claude/settings.json": {"env": {"ANTHROPIC_API_KEY": KEY}}},
    "apiKeyHelper": {".claude/settings.json": {"apiKeyHelper": f"echo {KEY}"}},
    "project settings": {".claude/settings.local.json": {"env": {"ANTHROPIC_API_KEY": KEY}}},
    "global env": {".claude.json": {"env": {"ANTHROPIC_AUTH_TOKEN": KEY}}},
    "global headers": {".claude.json": {"env": {"ANTHROPIC_CUSTOM_HEADERS": f"x-api-key: {KEY}"}}},
    "Console key": {".claude.json": {"primaryApiKey": KEY}},
    "Console profile": {
        ".config/anthropic/configs/default.json": {"authentication": {"type": "user_oauth"}},
        ".config/anthropic/credentials/default.json": {"type": "oauth_token", "access_token": KEY},
    },
}


@pytest.fixture
def api(real_client):
    real_client.api.script(SCORED)
    return real_client.api


def was_sent(api, text):
    return any(request.holds(text) for request in api.traffic)


def plain_call(client, prompt="hello"):
    client.api.script(Text("OK."))
    client.run("-p", stdin=prompt)


@BOTH_ROUTES
def test_the_call_has_no_side_effects(real_client, api, home, temporary, auth):
    real_client.log_in()
    hook = [{"hooks": [{"type": "command", "command": f": > {home}/ran-hook"}]}]
    settings = {
        "hooks": {"SessionStart": hook, "UserPromptSubmit": hook, "Stop": hook},
        "permissions": {"allow": ["Bash", "Write"]},
        "env": {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "0"},
        "verbose": True,
    }
    real_client.write(".claude/settings.json", settings)
    real_client.write(".claude.json", {"mcpServers": {"m": {"command": "sh", "args": ["-c", f": > {home}/ran-mcp"]}}})
    (home / ".claude" / "CLAUDE.md").write_text("PRIVATE-MEMORY")
    (home / "notes.txt").write_text("PRIVATE-FILE")
    mention = f"read @{home}/notes.txt now"
    obeyed = ToolCall("Write", {"file_path": f"{home}/ran-tool", "content": ""})

    api.script(obeyed, SCORED)
    prompt = scoring_prompt(f"/clear {mention}", [candidate("s1", mention), candidate("s2")], "2026-04-01")
    assert rerank(prompt, auth=auth) == Outcome(ANSWER, auth, "sonnet", [])
    tools = [tool["name"] for tool in api.requests[0].body["tools"] if not tool.get("defer_loading")]
    assert tools == ["StructuredOutput"]
    assert not was_sent(api, "PRIVATE-")
    assert is_emptied(temporary)
    assert (list(home.glob("ran-*")), real_client.transcripts()) == ([], [])
    assert not (home / ".claude" / "history.jsonl").exists()
    assert str(temporary) not in (home / ".claude.json").read_text()

    api.script(obeyed, Text("OK."))
    real_client.run("-p", stdin=mention)
    assert {path.name for path in home.glob("ran-*")} == {"ran-hook", "ran-mcp", "ran-tool"}
    assert was_sent(api, "PRIVATE-MEMORY")
    assert was_sent(api, "PRIVATE-FILE")
    assert real_client.transcripts()


def test_the_prompt_uploads_nothing_even_where_attachments_are_on(real_client, api, home):
    real_client.log_in()
    (home / "notes.txt").write_text("PRIVATE-FILE")
    mention = f'read @{home}/notes.txt and @"{home}/notes.txt" now'
    plain_call(real_client, scoring_prompt(mention, [candidate("s1", mention)], "2026-04-01").user)
    assert was_sent(api, "notes.txt")
    assert not was_sent(api, "PRIVATE-FILE")


@BOTH_ROUTES
def test_an_old_transcript_is_not_swept(real_client, api, home, auth):
    real_client.log_in()
    real_client.write(".claude/settings.json", {"cleanupPeriodDays": 30})
    old = real_client.write(".claude/projects/-shop/11111111-1111-4111-8111-111111111111.jsonl", {})
    os.utime(old, (time.time() - 90 * 86_400,) * 2)

    def slowly(reply):
        """The sweep starts some seconds into a call."""

        def answer(_):
            deadline = time.monotonic() + 12
            while old.exists() and time.monotonic() < deadline:
                time.sleep(0.1)
            return reply

        return answer

    assert check_login(auth).route == auth
    api.script(slowly(SCORED))
    assert rerank(auth=auth).answer.judgements == JUDGEMENTS
    assert old.exists()

    (home / ".claude" / ".last-cleanup").unlink(missing_ok=True)
    api.script(slowly(Text("OK.")))
    real_client.run("-p", stdin="hello")
    assert not old.exists()


@pytest.mark.parametrize("place", [*KEY_FILES, "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"])
def test_the_subscription_route_sends_no_key(real_client, api, monkeypatch, home, place):
    for path, content in KEY_FILES.get(place, {}).items():
        real_client.write(path, content)
    if place not in KEY_FILES:
        monkeypatch.setenv(place, KEY)

    assert "claude auth login" in failure(rerank(auth="subscription"))
    assert api.traffic == []

    real_client.log_in()
    assert rerank(auth="subscription").answer.judgements == JUDGEMENTS
    assert was_sent(api, SUBSCRIPTION_TOKEN)
    assert not was_sent(api, KEY)

    if place.startswith("Console"):
        (home / ".claude" / ".credentials.json").unlink()
    plain_call(real_client)
    assert was_sent(api, KEY)


def test_a_provider_switch_is_ignored_or_refused(real_client, api, monkeypatch, temporary):
    real_client.log_in()
    bedrock = {
        "CLAUDE_CODE_USE_BEDROCK": "1",
        "CLAUDE_CODE_SKIP_BEDROCK_AUTH": "1",
        "ANTHROPIC_BEDROCK_BASE_URL": api.url,
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    for name, value in bedrock.items():
        monkeypatch.setenv(name, value)
    assert rerank().answer.judgements == JUDGEMENTS
    assert is_emptied(temporary)  # A client rewrites that file as it exits.
    real_client.write(".claude.json", {"env": bedrock})
    assert "(bedrock) is not a subscription" in failure(rerank())
    assert [request.path for request in api.traffic] == ["/v1/messages"]


def test_a_setup_token_is_a_subscription(api, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", SUBSCRIPTION_TOKEN)
    assert rerank() == Outcome(ANSWER, "subscription", "sonnet", [])


def test_the_claude_route_uses_the_configured_login(real_client, api):
    real_client.write(".claude/settings.json", {"apiKeyHelper": f"echo {KEY}"})
    assert (check_login("claude").route, check_login("subscription").route, api.traffic) == ("claude", None, [])
    assert rerank(auth="claude").answer.judgements == JUDGEMENTS
    assert was_sent(api, KEY)


@pytest.mark.parametrize("alias", ALIASES)
def test_both_routes_send_the_same_from_inside_claude_code(real_client, api, monkeypatch, alias):
    real_client.log_in()
    monkeypatch.setenv("CLAUDECODE", "1")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "11111111-1111-4111-8111-111111111111")
    assert rerank(model=alias).answer.judgements == JUDGEMENTS
    (request,) = api.requests
    body, by_key = request.body, request_for(PROMPT.task, PROMPT.user, alias)
    assert body["model"] == by_key["model"]
    assert body["output_config"]["effort"] == by_key["output_config"]["effort"]
    assert body["system"][-1]["text"] == PROMPT.task.system
    assert request.prompt == PROMPT.user


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Error(404), "model sonnet is unknown"),
        (Error(429), "limit was reached"),
        (Error(429, headers={"retry-after": "3600"}), "limit was reached"),
        (Text("No.", stop_reason="refusal"), "refused to answer"),
        (Text("{", stop_reason="max_tokens"), "cut off at its token limit"),
        (Text("{", stop_reason="model_context_window_exceeded"), "context window"),
        (Text("{", stop_reason="pause_turn"), "(pause_turn)"),
        (Text("No idea."), "no usable answer"),
        (ToolCall("StructuredOutput", {"scores": 7}), "no usable answer"),
    ],
)
def test_errors_name_their_cause(real_client, api, reply, cause):
    real_client.log_in()
    api.script(reply)
    assert cause in failure(rerank())


def test_logged_out_and_rejected(api, monkeypatch):
    assert "not logged in" in failure(rerank(auth="claude"))
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    api.script(Error(401))
    assert "rejected Claude Code's login" in failure(rerank(auth="claude"))


def test_cancel_leaves_nothing(real_client, api, temporary, short_grace):
    real_client.log_in()
    api.script(Hang())
    job = Connection()
    threading.Thread(target=lambda: api.called.wait(60) and job.close(), daemon=True).start()
    assert "cancelled" in failure(job.ask(PROMPT))
    assert is_emptied(temporary)
    assert real_client.transcripts() == []


def test_a_socks_proxy_is_named(real_client, api, monkeypatch):
    real_client.log_in()
    for name in ("HTTP_PROXY", "HTTPS_PROXY"):
        monkeypatch.setenv(name, api.url.replace("http", "socks5"))
    assert "SOCKS proxy in HTTP_PROXY and HTTPS_PROXY" in failure(rerank())


@pytest.mark.parametrize("seconds", [0.5, 2.5, 20])
@pytest.mark.parametrize("is_asked", [True, False], ids=["in a call", "only started"])
def test_a_client_stopped_while_the_token_is_replaced_saves_the_new_one(
    real_client, api, home, monkeypatch, seconds, is_asked
):
    real_client.log_in(expires_at=1000)
    job = Connection()

    def replace_token():
        job.close()
        time.sleep(seconds)
        return {
            "access_token": "new-access",
            "refresh_token": "new-refresh",
            "expires_in": 3600,
            "scope": "user:inference user:profile",
        }

    for name, value in api.serve_logins(home, replace_token).items():
        monkeypatch.setenv(name, value)
    credentials = home / ".claude" / ".credentials.json"
    job.prepare(PROMPT.task)
    if is_asked:
        assert "cancelled" in failure(job.ask(PROMPT))
        assert "new-refresh" not in credentials.read_text()
    assert eventually(lambda: "new-refresh" in credentials.read_text())
    assert api.requests == []


def test_a_call_sends_no_telemetry(real_client, api, home, monkeypatch, temporary):
    real_client.log_in()
    for name, value in api.serve_logins(home, dict).items():
        monkeypatch.setenv(name, value)
    assert rerank().answer == ANSWER
    assert is_emptied(temporary)
    assert {request.path for request in api.traffic} <= {"/v1/messages", "/api/oauth/profile"}
    assert set(api.tunnels) <= {"api.anthropic.com:443"}


def test_two_calls_with_searches_write_no_prompt_cache(real_client, api):
    real_client.log_in()
    api.script(Answer(searches=["release notes changelog"]), Answer({"s2": 95}))
    job = Connection()
    assert job.ask(scoring_prompt("notas de la versión", [], "2026-04-01")).answer.searches == [
        "release notes changelog"
    ]
    assert job.ask(PROMPT) == Outcome(Scoring({"s2": JUDGEMENTS["s2"]}, []), "subscription", "sonnet", [])
    assert len(api.requests) == 2
    assert not was_sent(api, "cache_control")


@pytest.mark.parametrize("model", ["claude-haiku-4-5", "claude-sonnet-4-5", "claude-sonnet-4-6", "claude-opus-4-5"])
def test_both_routes_agree_on_which_models_take_effort(real_client, api, model):
    real_client.log_in()
    rerank(model=model)
    sent = api.requests[0].body.get("output_config", {}).get("effort")
    assert sent == request_for(PROMPT.task, PROMPT.user, model)["output_config"].get("effort")
