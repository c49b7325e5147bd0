"""Parses a Claude Code transcript into events, and works out its name and directory."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Raw, Struct

from index.agents.claude import LONGEST_SLUG, NAME_FILE, SideFile, desktop, project_slug, session_folder
from index.agents.claude.injected import CHANNEL_OPENING, plan_in, split_user_text
from index.agents.claude.rewinds import NO_PARENT_FIELD, rewound_ids
from index.agents.claude.services import CLOUDS, service_of
from index.hashes import checksum, stable_hash
from index.transcripts.edits import Edit
from index.transcripts.events import Event, Message, ReadContext, Source, StartOver, Thread, Usage
from index.transcripts.fields import Block, argument_text, epoch, marked, parts_of, text_of, tool_call, tool_result
from index.transcripts.files import plain_name
from index.transcripts.json_lines import first_records, read_lines, read_side_file

_REJECTION = "The user doesn't want to proceed with this tool use."
_PERSISTED = "<persisted-output>"
_FRESH_STARTS = ("/clear", "Implement the following plan:")
_DESKTOP_ENTRYPOINTS = ("claude-desktop", "claude-desktop-3p", "local-agent")
_NOT_COMMAND_BODIES = ("<local-command-", "<system-reminder>", "Caveat:", CHANNEL_OPENING)
_INTERNAL_AGENTS = ("agent-acompact-", "agent-aprompt_suggestion-")
_TYPED_ORIGINS = ("human", "channel")
# The steps of a model call that its own counts leave out.
_SEPARATE_ITERATIONS = ("advisor_message", "compaction")
_MAX_QUEUED = 200
_NULL = Raw(b"null")


class _Tokens(Struct, gc=False):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    iterations: "list[_Tokens] | None" = None
    # Of an iteration
    type: str = ""
    model: str | None = None


class Payload(Struct, gc=False):
    id: str = ""
    model: str = ""
    content: str | list[Block | str] | None = None
    usage: _Tokens | None = None


class Detail(Struct, gc=False):
    """The few fields wanted from `origin`, `forkedFrom`, `attachment` and `worktreeSession`."""

    type: str = ""
    kind: str = "human"
    sessionId: str = ""
    prompt: str | list[Block | str] | None = None
    origin: "Detail | None" = None
    originalCwd: str = ""
    worktreePath: str = ""
    filename: str = ""


class ToolOutcome(Struct, gc=False):
    """Any tool may use these names for anything. The long ones are decoded only when they are needed."""

    answers: Any = None
    filePath: Any = None
    replaceAll: Any = None
    originalFile: Raw = _NULL
    oldString: Raw = _NULL
    newString: Raw = _NULL
    content: Raw = _NULL
    stdout: Raw = _NULL
    file: Raw = _NULL


class _FileRead(Struct, gc=False):
    filePath: str
    content: str
    startLine: int
    numLines: int
    totalLines: int


class Record(Struct, gc=False):
    type: str = ""
    subtype: str = ""
    uuid: str = ""
    parentUuid: str | None = NO_PARENT_FIELD
    timestamp: str | float | None = None
    cwd: str = ""
    sessionId: str = ""
    session_id: str = ""
    entrypoint: str = ""
    promptSource: str | None = None
    gitBranch: str | None = None
    isSidechain: bool = False
    isMeta: bool = False
    isApiErrorMessage: bool = False
    isCompactSummary: bool = False
    message: Payload | None = None
    origin: Detail | None = None
    forkedFrom: Detail | None = None
    attachment: Detail | None = None
    worktreeSession: Detail | None = None
    toolUseResult: ToolOutcome | str | list[Any] | None = None
    content: str | list[Block | str] | None = None
    operation: str = ""
    aiTitle: str = ""
    customTitle: str | None = None
    summary: str = ""
    leafUuid: str | None = None
    explicit: bool = False
    relocatedCwd: str = ""
    prUrl: str = ""
    continuedInSessionId: str = ""
    bridgeSessionId: str = ""
    url: str = ""
    teamName: str | None = None
    agentName: str | None = None
    slug: str | None = None
    provider: str = ""


class _State(Struct):
    thread: Thread
    is_subagent: bool
    directories: dict[str, None] = {}
    """In the order of their first use."""
    relocated: str = ""
    worktree: str = ""
    last_usage: tuple[int, _Tokens | None] = (0, None)
    wants_files: bool = True
    is_teammate: bool = False
    entrypoint: str = ""
    provider: str = ""
    past_copied_records: bool = False
    """From here on, a different `session_id` is a stale id of the process, and does not mark a fork's copy."""
    summaries: dict[str, str] = {}
    has_begun: bool = False
    has_own_prompt: bool = False
    queue: list[str] = []
    undelivered: dict[str, float | None] = {}
    """The queued prompts that no record has delivered yet, and when each was typed."""
    absorbed: list[int] = []
    """Hashes of the prompts taken from the queue, which a later record may repeat."""


