"""Puts a kept session back where its agent looks for it."""

import os

from claude_find.errors import UserError
from claude_find.keep.layout import Archive, Family, copies_of
from claude_find.keep.packing import checked_trailer, unpack
from claude_find.term.terminal import tell
from index.fs import draft_in, make_private_folder
from index.library import Session
from index.transcripts.events import Unreadable
from index.transcripts.files import describe


def restore(session: Session, archive: Archive) -> None:
    """The files get the present time, or the agent's next clean-up would delete them again."""
    mirror, transcript = archive.mirror_of(session.agent, session.home_path), archive.copy_of(session)
    try:
        checked_trailer(transcript)
        for copy in copies_of(Family(session, session.subagent_threads), mirror)[:-1]:
            _restore_if_intact(copy, mirror.original_of(copy))
        # Last, so that a restore that is cut short is done again.
        _restore_file(transcript, session.path)
    except Unreadable as error:
        advice = f"Read what is left with claude-find show {session.id}"
        raise UserError("cannot_resume", f"The kept copy {transcript} is damaged: {error}. {advice}") from error
    except OSError as error:
        raise UserError(
            "cannot_resume", f"Cannot put {transcript} back at {session.path}: {describe(error)}."
        ) from error


def _restore_if_intact(copy: str, original: str) -> None:
    """The conversation can go on without a subagent's file or a tool's output."""
    try:
        _restore_file(copy, original)
    except Unreadable as error:
        tell(f"Left out {copy}, which is damaged: {error}.")


def _restore_file(copy: str, original: str) -> None:
    if not os.path.lexists(original):
        make_private_folder(os.path.dirname(original))
        with draft_in(os.path.dirname(original)) as draft:
            unpack(copy, draft.file)
            draft.publish(original, overwrite=False)
