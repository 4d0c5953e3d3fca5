"""Recipes: their schema, loading, and the built-in ones."""
