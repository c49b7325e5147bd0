"""Signals become exceptions, which end children and remove temporary files on the way out."""

import signal
import sys
from types import FrameType

_ENDING = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT") if hasattr(signal, name)]


def raise_on_signals() -> None:
    for number in _ENDING:
        if signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
            signal.signal(number, _raise)


def die_on_signals() -> None:
    """For a command that has nothing to tidy."""
    for number in _ENDING:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)


def _raise(number: int, frame: FrameType | None) -> None:
    error = KeyboardInterrupt() if number == signal.SIGINT else SystemExit(128 + number)
    importing = _outermost_import(frame)
    if not importing:
        raise error

    def raise_after_import(current: FrameType, event: str, _: object) -> None:
        if current is importing and event == "return":
            raise error

    # An extension module whose import is interrupted can swallow the exception, and crash when it is next used.
    sys.setprofile(raise_after_import)


def _outermost_import(frame: FrameType | None) -> FrameType | None:
    found = None
    while frame:
        if "importlib._bootstrap" in frame.f_code.co_filename:
            found = frame
        frame = frame.f_back
    return found
