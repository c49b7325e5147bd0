"""Pinning a session, with or without an annotation."""

import os

from claude_find.app import App
from claude_find.errors import UserError
from claude_find.keep.layout import can_be_kept
from index.agents import AGENTS
from index.library import Pin, Session
from index.text.plain import one_line

_ANNOTATION_CHARS = 2000


def pin(session: Session, app: App, annotation: str | None = None) -> list[str]:
    """Returns why no copy is kept, if so. None leaves an earlier annotation, and an empty one removes it."""
    if not session.is_listed:
        detail = f"{session.path} is not in the index, so a pin would not show. See claude-find doctor {session.id}"
        raise UserError("not_found", detail)
    if annotation and len(annotation) > _ANNOTATION_CHARS:
        detail = f"The note has {len(annotation):,} characters and the limit is {_ANNOTATION_CHARS:,}."
        raise UserError("bad_argument", detail)
    with app.editing_user_data() as data:
        annotations = {each.key: each.annotation for each in data.pins}
        annotations[session.key] = annotations.get(session.key) if annotation is None else one_line(annotation) or None
        data.pins = [Pin(*key, text) for key, text in annotations.items()]
    if not can_be_kept(session.agent):
        return [f"No copy is kept, since {AGENTS[session.agent].label} does not delete its sessions."]
    return app.keep_copies()


def unpin(session: Session, app: App, spare_annotated: bool = False) -> bool:
    """Its annotation goes too, and so does the copy that the pin made. False if it was spared."""
    with app.editing_user_data() as data:  # Another process may have annotated it since this one looked.
        if spare_annotated and any(each.key == session.key and each.annotation for each in data.pins):
            return False
        data.pins = [each for each in data.pins if each.key != session.key]
    if os.path.exists(app.archive.pin_mark_of(session)):
        from claude_find.keep.writer import drop_pin_copy

        drop_pin_copy(session, app.library, app.archive)
    return True


def toggle_pin(session: Session, app: App) -> str:
    """For one key press. Returns a line on what happened, and never discards an annotation."""
    if not session.is_pinned:
        return " ".join(["Pinned.", *pin(session, app)])
    if unpin(session, app, spare_annotated=True):
        return "Unpinned."
    return f"It has a note, which would be lost. To unpin it: claude-find pin {session.id} --remove"
