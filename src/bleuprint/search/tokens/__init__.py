"""Choosing tokens from the output layer with less work than the whole of it takes."""
