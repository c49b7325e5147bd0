"""Shell completions and the key binding: their scripts, and where each shell loads them."""

import argparse
import os
import re
import shlex
import sys
from importlib.resources import files
from pathlib import Path

import shtab

from claude_find.errors import UserError
from claude_find.folders import data_folder
from claude_find.setup.apply import Change, apply
from claude_find.setup.edits import PROGRAM, SIGNATURE, StartupBlock, WholeFile

SHELLS = ("bash", "zsh", "fish")

# bash only finds the script by itself where the bash-completion package is installed.
_LOAD_IN_BASH = 'if [ -n "${{BASH_VERSION-}}" ] && [ -r {script} ]; then . {script}; fi'

# zsh has no folder of the person's own on its fpath, and adding one this late would need a second, slow compinit.
_LOAD_IN_ZSH = """\
if [[ -r {script} ]]; then
  (( $+functions[compdef] )) || {{ autoload -Uz compinit && compinit -i; }}
  autoload -Uz {script} && compdef _claude-find claude-find
fi"""
_SOURCE_IN_ZSH = "if [[ -r {script} ]]; then source {script}; fi"


def set_up_completions(parser: argparse.ArgumentParser, shell: str | None, remove: bool) -> list[Change]:
    """Installs or removes completions for the shell, by default the one in $SHELL."""
    shell = _chosen(shell, "completions")
    loader = _LOAD_IN_ZSH if shell == "zsh" else _LOAD_IN_BASH
    return _install("completions", shell, _script_path(shell), completion_script(parser, shell), loader, remove)


def set_up_keys(shell: str | None, remove: bool) -> list[Change]:
    """Binds Ctrl-], which terminals and editors pass on as they come, and shells use for little or nothing."""
    shell = _chosen(shell, "keys")
    folder = _folder("XDG_CONFIG_HOME", ".config") / "fish" / "conf.d" if shell == "fish" else Path(data_folder())
    content = files(__package__).joinpath(f"keys.{shell}").read_text(encoding="utf-8")
    loader = _SOURCE_IN_ZSH if shell == "zsh" else _LOAD_IN_BASH
    return _install("keys", shell, folder / f"{PROGRAM}-keys.{shell}", content, loader, remove)


def _install(name: str, shell: str, script: Path, content: str, loader: str, remove: bool) -> list[Change]:
    """The script, and the lines that load it. fish finds it by itself."""
    changes = [apply(shell, script, WholeFile(content), remove)]
    if shell != "fish" and (remove or changes[0].action != "failed"):
        startup_file = _bash_startup_file() if shell == "bash" else _zshrc()
        changes.append(apply(shell, startup_file, StartupBlock(name, loader.format(script=_quoted(script))), remove))
    return changes


def _chosen(shell: str | None, what: str) -> str:
    name = shell or Path(os.environ.get("SHELL", "")).stem
    if name not in SHELLS:
        problem = f"There are no {what} for {name!r}" if name else "$SHELL is not set"
        raise UserError("bad_argument", f"{problem}. Choose one of {', '.join(SHELLS)} with --shell.")
    return name


def _script_path(shell: str) -> Path:
    if shell == "fish":
        return _folder("XDG_CONFIG_HOME", ".config") / "fish" / "completions" / f"{PROGRAM}.fish"
    data = _folder("XDG_DATA_HOME", ".local/share")
    if shell == "bash":
        return data / "bash-completion" / "completions" / PROGRAM
    return data / "zsh" / "site-functions" / f"_{PROGRAM}"


def _bash_startup_file() -> Path:
    if sys.platform != "darwin":
        return Path.home() / ".bashrc"
    # Terminals on macOS start login shells, which read only the first of these that exists.
    candidates = [Path.home() / name for name in (".bash_profile", ".bash_login", ".profile")]
    return next(filter(Path.exists, candidates), candidates[0])


def _zshrc() -> Path:
    return _folder("ZDOTDIR", "") / ".zshrc"


def _folder(variable: str, usual: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / usual).absolute()


def _quoted(path: Path) -> str:
    """Relative to the home folder where possible, since start-up files are often shared between machines."""
    if path.is_relative_to(Path.home()):
        return "~/" + shlex.quote(path.relative_to(Path.home()).as_posix())
    return shlex.quote(path.as_posix())


_PATH_METAVARS = {"FILE": shtab.FILE, "PATH": shtab.FILE, "DIR": shtab.DIRECTORY}
# shtab's advice on installing the script by hand, which is not how it got there.
_USAGE_COMMENT = re.compile(r"^# Usage:\n(?:#.*\n)*", re.MULTILINE)


def completion_script(parser: argparse.ArgumentParser, shell: str) -> str:
    """Adds to the parser what only the completions need."""
    commands = next(action.choices for action in parser._actions if isinstance(action, argparse._SubParsersAction))
    # The word `search` can be left out, so its options belong at the top level too.
    taken = {option for action in parser._actions for option in action.option_strings}
    options = (action for action in commands["search"]._actions if action.option_strings)
    parser._actions += [option for option in options if taken.isdisjoint(option.option_strings)]
    for action in (action for command in commands.values() for action in command._actions):
        if action.metavar in _PATH_METAVARS:
            action.complete = _PATH_METAVARS[action.metavar]
    script = _USAGE_COMMENT.sub("", shtab.complete(parser, shell), count=1)
    # Last, because zsh wants its #compdef on the first line.
    return f"{script.rstrip()}\n\n# {SIGNATURE}.\n"
