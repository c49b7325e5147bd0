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
from claude_find.show.export import check_destination, write_export
from claude_find.show.markdown import to_markdown
from claude_find.show.messages import Selection
from claude_find.show.selection import json_document, select_at, select_messages
from claude_find.status import SessionStatus
from claude_find.term.formats import counted
from claude_find.term.terminal import tell, to_json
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
    around: str | None = None
    at: str | None = None
    max_chars: int | None = None
    redact: bool | None = None


def run(args: Args, app: App) -> int:
    gc.enable()  # A long transcript makes garbage enough to matter.
    form = _format(args)
    if args.at is not None and (args.around is not None or args.max_chars):
        raise UserError("bad_argument", "--at gives the whole session. For a part of it, use --around.", BAD_USAGE)
    app.refresh()
    session = session_for(app, args.ref, args.agent, "show")
    app.tell_notes()
    path = None if args.output is None or args.output == "-" else absolute(args.output)
    if path:
        check_destination(path, session, app)
    redact = app.settings.is_inside_agent if args.redact is None else args.redact
    tools = args.tools or form == "html"
    around = None if args.around is None else app.library.locator(args.around)
    at = app.library.locator(args.at) if args.at and one_line(args.at) else None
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
