"""The calls to Claude for one search or question: tries the routes in turn, within one timeout."""

import contextlib
import re
import time
from typing import Generic

from msgspec import Struct

from rerank.errors import CANCELLED, Failure, quote, stopped
from rerank.process import Children
from rerank.prompts import Prompt, T, Task
from rerank.routes import Route, routes_for

# Wide enough for Bedrock ARNs, Vertex versions and "[1m]". It cannot start with a dash, so it is never a flag.
MODEL_NAME = r"[A-Za-z0-9][A-Za-z0-9_.:/@\[\]-]{0,255}"
LOGIN_CHECK_SECONDS = 15


class Outcome(Struct, Generic[T], frozen=True):
    """`route` is the last one tried, and `failures` also covers earlier ones."""

    answer: T | None
    """None if every route failed."""
    route: str
    model: str
    failures: list[str]


class Login(Struct, frozen=True):
    """The route that a re-rank would take, or None, with what to do about it in `detail`."""

    route: str | None
    detail: str


class Connection:
    """Makes one call at a time. They share the timeout, which starts with the first."""

    def __init__(self, model: str = "sonnet", auth: str = "auto", timeout: float = 90) -> None:
        self._model, self._timeout = model, timeout
        self._children = Children()
        self._routes = routes_for(auth, self._children)
        self._deadline: float | None = None

    def prepare(self, task: Task) -> None:
        """Starts what the first call will need, and sends nothing. Whatever goes wrong is left for `ask` to report."""
        for route in self._routes if re.fullmatch(MODEL_NAME, self._model) else ():
            with contextlib.suppress(Failure, OSError):
                route.prepare(task, self._model)
                return

    def service(self) -> str:
        """Who would see a prompt: anthropic, bedrock, vertex or foundry. Routes that back each other up agree."""
        return self._routes[0].service(time.monotonic() + min(LOGIN_CHECK_SECONDS, self._timeout))

    def ask(self, prompt: Prompt[T]) -> Outcome[T]:
        """Blocks until the timeout at most. Failures are in the outcome."""
        model, routes = self._model, self._routes
        if not re.fullmatch(MODEL_NAME, model):
            mistake = f"'{quote(model)}' is not a model name; give --model one such as sonnet."
            return Outcome(None, routes[0].name, model, [mistake])
        if self._deadline is None:
            self._deadline = time.monotonic() + self._timeout
        failures: list[str] = []
        for position, route in enumerate(routes):
            # Each route gets an equal share of the remaining time, so that a hang leaves some for the next.
            now = time.monotonic()
            try:
                answer = self._ask_route(route, prompt, now + (self._deadline - now) / (len(routes) - position))
            except Exception as error:
                if self._children.is_stopped:
                    return Outcome(None, route.name, model, [CANCELLED])
                failures.append(_explain(error, route))
            else:
                self._routes = [route]  # A later call neither retries a route that failed nor changes who pays.
                return Outcome(answer, route.name, model, failures)
        return Outcome(None, routes[-1].name, model, failures)

    def close(self) -> None:
        """Stops any call and refuses later ones, from any thread and without blocking."""
        self._children.stop()

    def _ask_route(self, route: Route, prompt: Prompt[T], deadline: float) -> T:
        if time.monotonic() >= deadline:
            raise TimeoutError
        reply = route.ask(prompt.task, prompt.user, self._model, deadline)
        answer = prompt.read(reply.content)
        if answer is None:
            raise stopped(reply.stop_reason)
        return answer


def check_login(auth: str) -> Login:
    """Which route a call would take. It asks no model, so it cannot tell whether the API still accepts the login."""
    problems: list[str] = []
    for route in routes_for(auth, Children()):
        try:
            detail = route.describe_login(time.monotonic() + LOGIN_CHECK_SECONDS)
        except TimeoutError:
            problems.append("`claude auth status` did not answer; run `claude doctor`.")
        except Exception as error:
            problems.append(_explain(error, route))
        else:
            return Login(route.name, " ".join([detail, *problems]))
    return Login(None, " ".join(problems))


def _explain(error: Exception, route: Route) -> str:
    if isinstance(error, Failure):
        return str(error)
    if isinstance(error, TimeoutError):
        return f"Claude did not answer in time on the {route.name} route; raise --timeout."
    return f"The {route.name} route failed ({quote(f'{type(error).__name__}: {error}')}); try another --auth."
