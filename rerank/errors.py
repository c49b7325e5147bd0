"""Why a route failed, as one sentence with the cause and the next step."""

import os
import re

from rerank.prompts import one_line

CANCELLED = "The call to Claude was cancelled."
MAX_QUOTE_CHARS = 200
SECRET_VARIABLE = r"KEY|TOKEN|SECRET|PASSWORD|HEADERS"
MIN_SECRET_CHARS = 6
# For keys that we never see, such as one from `apiKeyHelper`, and for passwords in URLs.
LOOKS_SECRET = r"\bsk-[\w.*-]+|(?=[A-Za-z_+=-]*\d)[\w+=-]{24,}|(?<=[Bb]earer )\S+|(?<=://)[^\s/@]+(?=@)"


class Failure(Exception):
    """Its message is shown to the person as it is."""


def unusable_reply() -> Failure:
    return Failure("Claude's reply held no usable answer; try again, or choose another --model.")


def stopped(stop_reason: object) -> Failure:
    """For a reply that cannot be used, by the API's reason for ending it."""
    match stop_reason:
        case "refusal":
            return Failure("Claude refused to answer, over the query or a session's text; try other words or --model.")
        case "max_tokens":
            return Failure("Claude's reply was cut off at its token limit (max_tokens); lower --limit.")
        case "model_context_window_exceeded":
            return Failure("The sessions did not fit in the model's context window; lower --limit.")
        case None | "end_turn" | "tool_use":
            return unusable_reply()
        case _:
            return Failure(f"Claude stopped before it had answered ({quote(str(stop_reason))}); try again.")


def unsupported_proxy() -> Failure:
    names = [name for name, value in os.environ.items() if re.match(r"(?i)\w+_proxy=socks", f"{name}={value}")]
    return Failure(
        f"Claude cannot be reached through the SOCKS proxy in {' and '.join(names) or 'your proxy settings'}; "
        "name an HTTP proxy there, or unset it."
    )


def api_error(status: object, message: str, *, model: str, login: str, renew: str) -> Failure:
    """`login` names the credential that was used, and `renew` says how to fix it."""
    match status:
        case 401:
            return Failure(f"The API rejected {login}; {renew}.")
        case 403:
            return Failure(f"The API refused access to {login} ({quote(message)}); check its permissions, or {renew}.")
        case 404:
            return Failure(f"The model {model} is unknown or not open to {login}; choose another --model.")
        case 429:
            return Failure(f"A rate or usage limit was reached for {login}; try again later, or choose another --auth.")
        case int() if status >= 500:
            return Failure(f"The API is overloaded or down (status {status}); try again in a moment.")
        case int():
            return Failure(f"The API refused the request ({quote(message)}); fix that, or choose another --model.")
        case _:
            return Failure(f"The call to Claude failed ({quote(message)}); check your connection and try again.")


def quote(message: str) -> str:
    """Another program's words, without anything that could be a key."""
    for name, value in os.environ.items():
        if re.search(SECRET_VARIABLE, name) and len(value.strip()) >= MIN_SECRET_CHARS:
            message = message.replace(value.strip(), "***")
    # Masking comes before the cut, which could leave half a key that no longer looks like one.
    masked = re.sub(LOOKS_SECRET, "***", one_line(message, 20 * MAX_QUOTE_CHARS))
    return one_line(masked, MAX_QUOTE_CHARS).rstrip(".") or "no message"
