"""Answers a question from the history, with quotes that are checked."""
