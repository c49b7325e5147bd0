"""A query and candidates in, scores and reasons out: one call to Claude, by the best route there is."""

from rerank.children import wait_for_children
from rerank.model import AUTH_CHOICES, Candidate, Excerpt, Judgement, Login, Outcome, Settings
from rerank.prompt import MAX_CANDIDATES, Prompt, build_prompt
from rerank.run import Rerank, check_login

__all__ = [
    "AUTH_CHOICES",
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