def is_transcript(path: str) -> bool:
    turns = (r for r in first_records(path, Record, 200) if r.type in ("user", "assistant") and r.sessionId)
    is_claudes = any(turn.message and turn.message.content is not None for turn in turns)
    return is_claudes and desktop.COWORK_FOLDER not in path.split(os.sep)


def read(source: Source, context: ReadContext) -> Iterator[Event]:
    state = context.load_state(_State) or _first_state(source.path)
    context.thread, state.wants_files = state.thread, context.wants_files
    is_continued = context.parser_state is not None
    rewound = set() if is_continued or state.is_subagent else rewound_ids(source.path)
    is_rewound = False
    commands = _Commands()
    try:
        for record in read_lines(source.path, Record, context, context.offset):
            if is_continued and record.explicit:  # It may confirm a rewind.
                raise StartOver
            is_rewound = record.uuid in rewound if record.uuid else is_rewound
            events = _events(record, state, context.seen)
            if not (events or is_rewound or commands.waiting):
                continue
            if is_rewound:
                context.seen[_branch_key(record.uuid)] = 0
                events = [*marked(events, rewound=True)]
            if record.type == "user" and record.parentUuid != NO_PARENT_FIELD and any(map(_is_turn, events)):
                if is_continued and _branch_key(record.parentUuid) in context.seen:
                    raise StartOver
                context.seen[_branch_key(record.parentUuid)] = 0
            yield from commands.settle(record, events) if record.type != "assistant" or commands.waiting else events
    finally:
        context.thread = _thread(state, context.seen, source.path)
    context.save_state(state, can_continue=not commands.waiting and not state.undelivered)
    yield from commands.release(is_answered=False)
    yield from _undelivered(state)
    if source.detail:
        desktop.apply_detail(source.detail, context.thread)


def _events(record: Record, state: _State, seen: dict[int, int]) -> list[Event]:
    if record.type in ("user", "assistant", "attachment", "system"):
        return _conversation_events(record, state, seen)
    if record.type == "queue-operation":
        return [*_queued_prompt(record, state)]
    _apply_metadata(record, state)
    return []


def _is_turn(event: Event) -> bool:
    return isinstance(event, Message) and event.is_prompt and not event.rewound


def _branch_key(uuid: str | None) -> int:
    """Marks in `seen` a record after which a further prompt changes what counts as rewound."""
    return stable_hash(f"after {uuid}")


class _Commands:
    """Holds a slash command back until it is clear whether it went to the model or the client handled it."""

    def __init__(self) -> None:
        self.waiting: list[Message] = []

    def settle(self, record: Record, events: list[Event]) -> Iterator[Event]:
        if self.waiting and _answers_command(record):
            yield from self.release(is_answered=True)
        for event in events:
            if self.waiting and isinstance(event, Message) and not event.rewound:
                yield from self.release(is_answered=False)
            if isinstance(event, Message) and event.kind == "command":
                self.waiting.append(event)
            else:
                yield event

    def release(self, is_answered: bool) -> list[Message]:
        commands, self.waiting = self.waiting, []
        for command in commands:
            command.kind = "command" if is_answered else "local"
        return commands


