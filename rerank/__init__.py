"""A query and candidates in, scores, reasons and searches out: calls to Claude, by the best available route."""

from rerank.call import Login, Outcome, Rerank, Settings, check_login
from rerank.process import wait_for_children
from rerank.scoring import MAX_CANDIDATES, Candidate, Excerpt, Judgement, Prompt, build_prompt

__all__ = [
    "MAX_CANDIDATES",
    "Candidate",
    "Excerpt",
    "Judgement",
    "Login",
    "Outcome",
    "Prompt",
    "Rerank",
    "Settings",
    "build_prompt",
    "check_login",
    "wait_for_children",
]
