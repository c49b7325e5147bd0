"""Tries the routes in turn, within one budget."""

import re
import time

from rerank.children import Children
from rerank.failures import Failure, cancelled, quote, stopped, timed_out
from rerank.model import AUTH_CHOICES, Judgement, Login, Outcome, Settings
from rerank.prompt import Prompt
from rerank.reply import read_judgements
from rerank.routes import Route, routes_for

# Wide enough for Bedrock ARNs, Vertex versions and "[1m]". It cannot start with a dash, so it is never a flag.
MODEL_NAME = r"[A-Za-z0-9][A-Za-z0-9_.:/@\[\]-]{0,255}"
MAX_TIMEOUT_SECONDS = 86_400
LOGIN_CHECK_SECONDS = 15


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
        if mistake := self._mistake():
            return Outcome({}, routes[0].name, model, [mistake])
        end = time.monotonic() + min(self._settings.timeout, MAX_TIMEOUT_SECONDS)
        failures: list[str] = []
        for position, route in enumerate(routes):
            # An equal share of what is left: a hang spares the next route's time, and a quick failure adds to it.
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

    def _mistake(self) -> str | None:
        if self._settings.auth not in AUTH_CHOICES:
            return _unknown_auth(self._settings.auth)
        if not re.fullmatch(MODEL_NAME, self._settings.model):
            return f"'{quote(self._settings.model)}' is not a model name; give --model one such as sonnet."
        if not self._settings.timeout > 0:
            return "The re-rank has no time to run; set --timeout above 0."
        if not self._prompt.keys:
            return "There are no sessions to re-rank; try other words."
        return None


def check_login(auth: str) -> Login:
    """Which route a re-rank would take. It asks no model, so it cannot tell whether the API still accepts the login."""
    if auth not in AUTH_CHOICES:
        return Login(None, _unknown_auth(auth))
    with Children() as children:
        return _first_login(routes_for(auth, children))


def _first_login(routes: list[Route]) -> Login:
    problems: list[str] = []
    for route in routes:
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


def _unknown_auth(auth: str) -> str:
    return f"'{quote(auth)}' is not a way to log in; set --auth to one of {', '.join(AUTH_CHOICES)}."
