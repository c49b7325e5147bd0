"""Pure functions on text: cleaning, masking, splitting into terms, titles and clipping."""
