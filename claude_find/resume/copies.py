"""Puts a session's files where its agent looks for them: from a kept copy, or from another machine's home.

Their source is only read, and no file is ever overwritten.
"""

import os
from collections.abc import Callable
from typing import BinaryIO

from claude_find.app import App
from claude_find.errors import UserError
from claude_find.keep.layout import Family, copies_of, originals_of
from claude_find.settings import Settings
from claude_find.term.terminal import tell
from index.agents import AGENTS
from index.fs import draft_in, make_private_folder, remove_drafts
from index.library import Session
from index.transcripts.events import Unreadable
from index.transcripts.files import COMPRESSED, describe, open_bytes, stamp_of


def is_in_place(session: Session) -> bool:
    return not session.machine and os.path.exists(session.path)


def local_home(session: Session, settings: Settings) -> str:
    """The agent's main home on this machine."""
    return next(home.path for home in settings.homes if home.agent == session.agent)


def local_path(path: str, session: Session, settings: Settings, directory: str | None) -> str | None:
    """Where one of the session's files belongs, for resuming in `directory`. None if it cannot be copied."""
    if not session.source.files or not path.startswith(session.home_path + os.sep):
        return None
    names = path.removeprefix(session.home_path + os.sep).removesuffix(COMPRESSED).split(os.sep)
    home = local_home(session, settings)
    place = AGENTS[session.agent].place_for_copy(names, home, directory and os.path.realpath(directory))
    return os.path.join(home, *place) if place else None


def bring_here(session: Session, app: App, directory: str | None) -> None:
    """The files get the present time, or the agent's next clean-up would delete them."""
    from claude_find.keep.packing import unpack

    if session.machine:
        subagents = [thread for thread in session.subagent_threads if thread.home == session.home]
        paths, read = originals_of(Family(session, subagents)), _read_plain
        targets = [local_path(path, session, app.settings, directory) for path in paths]
        done = f"Copied it from {session.machine} to {local_home(session, app.settings)}"
    else:
        mirror = app.archive.mirror_of(session.agent, session.home_path)
        paths, read = copies_of(Family(session, list(session.subagent_threads)), mirror), unpack
        targets = list(map(mirror.original_of, paths))
        done = f"Put the kept copy back at {session.path}"
    # The transcript comes last, so that a copy that is cut short is made again, and its draft is removed.
    for folder in {os.path.dirname(target) for target in targets if target}:
        remove_drafts(folder)
    for path, target in zip(paths, targets, strict=True):
        try:
            if target and not os.path.lexists(target) and not stamp_of(target):
                _copy(path, target, read)
        except OSError as error:
            raise UserError("cannot_resume", f"Cannot copy {path} to {target}: {describe(error)}.") from error
        except Unreadable as error:
            if path == paths[-1]:
                advice = f"Read what is left with claude-find show {session.id}"
                raise UserError("cannot_resume", f"The copy {path} is damaged: {error}. {advice}") from error
            # The conversation can go on without a subagent's file or a tool's output.
            tell(f"Left out {path}, which is damaged: {error}.")
    tell(done)


def _read_plain(copy: str, out: BinaryIO) -> None:
    import shutil

    with open_bytes(copy) as file:
        shutil.copyfileobj(file, out)


def _copy(path: str, target: str, read: Callable[[str, BinaryIO], None]) -> None:
    make_private_folder(os.path.dirname(target))
    with draft_in(os.path.dirname(target)) as draft:
        read(path, draft.file)
        draft.publish(target, overwrite=False)
