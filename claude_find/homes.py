"""Which homes a run reads."""

import argparse
import os

from claude_find.config import Config
from claude_find.folders import absolute
from index.agents import AGENTS
from index.refresh.homes import Home


def choose_homes(args: argparse.Namespace, config: Config) -> dict[Home, str | None]:
    """Each home, with what named it. None for an agent's own default, which need not exist."""
    homes: dict[Home, str | None] = {}
    seen = set()
    for name, agent in AGENTS.items():
        if given := getattr(args, f"{name}_home".replace("-", "_")):
            wanted: list[tuple[str, str | None]] = [(path, f"--{name}-home") for path in given]
        else:
            wanted = [(path, None) for path in agent.default_homes(os.environ)]
            wanted += [(path, f"homes.{name} in the config file") for path in config.homes.get(name, ())]
        for path, named_by in wanted:
            folder = absolute(path).encode(errors="replace").decode() if path else ""
            if (name, real := os.path.realpath(folder)) not in seen:
                seen.add((name, real))
                homes[Home(name, folder)] = named_by
    return homes