def _answers_command(record: Record) -> bool:
    """A reply of the model, or the instructions that a skill or a custom command expands to."""
    if not record.message:
        return False
    if record.type == "assistant":
        return record.message.model != "<synthetic>"
    return record.isMeta and not text_of(record.message.content).startswith(_NOT_COMMAND_BODIES)


def read_records(records: Iterable[Record]) -> Iterator[Event]:
    """For user and assistant records that come from elsewhere than a transcript."""
    state = _State(Thread(), is_subagent=False)
    for record in records:
        yield from _conversation_events(record, state, {})


def _first_state(path: str) -> _State:
    session_id = plain_name(path).removesuffix(".jsonl")
    parent_folder, nested, _ = path.rpartition(f"{os.sep}subagents{os.sep}")
    parent = os.path.basename(parent_folder) if nested and f"{os.sep}projects{os.sep}" in parent_folder else None
    return _State(Thread(session_id, subagent_of=parent), bool(parent) or session_id.startswith("agent-"))


def _conversation_events(record: Record, state: _State, seen: dict[int, int]) -> list[Event]:
    """`seen` has each record's text size by the hash of its uuid: compaction writes some records a second time."""
    inherited = _update_thread(record, state)
    if record.attachment and record.attachment.type != "queued_command":
        _apply_directory(os.path.dirname(record.attachment.filename), state)
        return []
    time = epoch(record.timestamp)
    messages = _messages(record, time, state)
    if record.type == "user" and record.message and (text := text_of(record.message.content)):
        is_from_queue = _deliver(text, state)
        if text.startswith("[Request interrupted by user"):
            state.thread.interrupted = time
        if any(message.is_prompt and message.kind == "text" for message in messages):
            if not (inherited or state.has_own_prompt):
                state.thread.continues, state.has_own_prompt = plan_in(text), True
            messages = messages if is_from_queue else [*_undelivered(state), *messages]
    if messages and state.is_subagent and not state.has_begun:
        state.thread.internal = messages[0].text == "Warmup" or state.thread.session_id.startswith(_INTERNAL_AGENTS)
    if messages and not state.has_begun and messages[0].text.startswith(_FRESH_STARTS):
        state.past_copied_records = True
    if record.uuid and (messages or record.type == "system"):
        key, size = checksum(record.uuid), sum([len(message.text) for message in messages])
        if seen.get(key) == size:
            return []
        seen[key], state.has_begun = size, True
    if inherited or record.isSidechain or state.is_subagent:
        for message in messages:
            message.inherited = inherited
            if message.role == "user" and (record.isSidechain or state.is_subagent):
                message.role, message.kind = "assistant", "text"
    if record.isApiErrorMessage:
        state.thread.interrupted = time
    events: list[Event] = [*messages]
    if record.type == "assistant" and (reply := record.message) and reply.model != "<synthetic>":
        # A reply has a line for each block, and each repeats its counts.
        usage = checksum(reply.id + reply.model), reply.usage
        if reply.id and usage == state.last_usage:
            return events
        state.last_usage = usage
        service = CLOUDS.get(state.provider) or service_of(reply.id, reply.model)
        if service not in state.thread.services:
            state.thread.services += (service,)
        events += _usage_events(reply, record.uuid or str(time), time)
    return events


