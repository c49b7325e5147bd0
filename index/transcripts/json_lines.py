"""Typed records out of JSON and JSON Lines, keeping all that is intact in a damaged file."""

import codecs
import io
from collections.abc import Iterator
from typing import BinaryIO

import msgspec

from index.transcripts.events import Reading, Unreadable
from index.transcripts.files import open_bytes
from index.transcripts.salvage import Record, decode_text, is_whole, record_in_document, records_in_line

# Above the largest image lines seen in reports (60 MB), and small enough to hold in memory twice.
MAX_LINE_BYTES = 80_000_000

_SKIP_CHUNK_BYTES = 1 << 22
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_DECODE_ERRORS = (msgspec.DecodeError, ValueError, RecursionError)


def read_lines(path: str, shape: type[Record], reading: Reading, offset: int = 0) -> Iterator[Record]:
    """Each record from `offset` on. `reading` is told what was skipped and, at the end, how far the file was read.

    Give every field of `shape` a default: a field of the wrong type is dropped and the rest of its record kept.
    """
    decode = msgspec.json.Decoder(shape).decode
    reading.unfinished = False
    with open_bytes(path) as file:
        if offset:
            file.seek(offset)
        text = file if offset else _as_utf8(file)
        reading.continuable = text is file
        for line, size in _lines(text):
            if line is None:
                reading.skip("line over the size limit")
            else:
                try:
                    record = decode(line)
                except _DECODE_ERRORS:
                    if not line.endswith(b"\n") and line.strip() and not is_whole(line):
                        # The agent may be in the middle of writing it, so the next reading starts here again.
                        reading.unfinished = True
                        whole = list(records_in_line(line, shape, Reading()))
                        reading.continuable = not whole
                        yield from whole
                        break
                    yield from records_in_line(line, shape, reading)
                else:
                    yield record
            offset += size
    reading.offset = offset


def read_document(path: str, shape: type[Record], reading: Reading) -> Record:
    """A file that is one JSON object."""
    with open_bytes(path) as file:
        data = _as_utf8(file).read(MAX_LINE_BYTES + 1)
    if len(data) > MAX_LINE_BYTES:
        raise Unreadable(f"a JSON document over {MAX_LINE_BYTES // 1_000_000} MB")
    record = decode_object(data, shape, reading)
    if record is None:
        raise Unreadable("not a JSON object")
    return record


def decode_object(data: bytes | str, shape: type[Record], reading: Reading) -> Record | None:
    """One JSON object, as from a database cell; None, and counted as skipped, if it is not one."""
    try:
        return msgspec.json.decode(data, type=shape)
    except _DECODE_ERRORS:
        return record_in_document(decode_text(data) if isinstance(data, bytes) else data, shape, reading)


def _as_utf8(file: BinaryIO) -> BinaryIO:
    """Windows tools save UTF-16."""
    if isinstance(file, io.BufferedReader) and file.peek(2)[:2] in _UTF16_MARKS:
        return io.BytesIO(file.read(MAX_LINE_BYTES).decode("utf-16", "replace").encode())
    return file


def _lines(file: BinaryIO) -> Iterator[tuple[bytes | None, int]]:
    """Each line with its size in the file. An overlong one is None; an indented object counts as one line."""
    while line := file.readline(MAX_LINE_BYTES):
        size = len(line)
        if size == MAX_LINE_BYTES and not line.endswith(b"\n"):
            while line and not line.endswith(b"\n"):
                line = file.readline(_SKIP_CHUNK_BYTES)
                size += len(line)
            yield None, size
        elif size < 8 and line.removeprefix(codecs.BOM_UTF8).rstrip() == b"{":
            block = bytearray(line)
            while len(block) < MAX_LINE_BYTES and (line := file.readline(MAX_LINE_BYTES)):
                block += line
                if line.startswith((b"}", b"{")):
                    break
            yield bytes(block), len(block)
        else:
            yield line, size
