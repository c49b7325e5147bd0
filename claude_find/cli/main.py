"""Runs one command, and turns every expected failure into a sentence and an exit code."""

import io
import os
import sys
from collections.abc import Callable
from importlib import import_module

from claude_find.app import App
from claude_find.cli import parsing
from claude_find.errors import CANCELLED, EXPECTED_ERRORS, FAILED, as_user_error
from claude_find.settings import load_settings
from claude_find.term.terminal import print_json, tell


def run(argv: list[str], leave: Callable[[int], object] = lambda code: None) -> int:
    """`leave` gets the exit code once all is flushed and closed, and may end the process before anything is freed."""
    _prepare_streams()
    line = parsing.split([argument.encode(errors="replace").decode() for argument in argv])
    opened: list[App] = []
    try:
        code = _run_command(line, opened)
        sys.stdout.flush()
        for app in opened:
            app.library.close()
    except KeyboardInterrupt:
        code = CANCELLED
    except BrokenPipeError:  # `| head` has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 0
    except OSError as error:
        tell(f"Cannot write the output: {error.strerror}.")
        code = FAILED
    leave(code)
    return code


def _run_command(line: parsing.CommandLine, opened: list[App]) -> int:
    try:
        values = parsing.parse(line)
        app = App(load_settings(parsing.general_options(line, values)))
        opened.append(app)
        if not line.is_named and line.words:
            from claude_find.cli.slips import refuse_slip

            refuse_slip(line.words, app)
        command = import_module(f"claude_find.cli.commands.{line.command}")
        arguments = parsing.command_arguments(command.run, line, values, app.settings)
        return int(app.library.with_repair(lambda: command.run(app, **arguments)))
    except SystemExit as exit_request:  # --help, --version, or a signal
        return int(exit_request.code or 0)
    except BrokenPipeError:
        raise
    except EXPECTED_ERRORS as error:
        failure = as_user_error(error)
    if line.wants_json:
        print_json(failure.document)
    if not line.wants_json or not sys.stdout.isatty():
        tell(failure.detail)
    # For resolve, exit code 2 means one thing only.
    return FAILED if line.command == "resolve" and failure.code != "ambiguous" else failure.exit_code


def _prepare_streams() -> None:
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # Closed by the caller, as with `2>&-`.
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Into a pipe, Windows would use a code page that lacks most characters.
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="replace")
