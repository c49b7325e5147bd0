"""Finds the turns that `/rewind` undid. They stay in the file, and the next prompt takes the same parent."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from msgspec import Struct

from index.agents.claude.injected import split_user_text
from index.transcripts.events import Unreadable
from index.transcripts.fields import Part, text_of
from index.transcripts.files import open_bytes
from index.transcripts.json_lines import MAX_LINE_BYTES, limited, read_lines

NO_PARENT_FIELD = "?"
# A user record gives its type or its role this near its start.
_HEAD_BYTES = 600


class _Content(Struct, gc=False):
    content: str | list[Part] | None = None


class _Link(Struct, gc=False):
    type: str = ""
    uuid: str = ""
    parentUuid: str | None = NO_PARENT_FIELD
    isSidechain: bool = False
    isMeta: bool = False
    isCompactSummary: bool = False
    explicit: bool = False
    message: _Content | None = None


def rewound_ids(path: str) -> set[str]:
    """The uuids of the undone records. Files also branch for other reasons, so whatever is in doubt is kept."""
    if not _may_branch(path):
        return set()
    positions: dict[str, int] = {}
    prompts: list[int] = []
    prompt_after: dict[str | None, int] = {}
    last_reply = -1
    spans: list[range] = []
    unconfirmed: list[range] = []
    for link in _links(path):
        if link.explicit:  # The client writes this between the first prompt after a rewind and its reply.
            spans += unconfirmed
            unconfirmed = []
        if not link.uuid or link.uuid in positions or link.isSidechain or link.parentUuid == NO_PARENT_FIELD:
            continue
        position = positions[link.uuid] = len(positions)
        if link.type == "assistant" and link.parentUuid in positions:
            last_reply, unconfirmed = position, []
        elif _is_prompt(link):
            # A branch that goes on was not abandoned: the session is open in two terminals.
            spans = [span for span in spans if positions.get(link.parentUuid or "", -1) not in span]
            sibling = prompt_after.get(link.parentUuid)
            # A prompt with no reply was only cancelled. After several turns, a new root may be a broken chain.
            if sibling is not None and sibling < last_reply:
                is_certain = link.parentUuid or sibling == prompts[-1]
                (spans if is_certain else unconfirmed).append(range(sibling, position))
            prompt_after[link.parentUuid] = position
            prompts.append(position)
    ids = list(positions)
    return {ids[position] for span in spans for position in span}


def _links(path: str) -> Iterator[_Link]:
    with suppress(Unreadable):  # The parser reports it, once it has read all that comes before.
        yield from read_lines(path, _Link)


def _may_branch(path: str) -> bool:
    """Whether two user records have one parent. Few files do, and this is much quicker than decoding them."""
    parents = set()
    find_parent = re.compile(rb'"parentUuid": ?(null|"[^"]*")').search
    with suppress(Unreadable), open_bytes(path) as file:
        for line in limited(iter(partial(file.readline, MAX_LINE_BYTES), b""), path):
            if line.find(b'"user"', 0, _HEAD_BYTES) >= 0 and (parent := find_parent(line)):
                if parent[1] in parents:
                    return True
                parents.add(parent[1])
    return False


def _is_prompt(link: _Link) -> bool:
    if link.type != "user" or not link.message or link.isMeta or link.isCompactSummary:
        return False
    messages = split_user_text(text_of(link.message.content), None)
    return any(message.role == "user" and message.kind != "local" for message in messages)
