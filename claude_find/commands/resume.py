"""`resume REF`"""

import argparse

from claude_find.history import History
from claude_find.output.records import Records
from claude_find.output.terminal import print_json
from claude_find.refs import find_session
from claude_find.resuming.command import ResumeOptions
from claude_find.resuming.launch import command_line, resume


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
