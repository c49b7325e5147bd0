"""Runs one command, and turns every expected failure into a sentence and an exit code."""

import io
import os
import sys
from collections.abc import Callable
from importlib import import_module

from claude_find.app import History
from claude_find.cli import parsing
from claude_find.errors import CANCELLED, EXPECTED_ERRORS, FAILED, as_user_error
from claude_find.term.terminal import print_json, tell
from index.store.session_index import CacheDamaged
from index.transcripts.files import describe


def run(argv: list[str], leave: Callable[[int], object] = lambda code: None) -> int:
    """`leave` gets the exit code once all is flushed and closed, and may end the process before anything is freed."""
    _prepare_streams()
    typed = parsing.split([argument.encode(errors="replace").decode() for argument in argv])
    opened: list[History] = []
    try:
        code = _run_flushing(typed, opened)
        for history in opened:
            history.close()
    except KeyboardInterrupt:
        code = CANCELLED
    leave(code)
    return code


def _run_flushing(typed: parsing.Typed, opened: list[History]) -> int:
    try:
        code = _run_reporting(typed, opened)
        sys.stdout.flush()
    except BrokenPipeError:  # `| head` has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        tell(f"Cannot write the output: {describe(error)}.")
        return FAILED
    return code


def _run_reporting(typed: parsing.Typed, opened: list[History]) -> int:
    try:
        return _run_command(typed, opened)
    except SystemExit as exit_request:  # --help, --version, or a signal
        return int(exit_request.code or 0)
    except BrokenPipeError:
        raise
    except EXPECTED_ERRORS as error:
        failure = as_user_error(error)
    if _wants_json(typed):
        print_json(failure.document)
    if not _wants_json(typed) or not sys.stdout.isatty():
        tell(failure.detail)
    # For resolve, exit code 2 means one thing only.
    return FAILED if typed.command == "resolve" and failure.code != "ambiguous" else failure.exit_code


def _run_command(typed: parsing.Typed, opened: list[History]) -> int:
    args = parsing.parse(typed)
    args.command = typed.command
    args.json = _wants_json(typed)
    history = History(args)
    opened.append(history)
    command = import_module(f"claude_find.cli.commands.{typed.command}")
    try:
        return int(command.run(args, history))
    except CacheDamaged:
        history.repair()
        return int(command.run(args, history))


def _wants_json(typed: parsing.Typed) -> bool:
    if "--json" in typed.options or "--format=json" in typed.options:
        return True
    return typed.command == "resolve" and "--pretty" not in typed.options and not sys.stdout.isatty()


def _prepare_streams() -> None:
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # Closed by the caller, as with `2>&-`.
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Into a pipe, Windows would use a code page that lacks most characters.
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="replace")
