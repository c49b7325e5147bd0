"""Pinning a session, with or without a note."""

from claude_find.app import App
from claude_find.errors import BAD_USAGE, UserError
from index.library import Pin, Session
from index.text.plain import one_line

_NOTE_CHARS = 2000


def pin(session: Session, app: App, note: str | None = None) -> list[str]:
    """Returns what went wrong in keeping a copy. An earlier note stays if `note` is None, and goes if it is empty."""
    if not session.is_listed:
        detail = f"{session.path} is not in the index, so a pin would not show. See claude-find doctor {session.id}"
        raise UserError("not_found", detail)
    if note and len(note) > _NOTE_CHARS:
        detail = f"The note has {len(note):,} characters and the limit is {_NOTE_CHARS:,}."
        raise UserError("bad_argument", detail, BAD_USAGE)
    with app.editing_user_data() as data:
        notes = {each.key: each.note for each in data.pins}
        notes[session.key] = notes.get(session.key) if note is None else one_line(note) or None
        data.pins = [Pin(*key, text) for key, text in notes.items()]
    return app.keep_copies()


def unpin(session: Session, app: App) -> None:
    """Its note goes too. A kept copy stays, since it may be the only one."""
    with app.editing_user_data() as data:
        data.pins = [each for each in data.pins if each.key != session.key]


def toggle_pin(session: Session, app: App) -> str:
    """For one key press. Returns a line on what happened, and never discards a note."""
    if session.annotation:
        return f"It has a note, which would be lost. To unpin it: claude-find pin {session.id} --remove"
    try:
        if session.is_pinned:
            unpin(session, app)
            return "Unpinned."
        return " ".join(["Pinned.", *pin(session, app)])
    except UserError as error:
        return error.detail
