"""What both benchmarks share: a clean environment, the two programs, and tables."""

import os
import platform
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

if TYPE_CHECKING:
    from claude_find.app import App

CLAUDE_FIND = str(Path(sys.executable).with_name("claude-find"))


class LabelledQuery(msgspec.Struct):
    query: str
    relevant: list[str]
    kind: str = "all"
    searches: list[str] = []
    repository: str = ""
    """For a query about code, which is asked in a checkout of this repository."""


def read_queries(path: Path) -> list[LabelledQuery]:
    return msgspec.json.Decoder(LabelledQuery).decode_lines(path.read_bytes())


def clean_environment(home: Path, work: Path) -> dict[str, str]:
    """The home is only read: whatever either program stores goes under `work`."""
    folders = {f"XDG_{kind.upper()}_HOME": str(work.resolve() / kind) for kind in ("cache", "config", "data")}
    own = {
        f"CLAUDE_FIND_{kind.upper()}_DIR": str(work.resolve() / kind / "claude-find")
        for kind in ("cache", "config", "data")
    }
    return (
        {"HOME": str(home.resolve()), "PATH": os.defpath, "LANG": "C.UTF-8", "TERM": "xterm-256color"} | folders | own
    )


def open_app(environment: dict[str, str], quiet: bool = False) -> "App":
    """Refreshed, in this process, whose environment is replaced."""
    from claude_find.app import App
    from claude_find.settings import GeneralOptions, load_settings

    os.environ.clear()
    os.environ.update(environment)
    app = App(load_settings(GeneralOptions(quiet=quiet)))
    app.refresh()
    return app


def output_of(command: Sequence[str], environment: dict[str, str]) -> bytes:
    """Exit status 1 only means that nothing was found."""
    done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode not in (0, 1) or b"Traceback" in done.stderr:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr.decode(errors='replace')}")
    return done.stdout


def print_table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for row in (heading, ["---"] * len(heading), *rows):
        print(f"| {' | '.join(row)} |")
    print(flush=True)


def machine() -> str:
    return f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"
