"""A made-up history for `--demo`, in the agents' own formats so that it takes the same path as a real one."""

import os
import re
import shutil
import time
from datetime import UTC, date, datetime
from pathlib import Path

from claude_find import __version__
from index.fs import file_lock

CODE_FOLDER = Path(__file__).with_name("code")
"""A file that one of the sessions wrote, for trying `FILE:LINE`."""
_TEMPLATES = Path(__file__).with_name("homes")
# In the templates, this day is today and a time is what the clock on the wall shows.
_TEMPLATE_DAY = date(2026, 12, 1)
_ISO_TIME = re.compile(r'(?<=":")(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?=[.\d]*Z")')


def write_history(folder: str, now: float) -> dict[str, str]:
    """Each agent's home under `folder`, with sessions dated back from the local day of `now`.

    The homes are replaced once a day, so that "yesterday" and "last month" keep finding the same sessions.
    """
    homes = {agent: os.path.join(folder, agent) for agent in sorted(os.listdir(_TEMPLATES))}
    marker, today = Path(folder, "written-for"), date.fromtimestamp(now)
    edition = f"{today} {time.timezone} {__version__}".encode()

    def is_written() -> bool:
        return marker.exists() and marker.read_bytes() == edition and all(map(os.path.isdir, homes.values()))

    if not is_written():
        with file_lock(f"{marker}.lock"):
            if not is_written():
                marker.write_bytes(b"")  # First, so that an interrupted run is never taken for a finished one.
                for agent, home in homes.items():
                    _write_home(_TEMPLATES / agent, home, today)
                marker.write_bytes(edition)
    return homes


def _write_home(template: Path, home: str, today: date) -> None:
    def moved(written: str) -> float:
        return (datetime.fromisoformat(written) + (today - _TEMPLATE_DAY)).timestamp()

    def in_utc(found: re.Match[str]) -> str:
        return datetime.fromtimestamp(moved(found[1]), UTC).strftime("%Y-%m-%dT%H:%M:%S")

    if os.path.isdir(home):
        shutil.rmtree(home)
    for source in filter(Path.is_file, template.rglob("*")):
        text, copy = source.read_text(encoding="utf-8"), Path(home, source.relative_to(template))
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(_ISO_TIME.sub(in_utc, text).encode())
        if times := _ISO_TIME.findall(text):
            os.utime(copy, (moved(max(times)),) * 2)
