"""What is kept of long text: a fixed-size sample of the person's turns, and the error lines of a tool's output."""

from msgspec import Struct

from index.text.plain import head_and_tail

SAMPLE_CHARS = 6000
# For a session in a log of prompts, of which there may be thousands. Every run loads the samples.
LOGGED_SAMPLE_CHARS = 1000
_LONGEST_TURN = 3000
_SHORTEST_CUT = 300
_MAX_HELD_TURNS = 256

_ERROR_MARKS = ("rror:", "rror[", "rror TS", "ERR", "FAIL", "FATAL", "fatal:", "panic:", "Exception:")
_LONGEST_ERROR_LINE = 400
_MAX_ERROR_LINES = 12
_TRIES_PER_MARK = 30


class TurnPool(Struct):
    """Evenly spaced turns and the last one, in bounded memory however long the session runs."""

    turns: list[str] = []
    last: str = ""
    count: int = 0
    stride: int = 1

    def add(self, turn: str) -> None:
        self.last = head_and_tail(turn, _LONGEST_TURN)
        if self.count % self.stride == 0:
            self.turns.append(self.last)
        self.count += 1
        if len(self.turns) > _MAX_HELD_TURNS:
            self.turns, self.stride = self.turns[::2], self.stride * 2

    def sample(self, budget: int = SAMPLE_CHARS) -> list[str]:
        """The first turn, the last, and as many between as fit. Long turns are cut before any turn is left out."""
        turns = self.turns if (self.count - 1) % self.stride == 0 else [*self.turns, self.last]
        places = len(turns)
        while True:
            chosen = turns if places == len(turns) else _spread(turns, places)
            share = _fair_share([len(turn) for turn in chosen], budget)
            if share >= _SHORTEST_CUT:
                return [head_and_tail(turn, share - 3) if len(turn) > share else turn for turn in chosen]
            places -= max(1, places // 10)


def _spread(turns: list[str], places: int) -> list[str]:
    return [turns[round(place * (len(turns) - 1) / (places - 1))] for place in range(places)]


def _fair_share(lengths: list[int], budget: int) -> int:
    """The length to cut turns to so that together they fit the budget."""
    remaining = budget
    for done, length in enumerate(sorted(lengths)):
        share = remaining // (len(lengths) - done)
        if length > share:
            return share
        remaining -= length
    return budget


def error_lines(text: str, known: str) -> list[str]:
    """The first few that are not in `known`. Only whole lines, so that masking sees the name before a secret."""
    lines: dict[str, int] = {}
    for mark in _ERROR_MARKS:
        end = 0
        for _ in range(_TRIES_PER_MARK):
            if (found := text.find(mark, end)) < 0:
                break
            start, end = text.rfind("\n", 0, found) + 1, text.find("\n", found) + 1 or len(text)
            if end - start <= _LONGEST_ERROR_LINE and (line := text[start:end].strip()) not in known:
                lines.setdefault(line, start)
    return sorted(lines, key=lines.__getitem__)[:_MAX_ERROR_LINES]
