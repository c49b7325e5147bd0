"""From the typed words to a command and its typed arguments."""

import argparse
import re
import sys
from collections.abc import Callable
from typing import Any, NoReturn

import msgspec
from msgspec import Struct

from claude_find import __version__
from claude_find.cli.options import ANY_HOME, COMMANDS, HOME_OPTIONS, Option, Subcommand
from claude_find.errors import UserError
from claude_find.settings import GeneralOptions, NamedBy, Settings
from claude_find.term import shell
from index.agents import AGENTS
from index.library import is_period

PROGRAM = "claude-find"


class CommandLine(Struct, frozen=True):
    command: str
    is_named: bool
    """False for a search that nothing marks as one, which may be a slip."""
    options: list[str]
    """Each joined to its value by `=`, so that a value may begin with a dash."""
    words: list[str]

    @property
    def wants_json(self) -> bool:
        """Known before the options are parsed, so that a mistake in them is reported as JSON too."""
        if "--json" in self.options or "--format=json" in self.options:
            return True
        return self.command == "resolve" and "--pretty" not in self.options and not sys.stdout.isatty()


def split(argv: list[str]) -> CommandLine:
    """The first word selects a command only if it names one that has room for the words after it."""
    groups = [HOME_OPTIONS, *(group for command in COMMANDS.values() for group in command.groups.values())]
    with_value = {flag for group in groups for option in group if option.takes_value for flag in option.flags}
    before: list[str] = []
    after: list[str] = []
    words: list[str] = []
    first_is_literal = False
    remaining = iter(argv)
    for argument in remaining:
        options = after if words else before
        if argument == "--":
            first_is_literal = not words
            words += remaining
        elif argument in with_value:
            value = next(remaining, None)
            options.append(argument if value is None else f"{argument}={value}")
        elif argument.partition("=")[0] in with_value or _looks_like_option(argument):
            options.append(argument)
        else:
            words.append(argument)
    if words[:1] == ["help"] and not first_is_literal and len(words) <= 2 and set(words[1:]) <= {*COMMANDS, "help"}:
        return CommandLine(words[-1], True, ["--help"], []) if words[-1] in COMMANDS else split(["--help"])
    if first_is_literal or not words or not _is_command(words[0], words[1:], after):
        return CommandLine("search", first_is_literal, before + after, words)
    replaced = {flag for option in after if (flag := option.partition("=")[0]).endswith("-home")}
    return CommandLine(words[0], True, [o for o in before if o.partition("=")[0] not in replaced] + after, words[1:])


def _is_command(name: str, rest: list[str], options: list[str]) -> bool:
    """An option that a search does not have was meant for the command, whether or not that has it."""
    if name not in COMMANDS:
        return False
    groups = [HOME_OPTIONS, *COMMANDS["search"].groups.values()]
    known = {flag for group in groups for option in group for flag in option.flags}
    return fits(name, rest) or any(option.partition("=")[0] not in known for option in options)


def fits(name: str, words: list[str]) -> bool:
    if name == "timeline" and words:  # Dates and ranges were meant as a period, even if they are none.
        is_dated = all(re.search(r"^\d{4}-[\dW]|\.\.(?![./])|^(?:week|of|from|to)$", word) for word in words)
        return is_dated or is_period(" ".join(words))
    return len(words) <= COMMANDS[name].most_words


def parse(line: CommandLine) -> dict[str, Any]:
    flags = {option.partition("=")[0] for option in line.options}
    wants_help = not flags.isdisjoint(("-h", "--help"))
    if wants_help and not line.is_named:
        from claude_find.cli.overview import OVERVIEW

        print(OVERVIEW)
        raise SystemExit
    # Only this command's parser is built: all of them would add a tenth to a search.
    parser = _Parser(prog=f"{PROGRAM} {line.command}", add_help=False)
    parser.line = line
    typed_homes = [option for option in HOME_OPTIONS if option.flags[0] in flags]
    _define(parser, COMMANDS[line.command], [ANY_HOME] if wants_help else typed_homes)
    parser.add_argument("--version", action="version", version=f"{PROGRAM} {__version__}", help=argparse.SUPPRESS)
    if line.command == "search":
        values = vars(parser.parse_args(line.options)) | {"query": line.words}
    else:
        values = vars(parser.parse_args([*line.options, *(["--", *line.words] if line.words else [])]))
    if "last" in values and values["last"] == (values["ref"] is not None):
        parser.error("give either a REF or --last")
    return {name: value for name, value in values.items() if value is not None}


