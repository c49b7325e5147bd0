"""The ways to reach Claude, and the order in which `--auth` tries them."""

import shutil
from typing import Protocol

from rerank.process import Children
from rerank.prompts import Reply, Task
from rerank.routes.api_key import ApiKey, key_variable
from rerank.routes.claude_cli import Client, Subscription


class Route(Protocol):
    """Its methods raise `Failure`, or `TimeoutError` at the deadline."""

    name: str

    def describe_login(self, deadline: float) -> str: ...

    def service(self, deadline: float) -> str: ...

    def prepare(self, task: Task, model: str) -> None: ...

    def ask(self, task: Task, text: str, model: str, deadline: float) -> Reply: ...


def is_reachable() -> bool:
    """Whether there is a client or a key at all. It starts nothing."""
    return bool(key_variable() or shutil.which("claude"))


def routes_for(auth: str, children: Children) -> list[Route]:
    variable = key_variable()
    if auth == "claude":
        return [Client(children)]
    if auth == "api-key" and variable:
        return [ApiKey(children, variable)]
    if auth == "auto" and variable:
        return [Subscription(children), ApiKey(children, variable)]
    return [Subscription(children)]
