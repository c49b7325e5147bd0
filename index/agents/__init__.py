"""One module for each coding agent. Nothing outside this package branches on the agent."""

from index.agents.base import Agent
from index.agents.claude import Claude
from index.agents.codex import Codex
from index.agents.copilot import Copilot
from index.agents.gemini import Gemini
from index.agents.opencode import OpenCode
from index.agents.pi import Pi

AGENTS: dict[str, Agent] = {agent.name: agent for agent in (Claude(), Codex(), Gemini(), OpenCode(), Pi(), Copilot())}
ALIASES = {"claude-code": "claude"}
