"""`setup skill|mcp|completions|keys`"""

import shutil

from claude_find.app import App
from claude_find.cli.parsing import PROGRAM, subcommand_parser
from claude_find.errors import FAILED
from claude_find.setup.agents import set_up_mcp, set_up_skill
from claude_find.setup.shells import set_up_completions, set_up_keys
from claude_find.term.formats import short_path
from claude_find.term.terminal import print_json, tell
from index.text.plain import one_line


def run(app: App, what: str, agent: list[str] | None, shell: str | None, remove: bool, json: bool) -> int:
    if what == "completions":
        changes = set_up_completions(subcommand_parser(), shell, remove)
    elif what == "keys":
        changes = set_up_keys(shell, remove)
    else:
        homes = [(home.agent, home.path) for home, origin in app.settings.homes.items() if origin and origin.is_flag]
        changes = (set_up_skill if what == "skill" else set_up_mcp)(agent, remove, homes)
    if json:
        print_json({"changes": changes})
    else:
        for change in changes:
            detail = f" ({one_line(change.detail)})" if change.detail else ""
            print(f"{change.target}: {change.action} {short_path(change.path)}{detail}")
    if any(change.action == "failed" for change in changes):
        return FAILED
    if what == "keys" and not remove and not json:
        needs = "" if shutil.which(PROGRAM) else f", once {PROGRAM} is on your PATH"
        tell(f"In a new shell, Ctrl-] opens the picker{needs}.")
    return 0
