"""`claude-find setup`: the only code that touches an agent's or a shell's own files."""

from claude_find.setup.agents import set_up_mcp, set_up_skill
from claude_find.setup.apply import Change
from claude_find.setup.shells import SHELLS, set_up_completions, set_up_keys

__all__ = ["SHELLS", "Change", "set_up_completions", "set_up_keys", "set_up_mcp", "set_up_skill"]
