"""Transcripts in, a ranked shortlist out."""
