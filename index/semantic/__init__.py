"""Semantic search: a local MiniLM, the chunks it reads, and the vectors it makes."""
