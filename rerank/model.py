"""What goes into a re-rank and what comes out."""

from msgspec import Struct

AUTH_CHOICES = ("auto", "subscription", "api-key", "claude")


class Excerpt(Struct, frozen=True):
    label: str
    text: str


class Candidate(Struct, frozen=True):
    """One session as Claude sees it. The caller has masked its secrets."""

    key: str
    date: str
    project: str
    title: str
    excerpts: list[Excerpt]


class Settings(Struct, frozen=True):
    model: str = "sonnet"
    auth: str = "auto"
    timeout: float = 90.0


class Judgement(Struct, frozen=True):
    score: int
    reason: str


class Outcome(Struct, frozen=True):
    """No judgements means failure. `route` is the last one tried, and `failures` also tells of any before it."""

    judgements: dict[str, Judgement]
    route: str
    model: str
    failures: list[str]


class Login(Struct, frozen=True):
    """The route that a re-rank would take, or None, with what to do about it in `detail`."""

    route: str | None
    detail: str
