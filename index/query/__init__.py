"""From typed text to a query: keys or prose, filters, time and files."""
