"""Pictures and reports, from plain data."""
