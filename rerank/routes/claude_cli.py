"""The two routes through `claude -p`."""

import contextlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from rerank.errors import Failure, api_error, quote, stopped, unsupported_proxy, unusable_reply
from rerank.process import Child, ChildFailed, Children, ChildSpec
from rerank.prompts import Reply, Task, json_values

LOG_IN = "run `claude auth login`"
# npm's claude.cmd passes arguments through cmd.exe, which cuts them at a newline and acts on % ^ & | < >.
# So no argument holds free text or a path: this file is in the child's folder.
SYSTEM_FILE = "system-prompt.txt"

# A client that lacks one of these exits before it does anything, and is never asked again with fewer.
CALL_FLAGS = (
    *("-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"),
    *("--tools", ""),
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--no-session-persistence",
    *("--effort", "low"),
)

# Ends a call at once. Unlike a signal, it lets a refresh of the login go on.
INTERRUPT = {"type": "control_request", "request_id": "stop", "request": {"subtype": "interrupt"}}
# The client gives up on a refresh after 30 seconds.
GRACE_SECONDS = 35.0

SETTINGS = {
    "cleanupPeriodDays": 36500,  # Any call may start the clean-up, which would delete the very sessions being ranked.
    "disableAllHooks": True,
}

VARIABLES = {
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    "CLAUDE_CODE_MAX_RETRIES": "1",  # The default spends three minutes on a rejected login.
    "DISABLE_PROMPT_CACHING": "1",  # A cache write costs extra, and no prompt is sent twice.
    "DISABLE_AUTOUPDATER": "1",
    # The person's own opt-out from telemetry is in settings that the call does not load.
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
}

KEY_VARIABLES = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_CUSTOM_HEADERS")

# Inherited when we run inside Claude Code. They would tie the call to that session, or change how it runs.
SESSION_PREFIXES = (
    "CLAUDECODE",
    "CLAUDE_PID",
    "CLAUDE_PROJECT_DIR",
    "CLAUDE_CODE_CHILD_SESSION",
    "CLAUDE_CODE_EFFORT_LEVEL",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_FORCE_SESSION_PERSISTENCE",
    "CLAUDE_CODE_MESSAGING_",
    "CLAUDE_CODE_RESUME_",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SSE_PORT",
)

# Keys, profiles, providers and their model names, and the bare mode, which ignores the subscription.
OTHER_LOGIN_PREFIXES = (
    "ANTHROPIC_",
    "AWS_BEARER_TOKEN_",
    "CLAUDE_CODE_API_KEY_",
    "CLAUDE_CODE_HOST_",
    "CLAUDE_CODE_PROVIDER_",
    "CLAUDE_CODE_SIMPLE",
    "CLAUDE_CODE_USE_",
)

# By the `apiProvider` that `auth status` reports.
CLOUDS = {"bedrock": "bedrock", "mantle": "bedrock", "vertex": "vertex", "foundry": "foundry"}

LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")


