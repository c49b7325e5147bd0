"""One module for each agent in the demo. Its `files` gives what that agent would have stored for a session."""
