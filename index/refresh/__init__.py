"""Keeps the index in step with the homes: finds what changed, parses it in workers and commits it."""
