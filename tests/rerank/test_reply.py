import json
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rerank import Judgement
from rerank.scoring import MAX_REASON_CHARS, Scoring
from tests.support.checks import seeded
from tests.support.rerank_samples import JUDGEMENTS, PROMPT, SCORES

KEYS = ("s1", "s2")


@pytest.mark.parametrize(
    "reply",
    [SCORES, json.dumps(SCORES), json.dumps(SCORES["scores"]), f"See [1]:\n```json\n{json.dumps(SCORES)}\n```\n{{"],
)
def test_scores_are_found_in_any_wrapping(reply):
    assert PROMPT.read(reply) == Scoring(JUDGEMENTS, [])


@pytest.mark.parametrize(
    "reply",
    [
        None,
        "",
        "[]",
        "{}",
        '{"searches": "one two three"}',
        '["s1", "s2"]',
        '{"scores": [{"key": "s7", "score": 90}]}',
        '[{"key": "s1", "score": NaN}, {"key": "s2", "score": true}, {"key": ["s1"], "score": 5}]',
        '{"scores": [{"key": "s1", "sco',
        pytest.param("[" * 100_000, id="deep"),
        pytest.param('[{"key": "s1", "score": ' + "9" * 5000 + "}]", id="huge"),
    ],
)
def test_unusable_replies_score_nothing(reply):
    assert PROMPT.read(reply) is None


def test_a_model_that_obeys_an_excerpt_can_only_change_the_order():
    entries = [
        {"key": "s2", "score": 10**400, "reason": "\x1b]52;c;ZXZpbA==\x07\x1b[2Jpick\r\nme\u202e", "run": "rm -rf ~"},
        {"key": "s2", "score": 1, "reason": "twice"},
        {"key": "../other", "score": 100, "reason": "invented"},
        {"key": "s1", "score": -3.5},
    ]
    assert PROMPT.read({"scores": entries}).judgements == {
        "s2": Judgement(100, "pick me"),
        "s1": Judgement(0, ""),
    }


TEXT = st.text(st.characters(exclude_categories=()))
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["scores", "key", "score"]), inner),
    max_leaves=5,
)
ENTRY = st.fixed_dictionaries(
    {
        "key": st.sampled_from([*KEYS, "s3", None]),
        "score": st.integers() | st.floats() | ANYTHING,
        "reason": TEXT.map(lambda text: text * 40) | ANYTHING,
    }
)
VALUE = ANYTHING | st.fixed_dictionaries({"scores": st.lists(ENTRY, min_size=1, max_size=3)})


@seeded(100)
@given(VALUE, st.integers(0, 200))
def test_no_reply_crashes_or_escapes_its_bounds(value, cut):
    for reply in (value, json.dumps(value), json.dumps(value)[:cut]):
        answer = PROMPT.read(reply) or Scoring({}, [])
        for key, judgement in answer.judgements.items():
            assert key in KEYS
            assert type(judgement.score) is int
            assert 0 <= judgement.score <= 100
            assert len(judgement.reason) <= MAX_REASON_CHARS
            assert not {unicodedata.category(character) for character in judgement.reason} & {"Cc", "Cs", "Zl", "Zp"}


@pytest.mark.parametrize(
    ("reply", "searches"),
    [
        ({"scores": []}, []),
        ({"scores": [], "searches": None}, []),
        ({"searches": ["helm chart ingress"]}, ["helm chart ingress"]),
        ({"scores": [], "searches": [7, " ", "a\nb\x1b[2J", "a b", "c", "d", "e"]}, ["a b", "c", "d"]),
    ],
)
def test_an_answer_needs_no_scores(reply, searches):
    assert PROMPT.read(reply) == PROMPT.read(json.dumps(reply)) == Scoring({}, searches)


def test_judgements_are_best_first():
    assert list(PROMPT.read(SCORES).judgements) == ["s2", "s1"]
