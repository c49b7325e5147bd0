"""The files that a thread wrote, without those of calls that were refused or failed."""

from msgspec import Struct

from index.text.secrets import mask
from index.transcripts.events import Message

_MAX_FILES = 2000
_PATH_CHARS = 4096
# A call's result comes before this many further writes.
_RECENT_WRITES = 100


class WrittenFiles(Struct):
    settled: dict[str, int] = {}
    recent: list[tuple[str, str, int]] = []
    """The call's id, the path and the row of each write that a result may still take back."""

    def note(self, message: Message, row: int) -> None:
        if message.failed and message.call_id:
            self.recent = [write for write in self.recent if write[0] != message.call_id]
        elif message.wrote:
            # Some providers give every call the same id, and a failure is only about the last of them.
            self.recent = [("" if call == message.call_id else call, path, at) for call, path, at in self.recent]
            self.recent += [(message.call_id, mask(path[:_PATH_CHARS]), row) for path in message.wrote]
            _add(self.settled, self.recent[:-_RECENT_WRITES])
            del self.recent[:-_RECENT_WRITES]

    def rows(self) -> dict[str, int]:
        """Each file with the last row that wrote it."""
        _add(rows := dict(self.settled), self.recent)
        return rows


def _add(rows: dict[str, int], writes: list[tuple[str, str, int]]) -> None:
    for _, path, row in writes:
        if len(rows) < _MAX_FILES or path in rows:
            rows[path] = row
