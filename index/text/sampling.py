"""A fixed-size sample of what the person typed."""

from msgspec import Struct

from index.text.plain import head_and_tail

SAMPLE_CHARS = 6000
_LONGEST_TURN = 3000
_SHORTEST_CUT = 300
_MAX_HELD_TURNS = 256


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

    def sample(self) -> list[str]:
        """The first turn, the last, and as many between as fit. Long turns are cut before any turn is left out."""
        turns = self.turns if (self.count - 1) % self.stride == 0 else [*self.turns, self.last]
        places = len(turns)
        while True:
            chosen = turns if places == len(turns) else _spread(turns, places)
            share = _fair_share([len(turn) for turn in chosen])
            if share >= _SHORTEST_CUT:
                return [head_and_tail(turn, share - 3) if len(turn) > share else turn for turn in chosen]
            places -= max(1, places // 10)


def _spread(turns: list[str], places: int) -> list[str]:
    return [turns[round(place * (len(turns) - 1) / (places - 1))] for place in range(places)]


def _fair_share(lengths: list[int]) -> int:
    """The length to cut turns to so that together they fit the budget."""
    remaining = SAMPLE_CHARS
    for done, length in enumerate(sorted(lengths)):
        share = remaining // (len(lengths) - done)
        if length > share:
            return share
        remaining -= length
    return SAMPLE_CHARS
