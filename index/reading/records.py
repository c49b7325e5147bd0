"""Typed records out of JSON and JSON Lines, keeping all that is intact in a damaged file."""

import codecs
import io
import re
from collections.abc import Iterator
from typing import Any, BinaryIO, TypeVar

import msgspec

from index.reading.files import open_bytes
from index.reading.model import Reading, Unreadable

Record = TypeVar("Record")

# Above the largest image lines seen in reports (60 MB), and small enough to hold in memory twice.
MAX_LINE_BYTES = 80_000_000

_SKIP_CHUNK_BYTES = 1 << 22
_MAX_DROPPED_FIELDS = 50
_MAX_SALVAGE_ATTEMPTS = 200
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
                    if not line.endswith(b"\n") and line.strip() and not _is_whole(line):
                        # The agent may be in the middle of writing it, so the next reading starts here again.
                        reading.unfinished = True
                        whole = list(_salvage(line, shape, Reading()))
                        reading.continuable = not whole
                        yield from whole
                        break
                    yield from _salvage(line, shape, reading)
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
        text = _decode_text(data) if isinstance(data, bytes) else data
    value, _ = _parse_prefix(text, 0)
    if isinstance(value, dict):
        return _convert(value, shape, reading)
    reading.skip("damaged record")
    return None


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


def _is_whole(line: bytes) -> bool:
    return _parse_prefix(_decode_text(line), 0)[0] is not None


def _decode_text(data: bytes) -> str:
    return data.decode("utf-8", "replace").lstrip("\ufeff \t\r\n")


def _salvage(line: bytes, shape: type[Record], reading: Reading) -> Iterator[Record]:
    """The whole records in a line that the fast decoder refused."""
    if b"\0" in line:
        reading.skip("run of NUL bytes")
    for piece in re.split(rb"\0+", line):
        text = _decode_text(piece).rstrip()
        position = 0
        while position < len(text):
            value, position_after = _parse_prefix(text, position)
            if not isinstance(value, dict):
                reading.skip("damaged line" if value is None else "line that is not an object")
                value, position_after = _glued_record(text, position), len(text)
            if value is not None and (record := _convert(value, shape, reading)) is not None:
                yield record
            following = re.compile(r"[^\ufeff \t\r\n]").search(text, position_after)
            position = following.start() if following else len(text)


def _glued_record(text: str, start: int) -> dict[str, Any] | None:
    """The record that was written straight after half of another: the object that ends where the line ends."""
    if not text.endswith("}"):
        return None
    # Objects nested in the broken record follow a colon, comma or bracket, so those starts are tried last.
    for opening in (r'(?<![:,\[])(?<![:,] )\{\s*"', r'\{\s*"'):
        starts = re.compile(opening).finditer(text, start + 1)
        for match, _ in zip(starts, range(_MAX_SALVAGE_ATTEMPTS), strict=False):
            value, end = _parse_prefix(text, match.start())
            if end == len(text) and isinstance(value, dict):
                return value
    return None


def _parse_prefix(text: str, position: int) -> tuple[Any, int]:
    """The JSON value at `position` and where it ends. The standard parser forgives what msgspec does not."""
    import json

    try:
        value, end = json.JSONDecoder(strict=False).raw_decode(text, position)
        if re.search(r"\\u[dD][89a-fA-F]|[\ud800-\udfff]", text[position:end]):
            value = json.loads(re.sub(r"[\ud800-\udfff]", "\ufffd", json.dumps(value, ensure_ascii=False)))
    except (ValueError, RecursionError):
        return None, position
    return value, end


def _convert(value: dict[str, Any], shape: type[Record], reading: Reading) -> Record | None:
    """Fits an object to `shape`, dropping each field that has the wrong type."""
    for attempt in range(_MAX_DROPPED_FIELDS):
        try:
            return msgspec.convert(value, shape)
        except msgspec.ValidationError as error:
            if attempt == 0:
                reading.skip("field of the wrong type")
            if not _drop_field(value, str(error).rpartition("`$")[2]):
                return None
        except RecursionError:
            break
    reading.skip("damaged line")
    return None


def _drop_field(value: Any, location: str) -> bool:
    """Removes what msgspec's error location names, such as `.message.content[2].text`."""
    named = location.partition("[...]")[0]
    steps = [name or int(position) for name, position in re.findall(r"\.([^.\[`]+)|\[(\d+)\]", named)]
    try:
        for step in steps[:-1]:
            value = value[step]
        del value[steps[-1]]
    except (LookupError, TypeError):
        return False
    return True
