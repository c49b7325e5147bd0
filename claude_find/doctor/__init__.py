"""What was read, what was skipped and what to fix: for the whole history, and for one session."""
