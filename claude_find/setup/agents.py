"""Where each agent looks for skills and MCP servers."""

import os
import shutil
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

from claude_find.errors import UserError, not_a_directory
from claude_find.setup.apply import Change, apply
from claude_find.setup.edits import PROGRAM, Addition, WholeFile
from claude_find.setup.servers import JsonServerEntry, TomlServerEntry
from index.agents import AGENTS, SETUP_AGENTS
from index.library import agent_name

NamedHomes: TypeAlias = Sequence[tuple[str, str]]
"""Agents and paths, from flags such as `--claude-home`."""

_FOLDER_VARIABLES = (
    *(f"CLAUDE_FIND_{kind}_DIR" for kind in ("CACHE", "CONFIG", "DATA")),
    *(f"XDG_{kind}_HOME" for kind in ("CACHE", "CONFIG", "DATA")),
)


def set_up_skill(agents: list[str] | None, remove: bool, homes: NamedHomes = ()) -> list[Change]:
    """Installs or removes the skill. With no agents named, for those that have a home."""
    skill = WholeFile(Path(__file__).with_name("SKILL.md").read_text(encoding="utf-8"))
    targets = _targets(agents, homes)
    # Not ~/.agents/skills, which several agents read: one could then not be set up without the others.
    return [apply(agent, home / "skills" / PROGRAM / "SKILL.md", skill, remove) for agent, home in targets]


def set_up_mcp(agents: list[str] | None, remove: bool, homes: NamedHomes = ()) -> list[Change]:
    """Registers or unregisters the MCP server. With no agents named, for those that have a home."""
    targets = _targets(agents, homes)
    command = PROGRAM if remove else _installed_command()
    return [apply(agent, *_server_entry(agent, home, command), remove) for agent, home in targets]


def _server_entry(agent: str, home: Path, command: str) -> tuple[Path, Addition]:
    config = AGENTS[agent].mcp_config(str(home))
    assert config
    fields: dict[str, object] = dict(config.fields)
    variables = [*(each.home_variable for each in AGENTS.values()), *_FOLDER_VARIABLES]
    # Without these variables the server would search other folders than the command does.
    if config.variables_field and (
        in_use := [name for name in dict.fromkeys(variables) if name and os.environ.get(name)]
    ):
        fields[config.variables_field] = in_use
    entry = TomlServerEntry if config.format == "toml" else JsonServerEntry
    return Path(config.path), entry(command, fields, config.startup_wait_key)


def _home(agent: str) -> Path:
    return Path(AGENTS[agent].default_home(os.environ)).absolute()


def _targets(agents: list[str] | None, homes: NamedHomes) -> list[tuple[str, Path]]:
    """Naming a home also names its agent, unless agents are named."""
    targets = []
    for agent in _chosen(list(map(agent_name, agents or [agent for agent, _ in homes]))):
        named = [Path(path) for owner, path in homes if owner == agent]
        if missing := [path for path in named if not path.is_dir()]:
            raise UserError("bad_home", not_a_directory(f"--{agent}-home", str(missing[0])))
        targets += [(agent, home) for home in named or [_home(agent)]]
    return targets


def _chosen(agents: list[str]) -> list[str]:
    if unsupported := [agent for agent in agents if agent not in SETUP_AGENTS]:
        raise UserError("bad_argument", f"Cannot set up {unsupported[0]!r}. --agent takes {', '.join(SETUP_AGENTS)}.")
    if chosen := agents or list(filter(_is_present, SETUP_AGENTS)):
        return list(dict.fromkeys(chosen))
    homes = ", ".join(str(_home(agent)) for agent in SETUP_AGENTS)
    raise UserError("bad_home", f"Found no agent to set up: looked for {homes}. Name one with --agent.")


def _is_present(agent: str) -> bool:
    # The settings can be outside the home, and exist without it.
    return os.path.isdir(_home(agent)) or os.path.isfile(_server_entry(agent, _home(agent), PROGRAM)[0])


def _installed_command() -> str:
    """An absolute path, since an agent started from an editor or a launcher may have another PATH.

    Links are not followed: the link is what stays put when a package manager upgrades the program.
    """
    running = sys.argv[0] if Path(sys.argv[0]).stem == PROGRAM else None
    found = (
        (running and shutil.which(running))
        or shutil.which(PROGRAM, path=sysconfig.get_path("scripts"))
        or shutil.which(PROGRAM)
    )
    if not found:
        raise UserError("not_found", f"There is no {PROGRAM} command for an agent to run. Install the package first.")
    return os.path.abspath(found)
