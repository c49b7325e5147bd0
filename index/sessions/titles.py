"""Chooses among a session's candidate titles, avoiding those that come from a template."""

import re
from collections.abc import Sequence

from index.store.session_index import Entry

# A title that this many unrelated sessions have, numbers aside, comes from a template.
_TEMPLATE_FROM = 3
_MAX_COMPARED = 60


def title_patterns(titles: list[str]) -> list[bytes]:
    return "\0".join(titles).encode().translate(None, b"0123456789").split(b"\0")


def choose_title(entry: Entry, look_alikes: Sequence[Entry]) -> str:
    """The first candidate that is not a template, or else the line in which its prompt differs from the others."""
    if len(look_alikes) < _TEMPLATE_FROM:
        return "".join(entry.titles[:1])
    others = [other for other in look_alikes[:_MAX_COMPARED] if other is not entry]
    taken = title_patterns([title for other in others for title in other.titles[1:]])
    for title, pattern in zip(entry.titles[1:], title_patterns(entry.titles[1:]), strict=False):
        if taken.count(pattern) + 1 < _TEMPLATE_FROM:
            return _with_number(title, entry.titles[0], others[0].titles[0])
    own, *prompts = ["".join(each.summary().sample[:1]) for each in (entry, *others[: _TEMPLATE_FROM - 1])]
    if all(prompt == own for prompt in prompts):
        return entry.titles[0]
    from index.text.titles import differing_line

    return differing_line(own, prompts) or entry.titles[0]


def _with_number(title: str, request: str, other_request: str) -> str:
    """The number of an issue may be all that the person filled in."""
    own = [number for number in re.findall(r"(?<=[#/])\d{2,7}\b", request) if number not in other_request]
    return f"#{own[0]}: {title}" if own and own[0] not in title else title
