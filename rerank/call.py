"""The calls to Claude for one search: tries the routes in turn, within one timeout."""

import re
import time

from msgspec import Struct

from rerank.errors import Failure, cancelled, quote, stopped, timed_out
from rerank.process import Children
from rerank.routes import Route, routes_for
from rerank.scoring import Answer, Judgement, Prompt, read_answer

# Wide enough for Bedrock ARNs, Vertex versions and "[1m]". It cannot start with a dash, so it is never a flag.
MODEL_NAME = r"[A-Za-z0-9][A-Za-z0-9_.:/@\[\]-]{0,255}"
LOGIN_CHECK_SECONDS = 15


class Settings(Struct, frozen=True):
    model: str = "sonnet"
    auth: str = "auto"
    timeout: float = 90.0


class Outcome(Struct, frozen=True):
    """`route` is the last one tried, and `failures` also covers earlier ones."""

    judgements: dict[str, Judgement]
    route: str
    model: str
    failures: list[str]
    searches: list[str] = []
    answered: bool = True
    """False if every route failed. An answer with no judgements means that no session fits."""


class Login(Struct, frozen=True):
    """The route that a re-rank would take, or None, with what to do about it in `detail`."""

    route: str | None
    detail: str


class Rerank:
    """The calls of one search, one at a time. They share the timeout, which starts with the first."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._children = Children()
        self._routes = routes_for(settings.auth, self._children)
        self._deadline: float | None = None

    def ask(self, prompt: Prompt) -> Outcome:
        """Blocks until the timeout at most, and until its children have ended. Failures are in the outcome."""
        with self._children:
            return self._try_routes(prompt)

    def cancel(self) -> None:
        """Stops this call and any later one, from any thread. It does not block: `wait_for_children` does."""
        self._children.cancelled.set()

    def _try_routes(self, prompt: Prompt) -> Outcome:
        model, routes = self._settings.model, self._routes
        if not re.fullmatch(MODEL_NAME, model):
            return self._failed(routes[0], [f"'{quote(model)}' is not a model name; give --model one such as sonnet."])
        if self._deadline is None:
            self._deadline = time.monotonic() + self._settings.timeout
        failures: list[str] = []
        for position, route in enumerate(routes):
            # Each route gets an equal share of the remaining time, so that a hang leaves some for the next.
            now = time.monotonic()
            try:
                answer = self._ask_route(route, prompt, now + (self._deadline - now) / (len(routes) - position))
            except Exception as error:
                if self._children.cancelled.is_set():
                    return self._failed(route, [str(cancelled())])
                failures.append(_explain(error, route))
            else:
                self._routes = [route]  # A later call neither retries a route that failed nor changes who pays.
                return Outcome(answer.judgements, route.name, model, failures, answer.searches)
        return self._failed(routes[-1], failures)

    def _ask_route(self, route: Route, prompt: Prompt, deadline: float) -> Answer:
        reply = route.ask(prompt, self._settings.model, deadline)
        answer = read_answer(reply.content, prompt.keys)
        if answer is None:
            raise stopped(reply.stop_reason)
        return answer

    def _failed(self, route: Route, failures: list[str]) -> Outcome:
        return Outcome({}, route.name, self._settings.model, failures, answered=False)


def check_login(auth: str) -> Login:
    """Which route a re-rank would take. It asks no model, so it cannot tell whether the API still accepts the login."""
    problems: list[str] = []
    with Children() as children:
        for route in routes_for(auth, children):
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
        return str(timed_out(route.name))
    return f"The {route.name} route failed ({quote(f'{type(error).__name__}: {error}')}); try another --auth."