def general_options(line: CommandLine, values: dict[str, Any]) -> GeneralOptions:
    if values["demo"] and line.command in ("keep", "pin", "setup"):
        raise UserError("bad_argument", f"The demo changes nothing: run {line.command} without --demo.")
    homes = {}
    for name in AGENTS:
        if paths := values.get(f"{name}_home".replace("-", "_")):
            homes[name] = [(path, NamedBy(f"--{name}-home", is_flag=True)) for path in paths]
    if paths := values.get("home"):
        from claude_find.refs import chosen_agent

        # With `resolve --agent all`, every agent is asked for its sessions in the folder.
        agent = chosen_agent(values["agent"])
        for name in [agent] if agent else AGENTS:
            homes[name] = [(path, NamedBy("--home", is_flag=True)) for path in paths]
    return GeneralOptions(values["demo"], values.get("quiet", False) or line.command == "mcp", homes)


def command_arguments(
    run: Callable[..., int], line: CommandLine, values: dict[str, Any], settings: Settings
) -> dict[str, Any]:
    """For each parameter of `run`: the option as typed, or else as in the config file, or else its default."""
    values = values | {"json": line.wants_json}
    if line.command in ("search", "ask"):
        defaults = msgspec.structs.asdict(settings.config.defaults)
        defaults["llm"] &= not settings.is_demo and not settings.is_inside_agent
        values = defaults | values | {"has_limit": "limit" in values}
    # Each group of options is a struct, which takes its fields from the same values. `args` may hold the others.
    values = values | dict.fromkeys(("filters", "resuming", "claude", "wanted"), values)
    values = values | {"args": values}
    types = {name: kind for name, kind in run.__annotations__.items() if name not in ("app", "return")}
    return {name: msgspec.convert(values.get(name), kind) for name, kind in types.items()}


def subcommand_parser() -> argparse.ArgumentParser:
    """Every command at once, for the completions."""
    parser = argparse.ArgumentParser(prog=PROGRAM)
    parser.add_argument("--version", action="version", version=f"{PROGRAM} {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", prog=PROGRAM)
    for name, command in COMMANDS.items():
        _define(commands.add_parser(name, help=command.summary, add_help=False), command, HOME_OPTIONS)
    commands.add_parser("help", help="show a command's options").add_argument("command", nargs="?", choices=COMMANDS)
    return parser


def search_hint(command: str, words: list[str]) -> str:
    end_of_options = ["--"] if any(word.startswith("-") for word in words) else []
    return f"To search for those words: {PROGRAM} search {shell.join([*end_of_options, command, *words])}"


def _looks_like_option(argument: str) -> bool:
    """With a space in it, it is a pasted message that happens to begin with one."""
    return argument.startswith("-") and argument.lstrip("-")[:1].isalpha() and len(argument.split()) == 1


class _Parser(argparse.ArgumentParser):
    line: CommandLine

    def error(self, message: str) -> NoReturn:
        hint = f"See {self.prog} --help."
        if message.startswith("unrecognized") and self.line.command == "search":
            hint = f"To search for a word that begins with a dash, quote the query or put -- before it. {hint}"
        elif message.startswith("unrecognized") and not fits(self.line.command, self.line.words):
            hint += " To search for those words, put them all in quotes."
        elif message.startswith(("argument measure", "argument what")):
            hint = search_hint(self.line.command, self.line.words)
        raise UserError("bad_argument", f"{message[0].upper()}{message[1:]}. {hint}")

    def _get_values(self, action: argparse.Action, arg_strings: list[str]) -> object:
        """Before Python 3.13, argparse turns the value of `--option=--` into an empty list."""
        if not action.option_strings or arg_strings != ["--"]:
            return super()._get_values(action, arg_strings)
        value = self._get_value(action, "--")
        self._check_value(action, value)
        return value


def _define(parser: argparse.ArgumentParser, command: Subcommand, homes: list[Option]) -> None:
    words = command.words
    parser.allow_abbrev = False
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.description = f"{command.summary[0].upper()}{command.summary[1:]}."
    parser.epilog = f"example:\n  {command.example}"
    parser.usage = f"%(prog)s {_usage_of_words(command)}[options]"
    if words:
        parser.add_argument(*words.flags, **words.settings)
    for title, options in command.groups.items():
        group = parser.add_argument_group(title)
        for option in options + homes if title == "general" else options:
            group.add_argument(*option.flags, **option.settings)
    group.add_argument("-h", "--help", action="help", help="show this help")


def _usage_of_words(command: Subcommand) -> str:
    if not command.words:
        return ""
    settings = command.words.settings
    name = settings["metavar"] or "|".join(settings["choices"])
    return {"*": f"[{name} ...] ", "?": f"[{name}] "}.get(settings.get("nargs", ""), f"{name} ")