class Client:
    """Claude Code with whatever login it is set up with."""

    name = "claude"
    login = "Claude Code's login"
    setting_sources = "user"
    folder_variables: tuple[str, ...] = ("CLAUDE_CODE_TMPDIR",)

    def __init__(self, children: Children) -> None:
        self._children = children
        self._status_check: Child | None = None
        self._status: dict[str, Any] | None = None
        self._prepared: tuple[Task, Child] | None = None

    def describe_login(self, deadline: float) -> str:
        return f"Claude Code is logged in ({_login_kind(self._login_status(deadline))})."

    def service(self, deadline: float) -> str:
        with contextlib.suppress(Failure, OSError):  # A wrapper around `claude` may pass on nothing but the call.
            return CLOUDS.get(self._login_status(deadline).get("apiProvider", ""), "anthropic")
        return "anthropic"

    def prepare(self, task: Task, model: str) -> None:
        """The client starts up and waits for its prompt, while another says which login they have."""
        self._start_status_check()
        self._prepared = self._prepared or (task, self._start_client(task, model))

    def ask(self, task: Task, text: str, model: str, deadline: float) -> Reply:
        # A client serves one call: it would send the first prompt again with the second.
        prepared, self._prepared = self._prepared, None
        client = prepared[1] if prepared and prepared[0] is task else None
        try:
            self._check_login(deadline)
            client = client or self._start_client(task, model)
            client.send({"type": "user", "message": {"role": "user", "content": text}})
            result = _read_result(client, deadline)
            client.close_input()  # It has its answer, and so is not refreshing the login.
        finally:
            if client:
                client.stop()
        if result.get("is_error"):
            raise self._explain(result, model)
        return Reply(result.get("structured_output") or result.get("result"), result.get("stop_reason"))

    def _check_login(self, deadline: float) -> None:
        """Any will do."""

    def _environment(self) -> dict[str, str]:
        environment = {name: value for name, value in os.environ.items() if not name.startswith(SESSION_PREFIXES)}
        if home := environment.get("CLAUDE_CONFIG_DIR"):
            # The child starts in another folder. An absolute path is not normalised: it names the keychain entry.
            environment["CLAUDE_CONFIG_DIR"] = home if os.path.isabs(home) else os.path.join(os.getcwd(), home)
        return environment | VARIABLES

    def _pinned_variables(self) -> dict[str, str]:
        """Also passed as settings, since an `env` block in the person's files beats the environment."""
        return VARIABLES

    def _spec(self, *arguments: str) -> ChildSpec:
        program = shutil.which("claude")
        if program is None:
            raise Failure("There is no `claude` on PATH; install Claude Code, or use an API key or --no-llm.")
        # `--safe-mode` also guards `auth status`: a client too old for that command would take it for a prompt.
        guards = [
            "--safe-mode",
            *("--setting-sources", self.setting_sources),
            *("--settings", json.dumps(SETTINGS | {"env": self._pinned_variables()})),
        ]
        return ChildSpec([os.path.abspath(program), *guards, *arguments], self._environment(), self.folder_variables)

    def _start_client(self, task: Task, model: str) -> Child:
        flags = ["--model", model, "--json-schema", json.dumps(task.schema), "--system-prompt-file", SYSTEM_FILE]
        spec = replace(
            self._spec(*CALL_FLAGS, *flags),
            files={SYSTEM_FILE: task.system},
            interrupt=json.dumps(INTERRUPT),
            grace_seconds=GRACE_SECONDS,
        )
        return self._children.start(spec)

    def _start_status_check(self) -> Child:
        if not self._status_check:
            self._status_check = self._children.start(self._spec("auth", "status"))
            self._status_check.close_input()
        return self._status_check

    def _login_status(self, deadline: float) -> dict[str, Any]:
        if self._status is None:
            check = self._start_status_check()
            try:
                output = "".join(_output(check, deadline))
            finally:
                check.stop()
            self._status = _find_object(output, "loggedIn")
            if self._status is None:
                raise _no_answer(check, output) if check.status else _login_unknown()
        if not self._status["loggedIn"]:
            raise self._logged_out()
        return self._status

    def _logged_out(self) -> Failure:
        return Failure(f"Claude Code is not logged in; {LOG_IN}.")

    def _explain(self, envelope: dict[str, Any], model: str) -> Failure:
        status, message = envelope.get("api_error_status"), str(envelope.get("result") or envelope.get("errors") or "")
        if envelope.get("subtype") == "error_max_structured_output_retries":
            return unusable_reply()
        if envelope.get("stop_reason") == "refusal":
            return stopped("refusal")
        if envelope.get("api_error") == "max_output_tokens":
            return stopped("model_context_window_exceeded" if "context window" in message else "max_tokens")
        if "UnsupportedProxyProtocol" in message:
            return unsupported_proxy()
        if status is None and re.search(r"not logged in|/login", message, re.IGNORECASE):
            return self._logged_out()
        return api_error(status, message, model=model, login=self.login, renew=LOG_IN)