def _update_thread(record: Record, state: _State) -> bool:
    """Records the directory, branch and parent. True if the record was copied from the parent."""
    thread = state.thread
    _apply_directory(record.cwd, state)
    if record.entrypoint and record.entrypoint != state.entrypoint:
        state.entrypoint = record.entrypoint
        thread.in_desktop_app = record.entrypoint in _DESKTOP_ENTRYPOINTS
        thread.scripted = record.entrypoint.startswith("sdk-")
    if record.type == "assistant":
        thread.worktree = state.worktree if state.worktree and record.cwd.startswith(state.worktree) else None
    if record.teamName:
        thread.team = record.teamName
        state.is_teammate = bool(record.agentName)
    if record.subtype == "bridge_status":
        _apply_web_id(record.url or text_of(record.content), thread)
    if record.gitBranch != thread.branch:
        thread.switch_to(record.gitBranch)
    thread.plan_name = thread.plan_name or record.slug
    if state.is_subagent:
        thread.subagent_of = thread.subagent_of or record.sessionId or None
        return False
    if not state.has_begun and record.sessionId and not _is_id(thread.session_id) and _is_id(record.sessionId):
        thread.session_id = record.sessionId  # Someone has renamed or copied the file.
    # A copied record names its first session in one of three ways, depending on the command and the version.
    if record.session_id == thread.session_id:
        state.past_copied_records = True
    process_session = "" if state.past_copied_records else record.session_id
    author = (record.forkedFrom and record.forkedFrom.sessionId) or process_session or record.sessionId
    if author and author != thread.session_id:
        thread.forked_from = author
        return True
    return False


def _is_id(text: str) -> bool:
    return len(text) == 36 and text.count("-") == 4


def _apply_directory(directory: str, state: _State) -> None:
    if directory:
        state.directories[directory] = None


def _apply_metadata(record: Record, state: _State) -> None:
    if record.type == "ai-title" and record.aiTitle:
        state.thread.generated_title = record.aiTitle
    elif record.type == "custom-title" and record.customTitle is not None:
        state.thread.name = record.customTitle or None
    elif record.type == "summary" and record.summary:
        state.summaries[record.leafUuid or ""] = record.summary
    elif record.type == "api-request-route":
        state.provider = record.provider
    elif record.type == "relocated" and record.relocatedCwd:
        state.relocated = record.relocatedCwd
    elif record.type == "pr-link" and record.prUrl not in state.thread.linked_pull_requests:
        if record.sessionId in ("", state.thread.session_id) and re.fullmatch(r"https?://\S+/\d+", record.prUrl):
            state.thread.linked_pull_requests[record.prUrl] = epoch(record.timestamp)
    elif record.worktreeSession:
        _apply_directory(record.worktreeSession.originalCwd, state)
        state.worktree = record.worktreeSession.worktreePath
    elif record.type == "continued-in" and record.sessionId in ("", state.thread.session_id):
        state.thread.continued_in = record.continuedInSessionId or None
    elif record.type == "bridge-session":
        _apply_web_id(record.bridgeSessionId, state.thread)


def _apply_web_id(text: str, thread: Thread) -> None:
    """Remote Control's id for the session has one prefix in its link, and another in the transcript."""
    found = re.search(r"\b(?:session|cse)_(\w{1,100})", text)
    if found and found[1] not in thread.web_ids:
        thread.web_ids += (found[1],)


def _messages(record: Record, time: float | None, state: _State) -> list[Message]:
    if record.type == "system":
        text = text_of(record.content)
        if record.subtype == "away_summary":
            return [Message("summary", text.removesuffix("(disable recaps in /config)").strip(), time, "recap")]
        commands = split_user_text(text, time) if record.subtype == "local_command" else ()
        return [
            Message("user", typed.text, time, "local", command=typed.command)
            for typed in commands
            if typed.kind != "text"
        ]
    if record.attachment:
        return _attached_prompt(record.attachment, time, state)
    if not record.message or (record.isMeta and not text_of(record.message.content).startswith(CHANNEL_OPENING)):
        return []
    if record.isCompactSummary:
        return [Message("summary", text_of(record.message.content), time)]
    blocks = parts_of(record.message.content, Block)
    if record.type == "assistant":
        return _reply(blocks, record.message.model, time, record.cwd) if record.message.model != "<synthetic>" else []
    origin = record.origin or (Detail(kind="system") if record.promptSource == "system" else None)
    messages = _prompt(blocks, origin, time) if blocks[1:] or (blocks and blocks[0].text) else []
    for block in blocks:
        if block.type == "tool_result":
            messages += _tool_result(block, record.toolUseResult, time, state.wants_files)
    return messages


