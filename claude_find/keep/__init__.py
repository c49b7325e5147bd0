"""Copies of transcripts, out of reach of the agents' clean-up."""
