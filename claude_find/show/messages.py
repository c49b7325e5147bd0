"""A session's messages, read from its transcript and made safe to show, and how they are cut to a budget."""

import contextlib
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from claude_find.errors import UserError
from claude_find.show.diffs import unified_diff
from index.library import Session
from index.text.plain import one_line, plain
from index.text.secrets import MASK, mask_private_keys, mask_strictly
from index.transcripts.events import Message, Unreadable

_TOOL_NAME_CHARS = 80
_WORD_SEARCH_CHARS = 30
# Enough to hold the whole of a secret that begins in a text's first line or so.
_MASKED_START_CHARS = 4000
_FENCE = re.compile(r"^( *)(`{3,}(?!.*`)|~{3,})(.*)$", re.MULTILINE)


class Gap(NamedTuple):
    messages: int = 0
    """Those left out whole."""
    chars: int = 0
    """Theirs, and those cut from other messages."""


class Shown(Struct, gc=False):
    """A message, or a piece of one, with clean text."""

    message: Message
    subagent: str | None = None
    """The id of the subagent whose thread it is from."""
    is_partial: bool = False
    open_fence: str = ""
    """The fence of the code block in which a piece starts."""
    gap_before: Gap = Gap()
    is_best_match: bool = False
    is_diff: bool = False
    masked: int = 0
    """How many secrets."""
    copy: str = ""
    """The path of the session's other transcript, if only that has it."""

    def is_wanted(self, tools: bool) -> bool:
        """Other text is shown only where it matches, and does not count as left out."""
        return not self.subagent and (tools or self.message.role != "tool")


class Selection(Struct):
    messages: list[Shown]
    omitted: Gap = Gap()
    """In all. Tool messages that were not asked for do not count."""
    gap_after: Gap = Gap()
    notice: str | None = None
    """Why there are no messages."""
    word_weights: list[float] = []
    """With a best match: how much each of the query's words counts in this session."""
    is_masked: bool = False
    is_part: bool = False


class TextSpan(NamedTuple):
    """Characters to keep of the message with this number."""

    number: int
    start: int
    end: int

    @property
    def length(self) -> int:
        return self.end - self.start


class Masker:
    """Masks strictly, if it is on, and counts the secrets."""

    def __init__(self, is_on: bool) -> None:
        self.is_on, self.count = is_on, 0

    def __call__(self, text: str, is_diff: bool = False) -> str:
        masked = mask_strictly(_sides_masked(text) if is_diff else text) if self.is_on else text
        self.count += max(masked.count(MASK) - text.count(MASK), 1) if masked != text else 0
        return masked

    def start_of(self, text: str, limit: int) -> str:
        """On one line. Only the secrets in that part are counted."""
        if not self.is_on:
            return one_line(text, limit)
        line = one_line(mask_strictly(mask_private_keys(text)[:_MASKED_START_CHARS]), limit)
        self.count += max(line.count(MASK) - text.count(MASK), 0)
        return line


def _sides_masked(diff: str) -> str:
    """The signs, and the other side's lines, can part a secret from what shows it to be one."""
    lines = diff.split("\n")
    for other in "-+":
        side = [number for number, line in enumerate(lines) if not line.startswith((other, "\\"))]
        masked = mask_strictly("\n".join(lines[number][1:] for number in side)).split("\n")
        if len(masked) != len(side):  # A private key's lines have become one.
            untouched = set(masked)
            masked = [lines[number][1:] if lines[number][1:] in untouched else MASK for number in side]
        for number, text in zip(side, masked, strict=True):
            lines[number] = lines[number][:1] + text
    return "\n".join(lines)


def read_messages(
    session: Session, *, tools: bool, subagents: bool, redact: bool, turns: range | None = None, diffs: bool = True
) -> Iterator[Shown]:
    """The session's own thread and then, unless only some turns are wanted, each subagent's."""
    directory = session.recorded_directory

    def cleaned(message: Message, subagent: str | None = None) -> Iterator[Shown]:
        """Masking comes last, since an escape in a secret would hide its shape."""
        is_diff = diffs and message.kind == "call" and bool(message.edits) and not message.command
        text = "".join(unified_diff(edit, directory) for edit in message.edits) if is_diff else message.text
        mask = Masker(redact)
        message.text = mask(plain(text).strip("\n").rstrip(), is_diff)
        message.tool, message.arguments = one_line(message.tool, _TOOL_NAME_CHARS), None
        if message.text or message.kind == "call":
            yield Shown(message, subagent, is_diff=is_diff, masked=mask.count)

    said: set[int] = set()
    with reading(session):
        for message in session.messages():
            if turns and message.turn > turns[-1]:
                break
            if session.other_copies:
                said.add(hash((message.time, message.text)))
            if (tools or message.role != "tool") and (not turns or message.turn in turns):
                yield from cleaned(message)
    for copy in () if turns else session.other_copies:
        with contextlib.suppress(UserError), reading(copy):
            for message in copy.messages():
                if (tools or message.role != "tool") and hash((message.time, message.text)) not in said:
                    message.turn = 0
                    yield from (replace(shown, copy=copy.path) for shown in cleaned(message))
    for subagent in session.subagent_threads if subagents and not turns else ():
        with contextlib.suppress(UserError), reading(subagent):  # The conversation is whole without it.
            for message in subagent.messages():
                if message.role != "tool":  # None of it was typed by the person or said to them.
                    message.role, message.kind = "tool", "report"
                if not message.inherited:
                    yield from cleaned(message, one_line(subagent.id))


