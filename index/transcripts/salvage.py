"""Getting what is intact out of JSON that the fast decoder refused."""

import re
from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec

from index.transcripts.events import Reading

Record = TypeVar("Record")

_MAX_DROPPED_FIELDS = 50
_MAX_FAILED_STARTS = 200
_DEEPEST_NESTING = 100
_MOST_BRACKETS = 1_000_000


def decode_text(data: bytes) -> str:
    return data.decode("utf-8", "replace").lstrip("\ufeff \t\r\n")


def is_whole(line: bytes) -> bool:
    return _parse_prefix(_shallow(decode_text(line)), 0)[0] is not None


def records_in_line(line: bytes, shape: type[Record], reading: Reading) -> Iterator[Record]:
    if b"\0" in line:
        reading.skip("run of NUL bytes")
    for piece in re.split(rb"\0+", line):
        text = decode_text(piece).rstrip()
        if (shallow := _shallow(text)) != text:
            reading.skip("field nested too deeply")
        for value in _objects(shallow, reading):
            if (record := _convert(value, shape, reading)) is not None:
                yield record


def record_in_document(text: str, shape: type[Record], reading: Reading) -> Record | None:
    """Of a document that was cut off, all that came before the cut."""
    value, _ = _parse_prefix(_shallow(text), 0)
    if not isinstance(value, dict):
        reading.skip("damaged record")
        value = _before_the_cut(text) if text else None
    return _convert(value, shape, reading) if isinstance(value, dict) else None


def _before_the_cut(text: str) -> Any:
    import jiter

    try:
        return jiter.from_json(text.partition("\0")[0].encode(errors="replace"), partial_mode=True) or None
    except ValueError:
        return None


def _objects(text: str, reading: Reading) -> Iterator[dict[str, Any]]:
    """Whole records and halves of records can follow each other on one line, in any order."""
    position, failures, is_lost = 0, 0, False
    while position < len(text) and failures < _MAX_FAILED_STARTS:
        value, end = _parse_prefix(text, position)
        following = re.compile(r"[^\ufeff \t\r\n]").search(text, end)
        end = following.start() if following else len(text)
        # What is nested in a broken record is followed by a comma or a closing bracket.
        if isinstance(value, dict) and (not is_lost or text[end : end + 1] in ("", "{")):
            yield value
            position, is_lost = end, False
            continue
        if not is_lost:
            reading.skip("damaged line" if value is None else "line that is not an object")
        failures, is_lost = failures + (value is None), True
        start = re.compile(r'\{\s*"').search(text, max(end, position + 1))
        position = start.start() if start else len(text)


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


def _shallow(text: str) -> str:
    """With null in place of whatever is nested too deeply for a parser."""
    if not _DEEPEST_NESTING < text.count("[") + text.count("{") < _MOST_BRACKETS:
        return text
    pieces, depth, position, cut = [], 0, 0, 0
    for token in re.finditer(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]', text):
        mark = text[token.start()]
        depth += (mark in "[{") - (mark in "]}")
        if mark in "[{" and depth == _DEEPEST_NESTING + 1:
            cut = token.start()
        elif mark in "]}" and depth == _DEEPEST_NESTING:
            pieces += [text[position:cut], "null"]
            position = token.end()
    return "".join([*pieces, text[position:]])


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
