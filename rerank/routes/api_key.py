"""The route through the `anthropic` SDK."""

import json
import os
import re
import sys
import time
from typing import Any

from rerank.errors import Failure, api_error, quote, unsupported_proxy
from rerank.process import Child, Children, ChildSpec
from rerank.prompts import Reply, Task

SDK_CALL = os.path.join(os.path.dirname(os.path.abspath(__file__)), "sdk_call.py")

# Claude Code resolves these names itself; the API does not know them.
ALIASES = {
    "sonnet": "claude-sonnet-5-6",
    "haiku": "claude-haiku-5-5",
    "opus": "claude-opus-5-6",
    "fable": "claude-fable-5-2",
}
# Opus before 4.5, Sonnet before 4.6 and Haiku before 5 do not take the effort parameter.
WITHOUT_EFFORT = r"claude-(?:3|haiku-4|sonnet-4(?!-[6-9]\b)|opus-4(?!-[5-9]\b))"
MAX_REPLY_TOKENS = 16_000


def key_variable() -> str | None:
    """The name of the variable that holds the key, in the SDK's order."""
    names = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
    return next((name for name in names if os.environ.get(name, "").strip()), None)


class ApiKey:
    name = "api-key"

    def __init__(self, children: Children, variable: str) -> None:
        self._children = children
        self._variable = variable
        self._sdk: Child | None = None

    def describe_login(self, deadline: float) -> str:
        self._key()
        return f"{self._variable} is set, and each call is billed to it."

    def service(self, deadline: float) -> str:
        return "anthropic"

    def prepare(self, task: Task, model: str) -> None:
        """One child makes all the calls, since importing the SDK takes seconds."""
        if not self._sdk:
            self._sdk = self._children.start(ChildSpec([sys.executable, "-P", SDK_CALL], dict(os.environ)))

    def ask(self, task: Task, text: str, model: str, deadline: float) -> Reply:
        argument = "api_key" if self._variable == "ANTHROPIC_API_KEY" else "auth_token"
        client = {argument: self._key(), "max_retries": 1, "timeout": max(deadline - time.monotonic(), 1)}
        self.prepare(task, model)
        answer = self._exchange({"client": client, "request": request_for(task, text, model)}, deadline)
        if "text" in answer:
            return Reply(answer["text"], answer.get("stop_reason"))
        if answer.get("timed_out"):
            raise TimeoutError
        login = f"the key in {self._variable}"
        raise api_error(answer["status"], answer["message"], model=model, login=login, renew="set a valid one")

    def _exchange(self, job: dict[str, object], deadline: float) -> Any:
        assert self._sdk
        self._sdk.send(job)
        try:
            for line in self._sdk.lines(deadline):
                return json.loads(line)
        except TimeoutError:
            self._sdk.stop()
            raise
        last_line = self._sdk.stderr.strip().rpartition("\n")[2]
        if "socks" in last_line.lower():
            raise unsupported_proxy()
        raise Failure(
            f"The anthropic package failed ({quote(last_line)}); "
            "check your ANTHROPIC_ and proxy variables, or reinstall claude-find."
        )

    def _key(self) -> str:
        key = os.environ.get(self._variable, "").strip()
        # The HTTP library would refuse such a header with a message that spells it out.
        if not (key.isascii() and key.isprintable()):
            raise Failure(f"{self._variable} holds characters that no key has; set it again.")
        return key


def request_for(task: Task, text: str, model: str) -> dict[str, Any]:
    model_id = _model_id(model)
    output_config: dict[str, Any] = {"format": {"type": "json_schema", "schema": task.schema}}
    if not re.search(WITHOUT_EFFORT, model_id):
        output_config["effort"] = "low"
    return {
        "model": model_id,
        "max_tokens": MAX_REPLY_TOKENS,
        "system": task.system,
        "messages": [{"role": "user", "content": text}],
        "output_config": output_config,
    }


def _model_id(model: str) -> str:
    name = model.removesuffix("[1m]")  # Claude Code's mark for a long context, which this prompt never needs.
    return ALIASES.get(name.lower(), name)
