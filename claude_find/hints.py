"""Counts how often a hint has been shown, so that none is shown for ever."""

import contextlib
import os

from index.fs import open_private


def should_show(data_folder: str, hint: str, times: int) -> bool:
    """Counts this showing. Where the count cannot be stored, the hint goes on being shown."""
    folder = os.path.join(data_folder, "hints-shown")
    with contextlib.suppress(OSError):
        os.makedirs(data_folder, mode=0o700, exist_ok=True)
        os.makedirs(folder, mode=0o700, exist_ok=True)
        # One byte is appended for each showing, which needs no lock.
        with open(os.path.join(folder, hint), "ab", opener=open_private) as counter:
            if counter.tell() >= times:
                return False
            counter.write(b".")
    return True
