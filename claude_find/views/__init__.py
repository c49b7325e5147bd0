"""Sessions and search results as text for a person."""
