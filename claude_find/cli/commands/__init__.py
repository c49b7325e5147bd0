"""One module for each command, with its typed `Args` and a `run(args, app)` that returns the exit code."""
