"""Files of entries that `translate` fills, and that can be read as data."""
