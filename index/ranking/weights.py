"""How much each signal counts. docs/ranking.md explains them, and the quality benchmark turns each off in turn."""

from msgspec import Struct


class Weights(Struct, frozen=True):
    # What one mention is worth, against one by the assistant.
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
    corrected_word: float = 1.0
    literal: float = 1.0
    """The height of a tier, for holding a key, a phrase or an exact token; 1 is the whole range of scores."""

    # What is taken back.
    length: float = 0.05
    """A long session has more chances to match by luck: its score is divided by its length to this power."""
    inherited: float = 0.1
    """What a fork's copy of its parent's text is worth."""
    template: float = 1.0
    """A line typed in n sessions counts 1/n to this power."""
    quoting: float = 0.7
    """The factor for a run that only comments on text it was handed."""

    meaning: float = 1.5
    """Against the lexical score, both in standard deviations."""
    period: float = 0.8
    """The gain for being in the period that the query names."""
    file: float = 0.8
    """The gain for having written the file that the query asks for."""