def _prompt(blocks: list[Block], origin: Detail | None, time: float | None) -> list[Message]:
    """Classifies each block, then joins the typed ones into one turn."""
    messages = [message for block in blocks if block.text for message in split_user_text(block.text, time)]
    if not messages:
        return []
    typed = [message for message in messages if message.role == "user" and message.kind == "text"]
    if typed:
        typed[0].text = "\n\n".join(message.text for message in typed)
        messages = [message for message in messages if not any(message is later for later in typed[1:])]
        if origin and origin.kind not in _TYPED_ORIGINS:
            typed[0].role, typed[0].kind = "tool", "report"
    return messages


def _reply(blocks: list[Block], model: str, time: float | None, folder: str) -> list[Message]:
    messages = []
    for block in blocks:
        if block.type == "tool_use":
            messages.append(tool_call(block.name, block.input, time, block.id, model))
            messages[-1].folder = folder
        elif block.type == "advisor_tool_result":
            messages.append(Message("tool", text_of(block.content), time, "report", "advisor"))
        elif block.text and not block.text.isspace():
            messages.append(Message("assistant", block.text.strip(), time))
    return messages


def _tool_result(block: Block, outcome: object, time: float | None, wants_files: bool) -> list[Message]:
    if isinstance(outcome, ToolOutcome) and outcome.answers and (answers := argument_text(outcome.answers)):
        return [Message("user", answers, time, "answer", call_id=block.tool_use_id)]
    text = text_of(block.content)
    if text.startswith(_REJECTION):
        said = text.partition("the user said:\n")[2].partition("\n\nNote: The user's next message")[0].strip()
        return [tool_result("", time, block.tool_use_id, failed=True), Message("user", said, time, "answer")]
    if text.startswith(_PERSISTED) and isinstance(outcome, ToolOutcome) and (start := _string(outcome.stdout)):
        # It is longer than the preview, in case the saved file is gone.
        text = text.removeprefix(_PERSISTED).partition("Preview (first")[0].strip() + "\n" + start
    if "<system-reminder>" in text:
        text = re.sub(r"(?s)<system-reminder>.*?(?:</system-reminder>|\Z)", "", text)
    result = tool_result(text, time, block.tool_use_id, block.is_error)
    if wants_files and isinstance(outcome, ToolOutcome) and isinstance(outcome.filePath, str):
        result.edits = _reported_edit(outcome)
    elif wants_files and isinstance(outcome, ToolOutcome) and outcome.file is not _NULL:
        with suppress(ValueError):  # Such as an image.
            file = msgspec.json.decode(outcome.file, type=_FileRead)
            if (file.startLine, file.numLines) == (1, file.totalLines):
                result.whole_file = file.filePath, file.content
    return [result]


def _reported_edit(outcome: ToolOutcome) -> tuple[Edit, ...]:
    """It differs from the call where the client has fitted the text to the file, or the person has changed it."""
    path, before = outcome.filePath, _string(outcome.originalFile)
    old, new, content = map(_string, (outcome.oldString, outcome.newString, outcome.content))
    if old is not None and new is not None:
        return (Edit(path, "replace", old, new, outcome.replaceAll is True, takes_line_end=True, before=before),)
    return () if content is None else (Edit(path, "write", new=content, before=before),)


def _string(value: Raw) -> str | None:
    with suppress(ValueError):
        return msgspec.json.decode(value, type=str)
    return None


