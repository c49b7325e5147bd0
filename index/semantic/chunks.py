"""The pieces of a conversation that get a vector."""

import re
from itertools import islice

from index.transcripts.events import Role

CHUNK_CHARS = 500
# Prompts and replies lead with their point, so their later chunks add time and little else.
_PROMPT_CHUNKS = 4
_REPLY_CHUNKS = 3
_SHORTEST_CHUNK = 16


def passage_chunks(talk: list[tuple[Role, str]]) -> list[str]:
    """The start of what the person said, of the reply that ended the exchange, and of the remarks on the way."""
    said = "\n".join(text for role, text in talk if role == "user")
    replies = [text for role, text in talk if role != "user"]
    final, interim = "".join(replies[-1:]), "\n".join(replies[:-1])
    return _cut(said, _PROMPT_CHUNKS) + _cut(final, _REPLY_CHUNKS) + _cut(interim, _REPLY_CHUNKS)


def _cut(text: str, most: int) -> list[str]:
    """Code blocks, markup and the folders of paths would use up the model's few tokens without telling the topic."""
    prose = re.sub(r"(?s)```.*?(?:```|\Z)", " ", text[:20_000])
    prose = re.sub(r"(?<![^\s`(])[^\s`(]{0,200}/(?=[^\s/]+/[^\s/]+)", "", prose)
    prose = " ".join(re.sub(r"[*`#|]+|-{3,}", " ", prose).split())
    pieces = re.finditer(rf"\S.{{0,{CHUNK_CHARS - 1}}}(?= |$)|\S{{{CHUNK_CHARS}}}", prose)
    return [piece[0] for piece in islice(pieces, most) if len(piece[0].encode()) >= _SHORTEST_CHUNK]
