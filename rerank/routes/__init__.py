"""The ways to reach Claude, and the order in which `--auth` tries them."""

from typing import Protocol

from rerank.process import Children
from rerank.routes.api_key import ApiKey, key_variable
from rerank.routes.claude_cli import Client, Subscription
from rerank.scoring import Prompt, Reply


class Route(Protocol):
    """Both methods raise `Failure`, or `TimeoutError` at the deadline."""

    name: str

    def describe_login(self, deadline: float) -> str: ...

    def ask(self, prompt: Prompt, model: str, deadline: float) -> Reply: ...


def routes_for(auth: str, children: Children) -> list[Route]:
    variable = key_variable()
    if auth == "claude":
        return [Client(children)]
    if auth == "api-key" and variable:
        return [ApiKey(children, variable)]
    if auth == "auto" and variable:
        return [Subscription(children), ApiKey(children, variable)]
    return [Subscription(children)]
