"""What goes into the full text: for each thread a heading (position 0) and its passages."""

import re
import zlib
from array import array
from collections.abc import Iterable
from functools import cache
from typing import TypeVar

import msgspec
from msgspec import Struct

from index.store.session_index import CacheDamaged, Entry
from index.text.terms import exact_forms, rough, stem_text
from index.transcripts.events import Message, Role, ToolUse, Usage
from index.zstd import zstd

# The fields that stems are counted in; the heading has the last two. Tool text is five times the talk and ranks as
# well by mere presence, so it is only among a passage's exact forms.
USER, ASSISTANT, TITLE, PLACE = "u", "a", "h", "p"

Unpacked = TypeVar("Unpacked")


class Piece(Struct, array_like=True, gc=False):
    """What is kept of a message, or a part of that."""

    role: Role
    text: str
    time: float | None = None
    turn: int | None = None
    """How many prompts there have been, counting this one. None before the first."""
    is_command: bool = False


class Passage(Struct, array_like=True):
    """A user turn and all that follows it, or a piece of that."""

    talk: list[Piece] = []
    tool: list[Piece] = []
    added_lines: set[int] = set()
    """The hash of each line that its edits added to a file."""


class CallLog(Struct, array_like=True):
    model_calls: list[Usage] = []
    tool_calls: list[ToolUse] = []


class Document(Struct, array_like=True, gc=False):
    position: int
    stems: str
    """JSON: the stems of each field."""
    exact: str
    stored: dict[str, bytes]
    added_lines: str = ""


def passage_document(position: int, talk: list[Piece], tool: list[Piece], added_lines: Iterable[int] = ()) -> Document:
    user = rough("\n".join([piece.text for piece in talk if piece.role == "user"]))
    assistant = rough("\n".join([piece.text for piece in talk if piece.role != "user"]))
    stems = {USER: stem_text(user), ASSISTANT: stem_text(assistant)}
    exact = exact_forms(b" ".join((user, assistant, rough("\n".join([piece.text for piece in tool])))))
    stored = {"talk": pack(talk), "tool": pack(tool), "talk_stems": pack(stems[USER] + stems[ASSISTANT])}
    return Document(position, msgspec.json.encode(stems).decode(), exact, stored, line_terms(added_lines))


def heading_document(entry: Entry, wrote: Iterable[str], call_log: bytes, checkpoint: bytes) -> Document:
    thread = entry.thread
    title = " ".join(filter(None, (thread.name, thread.generated_title)))
    folders = re.split(r"[/\\]", thread.directory or "")[-2:]
    file_names = {path.replace("\\", "/").rpartition("/")[2]: None for path in wrote}
    place = " ".join([*folders, *thread.earlier_branches, thread.branch or "", *file_names])
    prepared = {TITLE: rough(title), PLACE: rough(place)}
    stems = {field: stem_text(text) for field, text in prepared.items()}
    stored = {"talk": pack([Piece("summary", title)]), "tool": pack([Piece("tool", place)])}
    stored |= {"call_log": call_log, "checkpoint": checkpoint}
    exact = exact_forms(b" ".join(prepared.values()))
    return Document(0, msgspec.json.encode(stems).decode(), exact, stored)


def line_hashes(text: str) -> list[int]:
    """One for each line, whatever its white space. That of a blank line is 0."""
    return list(map(zlib.crc32, text.encode(errors="replace").translate(None, b" \t\r").split(b"\n")))


def added_line_hashes(call: Message) -> set[int]:
    """Of its edits, or of a command with a here-document, which may well write a file."""
    hashes = set(line_hashes(call.command)) if "<<" in call.command and not call.edits else set()
    for edit in call.edits:
        hashes |= set(line_hashes(edit.added_text())).difference(line_hashes(edit.old))
    return hashes


def line_terms(hashes: Iterable[int]) -> str:
    return array("I", hashes).tobytes().hex(" ", 4)


def pack(value: object) -> bytes:
    return _compressor().compress(msgspec.msgpack.encode(value), zstd.ZstdCompressor.FLUSH_FRAME)


def unpack(data: bytes, shape: type[Unpacked]) -> Unpacked:
    try:
        return msgspec.msgpack.decode(zstd.ZstdDecompressor().decompress(data), type=shape)
    except (zstd.ZstdError, msgspec.DecodeError, ValueError, MemoryError) as error:
        raise CacheDamaged(str(error)) from error


@cache
def _compressor() -> zstd.ZstdCompressor:
    parameter = zstd.CompressionParameter
    return zstd.ZstdCompressor(options={parameter.compression_level: 1, parameter.checksum_flag: 1})
