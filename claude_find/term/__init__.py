"""The terminal: colours, JSON, prompts, progress and quoting. Knows nothing of sessions."""
