"""Calls to Claude, by the best available route, and the prompts for them."""

from rerank.answering import ANSWERING, MAX_PROMPT_CHARS, Claim, TurnText, answering_prompt
from rerank.call import Connection, Login, Outcome, check_login
from rerank.prompts import Prompt, Task
from rerank.routes import is_reachable
from rerank.scoring import MAX_CANDIDATES, SCORING, Candidate, Judgement, Scoring, scoring_prompt

__all__ = [
    "ANSWERING",
    "MAX_CANDIDATES",
    "MAX_PROMPT_CHARS",
    "SCORING",
    "Candidate",
    "Claim",
    "Connection",
    "Judgement",
    "Login",
    "Outcome",
    "Prompt",
    "Scoring",
    "Task",
    "TurnText",
    "answering_prompt",
    "check_login",
    "is_reachable",
    "scoring_prompt",
]
