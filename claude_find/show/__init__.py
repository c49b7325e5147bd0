"""One session for reading: which of its messages, and how they look as JSON, Markdown, HTML and on a terminal."""
