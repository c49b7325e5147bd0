"""How much each signal counts. docs/contributing/ranking.md explains them, and a benchmark turns each off in turn."""

from msgspec import Struct


class Weights(Struct, frozen=True):
    # The weight of one mention, against one by the assistant.
    typed: float = 3.0
    tool: float = 0.5
    title: float = 3.0
    place: float = 1.0
    """In the project, the branch or the name of a file written."""

    # The scores that are added up, all in BM25's units.
    whole_session: float = 1.0
    best_passage: float = 1.0
    neighbours: float = 0.3
    synonym: float = 0.7
    sample: float = 0.15
    """rank-bm25 over the sampled turns, title and project."""
    literal: float = 1.0
    """The height of a tier, for containing a key, a phrase or an exact token; 1 is the whole range of scores."""

    # What rescoring adds for the best sessions, in the same units. A related word can stand in for the query's.
    window: float = 2.0
    first_prompt: float = 1.0
    best_prompt: float = 1.0
    nearness: float = 1.0

    # Discounts.
    length: float = 0.07
    """A long session has more chances to match by luck: its score is divided by its length to this power."""
    inherited: float = 0.1
    """The weight of a fork's copy of its parent's text."""

    semantic: float = 0.5
    """Against the lexical score, both in standard deviations."""
    period: float = 0.8
    """The boost for being in the period that the query names."""
    file: float = 0.8
    """The boost for having written the file that the query asks for."""
    spelling: bool = True
    """Whether unknown words are corrected."""
