"""What all agents' parsers share: the event types, and fault-tolerant reading of folders, JSON and SQLite."""
