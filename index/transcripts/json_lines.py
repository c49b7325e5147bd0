"""Decodes JSON and JSON Lines into typed records, keeping every intact record of a damaged file.

Give every field of a record's `shape` a default: a field of the wrong type is dropped and the rest of the record kept.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from io import BufferedReader
from itertools import islice
from types import UnionType
from typing import Any, TypeVar, Union, get_args, get_origin

import msgspec
from msgspec import UNSET

from index.transcripts.events import READ_ERRORS, ReadContext, Unreadable
from index.transcripts.files import COMPRESSED, open_bytes, plain_name, read_small_text

Record = TypeVar("Record")

# Above the largest image lines seen in reports (60 MB), and small enough to hold in memory twice.
MAX_LINE_BYTES = 80_000_000

# Millions of tiny or damaged lines would take minutes. No transcript comes near these limits.
_MAX_DAMAGED_LINES = 25_000
_FEW_DAMAGED_LINES = 5
_RECORDS_IN_ANY_FILE = 50_000
_MIN_RECORD_BYTES = 40
_MIN_COMPRESSED_RECORD_BYTES = 2

BEYOND_REPAIR = f"over {_MAX_DAMAGED_LINES:,} damaged lines or pieces of lines"

_SKIP_CHUNK_BYTES = 1 << 22
_MAX_FAILED_STARTS = 200
_WRONG_TYPE = "field of the wrong type"
_DECODE_ERRORS = (msgspec.DecodeError, ValueError, RecursionError)


def read_lines(path: str, shape: type[Record], context: ReadContext | None = None, offset: int = 0) -> Iterator[Record]:
    """Each record from `offset` on. `context` gets the skipped lines and, at the end, the offset reached."""
    return limited(_records(path, shape, context or ReadContext(), offset), path)


def limited(items: Iterator[Record], path: str) -> Iterator[Record]:
    """A file's lines or records, as many as its size on disk makes plausible. Raises `Unreadable` if there are more."""
    record_bytes = _MIN_COMPRESSED_RECORD_BYTES if path.endswith(COMPRESSED) else _MIN_RECORD_BYTES
    yield from islice(items, _RECORDS_IN_ANY_FILE + os.path.getsize(path) // record_bytes)
    if next(items, None) is not None:
        raise Unreadable("far more records than a transcript of its size has")


def _records(path: str, shape: type[Record], context: ReadContext, offset: int) -> Iterator[Record]:
    decode = msgspec.json.Decoder(shape).decode
    context.unfinished, context.continuable, has_intact_line = False, True, offset > 0
    with open_bytes(path) as file:
        if offset:
            file.seek(offset)
        for line, size in limited(sized_lines(file), path):
            try:
                record = decode(line)
            except _DECODE_ERRORS:
                if not line:
                    context.skip("line over the size limit")
                elif _is_unfinished(line):
                    # The agent may still be writing it, so the next read starts here again.
                    context.unfinished = True
                    for record in _salvage(line, shape, ReadContext()):
                        context.continuable = False
                        yield record
                    break
                else:
                    for record in _salvage(line, shape, context):
                        has_intact_line = has_intact_line or line.startswith(b"{")
                        yield record
                if is_beyond_repair(context):
                    raise Unreadable(BEYOND_REPAIR) from None
            else:
                has_intact_line = True
                yield record
            offset += size
    context.offset = offset
    if not has_intact_line and _damaged(context) > _FEW_DAMAGED_LINES:
        raise Unreadable("not JSON Lines in UTF-8")


def decode_line(line: bytes, shape: type[Record], context: ReadContext) -> list[Record]:
    """The intact records in one line. Once the file is beyond repair, a damaged line is not searched for them."""
    try:
        return [msgspec.json.decode(line, type=shape)]
    except _DECODE_ERRORS:
        return [] if context.failed_starts > _MAX_DAMAGED_LINES else list(_salvage(line, shape, context))


def read_side_file(path: str, shape: type[Record], context: ReadContext | None = None) -> Record:
    """A small JSON object beside a transcript. Empty if it is missing or damaged."""
    return decode_object(read_small_text(path) or "{}", shape, context) or shape()


def read_document(path: str, shape: type[Record], context: ReadContext | None = None) -> Record:
    """A file that is one JSON object, or an array if `shape` is a list."""
    record = decode_object(document_bytes(path), shape, context)
    if record is None:
        raise Unreadable(f"not a complete JSON {'array' if get_origin(shape) is list else 'object'} in UTF-8")
    return record


def decode_object(data: bytes | str, shape: type[Record], context: ReadContext | None = None) -> Record | None:
    """One JSON object or array, as from a database cell. None, and counted as skipped, if it is not one."""
    try:
        return msgspec.json.decode(data, type=shape)
    except _DECODE_ERRORS:
        context = context or ReadContext()
        value, _ = _parse_at(_text(data) if isinstance(data, bytes) else data.strip(), 0, context)
        if isinstance(value, list if get_origin(shape) is list else dict):
            return fit(value, shape, context)
        context.skip("damaged record")
        return None


def first_records(path: str, shape: type[Record], count: int = 5) -> list[Record]:
    """Enough of a JSON or JSON Lines file to tell which agent wrote it. Empty if it cannot be read."""
    try:
        if plain_name(path).endswith(".json"):
            return [read_document(path, shape)]
        return list(islice(read_lines(path, shape), count))
    except (*READ_ERRORS, ValueError):
        return []


def document_bytes(path: str) -> bytes:
    with open_bytes(path) as file:
        data = file.read(MAX_LINE_BYTES + 1)
    if len(data) > MAX_LINE_BYTES:
        raise Unreadable(f"a file that is read whole, and over {MAX_LINE_BYTES // 1_000_000} MB")
    return data


def sized_lines(file: BufferedReader) -> Iterator[tuple[bytes, int]]:
    """Each line with its size in the file. A line over the limit is given as empty, and many blank ones as one."""
    while line := file.readline(MAX_LINE_BYTES):
        size = len(line)
        if size == MAX_LINE_BYTES and not line.endswith(b"\n"):
            while line and not line.endswith(b"\n"):
                line = file.readline(_SKIP_CHUNK_BYTES)
                size += len(line)
            line = b""
        elif line.isspace():
            size += _skip_blank_lines(file)
        yield line, size


def _skip_blank_lines(file: BufferedReader) -> int:
    """How many bytes were skipped."""
    skipped = 0
    while True:
        ahead = file.peek()
        size = ahead.rfind(b"\n", 0, len(ahead) - len(ahead.lstrip())) + 1
        if not size:
            return skipped
        skipped += len(file.read(size))


def _damaged(context: ReadContext) -> int:
    """A record that only lost a field was read, however many there are."""
    return sum(context.skipped.values()) - context.skipped.get(_WRONG_TYPE, 0)


def is_beyond_repair(context: ReadContext) -> bool:
    return max(_damaged(context), context.failed_starts) > _MAX_DAMAGED_LINES


def _text(data: bytes) -> str:
    return data.decode("utf-8-sig", "replace").strip()


def _is_unfinished(line: bytes) -> bool:
    return not line.endswith(b"\n") and not line.isspace() and _parse_at(_text(line), 0, ReadContext())[0] is None


def _salvage(line: bytes, shape: type[Record], context: ReadContext) -> Iterator[Record]:
    """The intact records in a line that msgspec rejected."""
    if b"\0" in line:
        context.skip("run of NUL bytes")
    for piece in re.split(rb"\0+", line, maxsplit=_MAX_FAILED_STARTS):
        for value in _objects(_text(piece), context):
            if (record := fit(value, shape, context)) is not None:
                yield record


def _objects(text: str, context: ReadContext) -> Iterator[dict[str, Any]]:
    """The whole objects in a line, on which whole and torn records can follow each other in any order."""
    position, failures, in_torn_record = 0, 0, False
    while position < len(text) and failures < _MAX_FAILED_STARTS:
        value, end = _parse_at(text, position, context)
        following = re.compile(r"[^\ufeff \t\r\n]").search(text, end)
        end = following.start() if following else len(text)
        # An object nested in a torn record is followed by a comma or a closing bracket.
        if isinstance(value, dict) and (not in_torn_record or text[end : end + 1] in ("", "{")):
            yield value
            position, in_torn_record = end, False
            continue
        context.failed_starts += 1
        if not in_torn_record:
            context.skip("damaged line" if value is None else "line that is not an object")
        in_torn_record = True
        if value is None:
            failures += 1
        start = re.compile(r'\{\s*"').search(text, max(end, position + 1))
        position = start.start() if start else len(text)


def _parse_at(text: str, position: int, context: ReadContext) -> tuple[Any, int]:
    """The JSON value at `position` and where it ends, or None. Unlike msgspec, `json` accepts lone surrogates."""
    import json

    try:
        value, end = json.JSONDecoder(strict=False).raw_decode(text, position)
        if re.search(r"\\u[dD][89a-fA-F]|[\ud800-\udfff]", text[position:end]):
            value = json.loads(re.sub(r"[\ud800-\udfff]", "\ufffd", json.dumps(value, ensure_ascii=False)))
    except ValueError:
        return None, position
    except RecursionError:
        context.skip("nesting too deep to parse")
        return {}, len(text)
    return value, end


def fit(value: Any, shape: type[Record], context: ReadContext) -> Record | None:
    """Fits an object to `shape`, dropping each field that has the wrong type."""
    try:
        dropped: list[Any] = []
        fitted = _fitted(value, shape, dropped)
        if dropped:
            context.skip(_WRONG_TYPE)
        return msgspec.convert(fitted, shape)
    except (msgspec.ValidationError, RecursionError):
        context.skip("damaged line")
        return None


def _fitted(value: Any, shape: Any, dropped: list[Any]) -> Any:
    """The value itself if it fits, else a copy without the parts that do not. `UNSET` if nothing of it can."""
    if shape is msgspec.Raw:
        return msgspec.Raw(msgspec.json.encode(value))
    with suppress(msgspec.ValidationError):
        msgspec.convert(value, shape)
        return value
    for option in get_args(shape) if get_origin(shape) in (Union, UnionType) else [shape]:
        if isinstance(value, list) and get_origin(option) is list:
            return [item for each in value if (item := _fitted(each, get_args(option)[0], dropped)) is not UNSET]
        if isinstance(value, dict) and (get_origin(option) is dict or hasattr(option, "__struct_fields__")):
            shapes = dict.fromkeys(value, get_args(option)[1]) if get_origin(option) else _field_shapes(option)
            items = ((key, _fitted(value[key], shapes[key], dropped)) for key in value if key in shapes)
            return {key: item for key, item in items if item is not UNSET}
    dropped.append(value)
    return UNSET


@cache
def _field_shapes(shape: Any) -> dict[str, Any]:
    return {field.encode_name: field.type for field in msgspec.structs.fields(shape)}
