"""The user's translation memory, and the guide that brings its matches into a search."""
