"""Cuts conversations into chunks and makes the missing vectors, newest session first, in small steps."""

import re
import time
from collections.abc import Generator
from itertools import islice

from index.hashes import stable_hash
from index.semantic.model import Model
from index.semantic.vectors import SessionChunks, Vectors, session_key, version_of
from index.sessions.catalog import Catalog
from index.sessions.session import Session
from index.store.documents import Piece
from index.store.fulltext import FullText

_SAVE_EVERY_SECONDS = 10
_PRUNING_PATIENCE_SECONDS = 5
_CHUNK_CHARS = 500
# Prompts and replies lead with their point, so their later chunks add time and little else.
_PROMPT_CHUNKS = 4
_REPLY_CHUNKS = 3
_SHORTEST_CHUNK = 16


def build(
    vectors: Vectors, model: Model, catalog: Catalog, text: FullText, wait: bool
) -> Generator[tuple[int, int], None, None]:
    """Yields how many passages of how many are done, after each chunk. Closing it at any point keeps what was made.

    Without `wait`, it does nothing while another process is building.
    """
    lock = vectors.lock()
    if not lock.acquire(blocking=wait):
        return
    try:
        vectors.reload()
        yield from _build(vectors, model, vectors.pending(catalog.sessions), text)
    finally:
        lock.release()


def drop_unused(vectors: Vectors, catalog: Catalog, text: FullText) -> None:
    lock = vectors.lock()
    # A builder can hold the lock for minutes. Pruning under it costs that builder at worst some chunks made twice.
    locked = lock.acquire(timeout=_PRUNING_PATIENCE_SECONDS)
    try:
        vectors.reload()
        pending = vectors.pending(catalog.sessions)
        current = {session_key(session) for session in catalog.sessions} - set(map(session_key, pending))
        sessions = {key: vectors.sessions[key] for key in current}
        keys = {key for chunks in sessions.values() for key in chunks.keys}
        vectors.save(sessions)
        vectors.retain(keys | {stable_hash(chunk) for session in pending for _, chunk in _chunks(session, text)})
    finally:
        if locked:
            lock.release()


def _build(
    vectors: Vectors, model: Model, pending: list[Session], text: FullText
) -> Generator[tuple[int, int], None, None]:
    sessions, made = dict(vectors.sessions), vectors.keys()
    sizes = [sum(entry.row_count for entry in (session.entry, *session.subagents)) for session in pending]
    done, total, saved_at = 0, sum(sizes), time.monotonic()
    try:
        for session, size in zip(pending, sizes, strict=True):
            chunks = SessionChunks(version_of(session), [], [])
            for passage, chunk in _chunks(session, text):
                chunks.keys.append(key := stable_hash(chunk))
                chunks.passages.append(passage)
                if key not in made:
                    vectors.append(key, model.embed(chunk))
                    made.add(key)
                    yield done + passage, total
            sessions[session_key(session)] = chunks
            done += size
            if time.monotonic() - saved_at > _SAVE_EVERY_SECONDS:
                vectors.save(sessions)
                saved_at = time.monotonic()
    finally:
        if pending:
            vectors.save(sessions)


def _chunks(session: Session, text: FullText) -> list[tuple[int, str]]:
    """Each with its passage, counted through the session's own thread and then its subagents'."""
    chunks, first_passage = [(0, session.title)], 0
    for entry in (session.entry, *session.subagents):
        for passage in range(1, entry.row_count):
            chunks += [(first_passage + passage, chunk) for chunk in _passage_chunks(text.talk(entry.number, passage))]
        first_passage += entry.row_count
    return chunks


def _passage_chunks(talk: list[Piece]) -> list[str]:
    """The start of what the person said, of the reply that ended the exchange, and of the remarks on the way."""
    said = "\n".join(piece.text for piece in talk if piece.role == "user")
    replies = [piece.text for piece in talk if piece.role != "user"]
    final, interim = "".join(replies[-1:]), "\n".join(replies[:-1])
    return _cut(said, _PROMPT_CHUNKS) + _cut(final, _REPLY_CHUNKS) + _cut(interim, _REPLY_CHUNKS)


def _cut(text: str, limit: int) -> list[str]:
    """Code blocks, markup and the folders of paths would use up the model's few tokens without telling the topic."""
    prose = re.sub(r"(?s)```.*?(?:```|\Z)", " ", text[:20_000])
    prose = re.sub(r"(?<![^\s`(])[^\s`(]{0,200}/(?=[^\s/]+/[^\s/]+)", "", prose)
    prose = " ".join(re.sub(r"[*`#|]+|-{3,}", " ", prose).split())
    pieces = re.finditer(rf"\S.{{0,{_CHUNK_CHARS - 1}}}(?= |$)|\S{{{_CHUNK_CHARS}}}", prose)
    return [piece[0] for piece in islice(pieces, limit) if len(piece[0].encode()) >= _SHORTEST_CHUNK]
