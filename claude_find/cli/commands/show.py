"""`show REF|--last`"""

import gc
import os
import sys

from msgspec import Struct
from msgspec.structs import replace

from claude_find.app import App, FilterOptions
from claude_find.cli.chosen_session import named_or_last
from claude_find.errors import FAILED, UserError
from claude_find.folders import absolute
from claude_find.records import record
from claude_find.settings import FROM_PICKER
from claude_find.show.commands import CommandList, select_commands
from claude_find.show.export import check_destination, is_stream, save_file, write_export
from claude_find.show.messages import Masker
from claude_find.show.parts import ShownPart, Wanted, commands_part, holds_secrets, masked_notice, select_part
from claude_find.show.turns import turn_range
from claude_find.status import SessionStatus
from claude_find.term.terminal import Paint, is_interactive, tell, to_json
from index.library import Session
from index.text.plain import one_line, plain

_FORMATS_BY_SUFFIX = {".json": "json", ".html": "html", ".htm": "html"}


class ShowArgs(Struct, kw_only=True):
    ref: str | None = None
    filters: FilterOptions
    wanted: Wanted
    format: str | None = None
    json: bool
    output: str | None = None
    copy: bool
    redact: bool | None = None


def run(app: App, args: ShowArgs) -> int:
    gc.enable()  # A long transcript makes garbage enough to matter.
    form, wanted = _format(args), replace(args.wanted, commands=args.wanted.commands or args.copy)
    _check_options(args, wanted, form)
    session = _session(args, app)
    path = None if args.output is None or args.output == "-" else absolute(args.output)
    if path:
        check_destination(path, session, app)
    is_on_screen = not path and form == "markdown" and sys.stdout.isatty()
    saves_file = wanted.is_file and path and form != "json" and not is_stream(path)
    is_private = saves_file or (is_on_screen and not app.settings.is_inside_agent)
    redact = not is_private if args.redact is None else args.redact
    if args.copy:
        part = commands_part(_copy_one(session, args, app), redact)
    else:
        part = select_part(session, app, wanted, redact)
    if wanted.is_file and part.masked and args.redact is None:
        raise holds_secrets(session, part)
    if part.amount and path:
        text = _render(form, session, part, app)
        if wanted.file is not None:
            save_file(path, text, may_ask=is_interactive())
        else:
            write_export(path, text)
        if not app.settings.quiet:
            tell(f"Wrote {part.amount} to {path}.")
    elif part.amount and is_on_screen:
        _show_on_screen(session, part, wanted, app)
    elif part.amount or (form == "json" and not path):
        sys.stdout.buffer.write(_render(form, session, part, app).encode())
    sys.stdout.flush()
    for notice in part.notices:
        tell(notice)
    if part.masked:
        tell(f"{masked_notice(part.masked)} --no-redact gives the text as it is.")
    return 0 if part.amount else FAILED


def _session(args: ShowArgs, app: App) -> Session:
    is_from_picker = FROM_PICKER in os.environ
    if is_from_picker:  # It may still be indexing, but has already listed this session.
        app.library.accept_partial_index()
    app.refresh(keep=not is_from_picker)
    session = named_or_last(app, args.ref, args.filters, "show", may_ask=not args.json)
    if not is_from_picker:
        app.tell(app.notices)
    return session


def _check_options(args: ShowArgs, wanted: Wanted, form: str) -> None:
    wanted.check()
    if form == "html" and (wanted.commands or wanted.outline or wanted.diff or wanted.is_file):
        raise UserError("bad_argument", "Only the conversation is written as HTML. This is text or JSON.")
    if args.copy and wanted.around is None and not is_interactive():
        raise UserError("bad_argument", "Without a terminal to choose on, --copy needs --around QUERY.")


def _copy_one(session: Session, args: ShowArgs, app: App) -> CommandList:
    """Returns the one that was copied."""
    from claude_find.picker.fallback import choose_row
    from claude_find.picker.fzf import FzfError
    from claude_find.term.clipboard import copy

    wanted, mask = args.wanted, Masker(app.settings.is_inside_agent if args.redact is None else args.redact)
    around = None if wanted.around is None else app.library.matcher(wanted.around, session)
    found = select_commands(session, around, None if wanted.turn is None else turn_range(wanted.turn, session))
    if not found.commands:
        return found
    chosen = found.best_first[0]
    if not around:
        distinct = list({command.text: command for command in found.commands[::-1]}.values())
        header = "Newest first. Type to narrow, Enter copies, Esc leaves."
        try:
            chosen = distinct[choose_row([mask(command.text) for command in distinct], header, "--exact")]
        except FzfError as error:
            raise UserError("io_error", f"The list cannot be shown ({error}). Add --around QUERY.") from error
    was_taken = copy(mask(chosen.text))
    tell("Copied:" if was_taken else "No clipboard program took it, so the terminal was asked to copy:")
    return CommandList([chosen])


def _show_on_screen(session: Session, part: ShownPart, wanted: Wanted, app: App) -> None:
    from claude_find.show.reader import page_text, read

    if part.selection:
        read(session, part.selection, app.library.matcher(at, session) if (at := one_line(wanted.at or "")) else None)
    elif wanted.diff or wanted.is_file:
        text = part.text(Paint.for_stream(sys.stdout))
        page_text(plain(text) if wanted.is_file else text)
    else:
        sys.stdout.write(part.text(Paint.for_stream(sys.stdout)))


def _format(args: ShowArgs) -> str:
    """A recovered file's own name says nothing about the format."""
    if args.json and args.format not in (None, "json"):
        raise UserError("bad_argument", f"--json and --format {args.format} disagree. Give one of them.")
    suffix = "" if args.wanted.is_file else os.path.splitext(args.output or "")[1].lower()
    return "json" if args.json else args.format or _FORMATS_BY_SUFFIX.get(suffix, "markdown")


def _render(form: str, session: Session, part: ShownPart, app: App) -> str:
    if form == "json":
        return to_json(part.document(record(session, SessionStatus(app))), indent=2) + "\n"
    if form == "html" and part.selection:
        from claude_find.show.html import to_html

        return to_html(session, part.selection)
    return part.text(Paint(styled=False))
