"""What every agent module builds on: the shared types, and tolerant access to folders and JSON."""
