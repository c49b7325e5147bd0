"""One call to Claude: tries the routes in turn, within one timeout."""

import re
import time

from msgspec import Struct

from rerank.errors import Failure, cancelled, quote, stopped, timed_out
from rerank.process import Children
from rerank.routes import Route, routes_for
from rerank.scoring import Judgement, Prompt, read_judgements

# Wide enough for Bedrock ARNs, Vertex versions and "[1m]". It cannot start with a dash, so it is never a flag.
MODEL_NAME = r"[A-Za-z0-9][A-Za-z0-9_.:/@\[\]-]{0,255}"
LOGIN_CHECK_SECONDS = 15


class Settings(Struct, frozen=True):
    model: str = "sonnet"
    auth: str = "auto"
    timeout: float = 90.0


class Outcome(Struct, frozen=True):
    """No judgements means failure. `route` is the last one tried, and `failures` also covers earlier ones."""

    judgements: dict[str, Judgement]
    route: str
    model: str
    failures: list[str]


class Login(Struct, frozen=True):
    """The route that a re-rank would take, or None, with what to do about it in `detail`."""

    route: str | None
    detail: str


class Rerank:
    """One re-rank, to be run once."""

    def __init__(self, prompt: Prompt, settings: Settings) -> None:
        self._prompt = prompt
        self._settings = settings
        self._children = Children()

    def run(self) -> Outcome:
        """Blocks for at most the timeout and the time a child takes to end. Failures are in the outcome."""
        with self._children:
            return self._try_routes()

    def cancel(self) -> None:
        """From any thread, at any time. It does not block: `wait_for_children` does."""
        self._children.cancelled.set()

    def _try_routes(self) -> Outcome:
        model = self._settings.model
        routes = routes_for(self._settings.auth, self._children)
        if not re.fullmatch(MODEL_NAME, model):
            mistake = f"'{quote(model)}' is not a model name; give --model one such as sonnet."
            return Outcome({}, routes[0].name, model, [mistake])
        end = time.monotonic() + self._settings.timeout
        failures: list[str] = []
        for position, route in enumerate(routes):
            # Each route gets an equal share of the remaining time, so that a hang leaves some for the next.
            now = time.monotonic()
            deadline = now + (end - now) / (len(routes) - position)
            try:
                return Outcome(self._ask(route, deadline), route.name, model, failures)
            except Exception as error:
                if self._children.cancelled.is_set():
                    return Outcome({}, route.name, model, [str(cancelled())])
                failures.append(_explain(error, route))
        return Outcome({}, routes[-1].name, model, failures)

    def _ask(self, route: Route, deadline: float) -> dict[str, Judgement]:
        reply = route.ask(self._prompt, self._settings.model, deadline)
        if judgements := read_judgements(reply.content, self._prompt.keys):
            return judgements
        raise stopped(reply.stop_reason)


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
