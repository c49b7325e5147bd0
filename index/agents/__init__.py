"""One package for each coding agent. Nothing outside this package branches on the agent."""

from importlib import import_module

from index.agents.base import Agent

# Each of these packages defines `AGENT`. This is also the order in help and reports.
_PACKAGES = (
    "claude",
    "codex",
    "gemini",
    "opencode",
    "pi",
    "copilot",
    "cursor",
    "vscode",
    "cline",
    "antigravity",
    "kilo",
    "qwen",
    "cowork",
    "kimi",
    "droid",
)

_AGENTS: list[Agent] = [import_module(f"{__name__}.{package}").AGENT for package in _PACKAGES]
AGENTS = {agent.name: agent for agent in _AGENTS}
ALIASES = {alias: agent.name for agent in _AGENTS for alias in agent.aliases}
SETUP_AGENTS = [agent.name for agent in _AGENTS if type(agent).mcp_config is not Agent.mcp_config]
