"""Writes an export where it can harm no history."""

import contextlib
import os
from collections.abc import Iterator

from claude_find import folders
from claude_find.app import App
from claude_find.errors import FAILED, UserError
from claude_find.keep.layout import Archive
from claude_find.term.terminal import confirm
from index.agents import AGENTS
from index.fs import replace_file
from index.library import Session
from index.transcripts.events import READ_ERRORS
from index.transcripts.files import describe


def check_destination(path: str, session: Session, app: App) -> None:
    real = os.path.realpath(path)
    if os.path.isfile(real) and _is_transcript(real, session):
        raise UserError("bad_argument", f"{path} is a transcript, so it stays as it is. Name another file.")
    for folder, what in _protected_folders(app):
        if _is_inside(path, folder) or _is_inside(real, folder):
            raise UserError("bad_argument", f"{path} is inside {what}. Name a file somewhere else.")


def is_stream(path: str) -> bool:
    """A device or a pipe, such as /dev/stdout: it must not be replaced, and anybody may be reading it."""
    return os.path.exists(path) and not os.path.isfile(path)


def save_file(path: str, content: str, may_ask: bool) -> None:
    """A recovered file goes where the real one may be, so it replaces none unless the person says so."""
    if os.path.isfile(path) and not (may_ask and confirm(f"{path} exists. Replace it?")):
        raise UserError("bad_argument", f"{path} exists, and stays as it is. Name another file.", FAILED)
    write_export(path, content)


def write_export(path: str, text: str) -> None:
    """Only its owner may read the file, even where it replaces one that others could."""
    try:
        if is_stream(path):
            with open(path, "wb") as stream:
                stream.write(text.encode())
        else:
            replace_file(os.path.realpath(path), text.encode())
    except BrokenPipeError:
        raise
    except OSError as error:
        raise UserError("io_error", f"Cannot write {path}: {describe(error)}.") from error


def _protected_folders(app: App) -> Iterator[tuple[str, str]]:
    """Also the homes that this run's options have replaced."""
    yield Archive(folders.data_folder()).folder, "the folder of kept transcripts"
    for machine_home in app.settings.machine_homes:
        yield machine_home.path, f"a home of {AGENTS[machine_home.agent].label} on {machine_home.origin.machine}"
    for name, agent in AGENTS.items():
        in_use = [home.path for home in app.settings.homes if home.agent == name]
        usual = [*agent.default_homes(os.environ), *agent.default_homes({}), *app.settings.config.homes.get(name, ())]
        for home in filter(None, in_use + usual):
            yield folders.absolute(home), f"a home of {agent.label}"


def _is_inside(path: str, folder: str) -> bool:
    """By identity and not by name, which links and file systems that ignore case would get around."""
    while path != (parent := os.path.dirname(path)):
        with contextlib.suppress(OSError):
            if os.path.samefile(parent, folder):
                return True
        path = parent
    return False


def _is_transcript(path: str, session: Session) -> bool:
    if path == os.path.realpath(session.source_path):
        return True
    for agent in AGENTS.values():
        with contextlib.suppress(*READ_ERRORS):
            if agent.source_at(path):
                return True
    return False
