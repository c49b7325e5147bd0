"""An agent's log of what was typed, in all sessions at once. It outlasts the transcripts.

The log is scanned once, and from then on only where it has grown, for the lines of each session. A session's source
lists those lines in its `detail`, so it is read again only when it gains one.
"""

import os
import re
import zlib
from collections.abc import Callable, Iterator
from importlib import import_module
from io import BufferedReader

import msgspec
from msgspec import Struct

from index.hashes import stable_hash
from index.transcripts.events import Event, Kind, Message, ReadContext, Source, Stamp
from index.transcripts.files import open_without_blocking, read_small_text, sampled_hash
from index.transcripts.json_lines import sized_lines

_HASHED_BYTES = 16_000
_DAY_SECONDS = 86_400
MAX_LOG_BYTES = 500_000_000
# Each costs every run a little time, as it is an entry of the index.
MAX_SESSIONS = 10_000


class LoggedPrompt(Struct, gc=False):
    session_id: str
    text: str
    time: float | None
    kind: Kind = "text"
    directory: str | None = None
    moves_to: str | None = None
    """The directory that this command changes to."""
    pastes: dict[str, str] = {}
    """For each placeholder in the text, the name of the file in `PromptLog.paste_folder` that it stands for."""

    @property
    def has_id(self) -> bool:
        return re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9-]{0,99}", self.session_id) is not None

    @property
    def group_id(self) -> str:
        """Old clients logged no session id. One day's prompts in one directory then stand for a session."""
        if self.has_id:
            return self.session_id
        return f"{stable_hash((self.directory, (self.time or 0) // _DAY_SECONDS)):016x}"


class SessionLines(Struct, array_like=True, gc=False):
    offsets: list[int] = []
    checksum: int = 0
    pastes: list[str] = []


class LogScan(Struct):
    """Where each session's lines are. It holds no text and no id, since it covers excluded projects too."""

    stamp: Stamp | None = None
    content_hash: int | None = None
    read_to: int = 0
    failed_starts: int = 0
    sessions: dict[str, SessionLines] = {}
    """By `key_of` the id."""


def key_of(session_id: str) -> str:
    return f"{stable_hash(session_id):x}"


class PromptLog(Struct, frozen=True):
    module: str
    """Its `logged_prompts` decodes a line. It is imported only when the log has changed."""
    id_in_name: Callable[[str], str]
    """The session that a transcript is named after."""
    paste_folder: str = ""
    """The folder in the home for pasted text that is too long for the log."""
    file: str = "history.jsonl"

    def decoder(self) -> Callable[[bytes, ReadContext], Iterator[LoggedPrompt]]:
        return import_module(self.module).logged_prompts  # type: ignore[no-any-return]

    def scan(self, log: Stamp, earlier: LogScan) -> LogScan:
        """Continues `earlier`, in place, if the log has only grown since."""
        if earlier.stamp == log:
            return earlier
        old_size = earlier.stamp.size if earlier.stamp else log.size
        has_grown = old_size < log.size and sampled_hash(log.path, old_size, _HASHED_BYTES) == earlier.content_hash
        scan = earlier if has_grown else LogScan()
        scan.stamp, scan.content_hash = log, sampled_hash(log.path, log.size, _HASHED_BYTES)
        decode, context = self.decoder(), ReadContext(failed_starts=scan.failed_starts)
        with _open(log.path) as file:
            file.seek(offset := scan.read_to)
            for line, size in sized_lines(file):
                for prompt in decode(line, context):
                    lines = scan.sessions.setdefault(key_of(prompt.group_id), SessionLines())
                    if offset not in lines.offsets[-1:]:
                        lines.offsets.append(offset)
                    lines.checksum = zlib.crc32(line, lines.checksum)
                    lines.pastes += prompt.pastes.values()
                offset += size
                if line.endswith(b"\n"):  # Otherwise the agent may still be writing it.
                    scan.read_to = offset
        scan.failed_starts = context.failed_starts
        return scan

    def read(self, source: Source, context: ReadContext) -> Iterator[Event]:
        from index.transcripts.fields import typed_command

        thread, logged_directory = context.thread, None
        decode = self.decoder()
        thread.prompts_only, thread.resumable = True, False
        for prompt in (prompt for line in _lines_of(source) for prompt in decode(line, ReadContext())):
            if key_of(prompt.group_id) != source.key:
                continue
            thread.session_id, thread.has_derived_id = prompt.group_id, not prompt.has_id
            thread.created = thread.created or prompt.time
            if prompt.directory != logged_directory:
                thread.move_to(logged_directory := prompt.directory)
            thread.move_to(prompt.moves_to)
            text = prompt.text
            for placeholder, name in prompt.pastes.items():
                pasted = read_small_text(os.path.join(os.path.dirname(source.path), self.paste_folder, name))
                text = text.replace(placeholder, pasted or placeholder)
            if prompt.kind == "local" and text.startswith("/rename "):
                thread.name = text.removeprefix("/rename ").strip()
            if text.startswith("!"):
                yield typed_command(text[1:], prompt.time)
            elif text:
                yield Message("user", text, prompt.time, prompt.kind)


def source_for(path: str, key: str, lines: SessionLines, paste_files: set[str]) -> Source:
    present = SessionLines(lines.offsets, lines.checksum, [name for name in lines.pastes if name in paste_files])
    return Source(path, (), key, msgspec.json.encode(present).decode())


def _lines_of(source: Source) -> Iterator[bytes]:
    """Every line of the log for a source from the index, which does not store the `detail`."""
    with _open(source.path) as file:
        if not source.detail:
            yield from (line for line, _ in sized_lines(file))
            return
        for offset in msgspec.json.decode(source.detail, type=SessionLines).offsets:
            file.seek(offset)
            yield next(sized_lines(file), (b"", 0))[0]


def _open(path: str) -> BufferedReader:
    """Not `open_bytes`, whose large buffer would be filled at every seek."""
    return open(path, "rb", opener=open_without_blocking)
