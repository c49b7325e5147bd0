"""The pieces of a conversation that get a vector."""

import re
from itertools import islice

from index.reading.model import Role

CHUNK_CHARS = 500
# Prompts and final replies lead with their point, so their later chunks add time and little else.
_PROMPT_CHUNKS = 4
_REPLY_CHUNKS = 3
_SHORTEST_CHUNK = 16


def passage_chunks(talk: list[tuple[Role, str]]) -> list[tuple[Role, str]]:
    """The start of what the person said, and of the reply that ended the exchange."""
    said = "\n".join(text for role, text in talk if role == "user")
    replies = [text for role, text in talk if role != "user"]
    chunks: list[tuple[Role, str]] = [("user", chunk) for chunk in _cut(said, _PROMPT_CHUNKS)]
    return chunks + [("assistant", chunk) for chunk in _cut(replies[-1] if replies else "", _REPLY_CHUNKS)]


def _cut(text: str, most: int) -> list[str]:
    """Code blocks, markup and the folders of paths would use up the model's few tokens without telling the topic."""
    prose = re.sub(r"(?s)```.*?(?:```|\Z)", " ", text[:20_000])
    prose = re.sub(r"(?<![^\s`(])[^\s`(]{0,200}/(?=[^\s/]+/[^\s/]+)", "", prose)
    prose = " ".join(re.sub(r"[*`#|]+|-{3,}", " ", prose).split())
    pieces = re.finditer(rf"\S.{{0,{CHUNK_CHARS - 1}}}(?= |$)|\S{{{CHUNK_CHARS}}}", prose)
    return [piece[0] for piece in islice(pieces, most) if len(piece[0].encode()) >= _SHORTEST_CHUNK]
