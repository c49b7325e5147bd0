"""Things that the person should be told. Code decides by `code`, and `text` is only ever shown."""

from typing import Literal, NamedTuple, TypeAlias

Code: TypeAlias = Literal[
    "taken_as_filter",
    "spelling_corrected",
    "words_unmatched",
    "no_word_occurs",
    "transcripts_searched",
    "no_author",
    "period_boosted",
    "period_empty",
    "model_unavailable",
    "vectors_missing",
    "no_history",
    "index_stale",
    "unreadable",
    "encrypted",
    "home_missing",
    "keep_failed",
    "bad_user_data",
    "expiring",
    "no_match",
    "first_call",
    "withheld",
    "no_call",
    "rerank_failed",
    "route",
    "searched_again",
    "semantic_hint",
]


class Note(NamedTuple):
    code: Code
    text: str
