from rerank import Candidate, Excerpt, Judgement, Rerank, Settings, build_prompt


def candidate(key, text="Write the release notes"):
    return Candidate(key, "2026-03-25", "shop", "Release notes", [Excerpt("asked", text)])


PROMPT = build_prompt("release notes", [candidate("s1"), candidate("s2")], "2026-04-01")
SCORES = {
    "scores": [{"key": "s1", "reason": "about s1", "score": 20}, {"key": "s2", "reason": "about s2", "score": 95}]
}
JUDGEMENTS = {"s1": Judgement(20, "about s1"), "s2": Judgement(95, "about s2")}


def rerank(prompt=PROMPT, **settings):
    return Rerank(Settings(**settings)).ask(prompt)


def failure(outcome):
    assert (outcome.answered, outcome.judgements) == (False, {})
    (sentence,) = outcome.failures
    assert sentence.isprintable()
    return sentence