@contextlib.contextmanager
def reading(thread: Session) -> Iterator[None]:
    """Turns a failure to read its transcript into a message."""
    if not os.path.exists(thread.source_path):
        raise UserError("not_found", f"The transcript {thread.source_path} is gone, and no copy of it was kept.")
    try:
        yield
    except Unreadable as error:
        raise UserError("io_error", f"Cannot read {thread.source_path} ({error}); see claude-find doctor.") from error


def open_fence(text: str) -> str:
    """The fence, with its indent, of the code block that the text ends in. Empty outside one."""
    indent = fence = ""
    for found in _FENCE.finditer(text):
        if not fence:
            indent, fence = found[1], found[2]
        elif found[2].startswith(fence) and not found[3].strip():
            indent = fence = ""
    return indent + fence


def length_of(spans: Iterable[TextSpan]) -> int:
    return sum(span.length for span in spans)


def window(spans: Iterable[TextSpan], start: int, end: int) -> list[TextSpan]:
    """What lies between two offsets, with the spans laid end to end."""
    kept, position = [], 0
    for span in spans:
        first, last = max(start - position, 0), min(end - position, span.length)
        if first < last or (not span.length and start <= position <= end):
            kept.append(TextSpan(span.number, span.start + first, span.start + last))
        position += span.length
    return kept


def both_ends(spans: Sequence[TextSpan], budget: int) -> list[TextSpan]:
    total, head = length_of(spans), (budget + 1) // 2
    if total <= budget:
        return list(spans)
    return window(spans, 0, head) + window(spans, total - (budget - head), total)


def cut(messages: Iterable[Shown], spans: Iterable[TextSpan], tools: bool) -> Selection:
    """The spans' text, with the gaps between. `messages` is a second reading, after the one that gave the spans."""
    kept: dict[int, list[TextSpan]] = defaultdict(list)
    for span in sorted(spans):
        kept[span.number].append(span)
    pieces: list[Shown] = []
    skipped_messages = skipped_chars = 0
    for number, shown in enumerate(messages):
        text, position = shown.message.text, 0
        for span in kept.get(number, ()):
            start, end = _between_words(text, span)
            if shown.is_wanted(tools):
                skipped_chars += start - position
            pieces.append(_piece(shown, start, end, Gap(skipped_messages, skipped_chars)))
            position, skipped_messages, skipped_chars = end, 0, 0
        if shown.is_wanted(tools):
            skipped_messages += 0 if number in kept else 1
            skipped_chars += len(text) - position
    last = Gap(skipped_messages, skipped_chars)
    gaps = [*(piece.gap_before for piece in pieces), last]
    return Selection(pieces, Gap(sum(gap.messages for gap in gaps), sum(gap.chars for gap in gaps)), last)


def _between_words(text: str, span: TextSpan) -> tuple[int, int]:
    """Narrowed to whole words where that costs little, with room for an ellipsis at each end that is cut."""
    end = min(span.end, len(text))
    start = min(span.start, end)
    reach = min(_WORD_SEARCH_CHARS, (end - start) // 8)
    if start:
        start = min(next((at for at in range(start, start + reach) if text[at].isspace()), start) + 1, end)
    if end < len(text):
        end = max(next((at for at in range(end - 1, end - 1 - reach, -1) if text[at].isspace()), end - 1), start)
    return start, end


def _piece(shown: Shown, start: int, end: int, gap: Gap) -> Shown:
    text = shown.message.text
    before = "…" if start > 0 else ""
    after = "…" if end < len(text) else ""
    kept = before + text[start:end] + after if start < end else before or after
    piece = replace(shown, message=replace(shown.message, text=kept), masked=min(shown.masked, kept.count(MASK)))
    return replace(piece, is_partial=end - start < len(text), open_fence=open_fence(text[:start]), gap_before=gap)
