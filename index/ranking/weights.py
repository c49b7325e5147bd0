"""How much each signal counts. docs/ranking.md explains them, and the quality benchmark turns each off in turn."""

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

    # Discounts.
    length: float = 0.05
    """A long session has more chances to match by luck: its score is divided by its length to this power."""
    inherited: float = 0.1
    """The weight of a fork's copy of its parent's text."""
    quoting: float = 0.7
    """The factor for a run that only comments on text it was handed."""

    semantic: float = 1.5
    """Against the lexical score, both in standard deviations."""
    period: float = 0.8
    """The boost for being in the period that the query names."""
    file: float = 0.8
    """The boost for having written the file that the query asks for."""
    spelling: bool = True
    """Whether unknown words are corrected."""
