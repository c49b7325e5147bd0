"""Getting back into a session: the command that does it, and handing over the terminal."""
