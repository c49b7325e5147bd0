"""Builds a thread's entry and full-text documents from its events, a passage at a time."""

import os
import zlib
from array import array
from collections.abc import Callable, Iterable, Iterator
from itertools import filterfalse, islice, pairwise

import msgspec
from msgspec import Raw, Struct

from index.hashes import stable_hash
from index.projects import without_device_prefix
from index.refresh.git_work import GitWork
from index.refresh.named_paths import NamedPaths
from index.refresh.open_work import OpenWork
from index.store.documents import (
    CallLog,
    Document,
    Passage,
    Piece,
    added_line_hashes,
    heading_document,
    pack,
    passage_document,
)
from index.store.session_index import Entry, Remark, Summary
from index.text.clipping import LOGGED_SAMPLE_CHARS, SAMPLE_CHARS, TurnPool, error_lines
from index.text.languages import languages_of
from index.text.plain import head_and_tail, one_line, strip_escapes
from index.text.secrets import mask, mask_strictly
from index.text.terms import rough, stem_text
from index.text.titles import TITLE_CHARS, Opening, candidate_titles, is_about_follow_up, is_about_greeting
from index.transcripts.events import Event, Link, Message, ReadContext, Source, Thread, Tools, ToolUse, Usage
from index.transcripts.fields import argument_text
from index.transcripts.machine_text import CONTINUED, HANDOVER_START, Handover, OwnSearches, handover_in
from index.transcripts.stage import Stage, absolute

# Tool text ranks as well by its two ends as in full. A subagent's report is its whole contribution, so it gets more.
TOOL_CHARS = 2000
REPORT_CHARS = 12_000
# A file that was only looked at says little about the session, and such files are a third of all tool text.
READ_FILE_CHARS = 500
# A longer exchange becomes several passages, which bounds both memory and the work of continuing a file.
PASSAGE_CHARS = 64_000
# Once there are this many calls they are stored with a passage, so that continuing a file need not load them all.
CALL_LOG_SIZE = 500
_ENDING_CHARS = 600
_TITLE_PROMPTS = 6
_TITLE_SOURCE_CHARS = 2000
_NAME_CHARS = 300
# An agent that names a session by its first prompt keeps at least this much of it.
_SHORTEST_ECHO = 20
_LARGEST_COUNT = 10**12
_MAX_FILES = 2000
_PATH_CHARS = 4096


class WrittenFiles(Struct):
    """The files that a thread wrote, without those of calls that were refused or failed."""

    by_call: dict[str, tuple[list[str], int]] = {}
    """The paths that each call wrote, and its passage."""

    def add(self, message: Message, position: int) -> None:
        if message.failed:
            self.by_call.pop(message.call_id, None)
        if message.wrote:
            self.by_call[message.call_id] = [mask(path[:_PATH_CHARS]) for path in message.wrote], position

    def passages(self) -> dict[str, int]:
        """Each file with the last passage that wrote it."""
        files = {path: position for paths, position in self.by_call.values() for path in paths}
        return dict(islice(files.items(), _MAX_FILES))


