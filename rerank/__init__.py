"""Calls to Claude, by the best available route, and the prompts for them."""

from rerank.call import Connection, Login, Outcome, Settings, check_login
from rerank.prompts import Prompt, Task
from rerank.scoring import MAX_CANDIDATES, SCORING, Candidate, Excerpt, Judgement, Scores, scoring_prompt

__all__ = [
    "MAX_CANDIDATES",
    "SCORING",
    "Candidate",
    "Connection",
    "Excerpt",
    "Judgement",
    "Login",
    "Outcome",
    "Prompt",
    "Scores",
    "Settings",
    "Task",
    "check_login",
    "scoring_prompt",
]
