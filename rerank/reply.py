"""Reads a model's reply. Whatever it says, only scores and reasons for known keys come out."""

import json
import re
from collections.abc import Collection, Iterator
from itertools import islice

from msgspec import Struct

from rerank.model import Judgement
from rerank.text import one_line

MAX_REASON_CHARS = 160
MAX_JSON_STARTS = 50


class Reply(Struct, frozen=True):
    content: object
    stop_reason: object = None


def read_judgements(reply: object, keys: Collection[str]) -> dict[str, Judgement]:
    """`reply` is decoded JSON, or text with JSON somewhere in it."""
    for value in json_values(reply) if isinstance(reply, str) else [reply]:
        if judgements := _judgements(value, keys):
            return judgements
    return {}


def json_values(text: str) -> Iterator[object]:
    """The objects and arrays in `text`, whatever prose, code fence or banner surrounds them."""
    decoder = json.JSONDecoder(strict=False)
    for start in islice(re.finditer(r"[{\[]", text), MAX_JSON_STARTS):
        try:
            yield decoder.raw_decode(text, start.start())[0]
        except (ValueError, RecursionError):
            continue


def _judgements(value: object, keys: Collection[str]) -> dict[str, Judgement]:
    entries = value.get("scores") if isinstance(value, dict) else value
    judgements: dict[str, Judgement] = {}
    for entry in entries if isinstance(entries, list) else []:
        if not isinstance(entry, dict):
            continue
        key, score, reason = entry.get("key"), _score(entry.get("score")), entry.get("reason")
        if isinstance(key, str) and key in keys and score is not None:
            line = one_line(reason, MAX_REASON_CHARS) if isinstance(reason, str) else ""
            judgements.setdefault(key, Judgement(score, line))
    return judgements


def _score(value: object) -> int | None:
    if isinstance(value, bool) or not isinstance(value, int | float) or value != value:  # the last is NaN
        return None
    return round(min(max(value, 0), 100))
