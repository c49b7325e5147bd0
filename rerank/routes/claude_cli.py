"""The two routes through `claude -p`."""

import contextlib
import json
import os
import re
import shutil
import sys
from typing import Any
from urllib.parse import urlsplit

from rerank.errors import Failure, api_error, quote, stopped, unsupported_proxy, unusable_reply
from rerank.process import Children, Command, Finished
from rerank.scoring import Prompt, Reply, json_values

LOG_IN = "run `claude auth login`"
# npm's claude.cmd passes arguments through cmd.exe, which cuts them at a newline and acts on % ^ & | < >.
# So no argument holds free text or a path: this file is in the child's folder.
SYSTEM_FILE = "system-prompt.txt"

# A client that lacks one of these exits before it does anything, and is never asked again with fewer.
CALL_FLAGS = (
    *("-p", "--output-format", "json"),
    *("--tools", ""),
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--no-session-persistence",
    *("--effort", "low"),
)

SETTINGS = {
    "cleanupPeriodDays": 36500,  # Any call may start the clean-up, which would delete the very sessions being ranked.
    "disableAllHooks": True,
    "verbose": False,
}

VARIABLES = {
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    "CLAUDE_CODE_MAX_RETRIES": "1",  # The default spends three minutes on a rejected login.
    "DISABLE_PROMPT_CACHING": "1",  # A cache write costs extra, and no prompt is sent twice.
    "DISABLE_AUTOUPDATER": "1",  # This child may be killed at any moment.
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

LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")


class _LoginUnknown(Failure):
    """The client neither named its login nor said that it has none."""


class Client:
    """Claude Code with whatever login it is set up with."""

    name = "claude"
    login = "Claude Code's login"
    setting_sources = "user"

    def __init__(self, children: Children) -> None:
        self._children = children

    def describe_login(self, deadline: float) -> str:
        status = self._status(deadline)
        return f"Claude Code is logged in ({_login_kind(status)})."

    def ask(self, prompt: Prompt, model: str, deadline: float) -> Reply:
        arguments = ["--model", model, "--json-schema", json.dumps(prompt.schema), "--system-prompt-file", SYSTEM_FILE]
        finished = self._run([*CALL_FLAGS, *arguments], deadline, prompt.user, {SYSTEM_FILE: prompt.system})
        envelope = _find_object(finished, "is_error") or _find_object(finished, "result")
        if envelope is None:
            raise _no_answer(finished)
        if envelope.get("is_error"):
            raise self._explain(envelope, model)
        return Reply(envelope.get("structured_output") or envelope.get("result"), envelope.get("stop_reason"))

    def _environment(self, folder: str) -> dict[str, str]:
        environment = {name: value for name, value in os.environ.items() if not name.startswith(SESSION_PREFIXES)}
        if home := environment.get("CLAUDE_CONFIG_DIR"):
            # The child starts in another folder. An absolute path is not normalised: it names the keychain entry.
            environment["CLAUDE_CONFIG_DIR"] = home if os.path.isabs(home) else os.path.join(os.getcwd(), home)
        return environment | VARIABLES | {"CLAUDE_CODE_TMPDIR": folder}

    def _pinned_variables(self) -> dict[str, str]:
        """Also passed as settings, since an `env` block in the person's files beats the environment."""
        return VARIABLES

    def _run(self, arguments: list[str], deadline: float, stdin: str, files: dict[str, str]) -> Finished:
        program = shutil.which("claude")
        if program is None:
            raise Failure("There is no `claude` on PATH; install Claude Code, or use an API key or --no-llm.")
        # `--safe-mode` also guards `auth status`: a client too old for that command would take it for a prompt.
        command = [
            os.path.abspath(program),
            "--safe-mode",
            *("--setting-sources", self.setting_sources),
            *("--settings", json.dumps(SETTINGS | {"env": self._pinned_variables()})),
            *arguments,
        ]
        try:
            return self._children.run(Command(command, self._environment, stdin, files), deadline)
        except TimeoutError:
            raise
        except OSError as error:
            raise Failure(f"`claude` could not be started ({quote(str(error))}); check that it runs.") from error

    def _status(self, deadline: float) -> dict[str, Any]:
        finished = self._run(["auth", "status"], deadline, "", {})
        status = _find_object(finished, "loggedIn")
        if status is None and finished.status != 0:
            raise _no_answer(finished)
        if status is None:
            raise _LoginUnknown(
                "`claude auth status` did not say which login it has; "
                "run `claude update`, or use --auth claude to re-rank with whichever it is."
            )
        if not status["loggedIn"]:
            raise self._logged_out()
        return status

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
    _is_checked = False

    def describe_login(self, deadline: float) -> str:
        self._require_subscription(deadline)
        return "Claude Code is logged in with a subscription."

    def ask(self, prompt: Prompt, model: str, deadline: float) -> Reply:
        if not self._is_checked:
            try:
                self._require_subscription(deadline)
            except _LoginUnknown:
                # A wrapper around `claude` may pass on nothing but the call itself.
                if _may_have_stored_key():
                    raise
            self._is_checked = True
        return super().ask(prompt, model, deadline)

    def _environment(self, folder: str) -> dict[str, str]:
        inherited = super()._environment(folder)
        environment = {name: value for name, value in inherited.items() if not name.startswith(OTHER_LOGIN_PREFIXES)}
        # A Console profile on disk is billed like a key, so the client looks for profiles in a folder that has none.
        environment["ANTHROPIC_CONFIG_DIR"] = folder
        if (url := inherited.get("ANTHROPIC_BASE_URL")) and not _is_keyed_gateway(url):
            environment["ANTHROPIC_BASE_URL"] = url
        return environment

    def _pinned_variables(self) -> dict[str, str]:
        # The `env` block of `.claude.json` applies even when no settings are loaded.
        return VARIABLES | dict.fromkeys(KEY_VARIABLES, "")

    def _require_subscription(self, deadline: float) -> None:
        """No flag hides a stored Console key or one from managed settings, so ask the client what it would use."""
        status = self._status(deadline)
        # Any bearer token is reported as "oauth_token". Only the one from `claude setup-token` is a subscription's.
        has_setup_token = bool(os.environ.get("CLAUDE_CODE_OAUTH_TOKEN"))
        methods = ("claude.ai", "oauth_token") if has_setup_token else ("claude.ai",)
        if not status.get("authMethod"):
            raise _LoginUnknown("`claude auth status` did not say which login it has; run `claude update`.")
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


def _find_object(finished: Finished, field: str) -> dict[str, Any] | None:
    """The printed object that has `field`. A verbose client prints a list of events, with the result last."""
    for value in json_values(finished.stdout):
        for item in reversed(value) if isinstance(value, list) else [value]:
            if isinstance(item, dict) and field in item:
                return item
    return None


def _login_kind(status: dict[str, Any]) -> str:
    provider = status.get("apiProvider", "firstParty")
    return quote(str(status.get("authMethod") if provider == "firstParty" else provider))


def _no_answer(finished: Finished) -> Failure:
    if re.search(r"unknown (option|command)|error: option .* invalid", finished.stderr):
        return Failure(f"Claude Code is too old for a safe call ({quote(finished.stderr)}); run `claude update`.")
    if re.search(r"not logged in|/login", finished.stdout + finished.stderr, re.IGNORECASE):
        return Failure(f"Claude Code is not logged in; {LOG_IN}.")
    if finished.status == 0:
        return unusable_reply()
    said = quote(finished.stderr.strip() or finished.stdout)
    return Failure(f"`claude` exited with status {finished.status} ({said}); run `claude doctor`.")


def _may_have_stored_key() -> bool:
    """Whether a key could be stored where the environment and the flags do not hide it."""
    home = os.environ.get("CLAUDE_CONFIG_DIR")
    folder = home or os.path.expanduser("~/.claude")
    # Other systems have a keychain, which cannot be looked into.
    if sys.platform != "linux" or any(map(os.path.exists, ("/etc/claude-code", f"{folder}/remote-settings.json"))):
        return True
    for path in (os.path.join(home or os.path.expanduser("~"), ".claude.json"), f"{folder}/.config.json"):
        try:
            with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
                content = file.read()
                if any(sign in content for sign in (b"primaryApiKey", b"ANTHROPIC_", b"CLAUDE_CODE_USE_")):
                    return True
        except OSError:
            return True
    return False


def _is_keyed_gateway(url: str) -> bool:
    """An address on another machine that comes with its own key was never meant to get the subscription's login."""
    if not any(os.environ.get(name) for name in KEY_VARIABLES):
        return False
    try:
        return urlsplit(url).hostname not in LOOPBACK_HOSTS
    except ValueError:
        return True
