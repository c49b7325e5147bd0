"""The small JSON files around the transcripts."""

import os

from msgspec import Struct

from index.transcripts.events import Reading
from index.transcripts.files import plain_name, read_small_text
from index.transcripts.json_lines import decode_object

NAME_FILE = "custom-title.json"


class _SideFile(Struct):
    """The fields wanted from the name file, a running process's file and the settings."""

    customTitle: str = ""
    by: str = ""
    pid: int = 0
    sessionId: str = ""
    cleanupPeriodDays: float = 0


def session_folder(path: str) -> str:
    return os.path.join(os.path.dirname(path), plain_name(path).removesuffix(".jsonl"))


def read_side_file(path: str) -> _SideFile:
    return decode_object(read_small_text(path) or "{}", _SideFile, Reading()) or _SideFile()
