"""Choosing a session: the live fzf picker, and a numbered prompt where that cannot run."""
