"""What to search for. In a module of its own, since the search takes far longer to import."""

from typing import Literal, TypeAlias

from msgspec import Struct, field

from index.sessions.filters import Filters

Mode: TypeAlias = Literal["lexical", "semantic", "hybrid"]
Match: TypeAlias = Literal["good", "weak", "none"]


class Request(Struct, frozen=True):
    text: str
    filters: Filters = field(default_factory=Filters)
    limit: int = 25
    mode: Mode = "lexical"
    excluded_words: tuple[str, ...] = ()
    is_typing: bool = False
    """The last word may be unfinished."""
    is_quick: bool = False
    """For a keystroke: without rescoring, and without looking for a paste or in the transcripts."""
    plain_words: bool = False
    """Nothing in the text is a filter, a time, a list of keys, a name or an id. For searches that a model wrote."""
