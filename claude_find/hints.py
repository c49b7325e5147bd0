"""Counts how often a hint has been shown, so that none is shown for ever."""

import contextlib
import os

from index.fs import make_own_folder, open_private, own_folder


def should_show(data_folder: str, hint: str, times: int) -> bool:
    """Counts this showing. Where the count cannot be stored, the hint goes on being shown."""
    folder = own_folder(data_folder, "hints-shown")
    with contextlib.suppress(OSError):
        make_own_folder(folder)
        # One byte is appended for each showing, which needs no lock.
        with open(os.path.join(folder, hint), "ab", opener=open_private) as counter:
            if counter.tell() >= times:
                return False
            counter.write(b".")
    return True


def was_shown(data_folder: str, hint: str) -> bool:
    return os.path.exists(os.path.join(own_folder(data_folder, "hints-shown"), hint))
