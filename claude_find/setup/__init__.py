"""`claude-find setup`: the only code that touches an agent's or a shell's own files."""
