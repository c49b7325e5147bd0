"""The environment that `claude` is started with."""

import contextlib
import os
import sys
from urllib.parse import urlsplit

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


def client_environment(folder: str) -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if not name.startswith(SESSION_PREFIXES)}
    if home := environment.get("CLAUDE_CONFIG_DIR"):
        # The child starts in another folder. An absolute path stays as it is spelled: it names the keychain entry.
        environment["CLAUDE_CONFIG_DIR"] = os.path.join(os.getcwd(), home) if not os.path.isabs(home) else home
    return environment | {"CLAUDE_CODE_TMPDIR": folder}


def subscription_environment(folder: str) -> dict[str, str]:
    inherited = client_environment(folder)
    environment = {name: value for name, value in inherited.items() if not name.startswith(OTHER_LOGIN_PREFIXES)}
    # A Console profile on disk is billed like a key, so the client is sent to look for profiles where there are none.
    environment["ANTHROPIC_CONFIG_DIR"] = folder
    if (url := inherited.get("ANTHROPIC_BASE_URL")) and not _is_keyed_gateway(url):
        environment["ANTHROPIC_BASE_URL"] = url
    return environment


def may_have_stored_key() -> bool:
    """Whether there is any place that could hold a key which `subscription_environment` and the flags do not hide."""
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
