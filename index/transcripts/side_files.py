"""Long output and long pastes, which clients save to a file and only name in the transcript."""

import contextlib
import os
import re

from index.transcripts.events import READ_ERRORS
from index.transcripts.files import COMPRESSED, open_bytes, stamp_of

END_BYTES = 1_000_000
"""Of a longer file, this much of each end is read."""
# The client's words about the file are this near to one end of a tool's output.
_NOTICE_CHARS = 600
_SAVED_TO = r"(?i)(?:(?:saved|written) (?:to|at)|output,? see|output_path|full output):? *([^\n]+)"
_LEVELS_UP = 6


def saved_output(text: str, folder: str, transcript: str) -> str:
    """The whole of an output of which `text` is a preview. Empty if it is none, or the file is gone."""
    for end in (text[:_NOTICE_CHARS], text[-_NOTICE_CHARS:]):
        for named in re.findall(_SAVED_TO, end) if re.search(folder, end) else ():
            if saved := saved_text(named, folder, transcript):
                return saved
    return ""


def saved_text(named: str, folder: str, transcript: str) -> str:
    """The file that `named` has in a folder whose name matches this pattern.

    It is looked for above the transcript, since the home may have moved. That also keeps a transcript, whose text
    anyone may have written, from naming just any file.
    """
    found = re.search(rf"([\w.-]+)[/\\]({folder})[/\\]((?:[\w-]+[/\\])?[\w -]+?\.\w+|[\w-]+)", named)
    if not found or not transcript or found[1] == "..":
        return ""
    names, above = (found[2], *re.split(r"[/\\]", found[3])), os.path.dirname(transcript)
    for _ in range(_LEVELS_UP):
        if above == os.path.expanduser("~"):
            break
        if stamp := stamp_of(os.path.join(above, found[1], *names)) or stamp_of(os.path.join(above, *names)):
            with contextlib.suppress(*READ_ERRORS):
                return "" if os.path.islink(stamp.path) else _ends(stamp.path, stamp.size)
        above = os.path.dirname(above)
    return ""


def _ends(path: str, size: int) -> str:
    with open_bytes(path) as file:
        head, tail, is_cut = file.read(END_BYTES), b"", False
        if size > 2 * END_BYTES and not path.endswith(COMPRESSED):
            is_cut = bool(file.seek(size - END_BYTES))
        while chunk := file.read(END_BYTES):
            tail, is_cut = (tail + chunk)[-END_BYTES:], is_cut or bool(tail)
    # Only whole lines, so that masking sees the name before a secret.
    data = head.rpartition(b"\n")[0] + b"\n...\n" + tail.partition(b"\n")[2] if is_cut else head + tail
    return "" if b"\0" in data[:1000] else data.decode("utf-8-sig", "replace")
