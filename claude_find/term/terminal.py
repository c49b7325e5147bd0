"""Writing to a terminal or a pipe. Results go to stdout, and everything else to stderr."""

import contextlib
import os
import sys
from typing import TYPE_CHECKING, Literal, TextIO, TypeAlias

import msgspec

from index.text.plain import plain

if TYPE_CHECKING:
    from rich.console import Console

Look: TypeAlias = Literal["bold", "dim", "match", "project", "agent", "good", "warning"]

# Only the terminal's own palette, and of that the hues that read on both light and dark backgrounds.
_CODES: dict[Look, str] = {
    "bold": "1",
    "dim": "2",
    "match": "1;31",
    "project": "36",
    "agent": "35",
    "good": "32",
    "warning": "31",
}
_WITHOUT_COLOUR: dict[Look, str] = {"bold": "1", "match": "1;4"}
# JSON allows these raw, but a terminal would act on them and some line splitters break at them.
_UNSAFE_IN_JSON = (*range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A))
_PIPED_COLUMNS = 200


class Paint:
    """Styles text for one stream: in colour, in bold and underline alone under NO_COLOR, or not at all in a pipe."""

    def __init__(self, styled: bool) -> None:
        self.styled = styled
        codes = _WITHOUT_COLOUR if os.environ.get("NO_COLOR") else _CODES
        self._codes = codes if styled else {}

    @classmethod
    def for_stream(cls, stream: TextIO) -> "Paint":
        return cls(stream.isatty() and os.environ.get("TERM") != "dumb")

    def __call__(self, text: str, look: Look) -> str:
        return f"\x1b[{self._codes[look]}m{text}\x1b[0m" if text and look in self._codes else text

    def highlight(self, text: str, spans: list[tuple[int, int]]) -> str:
        pieces, position = [], 0
        for start, end in spans:
            pieces += [text[position:start], self(text[start:end], "match")]
            position = end
        return "".join([*pieces, text[position:]])


def for_stdout(said: str) -> str:
    """Text from the index gets the strict mask, unless it goes to the person's own screen."""
    if sys.stdout.isatty():
        return said
    from index.text.secrets import mask_possible

    return mask_possible(said)


def tell(message: str) -> None:
    with contextlib.suppress(OSError):
        print(plain(message), file=sys.stderr, flush=True)


def to_json(value: object, indent: int = 0) -> str:
    data = msgspec.json.encode(value)
    text = (msgspec.json.format(data, indent=indent) if indent else data).decode()
    for code in _UNSAFE_IN_JSON:
        if chr(code) in text:
            text = text.replace(chr(code), f"\\u{code:04x}")
    return text


def print_json(value: object) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(to_json(value, indent=2).encode() + b"\n")


def console(stream: TextIO | None = None) -> "Console":
    """A rich console that takes text literally. Importing rich is slow, so scripts' paths never ask for one."""
    from rich.console import Console

    return Console(file=stream, markup=False, highlight=False, emoji=False)


def output_columns() -> int:
    """The width to lay out a list for."""
    import shutil

    return shutil.get_terminal_size().columns if sys.stdout.isatty() else _PIPED_COLUMNS


def is_interactive() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stdout.isatty()


def ask(question: str) -> str:
    return ask_verbatim(question).lower()


def confirm(question: str) -> bool:
    return ask(f"{question} [y/N]") in ("y", "yes")


def ask_verbatim(question: str) -> str:
    """`q` and the end of input cancel, as Ctrl-C does."""
    print(question, end=" ", file=sys.stderr, flush=True)
    try:
        answer = sys.stdin.readline()
    except UnicodeDecodeError:
        return "?"
    if not answer or answer.strip().lower() in ("q", "quit"):
        raise KeyboardInterrupt
    return answer.strip()


def read_key() -> str:
    """One key press, with no Enter. What was typed before is dropped."""
    if sys.platform == "win32":
        import msvcrt

        return msvcrt.getwch()
    import termios
    import tty

    modes = termios.tcgetattr(sys.stdin)
    try:
        tty.setcbreak(sys.stdin)
        return os.read(sys.stdin.fileno(), 32).decode(errors="replace")
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, modes)
