"""The user's translation memory and glossary, and the guides that bring them into a search."""
