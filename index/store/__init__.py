"""The cache: `session-index.json`, the full text, and the refresh that keeps both true."""
