"""How results look: as records, as JSON and on a terminal."""
