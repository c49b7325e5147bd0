"""Cuts conversations into chunks and makes the missing vectors, newest session first, in small steps."""

import re
import time
from collections.abc import Generator

from index.hashes import stable_hash
from index.semantic.model import Model
from index.semantic.vectors import SessionChunks, Vectors, session_key, version_of
from index.sessions.catalog import Catalog
from index.sessions.session import Session
from index.store.fulltext import FullText
from index.store.session_index import PASSAGE_FIELDS, USER_CHARS

_SAVE_EVERY_SECONDS = 10
_PRUNING_PATIENCE_SECONDS = 5
_CHUNK_CHARS = 500
_SHORTEST_CHUNK = 16


def build(
    vectors: Vectors, model: Model, catalog: Catalog, text: FullText, wait: bool
) -> Generator[tuple[int, int], None, None]:
    """Yields how many sessions of how many are done, after each chunk. Closing it at any point keeps what was made.

    Without `wait`, it does nothing while another process is building.
    """
    with vectors.locked(None if wait else 0) as has_lock:
        if not has_lock or not (pending := vectors.pending(catalog.sessions)):
            return
        sessions, made, saved_at = dict(vectors.sessions), set(vectors.index_of), time.monotonic()
        try:
            for done, session in enumerate(pending):
                chunks = {chunk: passage for passage, chunk in _chunks(session, text)}
                keys = list(map(stable_hash, chunks))
                for key, chunk in zip(keys, chunks, strict=True):
                    if key not in made:
                        vectors.append(key, model.embed(chunk))
                        made.add(key)
                        yield done, len(pending)
                sessions[session_key(session)] = SessionChunks(version_of(session), keys, list(chunks.values()))
                if time.monotonic() - saved_at > _SAVE_EVERY_SECONDS:
                    vectors.save(sessions)
                    saved_at = time.monotonic()
        finally:
            vectors.save(sessions)


def drop_unused(vectors: Vectors, catalog: Catalog, text: FullText) -> None:
    """After a rebuild: no vector of a deleted session or an excluded project may stay."""
    # A builder can hold the lock for minutes. Pruning under it costs that builder at worst some chunks made twice.
    with vectors.locked(_PRUNING_PATIENCE_SECONDS):
        vectors.reload()
        sessions = {}
        for session in catalog.sessions:
            # The text may have changed, so the vectors are found again by their keys.
            wanted = {stable_hash(chunk): passage for passage, chunk in _chunks(session, text)}
            if found := {key: passage for key, passage in wanted.items() if key in vectors.index_of}:
                version = version_of(session) if found == wanted else 0
                sessions[session_key(session)] = SessionChunks(version, list(found), list(found.values()))
        vectors.save(sessions)
        vectors.retain({key for chunks in sessions.values() for key in chunks.keys})


def _chunks(session: Session, text: FullText) -> list[tuple[int, str]]:
    """The title, and how the prompt and the last reply begin in its first, middle and last turn. Each with its passage.

    More chunks take longer and rank no better. What a fork copied counts only for its parent.
    """
    entry, chunks = session.entry, [(0, session.title)]
    own = range(1 + session.inherited_passages, entry.passage_count)
    typed = memoryview(entry.passages).cast("I")[USER_CHARS::PASSAGE_FIELDS]
    starts = [passage for passage in own if typed[passage]] or own[:1]
    for turn in sorted({0, len(starts) // 2, len(starts) - 1}) if starts else ():
        first, last = starts[turn], (*starts, own.stop)[turn + 1] - 1
        prompt = "\n".join(piece.text for piece in text.talk(entry.number, first) if piece.role == "user")
        replies = [piece.text for piece in text.talk(entry.number, last) if piece.role != "user"]
        chunks += [(first, _start(prompt)), (last, _start("".join(replies[-1:])))]
    return [(passage, chunk) for passage, chunk in chunks if not passage or len(chunk.encode()) >= _SHORTEST_CHUNK]


def _start(text: str) -> str:
    """Code blocks, markup and the folders of paths would use up the model's few tokens without telling the topic."""
    prose = re.sub(r"(?s)```.*?(?:```|\Z)", " ", text[:20_000])
    prose = re.sub(r"(?<![^\s`(])[^\s`(]{0,200}/(?=[^\s/]+/[^\s/]+)", "", prose)
    prose = " ".join(re.sub(r"[*`#|]+|-{3,}", " ", prose).split())
    start = re.match(rf"\S.{{0,{_CHUNK_CHARS - 1}}}(?= |$)|\S{{{_CHUNK_CHARS}}}", prose)
    return start[0] if start else ""
