from contextlib import closing

from rerank import Candidate, Connection, Judgement, Scoring, scoring_prompt
from tests.support.scripted_claude import eventually


def candidate(key, text="Write the release notes"):
    return Candidate(key, "2026-03-25", "shop", "Release notes", {"asked": text})


PROMPT = scoring_prompt("release notes", [candidate("s1"), candidate("s2")], "2026-04-01")
SCORES = {
    "scores": [{"key": "s1", "reason": "about s1", "score": 20}, {"key": "s2", "reason": "about s2", "score": 95}]
}
JUDGEMENTS = {"s1": Judgement(20, "about s1"), "s2": Judgement(95, "about s2")}


ANSWER = Scoring(JUDGEMENTS, [])


def rerank(prompt=PROMPT, **settings):
    with closing(Connection(**settings)) as connection:
        return connection.ask(prompt)


def failure(outcome):
    assert outcome.answer is None
    (sentence,) = outcome.failures
    assert sentence.isprintable()
    return sentence


def is_emptied(folder):
    """A child's folder goes when the child has ended, which nobody waits for."""
    return eventually(lambda: not list(folder.iterdir()))
