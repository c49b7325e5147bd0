from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from index.text.clipping import TurnPool
from tests.support.checks import seeded

BUDGET = 6000


def sample_of(turns):
    pool = TurnPool()
    for turn in turns:
        pool.add(turn)
    return pool.sample()


def numbered(lengths):
    return [f"{number} {'word ' * length}"[:length] for number, length in enumerate(lengths)]


def numbers_in(sample):
    return [int(turn.split()[0]) for turn in sample]


@pytest.mark.parametrize("count", [0, 1, 2, 50])
def test_turns_that_fit_are_all_kept(count):
    assert sample_of(numbered([100] * count)) == numbered([100] * count)


@pytest.mark.parametrize("count", [100, 257, 258, 5000])
def test_a_long_session_is_sampled_evenly_from_end_to_end(count):
    numbers = numbers_in(sample_of(numbered([200] * count)))
    gaps = [later - earlier for earlier, later in pairwise(numbers)]
    assert (numbers[0], numbers[-1]) == (0, count - 1)
    assert max(gaps) <= 2 * count / len(numbers)


def test_short_turns_get_more_places():
    short, long = (sample_of(numbered([length] * 200)) for length in (50, 2000))
    assert len(short) > 4 * len(long)
    assert min(len("".join(short)), len("".join(long))) > 0.8 * BUDGET


def test_a_long_turn_keeps_both_its_ends():
    [turn] = sample_of(["opening " + "filler " * 5000 + "closing"])
    assert turn.startswith("opening")
    assert turn.endswith("closing")


@seeded(60)
@given(st.lists(st.tuples(st.integers(6, 9000), st.integers(1, 150)), min_size=1, max_size=6))
def test_any_sample_fits_the_budget_and_keeps_the_order_and_the_ends(runs):
    turns = numbered([length for length, repeats in runs for _ in range(repeats)])
    sample = sample_of(turns)
    numbers = numbers_in(sample)
    assert len("".join(sample)) <= BUDGET
    assert numbers == sorted(set(numbers))
    assert (numbers[0], numbers[-1]) == (0, len(turns) - 1)
