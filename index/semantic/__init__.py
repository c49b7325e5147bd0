"""Search by meaning: a local MiniLM, the chunks it reads, and the vectors it makes."""