class Subscription(Client):
    """Claude Code with every key out of its reach."""

    name = "subscription"
    login = "your Claude subscription"
    setting_sources = ""
    # A Console profile on disk is billed like a key, so the client looks for profiles in a folder that has none.
    folder_variables = (*Client.folder_variables, "ANTHROPIC_CONFIG_DIR")

    def describe_login(self, deadline: float) -> str:
        self._check_login(deadline)
        return "Claude Code is logged in with a subscription."

    def service(self, deadline: float) -> str:
        return "anthropic"

    def _environment(self) -> dict[str, str]:
        inherited = super()._environment()
        environment = {name: value for name, value in inherited.items() if not name.startswith(OTHER_LOGIN_PREFIXES)}
        if (url := inherited.get("ANTHROPIC_BASE_URL")) and not _is_keyed_gateway(url):
            environment["ANTHROPIC_BASE_URL"] = url
        return environment

    def _pinned_variables(self) -> dict[str, str]:
        # The `env` block of `.claude.json` applies even when no settings are loaded.
        return VARIABLES | dict.fromkeys(KEY_VARIABLES, "")

    def _check_login(self, deadline: float) -> None:
        """No flag hides a stored Console key or one from managed settings, so ask the client what it would use."""
        status = self._login_status(deadline)
        # Any bearer token is reported as "oauth_token". Only the one from `claude setup-token` is a subscription's.
        has_setup_token = bool(os.environ.get("CLAUDE_CODE_OAUTH_TOKEN"))
        methods = ("claude.ai", "oauth_token") if has_setup_token else ("claude.ai",)
        if not status.get("authMethod"):
            raise _login_unknown()
        if status["authMethod"] not in methods or status.get("apiProvider", "firstParty") != "firstParty":
            raise Failure(
                f"Claude Code's login ({_login_kind(status)}) is not a subscription and would be billed; "
                f"use --auth claude to allow that, or {LOG_IN}."
            )

    def _logged_out(self) -> Failure:
        return Failure(
            f"Claude Code is not logged in with a subscription; {LOG_IN}, "
            "or use --auth claude if it is set up with a key, a cloud provider or a gateway."
        )


def _output(child: Child, deadline: float) -> Iterator[str]:
    try:
        yield from child.lines(deadline)
    except ChildFailed as error:
        raise Failure(f"`claude` did not run properly ({quote(str(error))}); check that it runs.") from error


def _read_result(client: Child, deadline: float) -> dict[str, Any]:
    """Takes it when it is printed, without waiting for the client to exit."""
    lines = []
    for line in _output(client, deadline):
        if '"result"' in line and (event := _find_object(line, "type")) and event["type"] == "result":
            return event
        lines.append(line)
    raise _no_answer(client, "".join(lines))


def _find_object(output: str, field: str) -> dict[str, Any] | None:
    return next((value for value in json_values(output) if isinstance(value, dict) and field in value), None)


def _login_kind(status: dict[str, Any]) -> str:
    provider = status.get("apiProvider", "firstParty")
    return quote(str(status.get("authMethod") if provider == "firstParty" else provider))


def _login_unknown() -> Failure:
    return Failure(
        "`claude auth status` did not say which login it has; "
        "run `claude update`, or use --auth claude to call with whichever it is."
    )


def _no_answer(child: Child, output: str) -> Failure:
    if re.search(r"unknown (option|command)|error: option .* invalid", child.stderr):
        return Failure(f"Claude Code is too old for a safe call ({quote(child.stderr)}); run `claude update`.")
    if re.search(r"not logged in|/login", output + child.stderr, re.IGNORECASE):
        return Failure(f"Claude Code is not logged in; {LOG_IN}.")
    if child.status == 0:
        return unusable_reply()
    said = quote(child.stderr.strip() or output)
    return Failure(f"`claude` exited with status {child.status} ({said}); run `claude doctor`.")


def _is_keyed_gateway(url: str) -> bool:
    """An address on another machine that comes with its own key was never meant to get the subscription's login."""
    if not any(os.environ.get(name) for name in KEY_VARIABLES):
        return False
    try:
        return urlsplit(url).hostname not in LOOPBACK_HOSTS
    except ValueError:
        return True