def _queued_prompt(record: Record, state: _State) -> list[Message]:
    """A prompt typed mid-turn. Older clients record it only here: it is removed from the queue as it is delivered."""
    text = text_of(record.content)
    if record.operation == "enqueue":
        state.queue = [*state.queue[-_MAX_QUEUED:], text]
        if text and not text.startswith(("<", "{", "/", "!")) and len(state.undelivered) < _MAX_QUEUED:
            state.undelivered[text] = epoch(record.timestamp)
    elif record.operation == "popAll":  # The person took them back, to edit them.
        state.queue, state.undelivered = [], {}
    elif state.queue and (not text or text in state.queue):
        text = state.queue.pop(state.queue.index(text) if text else 0)
        if record.operation == "remove" and not text.startswith("{"):
            state.undelivered.pop(text, None)
            state.absorbed = [*state.absorbed[-_MAX_QUEUED:], stable_hash(text)]
            return list(split_user_text(text, epoch(record.timestamp)))
    return []


def _deliver(prompt: str, state: _State) -> bool:
    """Whether the prompt is from the queue. If a typed one is not, the client died before it delivered the rest."""
    waiting = {text: time for text, time in state.undelivered.items() if text.strip() not in prompt}
    is_from_queue, state.undelivered = len(waiting) < len(state.undelivered), waiting
    return is_from_queue


def _undelivered(state: _State) -> list[Message]:
    prompts, state.undelivered = state.undelivered, {}
    state.queue = [text for text in state.queue if text not in prompts]
    return [message for text, time in prompts.items() for message in split_user_text(text, time)]


def _attached_prompt(attachment: Detail, time: float | None, state: _State) -> list[Message]:
    text = text_of(attachment.prompt)
    state.undelivered.pop(text, None)
    if (key := stable_hash(text)) in state.absorbed:
        state.absorbed.remove(key)
        return []
    if text in state.queue:
        state.queue[state.queue.index(text)] = ""
    return _prompt(parts_of(attachment.prompt, Block), attachment.origin, time)


def _usage_events(payload: Payload, uuid: str, time: float | None) -> Iterator[Event]:
    if tokens := payload.usage:
        call_id = payload.id or uuid
        yield _usage(call_id, time, payload.model, tokens)
        for position, step in enumerate(tokens.iterations or ()):
            if step.type in _SEPARATE_ITERATIONS:
                yield _usage(f"{call_id}:{position}", time, step.model or payload.model, step)


def _usage(call_id: str, time: float | None, model: str, tokens: _Tokens) -> Usage:
    return Usage(
        call_id,
        time,
        model,
        tokens.input_tokens or 0,
        tokens.cache_read_input_tokens or 0,
        tokens.cache_creation_input_tokens or 0,
        tokens.output_tokens or 0,
    )


def _thread(state: _State, seen: dict[int, int], path: str) -> Thread:
    thread = msgspec.structs.replace(state.thread, directory=_directory(state, path))
    thread.add_folders(state.directories)
    # Remote Control starts sessions as a script does.
    thread.scripted = (thread.scripted and not thread.web_ids) or (state.is_teammate and not state.has_own_prompt)
    # Older clients put other sessions' summaries in a file too; the leaf says whose each is.
    own_summaries = [summary for leaf, summary in state.summaries.items() if not leaf or checksum(leaf) in seen]
    thread.generated_title = thread.generated_title or (own_summaries[-1] if own_summaries else None)
    name_file = read_side_file(os.path.join(session_folder(path), NAME_FILE), SideFile)
    name = thread.name or name_file.customTitle
    if name == name_file.customTitle:
        is_generated = name_file.by == "auto"
    else:
        is_generated = bool(thread.forked_from and re.search(r" \((Branch|Fork)( \d+)?\)$", name))
    thread.name = name if name and not is_generated else None
    if is_generated:
        thread.generated_title = thread.generated_title or name
    if state.is_subagent:
        thread.subagent_of = thread.subagent_of or "unknown"
    return thread


def _directory(state: _State, path: str) -> str | None:
    """The last relocation, else the first directory; but if the file was moved, the directory it was moved to."""
    folder = os.path.basename(os.path.dirname(path))
    matching = (
        directory for directory in state.directories if project_slug(directory)[:LONGEST_SLUG] == folder[:LONGEST_SLUG]
    )
    return state.relocated or min(matching, key=len, default=next(iter(state.directories), None))
