"""Reads Protocol Buffers messages by field number, for clients that do not publish their schemas."""

from collections import defaultdict

from index.transcripts.events import Unreadable

_VARINT, _LENGTH_DELIMITED = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}
_MAX_VARINT_BYTES = 10


class Protobuf:
    """One message. A missing field is empty or zero, and malformed data raises `Unreadable`."""

    def __init__(self, data: bytes) -> None:
        self._numbers: dict[int, int] = {}
        self._blobs: dict[int, list[bytes]] = defaultdict(list)
        position = 0
        while position < len(data):
            key, position = _varint(data, position)
            field, wire_type = divmod(key, 8)
            if wire_type == _VARINT:
                self._numbers[field], position = _varint(data, position)
            elif wire_type == _LENGTH_DELIMITED:
                size, position = _varint(data, position)
                self._blobs[field].append(data[position : position + size])
                position += size
            elif wire_type in _FIXED_BYTES:
                position += _FIXED_BYTES[wire_type]
            else:
                raise Unreadable("damaged protobuf record")
        if position > len(data):
            raise Unreadable("truncated protobuf record")

    def number(self, field: int) -> int:
        return self._numbers.get(field, 0)

    def blobs(self, field: int) -> list[bytes]:
        return self._blobs[field]

    def text(self, field: int) -> str:
        return b"".join(self._blobs[field][-1:]).decode(errors="replace")

    def message(self, field: int) -> "Protobuf":
        return Protobuf(b"".join(self._blobs[field]))

    def messages(self, field: int) -> "list[Protobuf]":
        return [Protobuf(blob) for blob in self._blobs[field]]


def _varint(data: bytes, position: int) -> tuple[int, int]:
    """The value at `position`, and where it ends."""
    value = 0
    for count, byte in enumerate(data[position : position + _MAX_VARINT_BYTES]):
        value |= (byte & 0x7F) << (7 * count)
        if byte < 0x80:
            return value, position + count + 1
    raise Unreadable("truncated protobuf record")
