"""What one run is set to do: its general options, the config file and the environment, resolved once."""

import os
import time
from typing import NamedTuple

from msgspec import Struct

from claude_find.config import Config, load_config
from claude_find.folders import absolute, cache_folder, config_file, data_folder
from index.agents import AGENTS
from index.fs import make_own_folder, own_folder
from index.library import Home


class Origin(NamedTuple):
    """What named a home."""

    name: str
    is_flag: bool


class GeneralOptions(Struct, frozen=True):
    demo: bool = False
    quiet: bool = False
    homes: dict[str, list[tuple[str, Origin]]] = {}
    """By agent, the homes given as flags. They replace its others."""


class Settings(Struct, frozen=True):
    options: GeneralOptions
    config: Config
    cache_folder: str
    data_folder: str
    homes: dict[Home, Origin | None]
    """None for an agent's own default, which need not exist."""
    is_inside_agent: bool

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

        folder = own_folder(cache_folder(), "demo", "homes/written-for")
        make_own_folder(folder)
        paths = write_history(os.path.join(folder, "homes"), time.time())
        homes = dict.fromkeys(Home(agent, path) for agent, path in paths.items())
        return Settings(options, Config(), folder, folder, homes, is_inside_agent)
    config = load_config(config_file())
    return Settings(options, config, cache_folder(), data_folder(), _choose_homes(options, config), is_inside_agent)


def _choose_homes(options: GeneralOptions, config: Config) -> dict[Home, Origin | None]:
    homes: dict[Home, Origin | None] = {}
    seen = set()
    for name, agent in AGENTS.items():
        in_config = Origin(f"homes.{name} in the config file", is_flag=False)
        wanted: list[tuple[str, Origin | None]] = [(path, None) for path in agent.default_homes(os.environ)]
        wanted += [(path, in_config) for path in config.homes.get(name, ())]
        for path, origin in options.homes.get(name) or wanted:
            folder = absolute(path).encode(errors="replace").decode() if path else ""
            # Most of the usual homes do not exist, and resolving a path takes a system call for each of its parts.
            real = os.path.realpath(folder) if origin or os.path.exists(folder) else folder
            if (name, real) not in seen:
                seen.add((name, real))
                homes[Home(name, folder)] = origin
    return homes
