"""`doctor [REF]`"""

import argparse
import sys

from claude_find.app import History
from claude_find.doctor.checkup import check_up
from claude_find.doctor.lookup import diagnose
from claude_find.doctor.prose import diagnosis_lines, report_lines
from claude_find.errors import BAD_USAGE, UserError
from claude_find.term.terminal import Paint, print_json


def run(args: argparse.Namespace, history: History) -> int:
    paint = Paint.for_stream(sys.stdout)
    if args.ref is not None:
        results = diagnose(history, args.ref, args.agent, may_ask=not args.json)
        history.tell_notes()
        answer: object = {"query": args.ref, "results": results}
        text = "\n\n".join("\n".join(diagnosis_lines(result, paint)) for result in results)
    elif args.agent is not None:
        raise UserError("bad_argument", "--agent narrows down a REF. Give one, or leave --agent out.", BAD_USAGE)
    else:
        answer = report = check_up(history)
        text = "\n".join(report_lines(report, paint))
    if args.json:
        print_json(answer)
    else:
        print(text)
    return 0
