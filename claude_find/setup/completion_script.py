"""A shell's completion script, generated from the command line's own parser."""

import argparse
import copy
import re
from collections.abc import Iterator

import shtab

from claude_find.setup.edits import SIGNATURE

_DEFAULT_COMMAND = "search"
_PATH_METAVARS = {"FILE": shtab.FILE, "PATH": shtab.FILE, "DIR": shtab.DIRECTORY}
# shtab's advice on installing the script by hand, which is not how it got there.
_USAGE_COMMENT = re.compile(r"^# Usage:\n(?:#.*\n)*", re.MULTILINE)


def completion_script(parser: argparse.ArgumentParser, shell: str) -> str:
    parser = copy.deepcopy(parser)
    _offer_default_command_options(parser)
    for action in _all_actions(parser):
        if action.metavar in _PATH_METAVARS:
            vars(action).setdefault("complete", _PATH_METAVARS[str(action.metavar)])
    script = _USAGE_COMMENT.sub("", shtab.complete(parser, shell), count=1)
    # Last, because zsh wants its #compdef on the first line.
    return f"{script.rstrip()}\n\n# {SIGNATURE}.\n"


def _offer_default_command_options(parser: argparse.ArgumentParser) -> None:
    """The word `search` can be left out, so its options belong at the top level too."""
    if search := _commands(parser).get(_DEFAULT_COMMAND):
        taken = {option for action in parser._actions for option in action.option_strings}
        parser._actions += [
            each for each in search._actions if each.option_strings and taken.isdisjoint(each.option_strings)
        ]


def _commands(parser: argparse.ArgumentParser) -> dict[str, argparse.ArgumentParser]:
    return next((action.choices for action in parser._actions if isinstance(action, argparse._SubParsersAction)), {})


def _all_actions(parser: argparse.ArgumentParser) -> Iterator[argparse.Action]:
    yield from parser._actions
    for command in _commands(parser).values():
        yield from _all_actions(command)
