"""A project whose folder is gone: where it may be now, and remembering where it is."""

import os
import time
from pathlib import PurePath, PureWindowsPath

from claude_find.app import App
from claude_find.errors import UserError, not_a_directory
from claude_find.folders import absolute
from claude_find.status import SessionStatus
from claude_find.term import shell
from claude_find.term.terminal import tell
from index.exclusions import Exclusions, Place
from index.library import Session, resolve
from index.projects import Move, below_home, current_directory, project_root


def use_directory(session: Session, app: App, typed: str) -> str:
    """The folder that the person named. If the session's own is gone, this is remembered as its new place."""
    if not typed or not os.path.isdir(absolute(typed)):
        raise UserError("bad_argument", not_a_directory("--dir", typed))
    directory = os.path.realpath(absolute(typed))  # As the agents record it.
    undo = undo_line(session)
    if session.directory and SessionStatus(app).directory_is_gone(session):
        old, new = _moved_folder(session.directory, directory, app)
        move = Move(old, new, time.time(), is_worktree=not {new, directory}.isdisjoint(_repositories(session)))
        with app.editing_user_data() as data:
            data.moves.append(move)
        tell(f"Remembered that {old} is now {new}. To undo that: {undo}")
        if Exclusions(app.settings.config.exclude_projects).matching([Place(directory)]):
            tell("That folder is in exclude_projects, so the project's sessions are no longer listed.")
    elif session.moves and directory != session.directory:
        tell(f"This time only. Its folder is remembered as {session.directory}; to change that, first run: {undo}")
    return directory


def undo_line(session: Session) -> str:
    return f"claude-find resume {shell.quote(session.id)} --forget-move"


def directory_state(session: Session) -> str:
    """For a session whose folder does not exist here. Completes "Its directory is …"."""
    return f"{'not on this machine' if session.machine else 'gone'}: {session.directory}"


def forget_move(session: Session, app: App) -> None:
    """Undoes the latest of the moves that the session has followed."""
    with app.editing_user_data() as data:
        if not session.moves:
            raise UserError("not_found", f"No move is remembered for {session.directory or 'this session'}.")
        latest = session.moves[-1]
        data.moves = [move for move in data.moves if move != latest]
    tell(f"Forgot that {latest.old} moved to {latest.new}.")


def excluded_after_move(ref: str, app: App) -> Session | None:
    """A move into an excluded folder takes the session out of the index, and must still be possible to undo."""
    for session in resolve(list(app.library.excluded_threads()), ref)[0]:
        session.follow(app.library.moves)
        if session.moves:
            return session
    return None


def likely_directories(session: Session, app: App) -> list[str]:
    """For a session whose folder is gone: the repository of its worktree, and the current folder if that fits.

    For one from another machine, the same path in this home folder comes first.
    """
    found = _repositories(session)[:1]
    below = below_home(session.directory or "") if session.machine else None
    if below is not None and os.path.isdir(same_path := absolute(f"~/{below}")):
        found.insert(0, same_path)
    here, gone = current_directory(), _parsed(session.directory or "")
    is_above = here == os.path.expanduser("~") or PurePath(here) in gone.parents
    # A folder that was already in use is another project, unless it has the same name.
    earlier = (other for other in app.library.sessions if other.started < session.started)
    if not is_above and (PurePath(here).name == gone.name or not any(other.directory == here for other in earlier)):
        found.append(here)
    return list(dict.fromkeys(found))


def _repositories(session: Session) -> list[str]:
    """Where a removed worktree's files are in the main checkout."""
    directory = session.directory or ""
    paths = [*session.directory_aliases, project_root(directory)]
    return [os.path.realpath(path) for path in paths if os.path.isdir(path)]


def _moved_folder(directory: str, given: str, app: App) -> tuple[str, str]:
    """The old and new path of the whole project, which may be above the folder that the session worked in."""
    old, new = _parsed(directory), PurePath(given)
    # The person may have named the project's new top, and not the session's subfolder in it.
    for top in old.parents:
        if (
            old.name != new.name
            and not os.path.isdir(top)
            and os.path.isdir(new.joinpath(*old.parts[len(top.parts) :]))
        ):
            return str(top), given
    worked_in = {session.directory for session in app.library.sessions}
    found = directory, given
    while old.name and old.name == new.name and not os.path.isdir(old.parent):
        old, new = old.parent, new.parent
        if str(new) == os.path.expanduser("~"):
            break
        if str(old) in worked_in or old.parent == new.parent or os.path.exists(new / ".git"):
            found = str(old), str(new)
    return found


def _parsed(directory: str) -> PurePath:
    """It may have been recorded on another system."""
    return PureWindowsPath(directory) if PureWindowsPath(directory).drive else PurePath(directory)
