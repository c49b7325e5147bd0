"""`show REF`"""

import gc
import os
import sys

from msgspec import Struct

from claude_find.app import App
from claude_find.cli.commands import session_for
from claude_find.errors import BAD_USAGE, FAILED, UserError
from claude_find.folders import absolute
from claude_find.records import record
from claude_find.settings import FROM_PICKER
from claude_find.show.commands import CommandList, commands_document, notes, select_commands, to_text
from claude_find.show.export import check_destination, write_export
from claude_find.show.markdown import to_markdown
from claude_find.show.messages import Selection
from claude_find.show.selection import json_document, select_at, select_messages
from claude_find.status import SessionStatus
from claude_find.term.formats import counted
from claude_find.term.terminal import Paint, is_interactive, tell, to_json
from index.library import Session
from index.text.plain import one_line

_FORMATS_BY_SUFFIX = {".json": "json", ".html": "html", ".htm": "html"}


class Args(Struct, kw_only=True):
    ref: str
    agent: str | None = None
    format: str | None = None
    json: bool
    output: str | None = None
    tools: bool
    commands: bool
    copy: bool
    around: str | None = None
    at: str | None = None
    max_chars: int | None = None
    redact: bool | None = None


def run(args: Args, app: App) -> int:
    gc.enable()  # A long transcript makes garbage enough to matter.
    form = _format(args)
    _check_options(args, form)
    is_from_picker = FROM_PICKER in os.environ
    if is_from_picker:  # It may still be indexing, but has already listed this session.
        app.library.accept_partial_index()
    app.refresh(keep=not is_from_picker)
    session = session_for(app, args.ref, args.agent, "show")
    if not is_from_picker:
        app.tell_notes()
    path = None if args.output is None or args.output == "-" else absolute(args.output)
    if path:
        check_destination(path, session, app)
    redact = app.settings.is_inside_agent if args.redact is None else args.redact
    tools = args.tools or form == "html"
    around = None if args.around is None else app.library.matcher(args.around, session)
    if args.commands or args.copy:
        found = select_commands(session, around, redact=redact)
        if args.copy and found.commands:
            found = _copy_one(found, is_ranked=around is not None)
        elif args.max_chars:
            found = found.within(args.max_chars)
        return _print_commands(found, session, form, path, app)
    at = app.library.matcher(args.at, session) if args.at and one_line(args.at) else None
    if at:
        selection = select_at(session, at, tools=tools, redact=redact)
    else:
        selection = select_messages(session, tools=tools, around=around, max_chars=args.max_chars, redact=redact)
    if selection.note:
        tell(selection.note)
        if path or form != "json":
            return FAILED
    if path:
        write_export(path, _render(form, session, selection, app))
        if not app.settings.quiet:
            tell(f"Wrote {counted(len(selection.messages), 'message')} to {path}.")
    elif form == "markdown" and sys.stdout.isatty():
        from claude_find.show.reader import read

        read(session, selection, at)
    else:
        sys.stdout.buffer.write(_render(form, session, selection, app).encode())
    return FAILED if selection.note else 0


def _check_options(args: Args, form: str) -> None:
    wants_commands = args.commands or args.copy
    if args.at is not None and (args.around is not None or args.max_chars or wants_commands):
        raise UserError("bad_argument", "--at gives the whole session. For a part of it, use --around.", BAD_USAGE)
    if wants_commands and form == "html":
        raise UserError("bad_argument", "Commands are written as text or JSON, not as HTML.", BAD_USAGE)
    if args.copy and args.around is None and not is_interactive():
        raise UserError("bad_argument", "Without a terminal to choose on, --copy needs --around QUERY.", BAD_USAGE)


def _copy_one(found: CommandList, is_ranked: bool) -> CommandList:
    """Returns the one that was copied."""
    from claude_find.picker.commands import choose_command
    from claude_find.picker.fzf import Unavailable
    from claude_find.term.clipboard import copy

    chosen = found.best_first[0]
    if not is_ranked:
        by_text = {command.text: command for command in reversed(found.best_first)}
        try:
            chosen = by_text[choose_command(list(dict.fromkeys(command.text for command in found.best_first)))]
        except Unavailable as error:
            raise UserError("io_error", f"The list cannot be shown ({error}). Add --around QUERY.") from error
    tell("Copied:" if copy(chosen.text) else "No clipboard program took it, so the terminal was asked to copy:")
    return CommandList([chosen])


def _print_commands(found: CommandList, session: Session, form: str, path: str | None, app: App) -> int:
    for note in notes(found):
        tell(note)
    if form == "json":
        text = to_json(commands_document(record(session, SessionStatus(app)), found), indent=2) + "\n"
    else:
        text = to_text(found.commands, Paint(styled=False) if path else Paint.for_stream(sys.stdout))
    if not path:
        sys.stdout.write(text)
    elif found.commands:
        write_export(path, text)
        if not app.settings.quiet:
            tell(f"Wrote {counted(len(found.commands), 'command')} to {path}.")
    return 0 if found.commands else FAILED


def _format(args: Args) -> str:
    if args.json and args.format not in (None, "json"):
        raise UserError("bad_argument", f"--json and --format {args.format} disagree. Give one of them.", BAD_USAGE)
    suffix = os.path.splitext(args.output or "")[1].lower()
    return "json" if args.json else args.format or _FORMATS_BY_SUFFIX.get(suffix, "markdown")


def _render(form: str, session: Session, selection: Selection, app: App) -> str:
    if form == "json":
        return to_json(json_document(record(session, SessionStatus(app)), selection), indent=2) + "\n"
    if form == "html":
        from claude_find.show.html import to_html

        return to_html(session, selection)
    return to_markdown(session, selection)
