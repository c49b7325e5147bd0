"""`resume REF`"""

import argparse

from claude_find.app import History
from claude_find.records import Records
from claude_find.refs import find_session
from claude_find.resume.command import ResumeOptions
from claude_find.resume.launch import command_line, resume
from claude_find.term.terminal import print_json


def run(args: argparse.Namespace, history: History) -> int:
    session = find_session(history, args.ref, args.agent, "resume", may_ask=not args.json)
    history.tell_notes()
    options = ResumeOptions.from_args(args)
    if not args.print and not args.json:
        return resume(session, history, options)
    line = command_line(session, history, options)
    if args.json:
        print_json(Records(history).of(session, options))
    else:
        print(line)
    return 0
