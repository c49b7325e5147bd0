"""Reading one source, from the start or from its checkpoint."""

import contextlib
import os
from collections.abc import Iterator
from itertools import islice

import msgspec
from msgspec import Struct

from index.agents import AGENTS
from index.exclusions import Exclusions, places_of
from index.hashes import stable_hash
from index.refresh.builder import EntryBuilder
from index.refresh.named_paths import NamedPaths
from index.store.documents import Document, unpack
from index.store.session_index import CacheDamaged, Entry, Excluded
from index.transcripts.events import READ_ERRORS, UNKNOWN_FORMAT, Message, ReadContext, Source, StartOver, Thread
from index.transcripts.files import COMPRESSED, describe, sampled_hash
from index.transcripts.stage import Stage

# A smaller file is quick to read again, so it gets no checkpoint.
CONTINUE_FROM_BYTES = 4_000_000
# Whether a file has only grown is judged by this much of it, in evenly spread blocks.
_HASHED_BYTES = 4_000_000
_STEP_DOCUMENTS = 40
# No text of an excluded project may be written, and only a file's end shows whether it is one. So the text of a file up
# to this size is held until then, and a larger file is read twice.
_HELD_BYTES = 32_000_000


class Job(Struct):
    agent: str
    source: Source
    number: int
    exclusions: Exclusions
    checkpoint: bytes = b""
    is_remote: bool = False
    size: int = 0
    """How many bytes there are to read."""
    parent: str = ""
    """A thread known not to be excluded. Where projects are excluded, a subagent is only read once its parent is."""


class Step(Struct, omit_defaults=True):
    """A job's output comes in steps, so that a huge transcript is never in memory. They apply in this order."""

    number: int
    drop_thread: bool = False
    drop_passages: list[int] = []
    documents: list[Document] = []
    done: bool = False
    entry: bytes = b""
    """As JSON."""
    excluded: Excluded | None = None
    awaits_parent: str = ""


def has_only_grown(entry: Entry, source: Source) -> bool:
    old = entry.source.files
    if entry.read_hash is None or not source.files or source.files[1:] != old[1:]:
        return False
    same_detail = stable_hash(msgspec.structs.replace(source, files=old)) == entry.version
    grown = source.files[0].path == old[0].path and source.files[0].size > max(old[0].size, entry.read_to - 1)
    return same_detail and grown and sampled_hash(old[0].path, old[0].size, _HASHED_BYTES) == entry.read_hash


def run(job: Job) -> Iterator[Step]:
    if job.checkpoint:
        try:
            builder = unpack(job.checkpoint, EntryBuilder)
            yield Step(job.number, drop_passages=[0, builder.position])
            yield from _read(job, builder)
            return
        except (StartOver, CacheDamaged):
            yield Step(job.number, drop_thread=True)
    is_large = job.size > _HELD_BYTES
    # The start of a subagent's file names its parent, which may not have been cleared yet.
    is_subagent = f"{os.sep}subagents{os.sep}" in job.source.path and not job.parent
    is_skimmed = job.exclusions.patterns and (is_large or is_subagent)
    if is_skimmed and (refusal := _refusal(job, *_skim(job, None if is_large else 1))):
        yield refusal
        return
    yield from _read(job, EntryBuilder(stage=Stage(job.source.path)), is_cleared=is_large)


def failure(job: Job, cause: str) -> Step:
    """Ends a job that could not run. No source has version 0, so the next refresh tries it again."""
    entry = Entry(job.number, msgspec.structs.replace(job.source, detail=""), 0, Thread(), error=cause)
    return Step(job.number, drop_thread=True, done=True, entry=msgspec.json.encode(entry))


def _read(job: Job, builder: EntryBuilder, is_cleared: bool = False) -> Iterator[Step]:
    growing = job.source.files[0] if job.source.files else None
    large = growing and growing.size >= CONTINUE_FROM_BYTES and not growing.path.endswith(COMPRESSED)
    content_hash = sampled_hash(growing.path, growing.size, _HASHED_BYTES) if growing and large else None
    agent = AGENTS[job.agent]
    paths = NamedPaths(builder.context, job.exclusions) if job.exclusions.patterns and not is_cleared else None
    documents, error, is_transient = [], None, False
    try:
        for document in builder.add_events(agent.read(job.source, builder.context), agent.tools, paths):
            documents.append(document)
            if len(documents) == _STEP_DOCUMENTS and not paths:
                yield Step(job.number, documents=documents)
                documents = []
        if builder.is_empty and agent.has_unknown_format(job.source):
            error = UNKNOWN_FORMAT
    except StartOver:
        raise
    except Exception as caught:  # Even a reader's own bug costs only the rest of this one file.
        error = describe(caught) if isinstance(caught, READ_ERRORS) else f"unexpected content ({type(caught).__name__})"
        # A database may only have been busy, and a network disk away. A change of permissions shows in the ctime.
        is_transient = not job.source.files or (isinstance(caught, OSError) and not isinstance(caught, PermissionError))
    is_stub = not builder.is_conversation and not builder.context.thread.directory
    if not is_stub and (refusal := _refusal(job, builder.context.thread, paths)):
        yield refusal
        return
    continuable = (
        content_hash is not None and bool(builder.context.parser_state) and builder.context.continuable and not error
    )
    entry, last_documents = builder.finish(job.number, job.source, continuable)
    entry.error, entry.read_hash = error, content_hash if continuable else None
    entry.version = 0 if is_transient else entry.version
    yield Step(job.number, documents=documents + last_documents, done=True, entry=msgspec.json.encode(entry))


def _skim(job: Job, most_events: int | None) -> tuple[Thread, NamedPaths]:
    agent, context = AGENTS[job.agent], ReadContext()
    paths, events = NamedPaths(context, job.exclusions), agent.read(job.source, context)
    with contextlib.suppress(Exception):  # `_read` reports it.
        for event in islice(Stage(job.source.path).run(events, agent.tools, context), most_events):
            if isinstance(event, Message):
                paths.add(event)
    del events  # A parser that is stopped early completes the thread as it closes.
    return context.thread, paths


def _refusal(job: Job, thread: Thread, paths: NamedPaths | None) -> Step | None:
    """The step that ends the job, if the thread is excluded or must wait for its parent."""
    exclusions, parent = job.exclusions, thread.subagent_of
    for directory in (thread.directory, *thread.earlier_directories, *thread.other_folders):
        exclusions.record_aliases(directory)
    if matching := exclusions.matching([*places_of(thread, job.is_remote), *(paths.places() if paths else ())]):
        positions = [position for position, pattern in enumerate(exclusions.patterns) if pattern in matching]
        ids = [stable_hash(each) for each in (thread.session_id, parent) if each and positions]
        excluded = Excluded(positions, ids)
        return Step(job.number, drop_thread=True, done=True, excluded=excluded)
    if exclusions.patterns and parent and parent != job.parent and not job.checkpoint:
        return Step(job.number, done=True, awaits_parent=parent)
    return None
