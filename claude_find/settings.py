"""What one run is set to do: its general options, the config file and the environment, resolved once."""

import os
import time
from functools import partial

from msgspec import Struct

from claude_find.config import Config, load_config
from claude_find.folders import absolute, cache_folder, config_file, data_folder
from index.agents import AGENTS
from index.fs import make_own_folder, own_folder, within
from index.library import Home, Origin
from index.transcripts.files import names_in, same_folder

MACHINE_SECONDS = 3
FROM_PICKER = "CLAUDE_FIND_FROM_PICKER"
"""Set for the `show` that the picker runs."""


class NamedBy(Struct, frozen=True):
    name: str
    is_flag: bool


class GeneralOptions(Struct, frozen=True):
    demo: bool = False
    quiet: bool = False
    homes: dict[str, list[tuple[str, NamedBy]]] = {}
    """By agent, the homes given as flags. They replace its others."""


class Settings(Struct, frozen=True):
    options: GeneralOptions
    config: Config
    cache_folder: str
    data_folder: str
    homes: dict[Home, NamedBy | None]
    """None for an agent's own default, which need not exist."""
    is_inside_agent: bool
    machine_homes: list[Home] = []
    """Every place where a machine in the config file could have a home. Few of them exist."""
    stalled_machines: list[str] = []
    """Those whose folder does not answer. They have no `machine_homes`, so that nothing else waits for them."""

    @property
    def is_demo(self) -> bool:
        return self.options.demo

    @property
    def quiet(self) -> bool:
        return self.options.quiet or self.config.defaults.quiet


def load_settings(options: GeneralOptions) -> Settings:
    is_inside_agent = any(agent.caller(os.environ) for agent in AGENTS.values())
    if options.demo:
        from claude_find.demo import write_history

        folder = own_folder(cache_folder(), "demo")
        make_own_folder(folder)
        paths = write_history(os.path.join(folder, "homes"), time.time())
        homes = dict.fromkeys(Home(agent, path) for agent, path in paths.items())
        return Settings(options, Config(), folder, folder, homes, is_inside_agent)
    config = load_config(config_file())
    stalled = [
        name for name, folder in config.machines.items() if within(MACHINE_SECONDS, partial(names_in, folder)) is None
    ]
    machine_homes = _machine_homes(options, config, stalled)
    local_homes = _choose_homes(options, config, machine_homes)
    return Settings(
        options, config, cache_folder(), data_folder(), local_homes, is_inside_agent, machine_homes, stalled
    )


def _machine_homes(options: GeneralOptions, config: Config, stalled: list[str]) -> list[Home]:
    """A config file that is shared between machines also names this one, which is left out."""
    homes, seen = [], {os.path.realpath(os.path.expanduser("~"))} if config.machines else set()
    agents = [agent for name, agent in AGENTS.items() if not options.homes.get(name)]
    for machine, folder in config.machines.items():
        if machine not in stalled and (real := os.path.realpath(folder)) not in seen:
            seen.add(real)
            origin = Origin(machine=machine)
            homes += [Home(agent.name, path, origin) for agent in agents for path in agent.homes_under(folder)]
    return homes


def _choose_homes(options: GeneralOptions, config: Config, machine_homes: list[Home]) -> dict[Home, NamedBy | None]:
    homes: dict[Home, NamedBy | None] = {}
    seen = set()
    for name, agent in AGENTS.items():
        in_config = NamedBy(f"homes.{name} in the config file", is_flag=False)
        wanted: list[tuple[str, NamedBy | None]] = [(path, None) for path in agent.default_homes(os.environ)]
        wanted += [(path, in_config) for path in config.homes.get(name, ()) if not _is_among(path, machine_homes)]
        for path, named_by in options.homes.get(name) or wanted:
            folder = absolute(path).encode(errors="replace").decode() if path else ""
            # Most of the usual homes do not exist, and resolving a path takes a system call for each of its parts.
            real = os.path.realpath(folder) if named_by or os.path.exists(folder) else folder
            if (name, real) not in seen:
                seen.add((name, real))
                homes[Home(name, folder)] = named_by
    return homes


def _is_among(path: str, homes: list[Home]) -> bool:
    return any(os.path.isdir(home.path) and same_folder(path, home.path) for home in homes)
