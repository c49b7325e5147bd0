"""One module for each command. Its `run` takes the app and its options by name, and returns the exit code."""
