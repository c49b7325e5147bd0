"""What to search for. Apart from the search itself, which takes far longer to import."""

from typing import Literal, TypeAlias

from msgspec import Struct, field

from index.query.filters import Filters

Mode: TypeAlias = Literal["lexical", "semantic", "hybrid"]

NO_WORD_OCCURS = "None of the query's words occurs in any session."


class Request(Struct, frozen=True):
    text: str
    filters: Filters = field(default_factory=Filters)
    limit: int = 25
    mode: Mode = "lexical"
    excluded_words: tuple[str, ...] = ()
    is_typing: bool = False
    """The last word may be unfinished."""
