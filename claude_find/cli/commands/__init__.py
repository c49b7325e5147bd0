"""One module for each command, with `run(args, history)` returning the exit code."""
