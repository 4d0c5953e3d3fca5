"""Language tags, and what we know of each language."""
