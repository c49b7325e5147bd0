"""Things that the person should be told. Code decides by `code`, and `text` is only ever shown."""

from typing import Literal, TypeAlias

from msgspec import Struct

NoticeCode: TypeAlias = Literal[
    "encrypted", "bad_user_data", "expiring", "first_call", "withheld", "rerank_failed", "route", "semantic_hint"
]


class Notice(Struct, frozen=True):
    text: str
    code: NoticeCode | None = None
    """Only for the few that some code treats apart from the rest."""
