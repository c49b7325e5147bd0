"""`show REF`"""

import argparse
import gc
import os
import sys

from claude_find.app import History
from claude_find.errors import BAD_USAGE, FAILED, UserError
from claude_find.folders import absolute
from claude_find.records import Records
from claude_find.refs import find_session
from claude_find.show.export import check_destination, write_export
from claude_find.show.markdown import to_markdown
from claude_find.show.messages import json_document, select_messages
from claude_find.show.model import Selection
from claude_find.term.formats import counted
from claude_find.term.terminal import tell, to_json
from index.sessions.catalog import Session

_FORMATS_BY_SUFFIX = {".json": "json", ".html": "html", ".htm": "html"}


def run(args: argparse.Namespace, history: History) -> int:
    gc.enable()  # A long transcript makes garbage enough to matter.
    form = _format(args)
    session = find_session(history, args.ref, args.agent, "show")
    history.tell_notes()
    path = None if args.output in (None, "-") else absolute(args.output)
    if path:
        check_destination(path, session, history)
    redact = bool(history.callers) if args.redact is None else args.redact
    tools = args.tools or form == "html"
    selection = select_messages(session, tools=tools, around=args.around, max_chars=args.max_chars, redact=redact)
    if selection.note:
        tell(selection.note)
        if path or form != "json":
            return FAILED
    if path:
        write_export(path, _render(form, session, selection, history))
        if not history.quiet:
            tell(f"Wrote {counted(len(selection.messages), 'message')} to {path}.")
    elif form == "markdown" and sys.stdout.isatty():
        _page(session, selection)
    else:
        sys.stdout.buffer.write(_render(form, session, selection, history).encode())
    return FAILED if selection.note else 0


def _format(args: argparse.Namespace) -> str:
    if args.json and args.format not in (None, "json"):
        raise UserError("bad_argument", f"--json and --format {args.format} disagree. Give one of them.", BAD_USAGE)
    suffix = os.path.splitext(args.output or "")[1].lower()
    return "json" if args.json else args.format or _FORMATS_BY_SUFFIX.get(suffix, "markdown")


def _render(form: str, session: Session, selection: Selection, history: History) -> str:
    if form == "json":
        return to_json(json_document(Records(history).of(session), selection), indent=2) + "\n"
    if form == "html":
        from claude_find.show.html import to_html

        return to_html(session, selection)
    return to_markdown(session, selection)


def _page(session: Session, selection: Selection) -> None:
    from claude_find.show.pager import page
    from claude_find.show.terminal import to_terminal

    page(to_terminal(session, selection))
