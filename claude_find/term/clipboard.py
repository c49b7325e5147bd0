"""Puts text on the clipboard."""

import base64
import contextlib
import shutil
import subprocess

_PROGRAMS = (
    ["pbcopy"],
    ["wl-copy"],
    ["xclip", "-selection", "clipboard"],
    ["xsel", "--input", "--clipboard"],
    ["clip.exe"],
)


def copy(text: str) -> bool:
    """True if a clipboard program took it. Otherwise the terminal is asked, which gives no answer."""
    for command in _PROGRAMS:
        if shutil.which(command[0]):
            with contextlib.suppress(OSError, subprocess.SubprocessError):
                quietly = subprocess.DEVNULL
                subprocess.run(command, input=text.encode(), stdout=quietly, stderr=quietly, timeout=2, check=True)
                return True
    with contextlib.suppress(OSError), open("/dev/tty", "wb") as terminal:
        terminal.write(b"\x1b]52;c;" + base64.b64encode(text.encode()) + b"\x07")
    return False
