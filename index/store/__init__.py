"""The stored formats: the session index and the full-text index."""
