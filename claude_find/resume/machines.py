"""Copies a session from another machine's home into the local one. The other home is only read."""

import os

from claude_find.errors import UserError
from claude_find.keep.layout import files_under
from claude_find.settings import Settings
from index.agents import AGENTS
from index.fs import draft_in, make_private_folder
from index.library import Session
from index.transcripts.events import READ_ERRORS
from index.transcripts.files import COMPRESSED, describe, open_bytes, stamp_of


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


def copy_here(session: Session, settings: Settings, directory: str | None) -> None:
    """As for a kept copy, the files get the present time, or the agent's next clean-up would delete them."""
    threads = [session, *(thread for thread in session.subagent_threads if thread.home == session.home)]
    sources = [stamp.path for thread in threads for stamp in thread.source.files]
    others = {*sources, *files_under(AGENTS[session.agent].companions(session.source))} - {session.path}
    # The transcript comes last, so that a copy that is cut short is made again.
    for path in [*sorted(others), session.path]:
        target = local_path(path, session, settings, directory)
        if not target or os.path.lexists(target) or stamp_of(target):
            continue
        try:
            _copy(path, target)
        except READ_ERRORS as error:
            raise UserError("cannot_resume", f"Cannot copy {path} to {target}: {describe(error)}.") from error


def _copy(path: str, target: str) -> None:
    import shutil

    make_private_folder(os.path.dirname(target))
    with open_bytes(path) as file, draft_in(os.path.dirname(target)) as draft:
        shutil.copyfileobj(file, draft.file)
        draft.publish(target, overwrite=False)