class EntryBuilder(Struct):
    """For a large file its state is stored as a checkpoint, so that only new lines need reading."""

    context: ReadContext = msgspec.field(default_factory=lambda: ReadContext(wants_files=False))
    stage: Stage = msgspec.field(default_factory=Stage)
    passage: Passage = msgspec.field(default_factory=Passage)
    passage_chars: int = 0
    sizes: list[int] = []
    """For `Entry.passages`."""
    position: int = 1
    """Of the open passage."""
    pool: TurnPool = msgspec.field(default_factory=TurnPool)
    first_prompts: list[str] = []
    first_turn_time: float | None = None
    inherited_prompt: str = ""
    first_reply: str = ""
    first_outcome: str = ""
    first_tool: str = ""
    began_with_work: bool = False
    last_reply: str = ""
    opening_task: str = ""
    """What a program asked for, in a thread that it began."""
    handover: Handover | None = None
    own_searches: OwnSearches = msgspec.field(default_factory=OwnSearches)
    written: WrittenFiles = msgspec.field(default_factory=WrittenFiles)
    git: GitWork = msgspec.field(default_factory=GitWork)
    open_work: OpenWork = msgspec.field(default_factory=OpenWork)
    recap: Remark | None = None
    model_calls: dict[str, Usage] = {}
    tool_calls: dict[str, ToolUse] = {}
    call_log_passages: list[int] = []
    used_tools: bool = False
    started: float | None = None
    last_active: float | None = None
    minutes: set[int] = set()
    """Those that have a message, since the epoch."""
    is_conversation: bool = False
    is_empty: bool = True

    def add_events(self, events: Iterable[Event], tools: Tools, paths: NamedPaths | None) -> Iterator[Document]:
        """Takes a parser's events, and yields the document of each passage that they complete."""
        for event in self.stage.run(events, tools, self.context):
            self.is_empty = False
            if isinstance(event, Message):
                self.open_work.add(event)
                if paths:
                    paths.add(event)
                if self.own_searches.includes(event):
                    self._add_own_search(event)
                elif event.role != "tool":
                    yield from self._add_said(event)
                elif event.text or event.failed or event.kind == "call":
                    self._add_work(event, tools.read)
                if self.passage_chars >= PASSAGE_CHARS:
                    yield self._close_passage()
            elif isinstance(event, ToolUse):
                self.tool_calls[event.call_id], self.used_tools = event, True
            elif all(0 <= n < _LARGEST_COUNT for n in (event.input, event.cache_read, event.cache_write, event.output)):
                self.model_calls[event.call_id] = event

    def finish(self, number: int, source: Source, continuable: bool) -> tuple[Entry, list[Document]]:
        """The entry, with the documents of the open passage and of the heading."""
        checkpoint = self._checkpoint() if continuable else b""
        documents = [self._close_passage()] if self.passage_chars else []
        thread = _masked(self.context.thread)
        wrote = {absolute(path, thread.first_directory): position for path, position in self.written.passages().items()}
        task = self.first_reply if thread.subagent_of else self.opening_task
        prompts = self.first_prompts or [self.inherited_prompt or task]
        opening = Opening(prompts, self.first_reply, self.first_outcome, self.began_with_work, [*wrote], thread.branch)
        titles = candidate_titles(opening)
        generated = thread.generated_title
        if generated and (is_about_follow_up(generated, prompts) or is_about_greeting(generated, prompts)):
            thread.generated_title = None
        if thread.name and prompts[1:] and thread.name == prompts[0] and is_about_greeting(thread.name, prompts):
            thread.name = None  # Some clients store their own title where they store a name.
        if thread.name and not thread.team:  # Somebody cared enough to name it.
            thread.scripted = False
        if self.handover:
            _mark_as_continuation(thread, self.handover)
        titles = titles or _fallback_title(self.first_reply or self.first_tool, wrote)
        call_log = self._close_call_log(0)
        skipped = self.context.skipped | ({"unfinished last line": 1} if self.context.unfinished else {})
        entry = Entry(
            number=number,
            source=msgspec.structs.replace(source, detail=""),
            version=stable_hash(source),
            thread=thread,
            titles=list(map(mask_strictly, titles)),
            started=self.started,
            last_active=self.last_active,
            turns=self.stage.turn,
            used_tools=self.used_tools,
            languages=languages_of("\n".join(prompts), [self.first_reply, self.last_reply]),
            call_log_passages=self.call_log_passages,
            is_conversation=self.is_conversation,
            passages=array("I", [0, 0, 0, 0, *self.sizes]).tobytes(),
            read_to=self.context.offset,
            has_open_tasks=bool(self.open_work.tasks),
            awaits_reply=self.open_work.awaits_reply or (thread.interrupted or 0) >= (self.last_active or 1),
            commits=self.git.commits,
            pull_requests=self.git.pull_requests,
            skipped=skipped,
            raw_summary=Raw(msgspec.json.encode(self._summary(thread))),
            raw_wrote=Raw(msgspec.json.encode(wrote)),
            raw_times=Raw(msgspec.json.encode([later - one for one, later in pairwise([0, *sorted(self.minutes)])])),
        )
        return entry, [*documents, heading_document(entry, wrote, call_log, checkpoint)]

    def _summary(self, thread: Thread) -> Summary:
        sample = self.pool.sample(LOGGED_SAMPLE_CHARS if thread.prompts_only else SAMPLE_CHARS)
        heading = (thread.name, thread.generated_title, os.path.basename(thread.directory or ""))
        return Summary(
            sample=sample,
            sample_stems="".join(f" {stem_text(rough(turn))}\n" for turn in sample),
            first_turn_time=self.first_turn_time,
            ending=one_line(self.last_reply, _ENDING_CHARS),
            recap=self.recap,
            open_tasks=list(self.open_work.tasks.values()),
            heading_stems=" " + stem_text(rough(" ".join(filter(None, heading)))),
        )

    def _checkpoint(self) -> bytes:
        """Empty if the parser's state holds a secret: that cannot be masked, so the file is read in full next time."""
        state = [msgspec.json.decode(self.context.parser_state or b"{}"), msgspec.to_builtins(self.context.thread)]
        if mask(remembered := strip_escapes(argument_text(state))) != remembered:
            return b""
        passage = msgspec.structs.replace(self.passage, tool=[_masked_piece(piece) for piece in self.passage.tool])
        return pack(msgspec.structs.replace(self, passage=passage))

    def _add_said(self, message: Message) -> Iterator[Document]:
        if message.kind != "local" and message.role != "summary":
            self._add_activity(message.time)
        if message.is_prompt and self.passage_chars:
            yield self._close_passage()
        if message.command:
            self.git.add(message, self.position)
        if message.kind != "local" or " " in message.text:
            text = mask(strip_escapes(message.text))
            self._add_talk(message, text)
            for position, piece in enumerate(_split_passages(text)):
                if position:
                    yield self._close_passage()
                self.passage.talk.append(Piece(message.role, piece, message.time, message.turn or None))
                self.passage_chars += len(piece) + 1

    def _add_work(self, message: Message, read_tools: tuple[str, ...]) -> None:
        if message.kind == "report" and (handover := handover_in(message.text)):
            # The rest of a brief quotes another session, and must not be found in place of that one.
            message.text = mask(strip_escapes(handover.title))
            self.handover = self.handover or msgspec.structs.replace(handover, title=message.text)
        elif self.handover and message.kind == "result" and (start := message.text.find(HANDOVER_START, 0, 1000)) >= 0:
            # The agent has read the brief from a file, and only that has the title.
            brief, message.text = handover_in(message.text[start:]), ""
            if brief and brief.session_id == self.handover.session_id:
                self.handover = msgspec.structs.replace(brief, title=mask(strip_escapes(brief.title)))
        if message.kind == "report" and not self.is_conversation:
            self.opening_task = mask(strip_escapes(message.text))[:_TITLE_SOURCE_CHARS]
        self._add_activity(message.time)
        self.git.add(message, self.position)
        if message.wrote or message.failed:
            self.written.add(message, self.position)
            self.began_with_work |= bool(message.wrote) and message.turn <= 1
        if message.kind == "call" and (message.edits or message.command):
            self.passage.added_lines |= added_line_hashes(message)
        self._add_tool_text(message, read_tools)
        self.first_tool = self.first_tool or message.tool

    def _add_activity(self, time: float | None) -> None:
        self.is_conversation = True
        if time:
            if not self.started or time < self.started:
                self.started = time
            if not self.last_active or time > self.last_active:
                self.last_active = time
            self.minutes.add(int(time) // 60)

    def _add_own_search(self, message: Message) -> None:
        """Its text is left out, but the same command line may also have made a commit."""
        if self.git.is_making(message):
            self.git.add(message, self.position)
            self._add_tool_text(Message("tool", "", message.time, turn=message.turn), ())

    def _add_tool_text(self, message: Message, read_tools: tuple[str, ...]) -> None:
        """A command is kept apart from the rest of its call, so that an excerpt can show it alone."""
        text, turn = message.text, message.turn or None
        if command := message.command:
            self._add_piece(Piece("tool", head_and_tail(command, TOOL_CHARS), message.time, turn, is_command=True))
            lines = set(map(str.strip, command.split("\n")))
            text = "\n".join([line for line in text.split("\n") if line.strip() not in lines])
        if text or not command:
            text = _clipped(text, message, read_tools) if len(text) > READ_FILE_CHARS else text
            self._add_piece(Piece("tool", text, message.time, turn))

    def _add_piece(self, piece: Piece) -> None:
        self.passage.tool.append(piece)
        self.passage_chars += len(piece.text) + 1

    def _add_talk(self, message: Message, text: str) -> None:
        if message.role == "assistant":
            self.last_reply = text[:_TITLE_SOURCE_CHARS]
            self.first_reply = self.first_reply or self.last_reply
            if message.turn <= 1:
                self.first_outcome = self.last_reply
        elif message.kind == "recap":
            self.recap = Remark(one_line(text, _ENDING_CHARS), message.time)
        elif message.role == "user" and message.kind != "local":
            self.recap = None
            if message.is_prompt and not self.pool.count:
                self.first_turn_time = message.time
            self.pool.add(text)
            if message.is_prompt and message.inherited:
                self.inherited_prompt = self.inherited_prompt or text[:_TITLE_SOURCE_CHARS]
            elif message.is_prompt and len(self.first_prompts) < _TITLE_PROMPTS:
                self.first_prompts.append(text[:_TITLE_SOURCE_CHARS])

    def _close_passage(self) -> Document:
        passage = self.passage
        user_chars = sum(len(piece.text) for piece in passage.talk if piece.role == "user")
        assistant_chars = sum(len(piece.text) for piece in passage.talk if piece.role != "user")
        tool_chars = self.passage_chars - user_chars - assistant_chars
        opening = passage.talk[0].text if passage.talk else mask(strip_escapes(passage.tool[0].text))
        self.sizes += [user_chars, assistant_chars, tool_chars, zlib.crc32(opening.encode())]
        document = passage_document(
            self.position, passage.talk, list(_without_repeats(passage.tool)), passage.added_lines
        )
        if len(self.model_calls) + len(self.tool_calls) >= CALL_LOG_SIZE:
            document.stored["call_log"] = self._close_call_log(self.position)
        self.passage, self.passage_chars, self.position = Passage(), 0, self.position + 1
        return document

    def _close_call_log(self, position: int) -> bytes:
        """The calls since the last call log, to be stored with this passage."""
        if not self.model_calls and not self.tool_calls:
            return b""
        call_log = CallLog(list(self.model_calls.values()), list(self.tool_calls.values()))
        self.model_calls, self.tool_calls = {}, {}
        self.call_log_passages.append(position)
        return pack(call_log)


def _without_repeats(pieces: list[Piece]) -> Iterator[Piece]:
    """Masked. Many lines of tool text are repeats, such as the two sides of an edit. A command stays whole."""
    seen_lines: set[str] = set()
    seen_pieces: set[tuple[str, bool]] = set()
    for piece in pieces:
        if (piece.text, piece.is_command) in seen_pieces:
            continue
        seen_pieces.add((piece.text, piece.is_command))
        # Before any line goes: a repeated line may be all that shows the next to be a secret.
        text = mask(strip_escapes(piece.text))
        lines = dict.fromkeys(text.split("\n"))
        if text := text if piece.is_command else "\n".join(filterfalse(seen_lines.__contains__, lines)):
            yield Piece("tool", text, piece.time, piece.turn, piece.is_command)
        seen_lines.update(lines)


def _masked_piece(piece: Piece) -> Piece:
    return msgspec.structs.replace(piece, text=mask(strip_escapes(piece.text)))


def _clipped(text: str, message: Message, read_tools: tuple[str, ...]) -> str:
    if message.kind == "report":
        return head_and_tail(text, REPORT_CHARS)
    if message.tool in read_tools:
        return head_and_tail(text, READ_FILE_CHARS)
    clipped = head_and_tail(text, TOOL_CHARS)
    if message.kind != "result" or len(text) <= TOOL_CHARS:
        return clipped
    return "\n".join([clipped, *error_lines(text, clipped)])


def _split_passages(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > PASSAGE_CHARS:
        end = start + PASSAGE_CHARS
        end = text.rfind(" ", start + PASSAGE_CHARS // 2, end) + 1 or end
        yield text[start:end]
        start = end
    yield text[start:]


def _fallback_title(reply: str, wrote: Iterable[str]) -> list[str]:
    names = ", ".join(os.path.basename(path) for path in wrote)
    title = f"Changes to {names}" if names else reply
    return [one_line(title, TITLE_CHARS)] if title else []


def _masked(thread: Thread) -> Thread:
    def tidy(text: str | None, limit: int, masking: Callable[[str], str] = mask) -> str | None:
        if not text:
            return None
        return one_line(masking(strip_escapes(text[:_TITLE_SOURCE_CHARS])), limit) or None

    return msgspec.structs.replace(
        thread,
        name=tidy(thread.name, _NAME_CHARS, mask_strictly),
        generated_title=tidy(thread.generated_title, TITLE_CHARS, mask_strictly),
        branch=tidy(thread.branch, _NAME_CHARS),
        linked_pull_requests={mask(url[:_NAME_CHARS]): time for url, time in thread.linked_pull_requests.items()},
        plan_name=tidy(thread.plan_name, _NAME_CHARS),
        earlier_branches=tuple(filter(None, [tidy(branch, _NAME_CHARS) for branch in thread.earlier_branches])),
        directory=_usable_directory(thread.directory),
        worktree=_usable_directory(thread.worktree),
        earlier_directories=tuple(filter(None, map(_usable_directory, thread.earlier_directories))),
    )


def _mark_as_continuation(thread: Thread, handover: Handover) -> None:
    """An agent's own title for it would describe the brief, or be its first words."""
    thread.continues = Link("hand-over", handover.agent, handover.session_id)
    thread.generated_title = one_line(CONTINUED + handover.title, TITLE_CHARS)
    if thread.name and thread.name.startswith(HANDOVER_START[:_SHORTEST_ECHO]):
        thread.name = None


def _usable_directory(directory: str | None) -> str | None:
    return without_device_prefix(directory) if directory and "\0" not in directory else None
